//! `tracemill stats`.

use crate::{exit::Outcome, input::InputArgs, output};
use serde_json::{Value, json};
use std::cmp::Reverse;
use std::io::{self, Write};
use tracemill::session::Clock;
use tracemill::{Stats, Text};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Outcome> {
    let mut trace = args.input.open()?;
    let stats = trace.stats();
    if args.json {
        output::print_json(&to_json(&stats))?;
    } else {
        let clock = trace.buffers().first().map(|buffer| *buffer.clock()).unwrap_or_default();
        output::print(|out| write_text(&stats, &clock, out))?;
    }
    Ok(Outcome::of(&trace))
}

fn to_json(stats: &Stats) -> Value {
    let records = stats.counts.records.iter().map(|(kind, count)| (kind.to_string(), *count));
    let is_perf = !stats.counts.records.is_empty();
    output::without_nulls(json!({
        "events": stats.events,
        "lost": stats.lost(),
        "first_ts": stats.time_span.as_ref().map(|span| span.start()),
        "last_ts": stats.time_span.as_ref().map(|span| span.end()),
        "by_event": stats.by_event,
        "by_cpu": stats.by_cpu,
        "records": is_perf.then(|| Value::from_iter(records)),
        "late": is_perf.then_some(stats.counts.late),
    }))
}

fn write_text(stats: &Stats, clock: &Clock, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{} events, {} lost", stats.events, stats.lost())?;
    if let Some(span) = &stats.time_span {
        let (first, last) = (*span.start(), *span.end());
        writeln!(out, "from {} to {}, over {}", time(first, clock), time(last, clock), time(last - first, clock))?;
    }
    if stats.counts.late != 0 {
        writeln!(out, "{} samples lie too far from their place to be put in order", stats.counts.late)?;
    }
    let mut by_event: Vec<_> = stats.by_event.iter().map(|(name, &count)| (name.clone(), count)).collect();
    by_event.sort_by_key(|&(_, count)| Reverse(count));
    table("by event", by_event, out)?;
    table("by CPU", stats.by_cpu.iter().map(|(cpu, &count)| (format!("CPU {cpu}"), count)).collect(), out)?;
    table("records", stats.counts.records.iter().map(|(kind, &count)| (kind.to_string(), count)).collect(), out)
}

fn table(title: &str, rows: Vec<(String, u64)>, out: &mut dyn Write) -> io::Result<()> {
    if !rows.is_empty() {
        writeln!(out, "\n{title}")?;
    }
    rows.iter().try_for_each(|(name, count)| writeln!(out, "{count:12}  {}", Text::from(name.as_str())))
}

fn time(timestamp: u64, clock: &Clock) -> String {
    if clock.counts_ticks() {
        format!("{timestamp} ticks")
    } else {
        format!("{}.{:09} s", timestamp / 1_000_000_000, timestamp % 1_000_000_000)
    }
}
