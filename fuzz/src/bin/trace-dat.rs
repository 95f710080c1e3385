//! A whole trace.dat.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.starts_with(tracemill::trace_dat::MAGIC) {
        tracemill_fuzz::read_file(bytes);
    }
});
