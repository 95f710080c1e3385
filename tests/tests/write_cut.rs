//! Cutting real captures into files of both kinds, and reading those back.

use std::error::Error;
use std::io::Cursor;
use tracemill::convert::{Converter, OutputFormat};
use tracemill::decode::{Buffer, ByteOrder, Clock, Context, LongSize, Session};
use tracemill::export::{Render, TextLines};
use tracemill::perf_abi::{Attr, EventType};
use tracemill::session::ClockId;
use tracemill::trace_dat::write::Version;
use tracemill::{Event, EventDesc, Item, OpenOptions, Trace, perf_data, trace_dat};
use tracemill_tests::{bytes, data, open};

const CAPTURES: [&str; 2] = ["x86_64/trace.dat", "x86_64/perf.data"];

/// A writer of either kind.
enum Cut {
    TraceDat(Box<trace_dat::write::EventWriter<Cursor<Vec<u8>>>>),
    PerfData(Box<perf_data::write::EventWriter<Cursor<Vec<u8>>>>),
}

impl Cut {
    fn all() -> [Self; 3] {
        let trace_dat = |version| {
            Self::TraceDat(Box::new(trace_dat::write::EventWriter::new(
                Cursor::default(),
                version,
            )))
        };
        let perf_data = perf_data::write::EventWriter::new(Cursor::default());
        let perf_data = Self::PerfData(Box::new(perf_data));
        [
            trace_dat(Version::V6),
            trace_dat(Version::default()),
            perf_data,
        ]
    }

    fn push(&mut self, item: &Item<'_>) -> Result<(), Box<dyn Error>> {
        match self {
            Self::TraceDat(writer) => Ok(writer.push(item)?),
            Self::PerfData(writer) => Ok(writer.push(item)?),
        }
    }

    fn finish(self) -> Vec<u8> {
        match self {
            Self::TraceDat(writer) => writer.finish().unwrap().into_inner(),
            Self::PerfData(writer) => writer.finish().unwrap().into_inner(),
        }
    }
}

