//! The keys that come from a perf sample, and the stack of any event.

use super::{FirstError, JsonKey, access, options::Options, value};
use perf_abi::{Branch, FrameContext, Sample, SampleType};
use tracemill_decode::{Event, EventDesc};
use tracemill_stacks::{Frame, Stacks};

/// Which keys the events of one type can have.
#[derive(Clone, Copy, Debug)]
pub(super) struct SampleKeys {
    is_sample: bool,
    /// A tracepoint's `ip` only repeats where the tracepoint is. Its mode and period are shown
    /// unless they are `kernel` and 1, so that it gives the same object as in a trace.dat.
    is_tracepoint: bool,
    /// For a tracepoint whose period is the one in its sample, where that is.
    period_offset: Option<usize>,
    has_measurements: bool,
    has_stack: bool,
}

impl SampleKeys {
    pub(super) fn of(desc: &EventDesc, options: &Options) -> Self {
        let measurements = SampleType::ADDR
            | SampleType::WEIGHT
            | SampleType::WEIGHT_STRUCT
            | SampleType::DATA_SRC
            | SampleType::BRANCH_STACK;
        let has_own_period = desc.format_id().is_some()
            && desc
                .attr()
                .is_some_and(|attr| !attr.sample_type.contains(SampleType::READ));
        let period_offset = desc
            .sample_layout()
            .and_then(|layout| layout.offset_of(SampleType::PERIOD));
        Self {
            period_offset: period_offset.filter(|_| has_own_period),
            is_sample: desc.attr().is_some(),
            is_tracepoint: desc.format_id().is_some(),
            has_measurements: desc
                .attr()
                .is_some_and(|attr| attr.sample_type.intersects(measurements)),
            has_stack: Stacks::has_stack(desc) && options.shows(JsonKey::Callchain),
        }
    }

    /// A quick test for what most tracepoints are: in the kernel, with a period of 1.
    #[inline(always)]
    fn is_plain_tracepoint(&self, event: &Event<'_>) -> bool {
        let order = event.session().byte_order();
        let period = || order.read::<u64>(event.perf_sample()?.body(), self.period_offset?);
        period() == Some(1) && event.mode() == Some(FrameContext::Kernel)
    }

    /// Whether `event` is sure to have none of the keys.
    #[inline(always)]
    pub(super) fn adds_nothing_to(&self, event: &Event<'_>) -> bool {
        !self.has_stack
            && !self.has_measurements
            && (!self.is_sample || self.is_plain_tracepoint(event))
    }

    pub(super) fn write(
        &self,
        event: &Event<'_>,
        options: &Options,
        stacks: &mut Stacks,
        first_error: &mut FirstError,
        out: &mut Vec<u8>,
    ) {
        if self.is_sample && !self.is_plain_tracepoint(event) {
            self.write_place_and_period(event, options, stacks, out);
        }
        if self.has_measurements
            && let Some(sample) = event.perf_sample()
            && let Err(error) = write_measurements(&sample, options, out)
        {
            first_error.note(error);
        }
        if self.has_stack {
            write_stack(event, stacks, first_error, out);
        }
    }

    #[inline(never)]
    fn write_place_and_period(
        &self,
        event: &Event<'_>,
        options: &Options,
        stacks: &mut Stacks,
        out: &mut Vec<u8>,
    ) {
        match options.keep(JsonKey::Mode, event.mode()) {
            Some(FrameContext::Kernel) if self.is_tracepoint => {}
            mode => string_member(b"\"mode\":", mode.and_then(FrameContext::name), out),
        }
        if !self.is_tracepoint {
            write_ip(event, options, stacks, out);
        }
        let period = options.keep(JsonKey::Period, event.period());
        if period != Some(1) || !self.is_tracepoint {
            value::member(b"\"period\":", period, options.int64_as_strings, out);
        }
    }
}

fn write_ip(event: &Event<'_>, options: &Options, stacks: &mut Stacks, out: &mut Vec<u8>) {
    hex_member(b"\"ip\":", options.keep(JsonKey::Ip, event.ip()), out);
    let keys = [JsonKey::Symbol, JsonKey::Offset, JsonKey::Module];
    if keys.into_iter().any(|key| options.shows(key))
        && let Some(Frame { location, .. }) = stacks.ip_frame(event)
    {
        string_member(
            b"\"symbol\":",
            options.keep(JsonKey::Symbol, location.symbol.as_deref()),
            out,
        );
        value::member(
            b"\"offset\":",
            options.keep(JsonKey::Offset, location.offset),
            false,
            out,
        );
        string_member(
            b"\"module\":",
            options.keep(JsonKey::Module, location.module.as_deref()),
            out,
        );
    }
}

