//! Printing events.

use crate::builtin::FunctionTrace;
use crate::builtin::arguments::{self, Prototypes};
use crate::error::Cause;
use crate::helpers::Helper;
use crate::kernel::Build;
use crate::per_format::PerFormat;
use crate::program::{LineProgram, Memo, Program};
use crate::record::Record;
use crate::setting::Setting;
use crate::{Arguments, CompileError, Constants, Meanings, fields, text};
use alloc::{boxed::Box, string::String, sync::Arc, vec::Vec};
use core::fmt;

use tracemill_decode::emit::{self, Line, Scratch};
use tracemill_decode::{ByteOrder, Event, EventDesc, FormatFile, FormatSet, Session};

/// Prints events as the kernel does.
///
/// Each format is compiled when its first event is printed, for that event's session. The text is
/// always UTF-8. Control characters from the trace are escaped, and what the input cannot tell is
/// `<?>`, or `<?0x2>` where only its number is known. An event whose format does not compile is
/// printed as `name=value` for each field.
///
/// ```
/// # use tracemill_print_fmt::{Printer, decode::Event};
/// fn print_all(events: &[Event<'_>]) {
///     let mut printer = Printer::new().with_number_helper("sectors_to_bytes", |arguments| {
///         Some(arguments.number(0)? as i64 * 512)
///     });
///     for event in events {
///         println!("{}: {}", event.name(), printer.display(event));
///     }
/// }
/// ```
#[derive(Clone, Default)]
pub struct Printer {
    setting: Setting,
    plans: PerFormat<Plan>,
    memo: Memo,
    /// For the events that are printed as fields.
    meanings: Meanings,
    prototypes: Prototypes,
    /// The text that `display` lends out.
    displayed: Vec<u8>,
    scratch: Scratch,
}

/// How one type of event is printed.
#[derive(Clone, Default)]
enum Plan {
    Program(LineProgram),
    Function(Box<FunctionTrace>),
    /// As in the text that the event was read from.
    Printed,
    #[default]
    Fields,
}

impl Printer {
    /// A printer that knows only what each event's format and session say.
    pub fn new() -> Self {
        Self::default()
    }

    /// Resolves the names that formats leave open with `constants`.
    #[must_use]
    pub fn with_constants(self, constants: Arc<dyn Constants>) -> Self {
        self.with(|setting| setting.constants = Some(constants))
    }

    /// Learns from all `formats` of the [input](Session::input) numbered `input` how its kernel was
    /// built.
    ///
    /// That gives the tick rate, without which a time in jiffies is not known in milliseconds.
    #[must_use]
    pub fn with_formats(self, input: usize, formats: &FormatSet) -> Self {
        self.with(|setting| {
            setting.builds.insert(input, Build::of(formats));
        })
    }

