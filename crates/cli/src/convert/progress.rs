//! A progress bar on standard error.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::time::{Duration, Instant};
use tracemill::Trace;

const STEPS: u64 = 1000;
/// How often the bar is drawn. Work that takes less than this shows none.
const INTERVAL: Duration = Duration::from_millis(100);

/// Shows how much of a trace was read, if standard error is a terminal. It clears its line when dropped.
pub(crate) struct Progress {
    bar: ProgressBar,
    drawn: Instant,
}

impl Progress {
    pub(crate) fn new(action: &'static str) -> Self {
        let bar = ProgressBar::new(STEPS).with_prefix(action).with_finish(ProgressFinish::AndClear);
        Self { bar, drawn: Instant::now() }
    }

    /// Cheap enough to call for every batch.
    pub(crate) fn update(&mut self, trace: &Trace) {
        if self.drawn.elapsed() < INTERVAL {
            return;
        }
        self.drawn = Instant::now();
        let (template, share) = match trace.progress() {
            Some(share) => ("{prefix} {wide_bar} {percent:>3}%, {eta} left", share),
            None => ("{prefix} {spinner} {elapsed}", 0.0),
        };
        if let Ok(style) = ProgressStyle::with_template(template) {
            self.bar.set_style(style);
        }
        self.bar.set_position((share * STEPS as f64) as u64);
    }
}
