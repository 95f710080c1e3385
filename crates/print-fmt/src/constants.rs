//! What a format leaves to the kernel's type information.

use alloc::{string::String, vec::Vec};
use tracemill_decode::Session;

/// Resolves the names that a `print fmt` leaves open, typically from the session's BTF.
///
/// It is asked when a format is compiled or a function is first seen, never for each event.
pub trait Constants: Send + Sync {
    /// The value of the enumerator `name` in the kernel that `session` traced.
    fn get(&self, session: &Session, name: &str) -> Option<i64>;

    /// The parameters of the kernel function `name`, for a function trace that has arguments.
    fn parameters(&self, _session: &Session, _name: &str) -> Option<Vec<Parameter>> {
        None
    }
}

/// A parameter of a kernel function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub(crate) name: String,
    pub(crate) signed: bool,
}

impl Parameter {
    /// The parameter `name`. A `signed` one, which is a signed integer or an enum, is shown in decimal.
    pub fn new(name: &str, signed: bool) -> Self {
        Self { name: name.into(), signed }
    }
}