    /// Adds or replaces the kernel function `name`, which returns a string. `None` is printed as
    /// `<?>`.
    ///
    /// What it writes must follow from its arguments alone: it is not asked twice for the same
    /// numbers.
    #[must_use]
    pub fn with_text_helper(
        self,
        name: &str,
        helper: impl Fn(&Arguments<'_>, &mut dyn fmt::Write) -> Option<()> + Send + Sync + 'static,
    ) -> Self {
        self.with(|setting| {
            setting
                .helpers
                .insert(name.into(), Helper::Text(Arc::new(helper)));
        })
    }

    /// The same for a kernel function that returns an integer.
    #[must_use]
    pub fn with_number_helper(
        self,
        name: &str,
        helper: impl Fn(&Arguments<'_>) -> Option<i64> + Send + Sync + 'static,
    ) -> Self {
        self.with(|setting| {
            setting
                .helpers
                .insert(name.into(), Helper::Number(Arc::new(helper)));
        })
    }

    /// Prints `name=value` for each field in place of the kernel's text.
    #[must_use]
    pub fn raw(self, on: bool) -> Self {
        self.with(|setting| setting.raw = on)
    }

    /// Whether the printer is [`raw`](Self::raw).
    #[inline]
    pub fn is_raw(&self) -> bool {
        self.setting.raw
    }

    /// The words for numbers that this printer would print, field by field.
    pub fn meanings(&self) -> Meanings {
        Meanings::with_setting(self.setting.clone())
    }

    fn with(mut self, change: impl FnOnce(&mut Setting)) -> Self {
        change(&mut self.setting);
        Self {
            meanings: Meanings::with_setting(self.setting.clone()),
            setting: self.setting,
            ..Self::default()
        }
    }

    /// Appends what the kernel prints after `name: `, or all of its text for an event whose name it
    /// leaves out.
    pub fn write(&mut self, event: &Event<'_>, out: &mut Vec<u8>) {
        self.print(event, false, out);
    }

    /// Appends what follows the time in the kernel's line, without a final newline.
    pub fn write_line(&mut self, event: &Event<'_>, out: &mut Vec<u8>) {
        self.print(event, true, out);
    }

    /// The program for the events like `event`, if they are printed by one.
    #[doc(hidden)]
    pub fn line_program(&mut self, event: &Event<'_>) -> Option<LineProgram> {
        let desc = event.desc();
        let session = event.session();
        match self.plans.get(desc, session, || {
            self.setting.plan(desc, session, &mut self.memo)
        }) {
            Plan::Program(program) => Some(program.clone()),
            Plan::Function(trace) => Some(trace.plain.clone()),
            _ => None,
        }
    }

    /// Does what [`write_line`](Self::write_line) does, with this printer's `program` for `event`.
    /// `None` if the text does not fit, or the event needs more than the program.
    #[doc(hidden)]
    #[inline(always)]
    pub fn write_line_quickly(
        &mut self,
        program: &LineProgram,
        event: &Event<'_>,
        line: &mut Line<'_>,
    ) -> Option<()> {
        program.write(event, &mut self.memo, line)
    }

    /// Appends the parentheses that follow the function's name in a call graph, with the arguments
    /// if `call` has them.
    pub fn write_arguments(&mut self, call: &Event<'_>, out: &mut Vec<u8>) {
        let values = call
            .desc()
            .format()
            .and_then(|format| call.bytes(format.field("args")?).ok());
        let values = values.filter(|values| arguments::are_recorded(values, call.session()));
        match values.and_then(|values| Some((call.field("func").ok()?.as_u64()?, values))) {
            Some((address, values)) => self.prototypes.write(
                address,
                values,
                call.session(),
                self.setting.constants.as_deref(),
                out,
            ),
            None => out.extend_from_slice(b"()"),
        }
    }

    /// The text of [`write`](Self::write), for formatting.
    pub fn display(&mut self, event: &Event<'_>) -> impl fmt::Display + use<'_> {
        let mut text = core::mem::take(&mut self.displayed);
        text.clear();
        self.write(event, &mut text);
        self.displayed = text;
        String::from_utf8_lossy(&self.displayed)
    }

    fn print(&mut self, event: &Event<'_>, is_line: bool, out: &mut Vec<u8>) {
        let Self {
            setting,
            plans,
            meanings,
            memo,
            prototypes,
            scratch,
            ..
        } = self;
        let desc = event.desc();
        let session = event.session();
        let plan = plans.get(desc, session, || setting.plan(desc, session, memo));
        let record = Record::new(event, out.len());
        match plan {
            Plan::Program(LineProgram { head, program, .. }) => {
                if is_line {
                    head.append_to(out);
                }
                program.write(&record, memo, scratch, out);
            }
            Plan::Function(trace) => trace.write(
                &record,
                setting.constants.as_deref(),
                prototypes,
                memo,
                scratch,
                out,
            ),
            Plan::Printed => {
                if let Some(printed) = event.printed() {
                    let text = if is_line { printed.line } else { printed.text };
                    text::literal(text, out);
                }
            }
            Plan::Fields if is_line => fields::write_named(event, meanings, out),
            Plan::Fields => fields::write(event, meanings, out),
        }
    }
}

impl Setting {
    #[cold]
    fn plan(&self, desc: &EventDesc, session: &Session, memo: &mut Memo) -> Plan {
        match desc.format_file() {
            None => Plan::Fields,
            Some(_) if self.raw || desc.is_event_header() => Plan::Fields,
            Some(_) if desc.is_printed() => Plan::Printed,
            Some(file) => self.compile(file, session, memo).unwrap_or(Plan::Fields),
        }
    }

    fn compile(
        &self,
        file: &FormatFile,
        session: &Session,
        memo: &mut Memo,
    ) -> Result<Plan, CompileError> {
        let format = file.format().map_err(Cause::Format)?;
        let target = self.target(format, session);
        if file.full_name() == "ftrace:function" {
            return Ok(Plan::Function(FunctionTrace::new(target, memo)?.into()));
        }
        let (name, pieces) = target.compile_event(file.system())?;
        let mut head = Vec::new();
        emit::escaped(name.as_bytes(), &mut head);
        let program = Program::new(pieces, session, memo);
        Ok(Plan::Program(LineProgram::new(&head, program, session)))
    }
}

impl fmt::Debug for Printer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Printer")
            .field("raw", &self.setting.raw)
            .finish_non_exhaustive()
    }
}

/// Whether the events of `file` can be printed as the kernel prints them, but for values that
/// cannot be known.
pub fn check(file: &FormatFile) -> Result<(), CompileError> {
    let session = Session::new(ByteOrder::Little, file.long_size());
    Setting::default()
        .compile(file, &session, &mut Memo::default())
        .map(drop)
}
