//! Maintenance tasks, run as `cargo xtask TASK`.

mod bench;
mod spark;
mod workspace;

use clap::Parser;

/// Maintenance tasks
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Time tracemill and other decoders side by side
    Bench(bench::Args),
    /// Run the example Spark job in local mode
    Spark(spark::Args),
}

fn main() -> anyhow::Result<()> {
    let shell = workspace::shell()?;
    match Task::parse() {
        Task::Bench(args) => bench::run(&shell, &args),
        Task::Spark(args) => spark::run(&shell, &args),
    }
}
