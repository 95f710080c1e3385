//! A run of items that owns what they refer to.

use super::block::{Filled, SharedBlock};
use crate::pages::{DescsById, Located};
use crate::{Damage, Event, EventDesc, Item, Loss};
use alloc::{sync::Arc, vec::Vec};
use core::ops::{Deref, Range};
use tracemill_session::Task;

/// An index that no table has.
const NONE: u32 = u32::MAX;

/// A task that batches can refer to.
#[derive(Clone, Debug)]
pub struct SharedTask {
    task: Arc<Task>,
    /// Where the last batch put it.
    slot: u32,
}

impl From<Task> for SharedTask {
    fn from(task: Task) -> Self {
        Self { task: Arc::new(task), slot: 0 }
    }
}

impl Deref for SharedTask {
    type Target = Task;

    #[inline]
    fn deref(&self) -> &Task {
        &self.task
    }
}

/// When a perf sample was taken, and where in its block it lies.
#[derive(Clone, Debug)]
pub struct SamplePlace {
    /// The sample's time.
    pub timestamp: Option<u64>,
    /// The sample's CPU.
    pub cpu: Option<u32>,
    /// The bytes after the record's header.
    pub body: Range<u32>,
    /// The tracepoint's record; empty if there is none.
    pub payload: Range<u32>,
}

/// An item, as indices into the batch's tables. Without a descriptor it is the gap at index `block`.
#[derive(Clone, Copy, Debug)]
struct Entry {
    timestamp: u64,
    payload: [u32; 2],
    sample_start: u32,
    sample_len: u16,
    has_timestamp: bool,
    has_cpu: bool,
    cpu: u32,
    desc: u32,
    block: u32,
    task: u32,
}

impl Entry {
    #[inline]
    fn new(timestamp: Option<u64>, cpu: Option<u32>, desc: u32, block: u32, payload: Range<u32>) -> Self {
        Self {
            timestamp: timestamp.unwrap_or(0),
            has_timestamp: timestamp.is_some(),
            cpu: cpu.unwrap_or(0),
            has_cpu: cpu.is_some(),
            payload: [payload.start, payload.end],
            sample_start: 0,
            sample_len: 0,
            desc,
            block,
            task: NONE,
        }
    }
}

#[derive(Clone, Debug)]
enum Gap {
    Loss(Loss),
    Damage(Damage),
}

/// Consecutive items of a stream. It holds no copies of events, only references to the blocks that they lie in.
#[derive(Clone, Debug)]
pub struct Batch {
    entries: Vec<Entry>,
    /// How much more may be added, in bytes. Small events count as [`Batch::MIN_WEIGHT`].
    room: isize,
    capacity: usize,
    descs: Vec<EventDesc>,
    /// For each descriptor id, where in `descs` it was last put.
    desc_slots: Vec<u32>,
    /// The same for each kernel id of the input that `id_owner` stands for, so that ftrace records need no check.
    id_slots: Vec<u32>,
    id_owner: Option<Arc<()>>,
    blocks: Vec<Arc<Filled>>,
    tasks: Vec<Arc<Task>>,
    gaps: Vec<Gap>,
}

impl Batch {
    /// Counting bytes keeps a batch of stack dumps from holding on to a thousand times as much as one of switches.
    const MIN_WEIGHT: usize = 256;
    /// Descriptors are kept from one filling to the next, up to this many.
    const KEPT_DESCS: usize = 4096;

    /// An empty batch that is full at `capacity` items, or sooner if they are large.
    pub fn with_capacity(capacity: usize) -> Self {
        let mut batch = Self {
            entries: Vec::new(),
            room: 0,
            capacity: capacity.clamp(1, 1 << 20),
            descs: Vec::new(),
            desc_slots: Vec::new(),
            id_slots: Vec::new(),
            id_owner: None,
            blocks: Vec::new(),
            tasks: Vec::new(),
            gaps: Vec::new(),
        };
        batch.clear();
        batch
    }

    /// Removes every item, and lets go of their blocks.
    pub fn clear(&mut self) {
        self.room = (self.capacity * Self::MIN_WEIGHT) as isize;
        self.entries.clear();
        self.blocks.clear();
        self.tasks.clear();
        self.gaps.clear();
        if self.descs.len() > Self::KEPT_DESCS {
            self.descs.clear();
            self.id_owner = None;
        }
    }

