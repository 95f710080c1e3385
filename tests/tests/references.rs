//! Real captures against what trace-cmd and perf list for them.

use tracemill_tests::{json, open, text};

/// The time, CPU and `name=value` pairs of a line of a listing.
type Listed<'a> = (u64, u64, Vec<(&'a str, &'a str)>);

fn listed(listing: &str) -> Vec<Listed<'_>> {
    fn parse(line: &str) -> Option<Listed<'_>> {
        let (head, body) =
            line.split_at(line.match_indices(": ").map(|found| found.0).find(|&at| line[..at].contains(']'))?);
        let cpu = head.rsplit_once('[')?.1.split_once(']')?.0.parse().ok()?;
        let time = head.rsplit(' ').next()?.replace('.', "").parse().ok()?;
        Some((time, cpu, body.split(' ').filter_map(|pair| pair.split_once('=')).collect()))
    }
    listing.lines().filter_map(parse).collect()
}

fn check(capture: &str, listing: &str) {
    let (ours, listing) = (json(&mut open(capture)), text(listing));
    let ours: Vec<_> = ours.iter().filter(|line| line.get("event").is_some()).collect();
    let listed = listed(&listing);
    assert_eq!(ours.len(), listed.len());

    let mut compared = 0;
    for (event, (time, cpu, pairs)) in ours.iter().zip(listed) {
        assert_eq!((event["ts"].as_u64(), event["cpu"].as_u64()), (Some(time), Some(cpu)), "{event}");
        // trace-cmd lists a name that is not ASCII as an array of bytes.
        let pairs = pairs.into_iter().filter(|pair| !pair.1.starts_with("ARRAY["));
        for (name, printed) in pairs.filter(|pair| pair.0.ends_with("pid") || pair.0.ends_with("comm")) {
            match &event["fields"][name] {
                serde_json::Value::Null => continue,
                serde_json::Value::String(ours) => assert_eq!(ours.split(' ').next(), Some(printed), "{event}"),
                ours => assert_eq!(ours.to_string(), printed, "{event}"),
            }
            compared += 1;
        }
    }
    assert!(compared > 20, "only {compared} fields were compared");
}

#[test]
fn a_trace_dat_agrees_with_trace_cmd() {
    check("x86_64/trace.dat", "x86_64/report-raw.txt.zst");
}

#[test]
fn a_perf_data_agrees_with_perf() {
    check("x86_64/perf.data", "x86_64/script.txt.zst");
}

#[test]
fn a_big_endian_perf_data_agrees_with_perf() {
    check("s390x/perf.data.zst", "s390x/script.txt.zst");
}
