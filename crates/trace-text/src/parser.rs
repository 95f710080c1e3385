//! Sorting lines into events, their frames and further lines, headings, and all else.

use crate::MAX_LINE;
use crate::calls::{Calls, CpuTasks};
use crate::columns::graph::{self, Step};
use crate::columns::{self, Columns, ftrace, perf};
use crate::encode::Encoder;
use crate::faults::{Fault, Tally};
use crate::heading::{Heading, Lost};
use crate::lines::{ESCAPE, Next};
use crate::margin::{self, Bare};
use crate::naming;
use crate::record::{Layout, Record, RecordedCall};
use crate::scan::{is_space, start_of};
use crate::types::Types;
use std::sync::Arc;
use tracemill_decode::{Context, Session};

/// The most bytes of a line that is put together again. Those of known events are far shorter.
const MAX_WRAPPED: usize = 512;

const MAX_WORDS_IN_COLUMNS: usize = 3;

/// What the start of a text shows, and reading it from its first line needs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Preview {
    pub(crate) heading: Heading,
    pub(crate) types: Types,
    pub(crate) first_running: CpuTasks,
    /// Whether it is `perf script` without the time.
    pub(crate) is_timeless: bool,
    /// Whether it is ftrace's. perf's columns are so loose that prose or a cut line can have them.
    pub(crate) is_ftrace: bool,
}

/// What can still be added to the record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    /// There is no record.
    Closed,
    /// Frames and further lines of text.
    Open,
    /// The same, and any line that starts with a tab is a frame.
    OpenToTabs,
    /// Only frames, since an empty line has come.
    Spaced,
}

#[derive(Debug)]
pub(crate) struct Parser {
    pub(crate) encoder: Encoder,
    record: Record,
    state: State,
    number: u64,
    is_timeless: bool,
    is_ftrace: bool,
    /// How many events had ftrace's columns.
    ftrace_count: u64,
    /// The lines since the last event that are nothing known. They count if another event follows.
    strays: Tally,
    /// Whether all of those were added to the record's text.
    holds_strays: bool,
    /// The line of a call graph that tells of a switch, which goes before the next event's.
    switch_line: Vec<u8>,
}

impl Parser {
    pub(crate) fn new(preview: &Preview, session: Arc<Session>, context: &Context) -> Self {
        let types = preview.types.for_context(context);
        let calls = Calls::starting_with(preview.first_running.clone());
        Self::with_encoder(Encoder::new(types, calls, session), preview)
    }

    /// A parser for the same text from its start, whose events have the same descriptors and
    /// buffers.
    pub(crate) fn restart(&mut self, preview: &Preview) {
        let calls = Calls::starting_with(preview.first_running.clone());
        *self = Self::with_encoder(self.encoder.restarted(calls), preview);
    }

    fn with_encoder(encoder: Encoder, preview: &Preview) -> Self {
        Self {
            encoder,
            record: Record::default(),
            state: State::Closed,
            number: 0,
            is_timeless: preview.is_timeless,
            is_ftrace: preview.is_ftrace,
            ftrace_count: 0,
            strays: Tally::default(),
            holds_strays: true,
            switch_line: Vec::new(),
        }
    }

    /// What was learnt from the lines so far.
    pub(crate) fn into_preview(self) -> Preview {
        Preview {
            heading: self.encoder.heading,
            types: self.encoder.types,
            first_running: self.encoder.calls.first_running,
            is_timeless: self.is_timeless,
            is_ftrace: self.is_ftrace,
        }
    }

    /// Whether most events had ftrace's columns, but not all.
    pub(crate) fn is_mostly_ftrace(&self) -> bool {
        let others = self.encoder.event_count.saturating_sub(self.ftrace_count);
        (1..=self.ftrace_count).contains(&others)
    }

    /// Whether an event was seen, also one that more lines could still be added to.
    pub(crate) fn has_events(&self) -> bool {
        self.encoder.event_count != 0 || (self.state != State::Closed && !self.is_timeless)
    }

    #[inline(always)]
    pub(crate) fn take(&mut self, next: Next<'_>) {
        match next {
            Next::Line(line) | Next::Plain(line) => {
                self.number += 1;
                let is_frame = self.state == State::OpenToTabs && line.first() == Some(&b'\t');
                if is_frame && line.len() <= MAX_LINE {
                    self.record.add_frame(line);
                } else if matches!(next, Next::Plain(_)) {
                    self.plain_line(line);
                } else {
                    self.line(line);
                }
            }
            Next::Unfinished(line) => self.unfinished_line(line),
            Next::Pause => {}
            Next::End => self.close(),
        }
    }

    fn line(&mut self, line: &[u8]) {
        if is_coloured(line) && line.len() <= MAX_LINE {
            return self.line(&anstream::adapter::strip_bytes(line).into_vec());
        }
        self.plain_line(line);
    }

    #[inline(never)]
    fn plain_line(&mut self, line: &[u8]) {
        let bare = margin::strip(line);
        if line.len() > MAX_LINE {
            self.long_line(bare.line);
        } else if !self.event_line(bare.line) {
            self.other_line(&bare);
        }
    }

