//! The function tracer's event, with arguments as `print_function_args` shows them.

use super::ftrace::{FUNCTION, PARENT};
use crate::constants::{Parameter, Shown};
use crate::program::{Memo, Program};
use crate::record::{Record, convert, longs};
use crate::{Constants, compile::Target, error::Result, expr::int_type, printf::numbers, text};
use alloc::{collections::BTreeMap, vec::Vec};
use tracefs_format::Field;
use tracemill_decode::{Session, emit};
use tracemill_session::Symbol;

#[derive(Clone, Debug)]
pub(crate) struct FunctionTrace {
    function: Program,
    parent: Program,
    ip: Option<usize>,
    arguments: Option<usize>,
    /// By the address of the function's symbol.
    prototypes: BTreeMap<u64, Option<Vec<Parameter>>>,
}

impl FunctionTrace {
    pub(crate) fn new(target: Target<'_>, memo: &mut Memo) -> Result<Self> {
        let offset = |name| target.format.field(name).map(Field::offset);
        let mut program = |source| target.compile(source).map(|it| Program::new(it, target.session, memo));
        let (function, parent) = (program(FUNCTION)?, program(PARENT)?);
        Ok(Self { function, parent, ip: offset("ip"), arguments: offset("args"), prototypes: BTreeMap::new() })
    }

    pub(crate) fn write(
        &mut self,
        record: &Record<'_>,
        constants: Option<&dyn Constants>,
        memo: &mut Memo,
        out: &mut Vec<u8>,
    ) {
        self.function.write(record, memo, out);
        let from = |offset: Option<usize>| {
            longs(offset.and_then(|at| record.payload.get(at..)).unwrap_or(&[]), record.session)
        };
        let values = from(self.arguments);
        if values.len() != 0 {
            out.push(b'(');
            let symbol = from(self.ip).next().and_then(|ip| record.session.symbols().resolve(ip));
            match symbol
                .zip(constants)
                .and_then(|(symbol, constants)| self.prototype(symbol, record.session, constants))
            {
                Some(parameters) => write_named(parameters, values, record.session, out),
                // The kernel shows nothing for a function that its BTF lacks, such as `dput.part.0`.
                None if symbol.is_some_and(|symbol| symbol.name.contains(&b'.')) => {}
                None => text::join(values, b", ", out, text::unknown_number),
            }
            out.push(b')');
        }
        self.parent.write(record, memo, out);
    }

    fn prototype(&mut self, symbol: Symbol<'_>, session: &Session, constants: &dyn Constants) -> Option<&[Parameter]> {
        let ask = || constants.parameters(session, str::from_utf8(symbol.name).ok()?);
        self.prototypes.entry(symbol.address).or_insert_with(ask).as_deref()
    }
}

/// Only the arguments that the architecture passes in registers are recorded.
fn write_named(parameters: &[Parameter], mut values: impl Iterator<Item = u64>, session: &Session, out: &mut Vec<u8>) {
    let long = session.long_size().bytes();
    for (index, parameter) in parameters.iter().enumerate() {
        if index != 0 {
            out.extend_from_slice(b", ");
        }
        let Some(value) = values.next() else { return out.extend_from_slice(b"...") };
        emit::escaped(parameter.name.as_bytes(), out);
        out.push(b'=');
        let signed = convert(value, int_type(long, true)) as i64;
        match &parameter.shown {
            Shown::Hexadecimal => text::hex_number(value, out),
            Shown::Decimal => emit::signed(signed, out),
            Shown::Enum(enumerators) => {
                emit::signed(signed, out);
                if let Some((name, _)) = enumerators.iter().find(|(_, number)| *number == signed) {
                    out.extend_from_slice(b" [");
                    emit::escaped(name.as_bytes(), out);
                    out.push(b']');
                }
            }
            Shown::Aggregate { is_union, size } => {
                numbers(if *is_union { "(UNION)[0x%llx" } else { "(STRUCT)[0x%llx" }, &[value], out);
                for _ in 1..size.div_ceil(long) {
                    let Some(value) = values.next() else { return out.extend_from_slice(b"...]") };
                    numbers(",0x%llx", &[value], out);
                }
                out.push(b']');
            }
        }
    }
}
