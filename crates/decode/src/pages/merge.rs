//! Merging the CPUs of an ftrace recording.

use super::lane::{Common, Lane};
use super::{PageSet, descs::DescsById};
use crate::stream::{Batch, Source, Tournament};
use crate::{Buffer, Context, EventDesc};
use alloc::{sync::Arc, vec::Vec};

/// The events of a [`PageSet`] in time order. It holds one chunk for each CPU, however long the recording is.
#[derive(Debug)]
pub struct PageMerge {
    lanes: Vec<Lane>,
    /// `None` until the first item is asked for, so that opening reads no pages.
    tournament: Option<Tournament>,
    common: Common,
    descs: DescsById,
    buffers: Vec<Arc<Buffer>>,
}

impl PageMerge {
    /// A stream over `pages`, whose descriptors take their ids and any missing formats from `context`.
    pub fn new(pages: PageSet, context: &Context) -> Self {
        let PageSet { mut formats, buffers, cpus, damage } = pages;
        context.complete_formats(&mut formats);
        let mut common = Common::default();
        let name = buffers.first().and_then(|buffer| buffer.session().name());
        common.cuts.extend(damage.into_iter().map(|damage| damage.in_file(name)));
        let lanes = cpus.into_iter().map(Lane::new).collect();
        Self { lanes, tournament: None, common, descs: DescsById::new(&formats, context), buffers }
    }
}

impl Source for PageMerge {
    fn descs(&self) -> &[EventDesc] {
        self.descs.all()
    }

    fn buffers(&self) -> &[Arc<Buffer>] {
        &self.buffers
    }

    fn fill(&mut self, batch: &mut Batch) {
        let Self { lanes, tournament, common, descs, .. } = self;
        let tournament = tournament.get_or_insert_with(|| {
            let mut tournament = Tournament::new();
            tournament.reset(lanes.iter_mut().map(|lane| lane.peek(common)));
            tournament
        });
        while let Some((winner, _)) = tournament.winner() {
            let lane = &mut lanes[winner];
            lane.deliver(descs, batch);
            tournament.advance(lane.peek(common));
            if batch.is_full() {
                return;
            }
        }
        common.cuts.sort_by_key(|damage| (damage.file.clone(), damage.offset));
        common.cuts.dedup_by(|a, b| (a.kind, &a.file, a.offset) == (b.kind, &b.file, b.offset));
        common.cuts.drain(..).for_each(|damage| batch.push_damage(damage));
    }

    fn progress(&self) -> Option<f64> {
        let read: usize = self.lanes.iter().map(Lane::chunks_read).sum();
        let total: f64 = self.lanes.iter().map(|lane| lane.pages.chunks.count() as f64).sum();
        Some(read as f64 / total.max(1.0))
    }
}
