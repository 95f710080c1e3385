//! Fields of a payload that is laid out by hand.
#![cfg(test)]

use tracemill_decode::*;

const FORMAT: &[u8] = b"name: demo\nID: 7\nformat:
    field:int common_pid; offset:0; size:4; signed:1;

    field:short small; offset:4; size:2; signed:1;
    field:u8 pair[2]; offset:6; size:2; signed:0;
    field:__data_loc char[] far; offset:8; size:4; signed:0;
    field:__rel_loc u16[] near; offset:12; size:4; signed:0;
    field:char rest[]; offset:22; size:0; signed:0;
";
const PAYLOAD: &[u8] = b"\0\0\0\x61\xff\xfe\x01\x02\0\x04\0\x12\0\x02\0\0\x01\x02abc\0end\0\0\0";

fn desc(system: &str) -> EventDesc {
    EventDesc::builder().format(FormatFile::new(system, FORMAT, LongSize::Four).unwrap()).build(&Context::new())
}

fn buffer() -> Buffer {
    Buffer::new(Session::new(ByteOrder::Big, LongSize::Four), None, Clock::default())
}

#[test]
fn every_kind_of_field_is_read_in_order() {
    let (desc, buffer) = (desc("test"), buffer());
    let event = Event::new(&desc, &buffer, PAYLOAD);
    let shown: Vec<_> = event.fields().map(|(name, value)| format!("{name}={:?}", value.unwrap())).collect();
    let expected =
        r#"small=Int(-2) pair=Array([Uint(1), Uint(2)]) far=Str("abc") near=Array([Uint(258)]) rest=Str("end")"#;
    assert_eq!(shown.join(" "), expected);
    assert_eq!((event.tid(), event.timestamp(), event.comm()), (Some(97), None, None));
}

#[test]
fn a_short_payload_is_an_error_for_the_fields_that_it_lacks() {
    let (desc, buffer) = (desc("test"), buffer());
    let event = Event::new(&desc, &buffer, &PAYLOAD[..18]);
    let readable: Vec<_> = event.fields().filter(|field| field.1.is_ok()).map(|field| field.0).collect();
    assert_eq!(readable, ["small", "pair", "near"]);
    assert_eq!(event.field("far"), Err(FieldError::Truncated { end: 22, len: 18 }));
    assert_eq!(event.field("other"), Err(FieldError::Missing));
}

#[test]
fn binding_accepts_only_types_that_hold_every_value() {
    let desc = desc("test");
    assert!(desc.field::<i16>("small").is_ok() && desc.field::<i64>("small").is_ok());
    for error in [desc.field::<i8>("small").err(), desc.field::<u64>("small").err(), desc.field::<Text>("small").err()]
    {
        assert!(matches!(error, Some(BindError::WrongType { .. })));
    }
    assert_eq!(desc.field::<u8>("smal").unwrap_err().to_string(), "test:demo has no field `smal`");
}

#[test]
fn a_bound_field_reads_namesakes_and_refuses_other_events() {
    let (bound, namesake, other, buffer) = (desc("test"), desc("test"), desc("other"), buffer());
    let small = bound.field::<i32>("small").unwrap();
    let read = |desc| small.get(&Event::new(desc, &buffer, PAYLOAD));
    assert_eq!([&bound, &namesake, &other].map(read), [Ok(-2), Ok(-2), Err(FieldError::WrongEvent)]);
}

#[test]
fn a_format_can_be_attached_later() {
    let late = EventDesc::builder().format_id(7).build(&Context::new());
    assert_eq!(late.name(), "unknown:7");
    let file = FormatFile::new("test", FORMAT, LongSize::Four).unwrap();
    late.attach_format(file.clone()).unwrap();
    assert!(Event::new(&late, &buffer(), PAYLOAD).is(&desc("test")));
    assert!(late.attach_format(file).is_err());
}
