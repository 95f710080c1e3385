//! What only a perf.data has.

use serde_json::{Value, json};
use tracemill::perf_data::PerfData;
use tracemill::{EventDesc, Trace};

pub(super) fn describe(_file: &PerfData, trace: &Trace) -> Value {
    json!({ "events": trace.event_descs().iter().filter_map(event).collect::<Value>() })
}

fn event(desc: &EventDesc) -> Option<Value> {
    let attr = desc.attr()?;
    Some(json!({
        "name": desc.name(),
        "type": attr.kind.to_string(),
        "config": attr.config,
        "sample_type": attr.sample_type.iter_names().map(|(name, _)| name).collect::<Value>(),
    }))
}
