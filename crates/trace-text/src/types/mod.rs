//! The types of event that a text has shown, and the sets of fields of each.

mod describe;

use crate::fields::{Form, Kind, Known, Pair, Pairs, Span, States, Value, Values, system_of};
use crate::naming::UNNAMED;
use crate::words::are_equal;
use hashbrown::{DefaultHashBuilder, HashTable};
use std::hash::BuildHasher;
use tracemill_decode::{Context, EventDesc};

/// The most names of events.
const MAX_TYPES: usize = 4096;
/// The most sets of fields of one name.
const MAX_SHAPES: usize = 32;
/// The most fields of all sets together. Each set counts as [`SHAPE_COST`] more.
const MAX_FIELDS: usize = 1 << 16;
const SHAPE_COST: usize = 4;
/// A task's name has at most this many bytes.
const MAX_COMM: usize = 15;
/// Made-up ids start here, so that none is taken for a kernel's.
const FIRST_ID: u32 = 1 << 16;

bitflags::bitflags! {
    /// What an event has besides its own fields.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Parts: u8 {
        const FLAGS = 1;
        const PREEMPT_COUNT = 1 << 1;
        const COMMON_PID = 1 << 2;
        /// It is a perf sample.
        const PERF = 1 << 3;
        /// It is the sample of a counter, and no tracepoint.
        const COUNTER = 1 << 4;
        const PERIOD = 1 << 5;
        const IP = 1 << 6;
        const FRAMES = 1 << 7;
    }
}

/// The events of one name.
#[derive(Clone, Debug)]
struct Type {
    system: String,
    name: String,
    is_counter: bool,
    known: Option<&'static Known>,
    forms: Vec<Form>,
    /// The parts that all of its events have once one has shown them. A call chain can be empty.
    lasting: Parts,
    /// Those with the fewest fields first.
    shapes: Vec<Shape>,
}

/// One set of fields.
#[derive(Clone, Debug)]
struct Shape {
    frame: Frame,
    /// The pairs after the form's fields.
    pairs: Vec<(Box<[u8]>, Kind)>,
    /// Its index among the descriptors, once an event has had it.
    desc: Option<u32>,
}

/// All of a shape but its pairs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Frame {
    parts: Parts,
    form: Option<u8>,
    states: States,
    /// Whether the last field is the whole text.
    has_text: bool,
}

