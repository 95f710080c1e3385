//! `tracemill report`.

use crate::{exit::Outcome, input::InputArgs, json::JsonArgs};
use std::io;
use tracemill::export::TextLines;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// Print one JSON object for each event
    #[arg(long)]
    json: bool,
    /// Print each field as name=value
    #[arg(long, conflicts_with = "json")]
    raw: bool,
    /// Show times with nine decimals
    #[arg(long)]
    ns: bool,
    /// Stop after this many events
    #[arg(short = 'n', long, value_name = "COUNT")]
    count: Option<u64>,
    #[command(flatten)]
    json_args: JsonArgs,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Outcome> {
    let mut trace = args.input.open()?;
    if let Some(count) = args.count {
        trace.limit(count);
    }
    let out = io::stdout().lock();
    if args.json {
        trace.render(args.json_args.renderer(), out)?;
    } else {
        trace.render(TextLines::new().nanoseconds(args.ns), out)?;
    }
    Ok(Outcome::of(&trace))
}
