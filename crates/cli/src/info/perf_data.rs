//! What only a perf.data has.

use serde_json::{Value, json};
use std::collections::BTreeMap;
use tracemill::perf_abi::AttrFlags;
use tracemill::perf_data::{Error, Feature, Features, FileLayout, PerfData};

use tracemill::{EventDesc, Trace};

pub(super) fn describe(file: &PerfData, trace: &Trace) -> Value {
    let features = file.features();
    let text = |feature| shown(features.text(feature), Value::from);
    let event_name = |index: u32| trace.event_descs().get(index as usize).map(EventDesc::name);
    json!({
        "layout": match file.layout() {
            FileLayout::Pipe => "pipe",
            FileLayout::Folder => "folder",
            _ => "file",
        },
        "hostname": text(Feature::HOSTNAME),
        "recorder_version": text(Feature::VERSION),
        "command_line": shown(features.command_line(), Value::from),
        "machine": machine(features),
        "first_sample_ns": shown(features.sample_time(), |span| json!(span.start())),
        "last_sample_ns": shown(features.sample_time(), |span| json!(span.end())),
        "clock_resolution_ns": shown(features.clock_resolution_ns(), Value::from),
        "reference_time": shown(features.clock_data(), |data| json!({
            "unix_ns": data.wall_ns,
            "clock_ns": data.clock_ns,
        })),
        "compression": shown(features.compression(), |zstd| json!({ "zstd_level": zstd.level, "ratio": zstd.ratio })),
        "events": trace.event_descs().iter().filter_map(event).collect::<Value>(),
        "groups": each(features.groups(), |group| json!({
            "name": group.name,
            "members": (group.leader..group.leader.saturating_add(group.members)).map_while(event_name).collect::<Value>(),
        })),
        "build_ids": each(features.build_ids(), |file| {
            json!({ "path": file.path, "id": file.id.iter().map(|byte| format!("{byte:02x}")).collect::<String>() })
        }),
        "meta_info": shown(features.meta_info(), |info| json!(info)),
        "features": features.iter().map(|feature| feature.to_string()).collect::<Value>(),
        "damage": file.damage().first().map(ToString::to_string),
    })
}

fn machine(features: &Features) -> Value {
    let machine = json!({
        "cpu": shown(features.text(Feature::CPUDESC), Value::from),
        "cpu_id": shown(features.text(Feature::CPUID), Value::from),
        "cpus_online": shown(features.cpu_counts(), |cpus| cpus.online.into()),
        "memory_kib": shown(features.total_memory_kib(), Value::from),
        "cpus_by_socket": shown(features.sockets_and_cores(), |(sockets, _)| sockets.into()),
        "cpus_by_core": shown(features.sockets_and_cores(), |(_, cores)| cores.into()),
        "numa_nodes": each(features.numa_nodes(), |node| {
            json!({ "node": node.node, "cpus": node.cpus, "memory_kib": node.total_kib, "free_kib": node.free_kib })
        }),
        "cpus_by_cache": shown(features.caches(), |caches| {
            let mut by_kind = BTreeMap::<_, Vec<_>>::new();
            for cache in caches {
                by_kind.entry(format!("L{} {} {}", cache.level, cache.kind, cache.size)).or_default().push(cache.cpus);
            }
            json!(by_kind)
        }),
        "pmus": each(features.pmus(), |pmu| format!("{}={}", pmu.name, pmu.kind.0).into()),
    });
    let is_known = machine.as_object().is_some_and(|facts| facts.values().any(|fact| !fact.is_null()));
    if is_known { machine } else { Value::Null }
}

fn event(desc: &EventDesc) -> Option<Value> {
    let attr = desc.attr()?;
    let (is_frequency, mask) =
        (attr.flags.contains(AttrFlags::FREQ), |bits: u64| (bits != 0).then(|| format!("{bits:#x}")));
    Some(json!({
        "name": desc.name(),
        "type": attr.kind.to_string(),
        "config": attr.config,
        "config1": mask(attr.config1),
        "config2": mask(attr.config2),
        "frequency": is_frequency.then_some(attr.sample_period),
        "period": (!is_frequency).then_some(attr.sample_period),
        "sample_type": names(attr.sample_type.iter_names()),
        "read_format": names(attr.read_format.iter_names()),
        "flags": names(attr.flags.iter_names()),
        "precise_ip": (attr.precise_ip != 0).then_some(attr.precise_ip),
        "branch_sample_type": mask(attr.branch_sample_type),
        "user_registers": mask(attr.sample_regs_user),
        "interrupt_registers": mask(attr.sample_regs_intr),
        "user_stack_bytes": (attr.sample_stack_user != 0).then_some(attr.sample_stack_user),
        "ids": desc.sample_ids(),
    }))
}

fn names<T>(flags: impl Iterator<Item = (&'static str, T)>) -> Value {
    flags.map(|(name, _)| name).collect()
}

/// A feature's value, or else what is wrong with it.
fn shown<T>(feature: Result<Option<T>, Error>, show: impl FnOnce(T) -> Value) -> Value {
    feature.map_or_else(|error| format!("unreadable: {error}").into(), |value| value.map_or(Value::Null, show))
}

fn each<T>(feature: Result<Option<Vec<T>>, Error>, show: impl Fn(T) -> Value) -> Value {
    shown(feature, |list| list.into_iter().map(show).collect())
}