/// What became of an event's text.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reading {
    pub(crate) desc: u32,
    pub(crate) parts: Parts,
    /// Whether a field holds the lines after the first.
    pub(crate) takes_more_lines: bool,
    pub(crate) remark: Option<Remark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Remark {
    /// A known event lacks its fields, and has only its text.
    LacksFields,
    /// The event has other fields than all before it of its name.
    NewFields,
    /// A field had to get a wider type than in events that were delivered.
    NewType,
    /// There are too many types of event, and this one has only its text.
    PastLimit,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Types {
    by_name: HashTable<(Box<[u8]>, u32)>,
    hasher: DefaultHashBuilder,
    types: Vec<Type>,
    field_count: usize,
    descs: Vec<EventDesc>,
    context: Context,
    pairs: Pairs,
    /// The fields of the event that was read last.
    pub(crate) values: Values,
}

impl Types {
    /// The same types, with their descriptors yet to be made in `context`.
    pub(crate) fn for_context(&self, context: &Context) -> Self {
        let mut types = Self {
            descs: Vec::new(),
            context: context.clone(),
            ..self.clone()
        };
        for shape in types.types.iter_mut().flat_map(|it| &mut it.shapes) {
            shape.desc = None;
        }
        types
    }

    pub(crate) fn descs(&self) -> &[EventDesc] {
        &self.descs
    }

    /// The index of the type `name`. `None` if there are too many.
    #[inline(always)]
    pub(crate) fn index_of(&mut self, name: &[u8], is_perf: bool) -> Option<usize> {
        let hash = self.hasher.hash_one(name);
        match self.by_name.find(hash, |(known, _)| are_equal(known, name)) {
            Some(&(_, index)) => Some(index as usize),
            None if self.types.len() >= MAX_TYPES => None,
            None => Some(self.add(name, is_perf)),
        }
    }

    /// The index of a type that the limit does not hold for.
    pub(crate) fn index_of_own(&mut self, name: &[u8]) -> usize {
        self.index_of(name, false)
            .unwrap_or_else(|| self.add(name, false))
    }

    #[cold]
    fn add(&mut self, name: &[u8], is_perf: bool) -> usize {
        let hash = |name: &[u8]| self.hasher.hash_one(name);
        let entry = (name.into(), self.types.len() as u32);
        self.by_name
            .insert_unique(hash(name), entry, |(known, _)| hash(known));
        self.types
            .push(Type::new(&String::from_utf8_lossy(name), is_perf));
        self.types.len() - 1
    }

    #[inline(always)]
    pub(crate) fn is_counter(&self, index: usize) -> bool {
        self.types[index].is_counter
    }

    /// Reads the fields of `text`, whose first line has `line_len` bytes, into `values`.
    #[inline]
    pub(crate) fn read(
        &mut self,
        index: Option<usize>,
        text: &[u8],
        line_len: usize,
        parts: Parts,
    ) -> Reading {
        let Some(index) = index else {
            let index = self.index_of_own(UNNAMED);
            return self.read_whole(index, text, parts, Remark::PastLimit);
        };
        let line = &text[..line_len];
        let event = &self.types[index];
        let mut form = None;
        let mut start = 0;
        let mut has_message = false;
        for (number, candidate) in event.forms.iter().enumerate() {
            has_message = candidate.has_message();
            if let Some(end) =
                candidate.read(if has_message { text } else { line }, &mut self.values)
            {
                form = Some(number as u8);
                start = end;
                break;
            }
        }
        if form.is_none() {
            self.values.clear();
            has_message = false;
            // trace-cmd lists the fields of an event that it cannot print.
            start = line.len()
                - line
                    .strip_prefix(b"[FAILED TO PARSE]")
                    .unwrap_or(line)
                    .len();
        }
        if start >= line.len() {
            self.pairs.clear();
        } else if !(event.has_arguments() && self.pairs.split_arguments(line)) {
            self.pairs.split(line, start);
        }
        if form.is_none() && !line.is_empty() && !event.has_needed_fields(line, &self.pairs) {
            return self.read_whole(index, text, parts, Remark::LacksFields);
        }
        let Some(mut reading) = self.read_pairs(index, line, form, parts) else {
            return self.read_whole(index, text, parts, Remark::PastLimit);
        };
        reading.takes_more_lines = has_message || (form.is_none() && self.pairs.list.is_empty());
        if self.pairs.has_other_text {
            self.values.list.push(Value::Text(Span::new(0, text.len())));
        }
        reading
    }

    /// Whether `line` is too short for the fields that events of the type `index` must have.
    #[cold]
    pub(crate) fn lacks_fields(&mut self, index: usize, line: &[u8]) -> bool {
        let event = &self.types[index];
        if event
            .forms
            .iter()
            .any(|form| form.read(line, &mut self.values).is_some())
        {
            return false;
        }
        self.pairs.split(line, 0);
        !event.has_needed_fields(line, &self.pairs)
    }

    /// The descriptor for `values`, which the caller has filled with the fields of the form `form`.
    pub(crate) fn of_form(&mut self, index: usize, form: u8, parts: Parts) -> Reading {
        self.pairs.clear();
        self.read_pairs(index, &[], Some(form), parts)
            .unwrap_or_else(|| self.read_whole(index, &[], parts, Remark::PastLimit))
    }

    #[cold]
    fn read_whole(&mut self, index: usize, text: &[u8], parts: Parts, remark: Remark) -> Reading {
        self.values.clear();
        self.values.list.push(Value::Text(Span::new(0, text.len())));
        let frame = Frame {
            parts,
            form: None,
            states: States::default(),
            has_text: true,
        };
        let shapes = &mut self.types[index].shapes;
        let is_whole = |shape: &Shape| shape.frame == frame && shape.pairs.is_empty();
        let position = shapes.iter().position(is_whole).unwrap_or_else(|| {
            shapes.push(Shape {
                frame,
                pairs: Vec::new(),
                desc: None,
            });
            shapes.len() - 1
        });
        Reading {
            desc: self.desc_of(index, position),
            parts,
            takes_more_lines: true,
            remark: Some(remark),
        }
    }

    /// Appends the values of the pairs, by a shape that they fit. `None` if there is no room for
    /// one.
    #[inline(always)]
    fn read_pairs(
        &mut self,
        index: usize,
        text: &[u8],
        form: Option<u8>,
        parts: Parts,
    ) -> Option<Reading> {
        let event = &mut self.types[index];
        event.lasting |= parts & (Parts::FRAMES | Parts::IP);
        let mut frame = Frame {
            parts: parts | event.lasting,
            form,
            states: States::default(),
            has_text: self.pairs.has_other_text,
        };
        let form_len = self.values.list.len();
        let mut remark = None;
        let mut position = event.find_shape(frame, text, &self.pairs.list, &mut self.values);
        if position.is_none() {
            frame.states = self.values.states;
            remark = self.learn(index, frame, text)?;
            self.values.list.truncate(form_len);
            position =
                self.types[index].find_shape(frame, text, &self.pairs.list, &mut self.values);
        }
        Some(Reading {
            desc: self.desc_of(index, position?),
            parts: frame.parts,
            takes_more_lines: false,
            remark,
        })
    }

    /// Adds a shape for the pairs, or widens the types of one that has their names.
    #[cold]
    fn learn(&mut self, index: usize, frame: Frame, text: &[u8]) -> Option<Option<Remark>> {
        let pairs = &self.pairs.list;
        let cost = pairs.len() + SHAPE_COST;
        if self.field_count + cost > MAX_FIELDS {
            return None;
        }
        let event = &mut self.types[index];
        let known = event.known;
        let has_states = event.has_states();
        let fits = |kind: Kind, pair: &Pair| read_pair(kind, text, pair, &mut Values::default());
        let kind_of = |pair: &Pair| match pair.number {
            Some(_) => Kind::Ulong,
            None => known
                .and_then(|known| known.kind_of(pair.key.of(text)))
                .filter(|&kind| kind != Kind::Message && fits(kind, pair).is_some())
                .unwrap_or_else(|| Kind::guess(pair.key.of(text), pair.value.of(text))),
        };
        let has_same_names = |shape: &&mut Shape| {
            let names = pairs.iter().map(|pair| pair.key.of(text));
            shape.frame.matches(frame, has_states)
                && names.eq(shape.pairs.iter().map(|(key, _)| &**key))
        };
        if let Some(shape) = event.shapes.iter_mut().find(has_same_names) {
            for ((_, kind), pair) in shape.pairs.iter_mut().zip(pairs) {
                while fits(*kind, pair).is_none() {
                    *kind = kind.widened(kind_of(pair));
                }
            }
            self.field_count += cost;
            return Some(shape.desc.take().map(|_| Remark::NewType));
        }
        if event.shapes.len() >= MAX_SHAPES {
            return None;
        }
        self.field_count += cost;
        let shape = Shape {
            frame,
            pairs: pairs
                .iter()
                .map(|pair| (pair.key.of(text).into(), kind_of(pair)))
                .collect(),
            desc: None,
        };
        let is_first = event.shapes.is_empty();
        event.shapes.push(shape);
        event.shapes.sort_by_key(|shape| shape.pairs.len());
        Some((!is_first).then_some(Remark::NewFields))
    }

    #[inline(always)]
    fn desc_of(&mut self, index: usize, position: usize) -> u32 {
        let event = &mut self.types[index];
        if let Some(desc) = event.shapes[position].desc {
            return desc;
        }
        let number = self.descs.len() as u32;
        let desc = event.describe(&event.shapes[position], FIRST_ID + number, &self.context);
        self.descs.push(desc);
        *event.shapes[position].desc.insert(number)
    }
}

impl Frame {
    #[inline(always)]
    fn matches(self, other: Self, has_states: bool) -> bool {
        (self.parts, self.form, self.has_text) == (other.parts, other.form, other.has_text)
            && (!has_states || self.states == other.states)
    }
}

impl Type {
    fn new(full_name: &str, is_perf: bool) -> Self {
        // `cycles:ppp` and `cpu/cycles/u` are counters, and `sched:sched_switch` is a tracepoint.
        let is_modifiers =
            |text: &str| text.chars().all(|letter| "ukhpIGHPSDWebR".contains(letter));
        let split = full_name
            .split_once(':')
            .filter(|(system, name)| !system.contains('/') && !is_modifiers(name));
        let name = split.map_or(full_name, |(_, name)| name);
        let system = split.map(|(system, _)| system);
        let is_counter = is_perf && system.is_none();
        let known = Known::find(system, without_modifiers(name)).filter(|_| !is_counter);
        let forms = known.iter().flat_map(|known| {
            known
                .forms
                .iter()
                .map(|template| Form::new(template, known))
        });
        let system = system
            .or(known.map(|known| known.system))
            .or(system_of(name).filter(|_| !is_counter));
        Self {
            system: system.unwrap_or_default().into(),
            name: name.into(),
            is_counter,
            known,
            forms: forms.collect(),
            lasting: match name {
                "kernel_stack" | "user_stack" => Parts::FRAMES,
                _ => Parts::empty(),
            },
            shapes: Vec::new(),
        }
    }

    #[inline(always)]
    fn has_states(&self) -> bool {
        self.name == "sched_switch"
    }

    #[inline(always)]
    fn has_arguments(&self) -> bool {
        self.system == "syscalls"
    }

    fn has_needed_fields(&self, text: &[u8], pairs: &Pairs) -> bool {
        let Some(known) = self.known else {
            return true;
        };
        known.needs.iter().all(|name| {
            let pair = pairs
                .list
                .iter()
                .rfind(|pair| pair.key.of(text) == name.as_bytes());
            pair.zip(known.kind_of(name.as_bytes()))
                .is_some_and(|(pair, kind)| {
                    read_pair(kind, text, pair, &mut Values::default()).is_some()
                })
        })
    }

    /// The position of the first shape that `pairs` fit. Their values are appended to `values`.
    #[inline(always)]
    fn find_shape(
        &self,
        mut frame: Frame,
        text: &[u8],
        pairs: &[Pair],
        values: &mut Values,
    ) -> Option<usize> {
        let form_len = values.list.len();
        let has_states = self.has_states();
        for (position, shape) in self.shapes.iter().enumerate() {
            values.list.truncate(form_len);
            // A state among the pairs tells its numbering only once it is read.
            if shape.frame.matches(frame, false) && shape.read(text, pairs, values).is_some() {
                frame.states = values.states;
                if shape.frame.matches(frame, has_states) {
                    return Some(position);
                }
            }
        }
        None
    }
}

impl Shape {
    #[inline(always)]
    fn read(&self, text: &[u8], mut pairs: &[Pair], values: &mut Values) -> Option<()> {
        for (index, (key, kind)) in self.pairs.iter().enumerate() {
            let mut pair = *pairs.split_off_first()?;
            if !are_equal(pair.key.of(text), key) {
                return None;
            }
            // What looks like a further pair can be part of a task's name.
            while *kind == Kind::Comm
                && let Some(next) = pairs.first()
                && (next.value.end - pair.value.start) as usize <= MAX_COMM
                && pairs.len() > self.pairs.len() - index - 1
                && self
                    .pairs
                    .get(index + 1)
                    .is_some_and(|(key, _)| next.key.of(text) != &**key)
            {
                pair.value.end = next.value.end;
                pairs = &pairs[1..];
            }
            let value = read_pair(*kind, text, &pair, values)?;
            values.list.push(value);
        }
        pairs.is_empty().then_some(())
    }
}

#[inline(always)]
fn read_pair(kind: Kind, text: &[u8], pair: &Pair, values: &mut Values) -> Option<Value> {
    match pair.number {
        Some(number) if !kind.is_free() => (kind == Kind::Ulong).then_some(Value::Number(number)),
        _ => kind.read(text, pair.value, values),
    }
}

/// `cycles` of `cycles:u` and of `cycles/period=1000/`.
fn without_modifiers(name: &str) -> &str {
    name.split([':', '/']).next().unwrap_or(name)
}