    /// The number of items.
    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are no items.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Whether a source should stop adding to it.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.room <= 0
    }

    /// The item at `index`.
    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<Item<'_>> {
        self.item(self.entries.get(index)?)
    }

    /// The item at `index` if it is an event.
    #[inline(always)]
    pub fn event(&self, index: usize) -> Option<Event<'_>> {
        self.event_of(self.entries.get(index)?)
    }

    /// The items, in order.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Item<'_>> {
        self.entries.iter().filter_map(|entry| self.item(entry))
    }

    /// The types of the events, found without a walk over them. Types from earlier fillings can be among these.
    pub fn descs(&self) -> &[EventDesc] {
        &self.descs
    }

    /// The damage that was appended, found without a walk over the events. [`retain`](Self::retain) does not change it.
    pub fn damage(&self) -> impl Iterator<Item = &Damage> {
        self.gaps.iter().filter_map(|gap| if let Gap::Damage(damage) = gap { Some(damage) } else { None })
    }

    /// Keeps only the items that `keep` approves. It sees each once, in order.
    pub fn retain(&mut self, mut keep: impl FnMut(Item<'_>) -> bool) {
        let mut entries = core::mem::take(&mut self.entries);
        entries.retain(|entry| self.item(entry).is_some_and(&mut keep));
        self.entries = entries;
    }

    /// Appends an ftrace record, whose payload is the range `payload` of `block`.
    #[inline(always)]
    pub fn push_record(
        &mut self,
        desc: &EventDesc,
        block: &mut SharedBlock,
        timestamp: u64,
        cpu: u32,
        payload: Range<u32>,
    ) {
        let (desc, block) = (self.hold_desc(desc), hold(&mut self.blocks, &block.filled, &mut block.slot));
        self.push(
            payload.end.wrapping_sub(payload.start) as usize,
            Entry::new(Some(timestamp), Some(cpu), desc, block, payload),
        );
    }

    /// How many more small items make the batch full.
    #[inline]
    pub(crate) fn vacancies(&self) -> usize {
        (self.room.max(1) as usize).div_ceil(Self::MIN_WEIGHT)
    }

    /// Appends consecutive records of one page.
    #[inline]
    pub(crate) fn push_run(&mut self, run: &[Located], descs: &mut DescsById, block: &mut SharedBlock, cpu: u32) {
        let (Some(first), Some(last)) = (run.first(), run.last()) else { return };
        if !self.id_owner.as_ref().is_some_and(|owner| Arc::ptr_eq(owner, descs.identity())) {
            self.id_owner = Some(descs.identity().clone());
            self.id_slots.clear();
        }
        let weight = (last.end.saturating_sub(first.start) as usize).max(run.len() * Self::MIN_WEIGHT);
        self.room = self.room.wrapping_sub_unsigned(weight);
        let common = Entry::new(Some(0), Some(cpu), NONE, hold(&mut self.blocks, &block.filled, &mut block.slot), 0..0);

        let (before, slots, mut all_held) = (self.entries.len(), self.id_slots.as_slice(), true);
        self.entries.extend(run.iter().map(|record| {
            let desc = slots.get(usize::from(record.id)).copied().unwrap_or(NONE);
            all_held &= desc != NONE;
            Entry { timestamp: record.timestamp, payload: [record.start, record.end], desc, ..common }
        }));
        if !all_held {
            self.hold_descs_of(run, before, descs);
        }
    }

    /// Gives the entries of `run`, which start at `first_entry`, their descriptors.
    #[cold]
    fn hold_descs_of(&mut self, run: &[Located], first_entry: usize, descs: &mut DescsById) {
        for (record, entry) in run.iter().zip(first_entry..) {
            let (id, slot) = (usize::from(record.id), self.hold_desc(descs.get(record.id)));
            self.id_slots.resize(self.id_slots.len().max(id + 1), NONE);
            (self.id_slots[id], self.entries[entry].desc) = (slot, slot);
        }
    }

    /// Appends perf samples that lie in `block` and were taken while `task` ran, until the batch is full. Says how many.
    #[inline(always)]
    pub fn push_samples<'d>(
        &mut self,
        block: &mut SharedBlock,
        task: Option<&mut SharedTask>,
        samples: impl Iterator<Item = (&'d EventDesc, SamplePlace)>,
    ) -> usize {
        let block = hold(&mut self.blocks, &block.filled, &mut block.slot);
        let task = task.map_or(NONE, |task| hold(&mut self.tasks, &task.task, &mut task.slot));
        let (before, vacancies, mut bytes) = (self.entries.len(), self.vacancies(), 0);
        let Self { entries, descs, desc_slots, .. } = self;
        entries.extend(samples.take(vacancies).map(|(desc, place)| {
            let entry =
                Entry::new(place.timestamp, place.cpu, hold_desc(descs, desc_slots, desc), block, place.payload);
            let sample_len = place.body.end.wrapping_sub(place.body.start) as u16;
            bytes += usize::from(sample_len);
            Entry { sample_start: place.body.start, sample_len, task, ..entry }
        }));
        let count = self.entries.len() - before;
        self.room = self.room.wrapping_sub_unsigned(bytes.max(count * Self::MIN_WEIGHT));
        count
    }

    /// Appends the items at `range` of `other`, without copying their bytes. This is how streams are merged.
    pub fn extend_from(&mut self, other: &Self, range: Range<usize>) {
        for entry in other.entries.get(range).unwrap_or_default() {
            let (Some(desc), Some(filled)) =
                (other.descs.get(entry.desc as usize), other.blocks.get(entry.block as usize))
            else {
                other.gaps.get(entry.block as usize).into_iter().for_each(|gap| self.push_gap(gap.clone()));
                continue;
            };
            let (desc, block) = (self.hold_desc(desc), hold_recent(&mut self.blocks, filled));
            let task = other.tasks.get(entry.task as usize).map_or(NONE, |task| hold_recent(&mut self.tasks, task));
            let len = (entry.payload[1].saturating_sub(entry.payload[0])).max(entry.sample_len.into());
            self.push(len as usize, Entry { desc, block, task, ..*entry });
        }
    }

    /// Appends a loss.
    pub fn push_loss(&mut self, loss: Loss) {
        self.push_gap(Gap::Loss(loss));
    }

    /// Appends damage.
    pub fn push_damage(&mut self, damage: Damage) {
        self.push_gap(Gap::Damage(damage));
    }

    fn push_gap(&mut self, gap: Gap) {
        self.push(0, Entry::new(None, None, NONE, self.gaps.len() as u32, 0..0));
        self.gaps.push(gap);
    }

    #[inline(always)]
    fn push(&mut self, bytes: usize, entry: Entry) {
        self.room = self.room.wrapping_sub_unsigned(bytes.max(Self::MIN_WEIGHT));
        self.entries.push(entry);
    }

    #[inline(always)]
    fn hold_desc(&mut self, desc: &EventDesc) -> u32 {
        hold_desc(&mut self.descs, &mut self.desc_slots, desc)
    }

    #[inline(always)]
    fn item(&self, entry: &Entry) -> Option<Item<'_>> {
        self.event_of(entry).map(Item::Event).or_else(|| {
            Some(match self.gaps.get(entry.block as usize)? {
                Gap::Loss(loss) => Item::Loss(loss),
                Gap::Damage(damage) => Item::Damage(damage),
            })
        })
    }

    /// Nothing here can panic, so the compiler drops whatever part of the event the caller does not use.
    #[inline(always)]
    fn event_of(&self, entry: &Entry) -> Option<Event<'_>> {
        let desc = self.descs.get(entry.desc as usize)?;
        let Filled { block, buffer } = &**self.blocks.get(entry.block as usize)?;
        let sample_start = entry.sample_start as usize;
        Some(Event {
            desc,
            buffer,
            payload: block.get(entry.payload[0] as usize..entry.payload[1] as usize).unwrap_or_default(),
            timestamp: entry.has_timestamp.then_some(entry.timestamp),
            cpu: entry.has_cpu.then_some(entry.cpu),
            sample: block.get(sample_start..sample_start + usize::from(entry.sample_len)).unwrap_or_default(),
            task: self.tasks.get(entry.task as usize).map(|task| &**task),
        })
    }
}