    #[cold]
    fn long_line(&mut self, line: &[u8]) {
        // A systrace page has scripts on lines of any length.
        if columns::look_like_an_event(line) || ftrace::parse(line).is_some() {
            self.fault(Fault::LongLine);
        } else {
            self.close();
            self.stray_line(line);
        }
    }

    #[cold]
    fn unfinished_line(&mut self, line: &[u8]) {
        let lines_before = self.record.lines.len();
        let had_events = self.has_events();
        self.take(Next::Line(line));
        if self.state == State::Closed && self.strays.is_empty() {
            return;
        }
        if self.record.number == self.number {
            self.record.is_unfinished = true;
        } else if self.record.frames_start.is_some() && self.record.lines.len() > lines_before {
            self.encoder.notes.unfinished.add(self.number);
        } else if had_events && self.strays.first() == Some(self.number) && is_cut_in_columns(line)
        {
            self.fault(Fault::Cut);
        }
    }

    /// Starts a record if `line` has the columns of an event.
    #[inline(always)]
    fn event_line(&mut self, line: &[u8]) -> bool {
        if line.is_empty() || (line[0] == b'#' && self.record.layout != Layout::Perf) {
            return false;
        }
        // A text nearly always stays with one layout, which is tried first.
        match self.record.layout {
            Layout::Perf => {
                if let Some(columns) = perf::parse(line).filter(|it| it.numbers.tid.is_some()) {
                    return self.perf_line(line, &columns);
                }
            }
            Layout::Graph => {
                if self.graph_line(line) {
                    return true;
                }
            }
            Layout::Ftrace => {}
        }
        if let Some(columns) = ftrace::parse(line) {
            self.start(Layout::Ftrace, &columns);
            self.ftrace_count += 1;
            self.record.add_first_line(columns.rest);
            return true;
        }
        self.graph_line(line)
            || perf::parse(line).is_some_and(|columns| self.perf_line(line, &columns))
    }

    fn perf_line(&mut self, line: &[u8], columns: &Columns<'_>) -> bool {
        if line.starts_with(b"# ") || (self.is_ftrace && !names_a_system(columns.rest)) {
            return false;
        }
        self.start(Layout::Perf, columns);
        self.record.add_first_line(columns.rest);
        if !line.starts_with(b"\t") {
            self.state = State::OpenToTabs;
        }
        true
    }

    fn graph_line(&mut self, line: &[u8]) -> bool {
        let is_expected = self.encoder.heading.is_of_call_graph()
            || (self.record.layout == Layout::Graph && self.state == State::Open);
        let Some((mut columns, call)) = graph::parse(line, is_expected) else {
            return false;
        };
        if call.step == Step::Arrow {
            self.close();
            return true;
        }
        self.start(Layout::Graph, &columns);
        if columns.numbers.tid.is_none()
            && let Some(cpu) = columns.numbers.cpu
            && let Some((comm, tid)) = self.encoder.calls.running.get(&cpu)
        {
            columns.numbers.tid = Some(*tid);
            self.record.numbers = columns.numbers;
            self.record.comm.clone_from(comm);
        }
        if self.switch_line.len() + line.len() <= MAX_LINE {
            self.record.lines.extend_from_slice(&self.switch_line);
        }
        self.switch_line.clear();
        self.record.call = Some(RecordedCall::new(call, line, self.record.lines.len()));
        self.record.add_first_line(line);
        true
    }

    #[inline(always)]
    fn start(&mut self, layout: Layout, columns: &Columns<'_>) {
        if self.strays.is_empty() {
            self.encode();
        } else {
            self.encode_with_strays();
        }
        self.record.start(self.number, layout, columns);
        self.state = State::Open;
    }

    /// Lines between two events are the rest of a message, or else worth a note.
    #[cold]
    fn encode_with_strays(&mut self) {
        let is_message = self.encode() && self.holds_strays;
        if !is_message && self.encoder.event_count != 0 {
            self.encoder.notes.strays.take_from(&mut self.strays);
        }
        self.strays.clear();
        self.holds_strays = true;
    }

    /// Makes an event of the record, if there is one. Returns whether a field has its further
    /// lines.
    #[inline(always)]
    fn encode(&mut self) -> bool {
        std::mem::replace(&mut self.state, State::Closed) != State::Closed
            && self.encoder.record(&self.record)
    }

    /// Ends the record, without the text after it that no event has followed.
    fn close(&mut self) {
        self.record.drop_text();
        self.encode();
    }

    fn fault(&mut self, fault: Fault) {
        self.close();
        self.encoder.fault(self.number, fault);
    }

