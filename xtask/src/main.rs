//! Maintenance tasks, run as `cargo xtask TASK`.

mod bench;
mod workspace;

use clap::Parser;

/// Maintenance tasks
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Time tracemill and other decoders side by side
    Bench(bench::Args),
}

fn main() -> anyhow::Result<()> {
    let shell = workspace::shell()?;
    match Task::parse() {
        Task::Bench(args) => bench::run(&shell, &args),
    }
}