impl Default for Batch {
    /// A batch small enough to stay in the first-level cache.
    fn default() -> Self {
        Self::with_capacity(256)
    }
}

/// The index of `desc` in `descs`, where it is added unless `slots` has it by its id.
#[inline(always)]
fn hold_desc(descs: &mut Vec<EventDesc>, slots: &mut Vec<u32>, desc: &EventDesc) -> u32 {
    match slots.get(desc.id().index()) {
        Some(&slot) if descs.get(slot as usize) == Some(desc) => slot,
        _ => add_desc(descs, slots, desc),
    }
}

#[cold]
fn add_desc(descs: &mut Vec<EventDesc>, slots: &mut Vec<u32>, desc: &EventDesc) -> u32 {
    let (id, slot) = (desc.id().index(), descs.len() as u32);
    slots.resize(slots.len().max(id + 1), NONE);
    slots[id] = slot;
    descs.push(desc.clone());
    slot
}

/// The index of `value` in `held`, where it is added unless it is already at `slot`.
#[inline(always)]
fn hold<T>(held: &mut Vec<Arc<T>>, value: &Arc<T>, slot: &mut u32) -> u32 {
    if !held.get(*slot as usize).is_some_and(|held| Arc::ptr_eq(held, value)) {
        *slot = held.len() as u32;
        held.push(value.clone());
    }
    *slot
}

/// The same where no slot is known: only the values added last are searched.
fn hold_recent<T>(held: &mut Vec<Arc<T>>, value: &Arc<T>) -> u32 {
    let recent = held.iter().enumerate().rev().take(16).find(|(_, held)| Arc::ptr_eq(held, value));
    let mut slot = recent.map_or(NONE, |(slot, _)| slot as u32);
    hold(held, value, &mut slot)
}
