//! `ours WORK FILE`: the work that the peers do, through tracemill's public API and in time order.

use anyhow::{Context, Result, bail};
use std::collections::BTreeMap;
use tracemill::{DescTable, Trace};

fn main() -> Result<()> {
    let mut args = std::env::args().skip(1);
    let (work, path) = args.next().zip(args.next()).context("usage: ours count|sum FILE")?;
    let mut trace = Trace::open(path)?;
    match work.as_str() {
        "count" => count(&mut trace),
        "sum" => sum(&mut trace),
        _ => bail!("no such work: {work}"),
    }
}

fn count(trace: &mut Trace) -> Result<()> {
    let mut counts = DescTable::<u64>::new();
    let mut events = trace.events().lossy();
    while let Some(event) = events.next()? {
        *counts.get_or_insert_with(event.desc(), || 0) += 1;
    }
    let by_name: BTreeMap<_, _> = counts.iter().map(|(desc, count)| (desc.name(), count)).collect();
    by_name.iter().for_each(|(name, count)| println!("{name} {count}"));
    Ok(())
}

fn sum(trace: &mut Trace) -> Result<()> {
    let switch = trace.event_desc("sched:sched_switch")?;
    let (prev_pid, next_pid) = (switch.field::<i32>("prev_pid")?, switch.field::<i32>("next_pid")?);
    let prev_state = switch.field::<i64>("prev_state")?;
    let mut sum = 0;
    let mut events = trace.events().lossy();
    while let Some(event) = events.next()? {
        if event.is(&switch) {
            sum += i64::from(prev_pid.get(&event)?) + i64::from(next_pid.get(&event)?) + prev_state.get(&event)?;
        }
    }
    println!("{sum}");
    Ok(())
}
