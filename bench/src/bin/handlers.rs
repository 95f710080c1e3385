//! `handlers FILE`: what `ours sum FILE` does with bound fields, through a typed handler.

use anyhow::{Context, Result};
use tracemill::{Handlers, Trace, Typed};

#[derive(Typed)]
struct Switch {
    prev_pid: i32,
    next_pid: i32,
    prev_state: i64,
}

fn main() -> Result<()> {
    let mut trace = Trace::open(std::env::args_os().nth(1).context("usage: handlers FILE")?)?;
    let mut handlers = Handlers::<i64>::new();
    handlers.on_loss(|_, _| Ok(())).on::<Switch>("sched:sched_switch", |sum, switch, _| {
        *sum += i64::from(switch.prev_pid) + i64::from(switch.next_pid) + switch.prev_state;
        Ok(())
    });
    let mut sum = 0;
    trace.run(&mut handlers, &mut sum)?;
    println!("{sum}");
    Ok(())
}
