//! A compiled format, arranged for speed: a plain field has a step of its own, and what repeats is
//! remembered.

mod line;
mod memo;

pub use line::LineProgram;
pub(crate) use memo::Memo;

use crate::error::MAX_TEXT;
use crate::expr::Expr;
use crate::printf::{Conversion, Kind, Layout, Piece};
use crate::record::{Place, Record, Slot};
use crate::text;
use alloc::{vec, vec::Vec};
use memo::Site;
use tracefs_format::IntType;
use tracemill_decode::emit::{self, Line, Scratch, Template, Values};
use tracemill_decode::{ByteOrder, Event, IntegerField, Session};

#[derive(Clone, Debug)]
pub(crate) struct Program(Template<Quick, Slow>);

/// How a value follows from one integer of the record.
#[derive(Clone, Copy, Debug, Default)]
enum Quick {
    #[default]
    None,
    /// With whether it is shown as signed.
    Decimal(bool),
    /// With the least number of digits.
    Hexadecimal(u8),
    /// The integer's bits under `mask` are the string's offset from `base`.
    String {
        base: u32,
        mask: u16,
    },
    Remembered(Site),
}

#[derive(Clone, Debug)]
enum Slow {
    /// A number that is worked out, and whether it is signed.
    Decimal(Expr, bool),
    /// Pieces that read nothing but this slot.
    Remembered(Slot, Site, Vec<Piece>),
    Convert(Conversion),
}

impl Program {
    pub(crate) fn new(pieces: Vec<Piece>, session: &Session, memo: &mut Memo) -> Self {
        let mut template = Template::default();
        let mut pieces = pieces.into_iter().peekable();
        while let Some(mut piece) = pieces.next() {
            let literal = core::mem::take(&mut piece.literal);
            let field = piece
                .conversion
                .as_ref()
                .and_then(|conversion| plain_field(conversion, session));
            if field.is_none()
                && let Some(slot) = sole_input(&piece, session)
            {
                let mut group = vec![piece];
                let joins = |next: &Piece| {
                    next.conversion.is_none() || sole_input(next, session) == Some(slot)
                };
                group.extend(core::iter::from_fn(|| pieces.next_if(joins)));
                let site = memo.new_site();
                let quick = Some((slot.field, Quick::Remembered(site)));
                template.push(&literal, quick, Slow::Remembered(slot, site, group));
            } else if let Some(conversion) = piece.conversion {
                template.push(&literal, field, computed(conversion));
            } else {
                template.push_literal(&literal);
            }
        }
        Self(template)
    }

    /// Appends the text of `event`, if it fits.
    #[inline(always)]
    pub(crate) fn write_to_line(
        &self,
        event: &Event<'_>,
        memo: &mut Memo,
        line: &mut Line<'_>,
    ) -> Option<()> {
        let mut values = EventValues {
            event,
            symbols_version: Record::symbols_version(event),
            memo,
        };
        self.0.write(
            event.payload(),
            event.session().byte_order(),
            &mut values,
            line,
        )
    }

    pub(crate) fn write(
        &self,
        record: &Record<'_>,
        memo: &mut Memo,
        scratch: &mut Scratch,
        out: &mut Vec<u8>,
    ) {
        if scratch
            .append(out, |line| self.write_to_line(record.event, memo, line))
            .is_none()
        {
            self.0
                .write_slowly(out, |value, out| value.write(record, memo, out));
        }
    }
}

/// The values of a program for one event.
struct EventValues<'a> {
    event: &'a Event<'a>,
    symbols_version: u64,
    memo: &'a mut Memo,
}

impl Values<Quick, Slow> for EventValues<'_> {
    #[inline(always)]
    fn write_quickly(
        &self,
        value: &Quick,
        bits: u64,
        payload: &[u8],
        _: ByteOrder,
        line: &mut Line<'_>,
    ) -> Option<()> {
        match *value {
            Quick::None => Some(()),
            Quick::Decimal(is_signed) => line.integer(bits, is_signed),
            Quick::Hexadecimal(digits) => line.hex(bits, digits.into()),
            Quick::String { base, mask } => {
                let start = (base as usize).wrapping_add((bits as u16 & mask).into());
                let (bytes, len) = emit::short_string(payload, start, &[])?;
                line.start_of(&bytes, len)
            }
            Quick::Remembered(site) => line.fragment(
                self.memo
                    .get(site.with_symbols(self.symbols_version), bits)?,
            ),
        }
    }

    #[inline(always)]
    fn text_of(&mut self, value: &Slow) -> Option<&[u8]> {
        // A copy of only what a program reads lets the caller's event stay in registers.
        let event = self.event.with_sample(&[]).with_cpu(None);
        Some(value.text(&event, self.memo))
    }
}

