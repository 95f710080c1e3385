//! `cargo xtask bench`: tracemill and its peers as whole processes, interleaved, on the same captures.

mod measure;
mod setup;

use anyhow::{Result, ensure};
use measure::{Program, Usage};
use setup::Setup;
use xshell::Shell;

#[derive(clap::Args)]
pub struct Args {
    /// Run only the rows whose name holds this text
    filter: Option<String>,
    /// How often each program runs; the median counts
    #[arg(long, default_value_t = 5)]
    runs: usize,
}

/// One piece of work, as we do it and as a peer does.
struct Row {
    name: String,
    ours: Program,
    peer: Program,
}

fn rows(setup: &Setup) -> Vec<Row> {
    let mut rows = Vec::new();
    for (kind, file, peer) in [
        ("v6", &setup.v6, "libtracecmd"),
        ("v7 zstd", &setup.v7, "libtracecmd"),
        ("perf.data", &setup.perf, "linux-perf-data"),
    ] {
        for work in ["count", "sum"] {
            let program = |name| Program::new(setup.programs.join(name), &[work], file);
            rows.push(Row { name: format!("{work}, {kind}"), ours: program("ours"), peer: program(peer) });
        }
    }
    rows.push(Row {
        name: "JSON, perf.data".into(),
        ours: Program::new(setup.tracemill.clone(), &["report", "--json", "-j1"], &setup.perf).listing(),
        peer: Program::new(setup.programs.join("tracepoint-perf"), &[], &setup.perf).listing(),
    });
    rows
}

pub fn run(shell: &Shell, args: &Args) -> Result<()> {
    let setup = Setup::prepare(shell)?;
    println!("| work | against | ours, CPU ms | peer, CPU ms | ratio | ours, MiB | peer, MiB |");
    println!("|---|---|--:|--:|--:|--:|--:|");
    for Row { name, ours, peer } in rows(&setup) {
        if args.filter.as_ref().is_some_and(|filter| !name.contains(filter)) {
            continue;
        }
        // This first run also brings the file into the page cache.
        ensure!(ours.result()? == peer.result()?, "{name}: our result differs from that of {}", peer.name());
        let runs =
            (0..args.runs).map(|_| Ok((ours.measure()?, peer.measure()?))).collect::<Result<(Vec<_>, Vec<_>)>>()?;
        let (us, them) = (Usage::median(&runs.0), Usage::median(&runs.1));
        println!(
            "| {name} | {} | {:.0} | {:.0} | {:.1}x | {:.0} | {:.0} |",
            peer.name(),
            us.cpu_ms,
            them.cpu_ms,
            them.cpu_ms / us.cpu_ms,
            us.peak_mib,
            them.peak_mib
        );
    }
    Ok(())
}
