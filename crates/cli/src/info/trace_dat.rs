//! What only a trace.dat has.

use serde_json::{Value, json};
use tracemill::trace_dat::{BufferInfo, TraceDat};

pub(super) fn describe(file: &TraceDat) -> Value {
    json!({
        "version": file.version(),
        "compression": file.compression().to_string(),
        "uname": file.uname(),
        "recorder_version": file.recorder_version(),
        "buffers": file.buffers().iter().map(buffer).collect::<Value>(),
    })
}

fn buffer(buffer: &BufferInfo) -> Value {
    json!({
        "instance": buffer.instance,
        "clock": buffer.clock,
        "page_size": buffer.layout.page_size(),
        "cpus_with_data": buffer.cpus.iter().filter(|data| data.size != 0).map(|data| data.cpu).collect::<Value>(),
        "stored_bytes": buffer.cpus.iter().map(|data| data.size).fold(0, u64::saturating_add),
    })
}
