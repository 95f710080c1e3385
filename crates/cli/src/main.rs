//! The `tracemill` command: arguments, messages and exit status. All decoding is the library's.

mod convert;
mod exit;
mod formats;
mod info;
mod input;
mod json;
mod output;
mod record;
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
    /// List, show or check the formats of events
    Formats(formats::Args),
    /// Write traces, or a part of them, in another format
    Convert(convert::Args),
    /// Record from this machine's tracefs, to a file or as a running report
    Record(record::Args),
}

fn main() -> ExitCode {
    exit::status(match Cli::parse().command {
        Command::Report(args) => report::run(&args),
        Command::Stats(args) => stats::run(&args),
        Command::Info(args) => info::run(&args),
        Command::Formats(args) => formats::run(&args),
        Command::Convert(args) => convert::run(&args),
        Command::Record(args) => record::run(&args),
    })
}
