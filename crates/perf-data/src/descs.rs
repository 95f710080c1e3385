//! Finding the descriptor that a sample belongs to.

use crate::AttrEntry;
use hashbrown::HashMap;
use perf_abi::SampleLayout;
use tracefs_format::FormatSet;
use tracemill_decode::{Context, EventDesc};
use tracemill_session::ByteOrder;

/// One descriptor for each attr.
#[derive(Debug)]
pub(crate) struct Descs {
    pub(crate) all: Vec<EventDesc>,
    by_sample_id: HashMap<u64, u32>,
    /// Where every sample has its id; `None` if all samples belong to the first attr.
    id_offset: Option<usize>,
    order: ByteOrder,
}

impl Descs {
    pub(crate) fn new(attrs: &[AttrEntry], mut formats: FormatSet, order: ByteOrder, context: &Context) -> Self {
        context.complete_formats(&mut formats);
        let describe = |AttrEntry { attr, ids }: &AttrEntry| {
            let builder = EventDesc::builder().attr(*attr, order, ids.clone());
            match attr.tracepoint_id().and_then(|id| formats.by_id(id)) {
                Some(format) => builder.format(format.clone()).build(context),
                None => builder.build(context),
            }
        };
        let all: Vec<_> = attrs.iter().map(describe).collect();
        let by_sample_id =
            attrs.iter().zip(0..).flat_map(|(entry, index)| entry.ids.iter().map(move |&id| (id, index)));
        let id_offset =
            all.first().filter(|_| all.len() > 1).and_then(EventDesc::sample_layout).and_then(SampleLayout::id_offset);
        Self { by_sample_id: by_sample_id.collect(), id_offset, all, order }
    }

    /// The index and descriptor for the sample whose body is `body`.
    #[inline]
    pub(crate) fn of_sample(&self, body: &[u8]) -> Option<(u32, &EventDesc)> {
        let index = match self.id_offset {
            None => 0,
            Some(offset) => *self.by_sample_id.get(&self.order.read::<u64>(body, offset)?)?,
        };
        Some((index, self.all.get(index as usize)?))
    }
}
