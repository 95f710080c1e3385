//! Text and JSON, which other threads can render while this one reads and reports progress.

use super::{ConvertError, Converter};
use crate::{Error, EventDesc, Trace};
use std::io::{self, Write};
use std::sync::{Arc, mpsc};
use std::thread;
use tracemill_decode::Buffer;
use tracemill_decode::stream::{Batch, Source};
use tracemill_export::Render;

/// Large enough that handing a batch to another thread costs little for each event.
const RELAYED_BATCH: usize = 4096;

/// The batches that another thread reads.
struct Relay(mpsc::Receiver<Batch>);

impl Source for Relay {
    fn descs(&self) -> &[EventDesc] {
        &[]
    }

    fn buffers(&self) -> &[Arc<Buffer>] {
        &[]
    }

    fn fill(&mut self, batch: &mut Batch) {
        if let Ok(next) = self.0.recv() {
            *batch = next;
        }
    }
}

impl Converter<'_> {
    pub(super) fn write_lines(
        &mut self,
        trace: &mut Trace,
        mut renderer: impl Render,
        mut out: impl Write + Send,
    ) -> Result<(), ConvertError> {
        if trace.threads > 1 {
            return self.write_lines_on_threads(trace, renderer, out);
        }
        let mut text = Vec::new();
        self.each_batch(trace, Batch::default(), |batch| {
            batch.iter().for_each(|item| renderer.render(&item, &mut text));
            Ok(out.write_all(&text).map(|()| text.clear())?)
        })?;
        renderer.finish(&mut text);
        Ok(out.write_all(&text).and_then(|()| out.flush())?)
    }

    fn write_lines_on_threads(
        &mut self,
        trace: &mut Trace,
        renderer: impl Render,
        out: impl Write + Send,
    ) -> Result<(), ConvertError> {
        let (batches, inbox) = mpsc::sync_channel(1);
        let mut relayed = Trace::from_source(Relay(inbox));
        relayed.threads = trace.threads;
        thread::scope(|scope| {
            let writer = thread::Builder::new().spawn_scoped(scope, move || relayed.render(renderer, out))?;
            let stopped = || io::Error::other("the writing thread stopped");
            let read = self.each_batch(trace, Batch::with_capacity(RELAYED_BATCH), move |batch| {
                Ok(batches.send(batch.clone()).map_err(|_| stopped())?)
            });
            match writer.join().map_err(|_| stopped())? {
                Ok(()) => read,
                Err(Error::Output(cause)) => Err(cause.into()),
                Err(other) => Err(io::Error::other(other).into()),
            }
        })
    }
}