    fn other_line(&mut self, bare: &Bare<'_>) {
        let line = bare.line;
        let trimmed = line.trim_ascii();
        if trimmed.is_empty() {
            return self.empty_line();
        }
        if self.frame_line(line) {
            return;
        }
        if let Some((instance, lost)) = Lost::parse(trimmed) {
            self.close();
            self.encoder.lost(instance, lost);
        } else if let Some((cpu, prev, next)) = graph::parse_switch(line) {
            self.close();
            self.encoder.calls.switch(cpu, prev, next);
            self.keep_switch_line(line);
        } else if self.encoder.heading.read(trimmed) {
            self.close();
        } else if self.line_with_hard_spaces(line) {
        } else if columns::look_like_an_event(line) && !is_prose(line) {
            self.fault(Fault::Unparsed);
        } else if self.continues_wrapped_line(trimmed) {
            self.record.unwrap_line(trimmed);
        } else if self.is_timeless {
            self.perf_line(line, &perf::parse_timeless(line));
        } else {
            let is_open = matches!(self.state, State::Open | State::OpenToTabs);
            let is_elision = matches!(trimmed, b"..." | b"[...]" | b"<snip>" | b"[snip]" | b"--");
            if !is_open || bare.is_logged || is_elision || !self.record.add_text(line) {
                self.holds_strays = false;
                // A kernel log can have other messages among the frames of a stack.
                if !bare.is_logged {
                    self.close();
                }
            }
            self.stray_line(trimmed);
        }
    }

    /// Whether `line` is the rest of the record's only line.
    fn continues_wrapped_line(&mut self, line: &[u8]) -> bool {
        let record = &self.record;
        matches!(self.state, State::Open | State::OpenToTabs)
            && record.layout != Layout::Graph
            && record.lines.len() == record.first_end
            && record.lines.len() + line.len() < MAX_WRAPPED
            && self.encoder.is_cut_short(record)
    }

    fn stray_line(&mut self, line: &[u8]) {
        if line.starts_with(br#"{"traceEvents""#) {
            self.encoder.notes.json.add(self.number);
        } else {
            self.strays.add(self.number);
        }
    }

    fn empty_line(&mut self) {
        if self.is_timeless {
            // With `-F ip,sym` only this is between two call chains.
            self.close();
        } else if self.state != State::Closed {
            if !self.strays.is_empty() {
                self.record.drop_text();
                self.holds_strays = false;
            }
            self.state = State::Spaced;
        }
    }

    /// Adds `line` to the record if it is a frame.
    fn frame_line(&mut self, line: &[u8]) -> bool {
        if self.is_timeless && self.state == State::Closed && is_tabbed_frame(line) {
            self.perf_line(&[], &Columns::default());
        }
        let is_frame = match (self.state, self.record.layout) {
            (State::Closed, _) => false,
            (_, Layout::Perf) if self.is_timeless => is_tabbed_frame(line),
            // `-F srcline` puts a line below each frame.
            (State::Open | State::OpenToTabs, Layout::Perf)
                if self.record.frames_start.is_some() && line.starts_with(b"  ") =>
            {
                !columns::look_like_an_event(line)
            }
            (_, Layout::Perf) => perf::is_frame(line) && !columns::look_like_an_event(line),
            _ => line.trim_ascii_start().starts_with(b"=>"),
        };
        if is_frame {
            self.record.add_frame(line);
        }
        is_frame
    }

    fn keep_switch_line(&mut self, line: &[u8]) {
        const RULE: &[u8] = b" ------------------------------------------\n";
        self.switch_line = [RULE, start_of(line, 256), b"\n", RULE, b"\n"].concat();
    }

    /// Reads a line again if it has the no-break spaces of a web page or a mail.
    fn line_with_hard_spaces(&mut self, line: &[u8]) -> bool {
        let Some(text) = str::from_utf8(line)
            .ok()
            .filter(|text| text.contains('\u{a0}'))
        else {
            return false;
        };
        self.line(text.replace('\u{a0}', " ").as_bytes());
        true
    }
}

/// Whether `text` starts with `system:name:`, as perf prints a tracepoint.
fn names_a_system(text: &[u8]) -> bool {
    naming::split(text).is_some_and(|named| named.name.contains(&b':'))
}

/// Whether `line` has the colours of `grep`, each of which ends by erasing to the end of the line.
#[inline(always)]
fn is_coloured(line: &[u8]) -> bool {
    memchr::memchr(ESCAPE, line).is_some() && memchr::memmem::find(line, b"\x1b[K").is_some()
}

/// Whether more words precede the first colon of `line` than a task's name has, so that it only
/// mentions a time.
fn is_prose(line: &[u8]) -> bool {
    let words = line
        .split(|&byte| is_space(byte))
        .filter(|word| !word.is_empty());
    let before_time = words.take_while(|word| !word.ends_with(b":"));
    before_time
        .filter(|word| word.iter().all(u8::is_ascii_alphabetic))
        .count()
        > MAX_WORDS_IN_COLUMNS
}

fn is_tabbed_frame(line: &[u8]) -> bool {
    let indent = line.iter().take_while(|&&byte| is_space(byte));
    indent.into_iter().any(|&byte| byte == b'\t') && perf::is_frame(line)
}

/// Whether the last line of a text, which is no event, is the start of one rather than a prompt.
fn is_cut_in_columns(line: &[u8]) -> bool {
    line.starts_with(b" ") && !line.trim_ascii_start().starts_with(b"</")
}
