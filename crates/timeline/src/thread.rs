//! Who an interval belongs to.

use std::fmt;
use std::num::NonZeroU32;
use tracemill_decode::{Text, session::until_nul};

/// `TASK_COMM_LEN`.
const COMM_LEN: usize = 16;

/// A thread, as far as it was known when a record was made. It shows as `comm-tid`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(align(8))]
pub struct Thread {
    serial: u32,
    tid: u32,
    pid: Option<NonZeroU32>,
    /// Padded with NULs.
    comm: [u8; COMM_LEN],
}

impl Thread {
    /// The idle task, of whichever CPU.
    pub const IDLE: Self = Self {
        serial: 0,
        tid: 0,
        pid: None,
        comm: *b"<idle>\0\0\0\0\0\0\0\0\0\0",
    };

    /// The thread of events that name none, as in the text of a call graph.
    pub const UNKNOWN: Self = Self::new(0, 0);

    pub(crate) const fn new(serial: u32, tid: u32) -> Self {
        Self {
            serial,
            tid,
            pid: None,
            comm: [0; COMM_LEN],
        }
    }

    /// A number for this life of the thread. Unlike its id, it is not reused and `exec` does not
    /// change it.
    #[inline]
    pub fn serial(&self) -> u32 {
        self.serial
    }

    /// The kernel's id for the thread, which is 0 for the idle task.
    #[inline]
    pub fn tid(&self) -> u32 {
        self.tid
    }

    /// The id of its process, if the trace has told it.
    #[inline]
    pub fn pid(&self) -> Option<u32> {
        self.pid.map(NonZeroU32::get)
    }

    /// Its name, if the trace has told it.
    #[inline]
    pub fn comm(&self) -> Option<Text<'_>> {
        let comm = until_nul(&self.comm);
        (!comm.is_empty()).then(|| Text::new(comm))
    }

    pub(crate) fn set_tid(&mut self, tid: u32) {
        self.tid = tid;
    }

    pub(crate) fn set_pid(&mut self, pid: u32) {
        self.pid = NonZeroU32::new(pid);
    }

    /// `comm` is a field's bytes, so anything can follow its first NUL.
    #[inline]
    pub(crate) fn set_comm(&mut self, comm: &[u8]) {
        if comm.first_chunk() == Some(&self.comm) {
            return;
        }
        let comm = until_nul(comm);
        let len = comm.len().min(COMM_LEN);
        self.comm = [0; COMM_LEN];
        self.comm[..len].copy_from_slice(&comm[..len]);
    }
}

impl fmt::Display for Thread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comm = self.comm().unwrap_or(Text::from("<...>"));
        write!(f, "{comm}-{}", self.tid)
    }
}

impl fmt::Debug for Thread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Thread")
            .field("serial", &self.serial)
            .field("tid", &self.tid)
            .field("pid", &self.pid)
            .field("comm", &self.comm())
            .finish()
    }
}