impl Slow {
    #[inline(never)]
    fn text<'a>(&self, event: &Event<'_>, memo: &'a mut Memo) -> &'a [u8] {
        let mut text = core::mem::take(&mut memo.last_text);
        text.clear();
        self.write(&Record::new(event, 0), memo, &mut text);
        memo.last_text = text;
        &memo.last_text
    }

    fn write(&self, record: &Record<'_>, memo: &mut Memo, out: &mut Vec<u8>) {
        match self {
            Self::Decimal(value, is_signed) => match value.number(record) {
                Some(bits) if *is_signed => emit::signed(bits as i64, out),
                Some(bits) => emit::unsigned(bits, out),
                None => text::unknown(out),
            },
            Self::Remembered(slot, site, pieces) => {
                let site = site.with_symbols(Record::symbols_version(record.event));
                let value = slot
                    .read(record.payload)
                    .filter(|_| out.len() <= record.limit);
                write_and_remember(pieces, site, value, record, memo, out);
            }
            Self::Convert(conversion) => conversion.write(record, out),
        }
    }
}

#[inline(never)]
fn write_and_remember(
    pieces: &[Piece],
    site: Site,
    value: Option<u64>,
    record: &Record<'_>,
    memo: &mut Memo,
    out: &mut Vec<u8>,
) {
    let Some(value) = value else {
        return Piece::write_all(pieces, record, out);
    };
    if let Some(text) = memo.get(site, value) {
        return text.append_to(out);
    }
    // What is kept must not depend on how much text came before it.
    let start = out.len();
    Piece::write_all(
        pieces,
        &Record {
            limit: start + MAX_TEXT,
            ..*record
        },
        out,
    );
    memo.insert(site, value, &out[start..]);
}

/// The layout of `conversion`, unless the record has a say in it.
fn fixed_layout(conversion: &Conversion) -> Option<Layout> {
    (conversion.width.is_none() && conversion.precision.is_none()).then_some(conversion.layout)
}

/// The integer and the value of a conversion that shows a field as it is.
fn plain_field(conversion: &Conversion, session: &Session) -> Option<(IntegerField, Quick)> {
    let layout = fixed_layout(conversion)?;
    let is_bare = layout == Layout::default();
    let digits = layout
        .width
        .filter(|&width| width <= 16 && layout == Layout::zero_padded(width));
    Some(match (conversion.kind, &conversion.value) {
        (Kind::String, Expr::Pointer(place)) if is_bare => {
            let (word, base, mask) = match *place {
                Place::Fixed(offset) => (IntegerField::new(0, IntType::new(8, false)?), offset, 0),
                Place::Dynamic { word, base } => (word.field, base, 0xffff),
            };
            let base = base.try_into().ok()?;
            (word, Quick::String { base, mask })
        }
        (Kind::Number(_, letter @ (b'd' | b'u')), Expr::Load(slot)) if is_bare => {
            (slot.field, Quick::Decimal(letter == b'd'))
        }
        (Kind::Number(_, b'x'), Expr::Load(slot)) if is_bare || digits.is_some() => {
            (slot.field, Quick::Hexadecimal(digits.unwrap_or(1) as u8))
        }
        (Kind::Pointer([0 | b'x' | b'K', ..]), Expr::Load(slot)) if is_bare => (
            slot.field,
            Quick::Hexadecimal(2 * session.long_size().bytes() as u8),
        ),
        _ => return None,
    })
}

/// The value of a conversion that is worked out for each event.
fn computed(conversion: Conversion) -> Slow {
    let is_bare = fixed_layout(&conversion) == Some(Layout::default());
    match conversion.kind {
        Kind::Number(_, letter @ (b'd' | b'u')) if is_bare => {
            Slow::Decimal(conversion.value, letter == b'd')
        }
        _ => Slow::Convert(conversion),
    }
}

/// The slot that covers all that `piece` reads of the record, if there is one.
fn sole_input(piece: &Piece, session: &Session) -> Option<Slot> {
    let mut start = usize::MAX;
    let mut end = 0;
    for operand in piece.operands() {
        operand.walk(&mut |expr| match expr {
            Expr::Load(Slot { field, .. }) => {
                start = start.min(field.offset());
                end = end.max(field.offset().saturating_add(field.int().size()));
            }
            // A pointer can lead anywhere in the record, and the time lies outside it.
            Expr::Pointer(_) | Expr::Timestamp => {
                start = 0;
                end = usize::MAX;
            }
            _ => {}
        });
    }
    Some(Slot::new(
        start,
        IntType::new(end.checked_sub(start)?, false)?,
        session.byte_order(),
    ))
}