#[inline(never)]
fn write_measurements(
    sample: &Sample<'_>,
    options: &Options,
    out: &mut Vec<u8>,
) -> Result<(), perf_abi::Error> {
    hex_member(
        b"\"addr\":",
        options.keep(JsonKey::Addr, sample.addr()),
        out,
    );
    value::member(
        b"\"weight\":",
        options.keep(JsonKey::Weight, sample.weight()?),
        options.int64_as_strings,
        out,
    );
    let source = sample.data_source()?;
    hex_member(
        b"\"data_source\":",
        options.keep(JsonKey::DataSource, source),
        out,
    );
    if let Some(source) = options.keep(JsonKey::Access, source) {
        access::write(source, b"\"access\":\"", b"\",", out);
    }
    if let Some(branches) = options.keep(JsonKey::Branches, sample.branch_stack()?) {
        out.extend_from_slice(b"\"branches\":");
        value::array(branches.branches(), out, write_branch);
        out.push(b',');
    }
    Ok(())
}

fn write_branch(branch: Branch, out: &mut Vec<u8>) {
    out.push(b'{');
    hex_member(b"\"from\":", Some(branch.from), out);
    hex_member(b"\"to\":", Some(branch.to), out);
    if branch.mispredicted {
        out.extend_from_slice(b"\"mispredicted\":true,");
    } else if branch.predicted {
        out.extend_from_slice(b"\"mispredicted\":false,");
    }
    if branch.cycles != 0 {
        value::member(b"\"cycles\":", Some(branch.cycles.into()), false, out);
    }
    close(out);
}

#[inline(never)]
fn write_stack(
    event: &Event<'_>,
    stacks: &mut Stacks,
    first_error: &mut FirstError,
    out: &mut Vec<u8>,
) {
    if let Some(Err(error)) = event.perf_sample().map(|sample| sample.callchain()) {
        first_error.note(format_args!("callchain: {error}"));
    } else if let Some(frames) = stacks.frames(event) {
        out.extend_from_slice(b"\"callchain\":");
        value::array(frames, out, write_frame);
        out.push(b',');
    }
}

fn write_frame(frame: Frame<'_>, out: &mut Vec<u8>) {
    let location = frame.location;
    out.push(b'{');
    // A text gives the names of frames, and not always their addresses.
    hex_member(
        b"\"ip\":",
        Some(frame.address).filter(|&address| address != 0 || location.symbol.is_none()),
        out,
    );
    string_member(b"\"context\":", frame.context.name(), out);
    string_member(b"\"symbol\":", location.symbol.as_deref(), out);
    value::member(b"\"offset\":", location.offset, false, out);
    string_member(b"\"module\":", location.module.as_deref(), out);
    write_source(location.file.as_deref(), location.line, out);
    if !location.inlined.is_empty() {
        out.extend_from_slice(b"\"inlined\":");
        value::array(location.inlined.iter(), out, |inlined, out| {
            out.push(b'{');
            string_member(b"\"symbol\":", Some(&inlined.name), out);
            write_source(inlined.file.as_deref(), inlined.line, out);
            close(out);
        });
        out.push(b',');
    }
    close(out);
}

fn write_source(file: Option<&str>, line: Option<u32>, out: &mut Vec<u8>) {
    string_member(b"\"file\":", file, out);
    value::member(b"\"line\":", line.map(u64::from), false, out);
}

/// Appends a key, a string and a comma, or nothing if there is no string.
#[inline]
fn string_member<const N: usize>(key: &[u8; N], text: Option<&str>, out: &mut Vec<u8>) {
    if let Some(text) = text {
        out.extend_from_slice(key);
        value::string(text.as_bytes(), out);
        out.push(b',');
    }
}

/// The same for an address.
#[inline]
fn hex_member<const N: usize>(key: &[u8; N], address: Option<u64>, out: &mut Vec<u8>) {
    if let Some(address) = address {
        out.extend_from_slice(key);
        value::hex(address, out);
        out.push(b',');
    }
}

/// Ends an object whose last member was followed by a comma.
fn close(out: &mut Vec<u8>) {
    out.pop();
    out.push(b'}');
}
