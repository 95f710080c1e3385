//! The text that all events of one type share, with a gap for each value.

use super::Line;
use crate::{ByteOrder, IntegerField};
use alloc::{boxed::Box, vec::Vec};

/// The longest literal of one step.
const LITERAL_SIZE: usize = 32;
/// An offset that no payload reaches.
const NOWHERE: u32 = u32::MAX;

/// Literal texts, each followed by a value. The default of `Q` stands for no value.
///
/// A value is written in one of two ways, which must give the same text. The quick way, a `Q`,
/// starts from one integer in the payload and calls no function, so that a loop over such values
/// keeps all it needs in registers. It leaves whatever is unusual to the slow way, an `S`.
#[derive(Clone, Debug)]
pub struct Template<Q, S> {
    steps: Vec<Step<Q, S>>,
}

/// The two ways to write the values of a [`Template`] for one event.
pub trait Values<Q, S> {
    /// Appends `value`, whose integer is `bits`. Whatever it has appended before it returns `None`
    /// is taken back.
    fn write_quickly(
        &self,
        value: &Q,
        bits: u64,
        payload: &[u8],
        order: ByteOrder,
        line: &mut Line<'_>,
    ) -> Option<()>;

    /// The text of `value`. `None` gives the line up.
    fn text_of(&mut self, value: &S) -> Option<&[u8]>;
}

#[derive(Clone, Debug)]
struct Step<Q, S> {
    literal: [u8; LITERAL_SIZE],
    literal_len: u8,
    /// Where the eight bytes start that end with the integer.
    word_offset: u32,
    /// The bits of that word that the integer does not take.
    unused_bits: u8,
    /// The bits that the integer can have: all of them if it is signed.
    mask: u64,
    quick: Q,
    slow: Option<Box<S>>,
}

impl<Q: Default, S> Template<Q, S> {
    /// Adds text that no value follows.
    pub fn push_literal(&mut self, text: &[u8]) {
        self.steps.extend(text.chunks(LITERAL_SIZE).map(Step::new));
    }

    /// Adds `literal` and a value. Without `quick`, which says from which integer it follows and
    /// how, the value is always written the slow way.
    pub fn push(&mut self, literal: &[u8], quick: Option<(IntegerField, Q)>, slow: S) {
        let (start, end) = literal.split_at(literal.len().saturating_sub(LITERAL_SIZE));
        self.push_literal(start);
        let mut step = Step::new(end);
        step.slow = Some(slow.into());
        step.word_offset = NOWHERE;
        if let Some((field, value)) = quick
            && let size = field.int().size()
            && let Some(offset) = field.offset().saturating_add(size).checked_sub(8)
        {
            step.word_offset = offset.try_into().unwrap_or(NOWHERE);
            step.unused_bits = 64 - 8 * size as u8;
            if !field.int().is_signed() {
                step.mask >>= step.unused_bits;
            }
            step.quick = value;
        }
        self.steps.push(step);
    }

    /// Appends the text for `payload`. `None` if it does not fit, or `values` gives up.
    #[inline(always)]
    pub fn write(
        &self,
        payload: &[u8],
        order: ByteOrder,
        values: &mut impl Values<Q, S>,
        line: &mut Line<'_>,
    ) -> Option<()> {
        // A loop for each order spares every field the choice.
        if order == ByteOrder::Little {
            for step in &self.steps {
                step.write(payload, ByteOrder::Little, values, line)?;
            }
        } else {
            for step in &self.steps {
                step.write(payload, ByteOrder::Big, values, line)?;
            }
        }
        Some(())
    }

    /// Appends a text of any length. `write_value` appends each value.
    pub fn write_slowly(&self, out: &mut Vec<u8>, mut write_value: impl FnMut(&S, &mut Vec<u8>)) {
        for step in &self.steps {
            out.extend_from_slice(&step.literal[..step.literal_len.into()]);
            if let Some(value) = &step.slow {
                write_value(value, out);
            }
        }
    }
}

impl<Q, S> Default for Template<Q, S> {
    fn default() -> Self {
        Self { steps: Vec::new() }
    }
}

impl<Q: Default, S> Step<Q, S> {
    fn new(text: &[u8]) -> Self {
        let mut literal = [0; LITERAL_SIZE];
        literal[..text.len()].copy_from_slice(text);
        Self {
            literal,
            literal_len: text.len() as u8,
            word_offset: 0,
            unused_bits: 0,
            mask: u64::MAX,
            quick: Q::default(),
            slow: None,
        }
    }

    #[inline(always)]
    fn write(
        &self,
        payload: &[u8],
        order: ByteOrder,
        values: &mut impl Values<Q, S>,
        line: &mut Line<'_>,
    ) -> Option<()> {
        line.check_room()?;
        line.start_of(&self.literal, self.literal_len.into())?;
        let value_start = line.len;
        if let Some(bits) = self.read(payload, order)
            && values
                .write_quickly(&self.quick, bits, payload, order, line)
                .is_some()
        {
            return Some(());
        }
        rarely();
        line.len = value_start;
        match &self.slow {
            Some(value) => line.slice(values.text_of(value)?),
            None => Some(()),
        }
    }

    #[inline(always)]
    fn read(&self, payload: &[u8], order: ByteOrder) -> Option<u64> {
        let start = self.word_offset as usize;
        let word = *payload.get(start..start.wrapping_add(8))?.first_chunk()?;
        let shift = self.unused_bits.into();
        // A word whose highest bits are the integer. Shifting them down brings the sign along.
        let aligned = match order {
            ByteOrder::Little => i64::from_le_bytes(word),
            ByteOrder::Big => i64::from_be_bytes(word).wrapping_shl(shift),
        };
        Some(aligned.wrapping_shr(shift) as u64 & self.mask)
    }
}

/// Tells the compiler that the branch which calls this is seldom taken.
#[cold]
#[inline]
fn rarely() {}
