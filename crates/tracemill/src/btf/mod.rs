//! The names that a `print fmt` leaves open, from the traced kernel's BTF.

use btfparse::{Integer32Value, Integer64Value, Readable, TypeInformation, TypeVariant};
use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, PoisonError};
use tracemill_print_fmt::{Constants, Parameter};
use tracemill_session::Session;

/// The most BTF that is read. A distribution's kernel has about 6 MB.
const MAX_BTF: usize = 32 << 20;
/// How often over the parser may read the BTF. Types share names, so without a bound a small file can name gigabytes.
const MAX_PASSES: usize = 4;
/// The most typedefs and qualifiers around a type, as in the kernel's `btf_resolve`.
const MAX_MODIFIERS: usize = 32;
/// More than any function of the kernel has.
const MAX_PARAMETERS: usize = 32;

/// What was taken from each BTF seen so far, by its header. That gives the sizes of its parts, which tell kernels apart.
#[derive(Debug, Default)]
pub(crate) struct Btf(Mutex<HashMap<[u8; 24], Names>>);

#[derive(Debug, Default)]
struct Names {
    /// `None` for a name that different enums give different values.
    enumerators: HashMap<Box<str>, Option<i64>>,
    prototypes: HashMap<Box<str>, u32>,
    parameters: HashMap<u32, Vec<(String, Kind)>>,
    enums: HashMap<u32, Vec<(String, i64)>>,
}

/// What `print_function_args` tells apart in the type of a parameter.
#[derive(Clone, Copy, Debug)]
enum Kind {
    Number { signed: bool },
    Enum { id: u32 },
    Struct { size: usize },
    Union { size: usize },
}

impl Btf {
    fn with_names<T>(&self, session: &Session, look_up: impl FnOnce(&Names) -> Option<T>) -> Option<T> {
        let btf = session.btf().filter(|btf| btf.len() <= MAX_BTF)?;
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        look_up(known.entry(*btf.first_chunk()?).or_insert_with(|| Names::read(btf).unwrap_or_default()))
    }
}

impl Constants for Btf {
    fn get(&self, session: &Session, name: &str) -> Option<i64> {
        self.with_names(session, |names| *names.enumerators.get(name)?)
    }

    fn parameters(&self, session: &Session, name: &str) -> Option<Vec<Parameter>> {
        self.with_names(session, |names| {
            let parameters =
                names.parameters.get(names.prototypes.get(name)?)?.iter().map(|(name, kind)| match *kind {
                    Kind::Number { signed } => Parameter::new(name, signed),
                    Kind::Enum { id } => Parameter::of_enum(name, names.enums.get(&id).cloned().unwrap_or_default()),
                    Kind::Struct { size } => Parameter::of_struct(name, size),
                    Kind::Union { size } => Parameter::of_union(name, size),
                });
            Some(parameters.take(MAX_PARAMETERS).collect())
        })
    }
}

impl Names {
    fn read(btf: &[u8]) -> Option<Self> {
        let parsed = TypeInformation::new(&Metered { btf, budget: Cell::new(MAX_PASSES * btf.len()) }).ok()?;
        let (types, mut names) = (parsed.get(), Self::default());
        for (&id, variant) in types {
            match variant {
                TypeVariant::Enum(values) => values.named_value_list().iter().for_each(|named| match named.value {
                    Integer32Value::Signed(value) => names.add_enumerator(id, &named.name, value.into()),
                    Integer32Value::Unsigned(value) => names.add_enumerator(id, &named.name, value.into()),
                }),
                TypeVariant::Enum64(values) => values.named_value_list().iter().for_each(|named| match named.value {
                    Integer64Value::Signed(value) => names.add_enumerator(id, &named.name, value),
                    Integer64Value::Unsigned(value) => names.add_enumerator(id, &named.name, value as i64),
                }),
                TypeVariant::Func(function) => {
                    let name = function.name().as_deref().unwrap_or_default();
                    names.prototypes.entry(name.into()).or_insert(*function.prototype_tid());
                }
                TypeVariant::FuncProto(prototype) => {
                    let parameters = prototype
                        .parameter_list()
                        .iter()
                        .map(|parameter| (parameter.name().unwrap_or_default(), kind(types, parameter.tid())));
                    names.parameters.insert(id, parameters.collect());
                }
                _ => {}
            }
        }
        Some(names)
    }

    fn add_enumerator(&mut self, id: u32, name: &str, value: i64) {
        self.enums.entry(id).or_default().push((name.into(), value));
        let known = self.enumerators.entry(name.into()).or_insert(Some(value));
        *known = known.filter(|&known| known == value);
    }
}

/// The kind of the type `id`, behind its typedefs and qualifiers.
fn kind(types: &BTreeMap<u32, TypeVariant>, mut id: u32) -> Kind {
    for _ in 0..MAX_MODIFIERS {
        id = *match types.get(&id) {
            Some(TypeVariant::Typedef(inner)) => inner.tid(),
            Some(TypeVariant::Const(inner)) => inner.tid(),
            Some(TypeVariant::Volatile(inner)) => inner.tid(),
            Some(TypeVariant::Int(int)) => return Kind::Number { signed: *int.signed() },
            Some(TypeVariant::Enum(_)) => return Kind::Enum { id },
            Some(TypeVariant::Struct(members)) => return Kind::Struct { size: *members.size() },
            Some(TypeVariant::Union(members)) => return Kind::Union { size: *members.size() },
            _ => break,
        };
    }
    Kind::Number { signed: false }
}

/// BTF of which only so many bytes can be read in all.
struct Metered<'a> {
    btf: &'a [u8],
    budget: Cell<usize>,
}

impl Readable for Metered<'_> {
    fn read(&self, offset: u64, buffer: &mut [u8]) -> btfparse::Result<()> {
        let bytes = usize::try_from(offset).ok().and_then(|offset| self.btf.get(offset..)?.get(..buffer.len()));
        let (bytes, budget) = (bytes.zip(self.budget.get().checked_sub(buffer.len())))
            .ok_or_else(|| btfparse::Error::new(btfparse::ErrorKind::EOF, "past the end"))?;
        self.budget.set(budget);
        buffer.copy_from_slice(bytes);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use tracemill_session::{ByteOrder, LongSize};

    /// A session whose BTF has `enum { ONE = 1, SAME = -2 }` and `enum { SAME = 7 }`, laid out as in btf.h.
    fn session(order: ByteOrder) -> Session {
        let (signed_enum, strings) = (1 << 31 | 6 << 24, b"\0ONE\0SAME\0");
        let types = [0, signed_enum | 2, 4, 1, 1, 5, -2i32 as u32, 0, signed_enum | 1, 4, 5, 7];
        let mut btf = Vec::new();
        order.push(0xeb9fu16, &mut btf);
        btf.extend([1, 0]);
        [24, 0, 48, 48, strings.len() as u32].iter().chain(&types).for_each(|&word| order.push(word, &mut btf));
        btf.extend(strings);
        let mut session = Session::new(order, LongSize::Eight);
        session.set_btf(btf);
        session
    }

    #[test]
    fn an_enumerator_resolves_unless_enums_disagree_on_it() {
        let btf = Btf::default();
        for session in [ByteOrder::Little, ByteOrder::Big].map(session) {
            assert_eq!(["ONE", "SAME", "TWO"].map(|name| btf.get(&session, name)), [Some(1), None, None]);
        }
    }
}
