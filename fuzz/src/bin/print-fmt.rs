//! A system, a format file and a payload, with NULs between them, printed as the kernel would.
#![no_main]

use tracemill_fuzz::{render, split, with_event};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (system, rest) = split(bytes);
    let (format, payload) = split(rest);
    with_event(&String::from_utf8_lossy(system), format, payload, render);
});
