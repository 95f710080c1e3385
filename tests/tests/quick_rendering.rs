//! Text and JSON have a quick way for the usual events of a batch. It changes no byte.

use std::io::Cursor;
use tracemill::decode::{Buffer, ByteOrder, Clock, Context, FormatFile, LongSize, Session};
use tracemill::export::{JsonLines, Render, TextLines};
use tracemill::trace_dat::write::{EventWriter, Version};
use tracemill::{Event, EventDesc, Item, Trace};
use tracemill_tests::{MACHINES, json, open, rendered};

const FORMAT: &[u8] = b"name: note\nID: 7\nformat:\n\
    \tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\
    \tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n\
    \tfield:__data_loc char[] text;\toffset:8;\tsize:4;\tsigned:0;\n\
    \tfield:s32 n;\toffset:12;\tsize:4;\tsigned:1;\n\n\
    print fmt: \"text=%s n=%d\", __get_str(text), REC->n\n";

fn check_against_single_items(capture: &str, mut renderer: impl Render) {
    let in_batches = rendered(&mut open(capture), renderer.clone());
    let mut singly = Vec::new();
    let mut trace = open(capture);
    let mut items = trace.items();
    while let Some(item) = items.next() {
        renderer.render(&item, &mut singly);
    }
    renderer.finish(&mut singly);
    assert!(singly.len() > 100_000, "{capture}");
    assert!(in_batches.as_bytes() == singly, "{capture}");
}

#[test]
fn a_batch_renders_as_its_items_do() {
    for machine in MACHINES {
        for file in ["trace.dat", "perf.data"] {
            let capture = format!("{machine}/{file}");
            check_against_single_items(&capture, TextLines::new());
            check_against_single_items(&capture, TextLines::new().nanoseconds(true).raw(true));
            check_against_single_items(&capture, JsonLines::new());
            check_against_single_items(&capture, JsonLines::new().source(true));
        }
    }
}

/// A trace with one event for each of `lengths`. It has that many letters, and the negated count.
fn notes(order: ByteOrder, lengths: &[u32]) -> Trace {
    let format = FormatFile::new("t", FORMAT, LongSize::Eight).unwrap();
    let desc = EventDesc::builder().format(format).build(&Context::new());
    let buffer = Buffer::new(Session::new(order, LongSize::Eight), None, Clock::default());
    let mut writer = EventWriter::new(Cursor::new(Vec::new()), Version::V6);
    for &length in lengths {
        let mut payload = vec![0; 16];
        order
            .write((length + 1) << 16 | 16, &mut payload, 8)
            .unwrap();
        order
            .write(length.wrapping_neg(), &mut payload, 12)
            .unwrap();
        payload.resize(16 + length as usize, b'a');
        payload.push(0);
        let event = Event::new(&desc, &buffer, &payload)
            .with_cpu(0)
            .with_timestamp(1000);
        writer.push(&Item::Event(event)).unwrap();
    }
    Trace::from_bytes(writer.finish().unwrap().into_inner()).unwrap()
}

#[test]
fn lines_of_any_length_are_whole() {
    let lengths = Vec::from_iter((0..2200).chain([9000, 3, 20_000, 0]));
    for order in [ByteOrder::Little, ByteOrder::Big] {
        let text = rendered(&mut notes(order, &lengths), TextLines::new());
        let objects = json(&mut notes(order, &lengths));
        assert_eq!(text.lines().count(), lengths.len());
        assert_eq!(objects.len(), lengths.len());

        for ((line, object), &length) in text.lines().zip(&objects).zip(&lengths) {
            let (letters, n) = ("a".repeat(length as usize), -i64::from(length));
            assert!(
                line.ends_with(&format!(": note: text={letters} n={n}")),
                "{line}"
            );
            assert_eq!(
                object["fields"],
                serde_json::json!({"text": letters, "n": n})
            );
        }
    }
}
