//! Building the programs and unpacking the captures.

use crate::workspace;
use anyhow::{Context, Result};
use std::path::PathBuf;
use xshell::{Shell, cmd};

pub struct Setup {
    pub tracemill: PathBuf,
    /// The folder with the programs of `bench/`.
    pub programs: PathBuf,
    pub v6: PathBuf,
    pub v7: PathBuf,
    pub perf: PathBuf,
}

impl Setup {
    pub fn prepare(shell: &Shell) -> Result<Self> {
        let (captures, work) = (workspace::shared(shell)?.join("bench"), shell.create_dir("target/bench")?);
        let programs = work.join("release");
        cmd!(shell, "cargo build --quiet --release --manifest-path bench/Cargo.toml --target-dir {work}").run()?;
        let flags = cmd!(shell, "pkg-config --cflags --libs libtracecmd libtraceevent libtracefs").read();
        let flags = flags.context("the benchmark needs libtracecmd-dev, libtraceevent-dev and libtracefs-dev")?;
        let flags = flags.split_whitespace();
        cmd!(shell, "cc -O2 -o {programs}/libtracecmd bench/libtracecmd.c {flags...}").quiet().run()?;

        let (v6, v7, perf) = (work.join("v6.dat"), captures.join("sched-mix.v7-zstd.dat"), work.join("perf.data"));
        if !v6.exists() {
            let tools = workspace::reference_tools(shell)?;
            cmd!(shell, "{tools}/trace-cmd convert -i {v7} -o {v6} --file-version 6 --compression none").output()?;
        }
        if !perf.exists() {
            cmd!(shell, "zstd -dq --long=27 {captures}/sched-mix.perf.data.zst -o {perf}").quiet().run()?;
        }
        Ok(Self { tracemill: workspace::release_binary(shell)?, programs, v6, v7, perf })
    }
}
