//! Running one program and seeing what it cost.

use anyhow::{Context, Result, ensure};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use wait4::Wait4;

/// A command line whose last argument is a capture.
pub struct Program {
    path: PathBuf,
    args: Vec<String>,
    is_listing: bool,
}

/// What a run cost.
pub struct Usage {
    /// User and system time together.
    pub cpu_ms: f64,
    pub peak_mib: f64,
}

impl Program {
    pub fn new(path: PathBuf, args: &[&str], capture: &Path) -> Self {
        let args = args.iter().map(|arg| arg.to_string()).chain([capture.display().to_string()]).collect();
        Self { path, args, is_listing: false }
    }

    /// Marks a program that prints each event in its own way, so that only the number of lines can be compared.
    pub fn listing(self) -> Self {
        Self { is_listing: true, ..self }
    }

    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into()
    }

    /// What the program prints, in a form that every program doing the same work agrees on.
    pub fn result(&self) -> Result<Vec<String>> {
        let mut child = self.command().stdout(Stdio::piped()).spawn()?;
        let output = BufReader::new(child.stdout.take().context("no output")?);
        let mut lines = if self.is_listing {
            vec![format!("{} lines", output.split(b'\n').count())]
        } else {
            output.lines().collect::<Result<_, _>>()?
        };
        ensure!(child.wait()?.success(), "{} failed", self.name());
        lines.sort();
        Ok(lines)
    }

    pub fn measure(&self) -> Result<Usage> {
        let ended = self.command().stdout(Stdio::null()).spawn()?.wait4()?;
        ensure!(ended.status.success(), "{} failed", self.name());
        let cpu_ms = (ended.rusage.utime + ended.rusage.stime).as_secs_f64() * 1000.0;
        Ok(Usage { cpu_ms, peak_mib: ended.rusage.maxrss as f64 / f64::from(1 << 20) })
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        command.args(&self.args);
        command
    }
}

impl Usage {
    pub fn median(runs: &[Self]) -> Self {
        let median = |value: fn(&Self) -> f64| {
            let mut values: Vec<_> = runs.iter().map(value).collect();
            values.sort_by(f64::total_cmp);
            values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
        };
        Self { cpu_ms: median(|run| run.cpu_ms), peak_mib: median(|run| run.peak_mib) }
    }
}
