//! Messages and the exit status.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;
use tracemill::{Text, Trace};

/// How a command that did its work ended.
#[derive(Clone, Copy)]
pub(crate) enum Outcome {
    /// All was read.
    Complete,
    /// The input is damaged, and every intact event was delivered.
    Damaged,
}

impl Outcome {
    /// Tells of the damage that reading `trace` met.
    pub(crate) fn of(trace: &Trace) -> Self {
        trace.damage().groups().iter().for_each(message);
        if trace.damage().is_empty() { Self::Complete } else { Self::Damaged }
    }
}

/// Writes one line to standard error. Whatever it quotes from a trace is escaped.
pub(crate) fn message(text: impl Display) {
    // There is nowhere left to tell of a failure.
    let _ = writeln!(io::stderr(), "tracemill: {}", Text::from(text.to_string().as_str()));
}

pub(crate) fn status(result: anyhow::Result<Outcome>) -> ExitCode {
    match result {
        Ok(Outcome::Complete) => ExitCode::SUCCESS,
        Ok(Outcome::Damaged) => ExitCode::from(3),
        Err(error) => match error.downcast_ref() {
            Some(tracemill::Error::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
            _ => {
                message(format_args!("{error:#}"));
                ExitCode::FAILURE
            }
        },
    }
}
