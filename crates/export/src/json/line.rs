//! Putting a line together from many short pieces.
//!
//! Each append to a `Vec` loads, checks and stores its length. A [`Line`] keeps its own in a register, copies pieces in
//! a fixed size, and hands them to the vector all at once.

/// Where a [`Line`] collects its pieces.
#[derive(Clone, Debug)]
pub(super) struct Room([u8; Self::SIZE]);

impl Room {
    const SIZE: usize = 512;
}

impl Default for Room {
    fn default() -> Self {
        Self([0; Self::SIZE])
    }
}

/// Text that is appended often, and quickly if it has at most `N` bytes.
#[derive(Clone, Debug)]
pub(super) struct Piece<const N: usize> {
    padded: [u8; N],
    text: Vec<u8>,
}

impl<const N: usize> Piece<N> {
    pub(super) fn new(text: &[u8]) -> Self {
        let mut piece = Self::default();
        piece.rewrite(|out| out.extend_from_slice(text));
        piece
    }

    pub(super) fn rewrite(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        self.text.clear();
        write(&mut self.text);
        let len = self.text.len().min(N);
        self.padded[..len].copy_from_slice(&self.text[..len]);
    }
}

impl<const N: usize> Default for Piece<N> {
    fn default() -> Self {
        Self { padded: [0; N], text: Vec::new() }
    }
}

/// The four digits of each number below 10,000.
static DIGITS: [[u8; 4]; 10_000] = {
    let (mut table, mut number) = ([[0; 4]; 10_000], 0);
    while number < table.len() {
        let digits = [(number / 1000) as u8, (number / 100 % 10) as u8, (number / 10 % 10) as u8, (number % 10) as u8];
        table[number] = (u32::from_ne_bytes(digits) | ZEROS).to_ne_bytes();
        number += 1;
    }
    table
};

const EIGHT_DIGITS: u64 = 100_000_000;
const ZEROS: u32 = u32::from_ne_bytes(*b"0000");

/// Bytes on their way to a vector. They arrive with [`out`](Self::out) or [`finish`](Self::finish).
pub(super) struct Line<'a> {
    room: &'a mut Room,
    len: usize,
    out: &'a mut Vec<u8>,
}

impl<'a> Line<'a> {
    #[inline(always)]
    pub(super) fn new(room: &'a mut Room, out: &'a mut Vec<u8>) -> Self {
        Self { room, len: 0, out }
    }

    /// The vector, with all that was appended so far.
    #[inline(always)]
    pub(super) fn out(&mut self) -> &mut Vec<u8> {
        hand_over(self.room, self.len, self.out);
        self.len = 0;
        self.out
    }

    /// Hands the rest to the vector.
    #[inline(always)]
    pub(super) fn finish(self) {
        self.out.extend_from_slice(&self.room.0[..self.len]);
    }

    #[inline(always)]
    pub(super) fn bytes<const N: usize>(&mut self, bytes: &[u8; N]) {
        self.prefix(bytes, N);
    }

    #[inline(always)]
    pub(super) fn piece<const N: usize>(&mut self, piece: &Piece<N>) {
        match piece.text.len() {
            len if len <= N => self.prefix(&piece.padded, len),
            _ => self.out().extend_from_slice(&piece.text),
        }
    }

    /// Appends the string in `name`, a task name's array, and returns true if it has a NUL and needs no escaping.
    #[inline(always)]
    pub(super) fn plain_name(&mut self, name: &[u8; 16]) -> bool {
        let mut special = [0; 16];
        for (special, &byte) in special.iter_mut().zip(name) {
            *special = if !(b' '..=b'~').contains(&byte) | (byte == b'"') | (byte == b'\\') { 0xff } else { 0 };
        }
        let len = u128::from_le_bytes(special).trailing_zeros() as usize / 8;
        let is_plain = name.get(len) == Some(&0);
        if is_plain {
            let room = self.reserve::<18>();
            room[0] = b'"';
            room[1..17].copy_from_slice(name);
            room[1 + len] = b'"';
            self.len += len + 2;
        }
        is_plain
    }

    #[inline(always)]
    pub(super) fn unsigned(&mut self, value: u64) {
        if value < 10_000 {
            return self.leading_group(value as u32);
        }
        let (high, low) = (value / EIGHT_DIGITS, value % EIGHT_DIGITS);
        if high == 0 {
            return self.leading_groups(low as u32);
        }
        if high < EIGHT_DIGITS {
            self.leading_groups(high as u32);
        } else {
            self.leading_group((high / EIGHT_DIGITS) as u32);
            self.groups((high % EIGHT_DIGITS) as u32);
        }
        self.groups(low as u32);
    }

    /// Appends up to eight digits.
    #[inline(always)]
    fn leading_groups(&mut self, value: u32) {
        if value < 10_000 {
            return self.leading_group(value);
        }
        self.leading_group(value / 10_000);
        self.bytes(&DIGITS[(value % 10_000) as usize]);
    }

    /// Appends up to four digits.
    #[inline(always)]
    fn leading_group(&mut self, value: u32) {
        let digits = u32::from_le_bytes(DIGITS[value as usize]);
        let zero_bits = ((digits ^ ZEROS) | 1 << 24).trailing_zeros() & 24;
        self.prefix(&(digits >> zero_bits).to_le_bytes(), 4 - zero_bits as usize / 8);
    }

    /// Appends exactly eight digits.
    #[inline(always)]
    fn groups(&mut self, value: u32) {
        self.bytes(&DIGITS[(value / 10_000) as usize]);
        self.bytes(&DIGITS[(value % 10_000) as usize]);
    }

    #[inline(always)]
    fn prefix<const N: usize>(&mut self, bytes: &[u8; N], len: usize) {
        self.reserve::<N>().copy_from_slice(bytes);
        self.len += len;
    }

    /// The next `N` bytes of the room.
    #[inline(always)]
    fn reserve<const N: usize>(&mut self) -> &mut [u8] {
        if self.len > Room::SIZE - N {
            overflow();
            self.out();
        }
        &mut self.room.0[self.len..self.len + N]
    }
}

#[inline(never)]
fn hand_over(room: &Room, len: usize, out: &mut Vec<u8>) {
    out.extend_from_slice(&room.0[..len]);
}

/// Marks a branch as rare.
#[cold]
fn overflow() {}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn a_line_is_its_pieces(parts in prop::collection::vec((any::<u64>(), 0..64, "[a-z]{0,12}"), 0..100)) {
            let (mut room, mut out, mut expected) = (Room::default(), Vec::new(), String::new());
            let mut line = Line::new(&mut room, &mut out);
            for (bits, shift, text) in parts {
                line.unsigned(bits >> shift);
                line.piece(&Piece::<11>::new(text.as_bytes()));
                expected += &format!("{}{text}", bits >> shift);
            }
            prop_assert_eq!(&*line.out(), expected.as_bytes());
        }

        #[test]
        fn a_plain_name_is_what_escaping_would_give(name in prop::array::uniform16(prop_oneof![8 => b' '..=b'~', 1 => Just(0), 1 => any::<u8>()])) {
            let (mut room, mut out, mut expected) = (Room::default(), Vec::new(), Vec::new());
            let mut line = Line::new(&mut room, &mut out);
            if line.plain_name(&name) {
                crate::json::value::string(tracemill_session::until_nul(&name), &mut expected);
            }
            prop_assert_eq!(&*line.out(), &expected);
        }
    }
}
