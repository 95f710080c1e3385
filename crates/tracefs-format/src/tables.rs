//! The line-by-line tables: symbols, constant strings and tasks. A line that makes no sense is skipped.

use alloc::vec::Vec;
use bstr::ByteSlice;
use tracemill_session::{KernelStrings, Symbols, Tasks};

/// Parses `/proc/kallsyms`.
///
/// Left out are absolute symbols, the zero addresses that an unprivileged reader sees, and the mapping symbols of
/// arm64 and RISC-V (`$x`, `$d`), none of which the kernel would name.
pub fn parse_kallsyms(text: &[u8]) -> Symbols {
    let mut symbols = Symbols::builder();
    for line in text.lines() {
        let Some(space) = line.iter().position(|&byte| byte == b' ') else { continue };
        let (address, [b' ', kind, b' ', rest @ ..]) = line.split_at(space) else { continue };
        let module_start = rest.strip_suffix(b"]").and_then(|rest| rest.rsplit_once_str("["));
        let (name, module) = module_start.map_or((rest, None), |(name, module)| (name, Some(module)));
        if let Some(address @ 1..) = number(address, 16)
            && !matches!(kind, b'a' | b'A')
            && !name.starts_with(b"$")
        {
            symbols.push(address, *kind, name.trim_ascii_end(), module);
        }
    }
    symbols.build()
}

/// Parses `printk_formats`: lines of `0xADDRESS : "text"`.
pub fn parse_printk_formats(text: &[u8]) -> KernelStrings {
    let mut strings = KernelStrings::new();
    for (address, quoted) in text.lines().filter_map(|line| line.split_once_str(" : \"")) {
        if let Some(address) = address.strip_prefix(b"0x").and_then(|digits| number(digits, 16)) {
            strings.insert(address, &unescape(quoted.strip_suffix(b"\"").unwrap_or(quoted)));
        }
    }
    strings
}

/// Undoes `t_show` of kernel/trace/trace_printk.c, which escapes newline, tab and quote but not the backslash.
fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    loop {
        let (byte, rest) = match text {
            [b'\\', b'n', rest @ ..] => (b'\n', rest),
            [b'\\', b't', rest @ ..] => (b'\t', rest),
            [b'\\', b'"', rest @ ..] => (b'"', rest),
            [byte, rest @ ..] => (*byte, rest),
            [] => return plain,
        };
        plain.push(byte);
        text = rest;
    }
}

/// Adds the names in `saved_cmdlines` to `tasks`.
pub fn parse_cmdlines(text: &[u8], tasks: &mut Tasks) {
    for (tid, comm) in lines_by_tid(text).filter(|(_, comm)| *comm != b"<...>") {
        tasks.set_comm(tid, comm);
    }
}

/// Adds the thread groups in `saved_tgids` to `tasks`.
pub fn parse_tgids(text: &[u8], tasks: &mut Tasks) {
    for (tid, pid) in lines_by_tid(text) {
        if let Some(pid) = task_id(pid.trim_ascii()) {
            tasks.set_pid(tid, pid);
        }
    }
}

/// The name of the active clock in `trace_clock`, where it stands in brackets.
pub fn parse_trace_clock(text: &[u8]) -> Option<&[u8]> {
    Some(text.split_once_str("[")?.1.split_once_str("]")?.0)
}

fn lines_by_tid(text: &[u8]) -> impl Iterator<Item = (u32, &[u8])> {
    text.lines().filter_map(|line| line.split_once_str(" ")).filter_map(|(tid, rest)| Some((task_id(tid)?, rest)))
}

fn task_id(digits: &[u8]) -> Option<u32> {
    number(digits, 10)?.try_into().ok()
}

#[inline(always)]
fn number(digits: &[u8], radix: u32) -> Option<u64> {
    let push = |number: u64, &digit: &u8| {
        number.checked_mul(radix.into())?.checked_add(char::from(digit).to_digit(radix)?.into())
    };
    digits.iter().try_fold(0, push).filter(|_| !digits.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kallsyms_keeps_only_what_the_kernel_would_name() {
        let symbols = parse_kallsyms(b"00000000 T hidden\n00000008 A abs\nc0001000 t $x\nc0001000 t mount\t[ext4]\r\n");
        let mount = symbols.find(0xc000_1004).unwrap();
        assert_eq!((symbols.len(), mount.name, mount.module), (1, &b"mount"[..], Some(&b"ext4"[..])));
    }

    #[test]
    fn printk_formats_are_unescaped() {
        let strings = parse_printk_formats(br#"0xc0de : "say \"%s\"\t\d\n""#);
        assert_eq!(strings.get(0xc0de), Some(&b"say \"%s\"\t\\d\n"[..]));
    }

    #[test]
    fn task_names_may_hold_spaces() {
        let mut tasks = Tasks::new();
        parse_cmdlines(b"97 Web Content\n98 <...>\n", &mut tasks);
        parse_tgids(b"97 90\n", &mut tasks);
        let task = tasks.get(97).unwrap();
        assert_eq!((task.comm(), task.pid(), tasks.get(98)), (Some(&b"Web Content"[..]), Some(90), None));
    }
}