fn each_event(mut trace: Trace, mut visit: impl FnMut(Event<'_>)) {
    let mut events = trace.events().lossy();
    while let Some(event) = events.next().unwrap() {
        visit(event);
    }
}

/// What every kind of file can say of an event. A trace.dat cannot say that a task was renamed.
fn summary(event: Event<'_>, text: &mut TextLines) -> String {
    let mut line = Vec::new();
    text.render(&Item::Event(event), &mut line);
    let line = String::from_utf8(line).unwrap();
    let body = line.split_once("] ").map_or("", |(_, body)| body);
    format!(
        "{:?} {:?} {:?} {} {body}",
        event.timestamp(),
        event.cpu(),
        event.tid(),
        event.name()
    )
}

fn summaries(file: Vec<u8>) -> Vec<String> {
    let (mut all, mut text) = (Vec::new(), TextLines::new());
    each_event(Trace::from_bytes(file).unwrap(), |event| {
        all.push(summary(event, &mut text))
    });
    all
}

fn is_scheduling(event: &Event<'_>) -> bool {
    event.desc().name().starts_with("sched:")
}

#[test]
fn a_selection_reads_back_the_same_from_every_kind_of_file() {
    for capture in CAPTURES {
        for mut cut in Cut::all() {
            let (mut expected, mut text) = (Vec::new(), TextLines::new());
            each_event(open(capture), |event| {
                if event.desc().format_id().is_some() && event.timestamp().unwrap() % 3 == 0 {
                    cut.push(&Item::Event(event)).unwrap();
                    expected.push(summary(event, &mut text));
                }
            });
            let mut read = summaries(cut.finish());
            // Events of one nanosecond on two CPUs have no order.
            read.sort();
            expected.sort();
            assert!(expected.len() > 20);
            assert_eq!(
                read.iter()
                    .zip(&expected)
                    .find(|(read, expected)| read != expected),
                None,
                "{capture}"
            );
            assert_eq!(read.len(), expected.len(), "{capture}");
        }
    }
}

#[test]
fn a_cut_keeps_task_names_and_only_the_formats_in_use() {
    let names = |trace| {
        let mut names = Vec::new();
        each_event(trace, |event| {
            if event.name() == "sched:sched_switch" && event.tid() != Some(0) {
                names.push((
                    event.timestamp(),
                    event.tid(),
                    event.comm().map(|comm| comm.to_string()),
                ));
            }
        });
        names.sort();
        names
    };
    let [v6, v7, perf] = Cut::all();
    let [.., perf_again] = Cut::all();
    for (capture, mut cut) in [
        (CAPTURES[0], v6),
        (CAPTURES[0], v7),
        (CAPTURES[0], perf),
        (CAPTURES[1], perf_again),
    ] {
        each_event(open(capture), |event| {
            if event.desc().name() == "sched:sched_switch" {
                cut.push(&Item::Event(event)).unwrap();
            }
        });
        let trace = Trace::from_bytes(cut.finish()).unwrap();
        assert_eq!(
            trace
                .event_descs()
                .iter()
                .filter(|desc| desc.format().is_some())
                .count(),
            1
        );
        assert!(trace.buffers()[0].session().symbols().len() < 10);
        assert_eq!(names(trace), names(open(capture)), "{capture}");
    }
}

#[test]
fn the_same_items_give_the_same_bytes() {
    let write = || {
        Cut::all().map(|mut cut| {
            each_event(Trace::from_bytes(bytes(CAPTURES[0])).unwrap(), |event| {
                cut.push(&Item::Event(event)).unwrap()
            });
            cut.finish()
        })
    };
    assert!(write() == write());
}

#[test]
fn an_empty_selection_is_a_valid_file() {
    for cut in Cut::all() {
        assert_eq!(summaries(cut.finish()), [""; 0]);
    }
}

#[test]
fn a_format_whose_id_is_taken_keeps_its_meaning() {
    for mut cut in Cut::all() {
        let mut expected = Vec::new();
        each_event(open(CAPTURES[0]), |event| {
            if expected.is_empty() && is_scheduling(&event) {
                let text = format!(
                    "name: other\nID: {}\nformat:\n",
                    event.desc().format_id().unwrap()
                );
                let file =
                    tracemill::decode::FormatFile::new("demo", text.as_bytes(), LongSize::Eight)
                        .unwrap();
                let desc = EventDesc::builder().format(file).build(&Context::new());
                let other = Event::new(&desc, event.buffer(), &event.payload()[..12]);
                for event in [other.with_timestamp(1).with_cpu(0), event] {
                    cut.push(&Item::Event(event)).unwrap();
                    expected.push(event.name().to_string());
                }
            }
        });
        let mut names = Vec::new();
        each_event(Trace::from_bytes(cut.finish()).unwrap(), |event| {
            names.push(event.name().to_string())
        });
        assert_eq!((names.len(), names), (2, expected));
    }
}

#[test]
fn a_clock_without_a_name_still_counts_ticks() {
    let desc = EventDesc::builder().format_id(7).build(&Context::new());
    let buffer = Buffer::new(
        Session::new(ByteOrder::Little, LongSize::Eight),
        None,
        Clock::of_ticks(),
    );
    let item = Item::Event(
        Event::new(&desc, &buffer, &[0; 8])
            .with_timestamp(1)
            .with_cpu(0),
    );
    let [v6, v7, mut perf] = Cut::all();
    assert!(perf.push(&item).is_err());
    for mut cut in [v6, v7] {
        cut.push(&item).unwrap();
        assert!(
            Trace::from_bytes(cut.finish()).unwrap().buffers()[0]
                .clock()
                .counts_ticks()
        );
    }
}

#[test]
fn what_a_file_cannot_say_is_refused() {
    let context = Context::new();
    let tracepoint = EventDesc::builder().format_id(7).build(&context);
    let attr = Attr::new(EventType::SOFTWARE, 0);
    let clock = EventDesc::builder()
        .name("cpu-clock")
        .attr(attr, ByteOrder::Little, vec![])
        .build(&context);
    let push = |cut: &mut Cut, desc, order, clock| {
        let buffer = Buffer::new(
            Session::new(order, LongSize::Eight),
            None,
            Clock::new(Some(clock)),
        );
        let event = Event::new(desc, &buffer, &[0; 8])
            .with_timestamp(1)
            .with_cpu(0);
        cut.push(&Item::Event(event))
            .map_err(|error| error.to_string())
    };
    for mut cut in Cut::all() {
        push(&mut cut, &tracepoint, ByteOrder::Little, ClockId::Local).unwrap();
        assert!(
            push(&mut cut, &tracepoint, ByteOrder::Big, ClockId::Local)
                .unwrap_err()
                .contains("byte order")
        );
        assert!(
            push(&mut cut, &tracepoint, ByteOrder::Little, ClockId::X86Tsc)
                .unwrap_err()
                .contains("ticks")
        );
    }
    let [mut trace_dat, ..] = Cut::all();
    let refusal = push(&mut trace_dat, &clock, ByteOrder::Little, ClockId::Perf).unwrap_err();
    assert_eq!(
        refusal,
        "a trace.dat cannot hold the event \"cpu-clock\": it is not a tracepoint"
    );
}

#[test]
fn a_format_without_a_place_for_btf_says_so() {
    let notes = |converter: Converter, options: OpenOptions| {
        let mut trace = options.open(data("x86_64/trace.dat")).unwrap();
        converter.to_writer(&mut trace, Vec::new()).unwrap().notes
    };
    let dat = |version| Converter::new(OutputFormat::TraceDat).trace_dat_version(version);
    let with_btf = || OpenOptions::new().btf(b"types".into());

    assert!(notes(dat(Version::V6), with_btf())[0].contains("BTF"));
    assert!(notes(Converter::new(OutputFormat::PerfData), with_btf())[0].contains("BTF"));
    assert!(notes(dat(Version::default()), with_btf()).is_empty());
    assert!(notes(dat(Version::V6), OpenOptions::new()).is_empty());
}
