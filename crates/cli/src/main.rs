//! The `tracemill` command: arguments, messages and exit status. All decoding is the library's.

mod exit;
mod info;
mod input;
mod output;
mod report;
mod stats;

use clap::{Parser, Subcommand};
use std::process::ExitCode;

/// Decode Linux kernel traces
#[derive(Parser)]
#[command(name = "tracemill", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print every event in time order
    Report(report::Args),
    /// Count events by name and CPU, and show where events were lost
    Stats(stats::Args),
    /// Show the header: kernel, byte order, clocks, buffers and attrs
    Info(info::Args),
}

fn main() -> ExitCode {
    exit::status(match Cli::parse().command {
        Command::Report(args) => report::run(&args),
        Command::Stats(args) => stats::run(&args),
        Command::Info(args) => info::run(&args),
    })
}
