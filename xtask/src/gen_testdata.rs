//! `cargo xtask gen-testdata`: rebuilds `tests/data`.

use crate::guest::machine::{ARMHF, Machine, S390X, X86_64};
use crate::guest::{self, Guest};
use crate::workspace;
use anyhow::{Result, ensure};
use clap::ValueEnum;
use std::path::Path;
use std::time::Duration;
use xshell::{Shell, cmd};

const GUEST_LIMIT: Duration = Duration::from_secs(30 * 60);

/// The most that `tests/data` may hold, in bytes.
const SIZE_LIMIT: u64 = 8_000_000;

#[derive(clap::Args)]
pub struct Args {
    /// The folders of tests/data to rebuild [default: all]
    parts: Vec<Part>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    Synthetic,
    #[value(name = "x86_64")]
    X86_64,
    S390x,
    Armhf,
}

pub fn run(shell: &Shell, args: &Args) -> Result<()> {
    for part in if args.parts.is_empty() { Part::value_variants() } else { &args.parts } {
        match part {
            Part::Synthetic => cmd!(shell, "cargo run --quiet --package tracemill-tests --example synthesize").run()?,
            Part::X86_64 => capture(shell, &X86_64)?,
            Part::S390x => capture(shell, &S390X)?,
            Part::Armhf => capture(shell, &ARMHF)?,
        }
    }
    let sizes = cmd!(shell, "find tests/data -type f -printf '%s\n'").read()?;
    let size = sizes.lines().map(str::parse::<u64>).sum::<Result<u64, _>>()?;
    ensure!(size <= SIZE_LIMIT, "tests/data holds {size} bytes, but may hold {SIZE_LIMIT}");
    println!("tests/data holds {size} bytes");
    Ok(())
}

/// Replaces the folder of `machine`, once everything that goes into it was made.
fn capture(shell: &Shell, machine: &Machine) -> Result<()> {
    guest::check_host()?;
    let reference = workspace::reference_tools(shell)?;
    let guest = Guest::new(shell, machine, machine.name)?;
    // The reference tools are x86-64 programs, so they can record as well.
    let tools = if machine.name == X86_64.name { reference.join("../root") } else { machine.packages.root(shell)? };
    for tool in ["trace-cmd", "perf"] {
        guest.add_program(tool, &tools.join("usr/bin").join(tool), &tools)?;
    }
    let results = guest.run(include_str!("../guest/capture.sh"), GUEST_LIMIT)?;
    let files = package(shell, &results, &reference)?;

    let folder = Path::new("tests/data").join(machine.name);
    shell.remove_path(&folder)?;
    Ok(files.iter().try_for_each(|(name, content)| shell.write_file(folder.join(name), content))?)
}

/// The names and contents of the files to keep: what the guest recorded, and the reference tools' listings of it.
fn package(shell: &Shell, results: &Path, reference: &Path) -> Result<Vec<(String, Vec<u8>)>> {
    let _inside = shell.push_dir(results);
    // The listings are made on the host, because a 32-bit perf prints wrong times.
    let columns = "comm,pid,tid,cpu,time,event,trace";
    let outputs = [
        ("report-raw.txt", cmd!(shell, "{reference}/trace-cmd report -N -t -R -i trace.dat")),
        ("script.txt", cmd!(shell, "{reference}/perf script --ns -F {columns} --kallsyms kallsyms -i perf.data")),
        ("tracefs.tar", cmd!(shell, "tar --create --sort=name --owner=0 --group=0 --numeric-owner --mtime=@0 tracefs")),
    ];
    for (name, command) in outputs {
        shell.write_file(name, command.output()?.stdout)?;
    }

    let mut files = Vec::new();
    for path in shell.read_dir(".")? {
        let name = path.file_name().unwrap_or_default().display().to_string();
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("dat" | "data") => files.push((name, shell.read_binary_file(path)?)),
            Some("txt" | "tar") => files.push((name + ".zst", zstd::encode_all(std::fs::File::open(path)?, 19)?)),
            _ => {}
        }
    }
    Ok(files)
}
