//! Searching and comparing short texts eight bytes at a time.
//!
//! The parts of a line are too short for `memchr` and `memcmp` to repay their calls.

/// A word whose every byte is 1.
const ONES: u64 = u64::MAX / 255;
const HIGH_BITS: u64 = 0x80 * ONES;

/// The index of the first `byte` in `text`, or else its length.
#[inline(always)]
pub(crate) fn len_before(text: &[u8], byte: u8) -> usize {
    let marks = |word| mark_below(word ^ (u64::from(byte) * ONES), 1);
    len_before_mark(text, marks, |it| it == byte)
}

/// The index of the first space or control character in `text`, or else its length.
#[inline(always)]
pub(crate) fn word_len(text: &[u8]) -> usize {
    len_before_mark(text, |word| mark_below(word, b' ' + 1), |it| it <= b' ')
}

/// The same as `trim_ascii_start`, for text that is padded to a column.
#[inline(always)]
pub(crate) fn without_padding(text: &[u8]) -> &[u8] {
    let spaces = len_before_mark(text, |word| word ^ (0x20 * ONES), |it| it != b' ');
    text[spaces..].trim_ascii_start()
}

/// Whether two texts are equal.
#[inline(always)]
pub(crate) fn are_equal(a: &[u8], b: &[u8]) -> bool {
    match a.len() {
        len if len != b.len() => false,
        0 => true,
        1 => a[0] == b[0],
        2..4 => have_same_ends::<2>(a, b),
        4..8 => have_same_ends::<4>(a, b),
        8..=16 => have_same_ends::<8>(a, b),
        17..=32 => have_same_ends::<16>(a, b),
        _ => a == b,
    }
}

/// The same as `strip_prefix`.
#[inline(always)]
pub(crate) fn after_prefix<'a>(text: &'a [u8], prefix: &[u8]) -> Option<&'a [u8]> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    are_equal(start, prefix).then_some(rest)
}

#[inline(always)]
fn have_same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
    a.first_chunk::<N>() == b.first_chunk() && a.last_chunk::<N>() == b.last_chunk()
}

/// Sets the high bit of the first byte of `word` that is below `limit`, and of none before it.
#[inline(always)]
fn mark_below(word: u64, limit: u8) -> u64 {
    word.wrapping_sub(u64::from(limit) * ONES) & !word & HIGH_BITS
}

/// The index of the first byte that `marks` sets a bit of. `is_marked` does the same for the bytes
/// that fill no word.
#[inline(always)]
fn len_before_mark(
    text: &[u8],
    marks: impl Fn(u64) -> u64,
    is_marked: impl Fn(u8) -> bool,
) -> usize {
    let mut len = 0;
    while let Some(word) = text[len..].first_chunk() {
        let marks = marks(u64::from_le_bytes(*word));
        if marks != 0 {
            return len + marks.trailing_zeros() as usize / 8;
        }
        len += 8;
    }
    len + text[len..].iter().take_while(|&&it| !is_marked(it)).count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::string::bytes_regex;

    proptest! {
        #[test]
        fn searches_agree_with_those_byte_by_byte(
            text in bytes_regex(r"(?s-u) {0,20}[!-<>-\xff]{0,20}[=\t\x00 \xa0\xbd]?.{0,9}").unwrap()
        ) {
            let first = |is_it: fn(&u8) -> bool, text: &[u8]| {
                text.iter().position(is_it).unwrap_or(text.len())
            };
            let trimmed = text.trim_ascii_start();
            prop_assert_eq!(without_padding(&text), trimmed);
            prop_assert_eq!(len_before(&text, b'='), first(|&it| it == b'=', &text));
            prop_assert_eq!(word_len(trimmed), first(|&it| it <= b' ', trimmed));
        }
    }

    #[test]
    fn every_byte_counts_in_a_comparison() {
        for len in 0..40 {
            let text = vec![b'a'; len];
            assert!(are_equal(&text, &text));
            assert!(!are_equal(&text, &vec![b'a'; len + 1]));
            for at in 0..len {
                let mut other = text.clone();
                other[at] = b'b';
                assert!(!are_equal(&text, &other), "{at} of {len}");
            }
        }
    }
}
