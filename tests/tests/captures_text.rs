//! Real captures against the text that their kernel printed for the same buffer.

use tracemill::export::TextLines;
use tracemill_tests::{MACHINES, open, rendered, text};

/// The format of `hrtimer_start` names enum constants without their values, and the captures have no BTF to give them.
fn without_mode(line: &str) -> Vec<&str> {
    line.split(' ').filter(|word| !word.starts_with("mode=")).collect()
}

fn check(machine: &str, capture: &str, kernel_text: &str) {
    let (capture, kernel_text) = (format!("{machine}/{capture}"), text(&format!("{machine}/{kernel_text}")));
    let mut trace = open(&capture);
    let ours = rendered(&mut trace, TextLines::new());
    assert!(trace.damage().is_empty(), "{capture}: {:?}", trace.damage());

    let kernels = Vec::from_iter(kernel_text.lines().filter(|line| !line.starts_with('#')));
    assert!(kernels.len() > 1000, "{capture} has only {} events", kernels.len());
    for (ours, kernels) in ours.lines().zip(&kernels) {
        if ours.contains(" hrtimer_start: ") && ours.contains(" mode=<?") {
            assert_eq!(without_mode(ours), without_mode(kernels), "{capture}");
        } else {
            assert_eq!(ours, *kernels, "{capture}");
        }
    }
    assert_eq!(ours.lines().count(), kernels.len(), "{capture}");
}

#[test]
fn a_trace_dat_prints_as_in_the_kernel() {
    for machine in MACHINES {
        check(machine, "trace.dat", "kernel.txt.zst");
    }
}

#[test]
fn raw_pages_print_as_in_the_kernel() {
    for machine in MACHINES {
        check(machine, "tracefs.tar.zst", "tracefs-kernel.txt.zst");
    }
}

#[test]
fn a_function_graph_has_the_calls_that_the_kernel_shows() {
    let (mut ours, mut trace) = ([Vec::new(), Vec::new()], open("x86_64/graph.dat"));
    let mut events = trace.events();
    while let Some(event) = events.next().unwrap() {
        let Ok(address) = event.field("func") else { continue };
        let symbol = event.session().symbols().find(address.as_u64().unwrap()).unwrap();
        let is_entry = event.name().event() == "funcgraph_entry";
        ours[event.cpu().unwrap() as usize].push((is_entry, String::from_utf8(symbol.name.into()).unwrap()));
    }

    let mut kernels = [Vec::new(), Vec::new()];
    for line in text("x86_64/graph-kernel.txt.zst").lines().filter(|line| !line.starts_with('#')) {
        let [_time, task, _duration, call] = Vec::from_iter(line.split('|').map(str::trim))[..] else { continue };
        let calls = &mut kernels[task.split_once(')').unwrap().0.parse::<usize>().unwrap()];
        // A call that makes no others is one line for both of its records.
        let leaf = call.strip_suffix("();");
        let exit = call.strip_prefix("} /* ").and_then(|rest| rest.strip_suffix(" */"));
        calls.extend(call.strip_suffix("() {").or(leaf).map(|name| (true, name.to_owned())));
        calls.extend(exit.or(leaf).map(|name| (false, name.to_owned())));
    }
    for (ours, kernels) in ours.iter().zip(&kernels) {
        assert!(kernels.len() > 50, "only {} records", kernels.len());
        assert_eq!(
            (ours.iter().zip(kernels).find(|(ours, kernels)| ours != kernels), ours.len()),
            (None, kernels.len())
        );
    }
}
