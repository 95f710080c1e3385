//! A whole perf.data.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if tracemill::perf_data::has_magic(bytes) {
        tracemill_fuzz::read_file(bytes);
    }
});
