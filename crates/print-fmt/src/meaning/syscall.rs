//! The names of system calls, for the numbers that `raw_syscalls` events record.

use super::syscall_tables as tables;

use alloc::collections::BTreeSet;
use core::ops::Range;
use tracemill_decode::{Event, EventDesc, LongSize, Session};

/// For an input that does not state its architecture: a function that only the kernels of one have.
const ARCHITECTURE_BY_SYMBOL: [(&str, &str); 6] = [
    ("x86_pmu_stop", "x86"),
    ("el0_svc", "aarch64"),
    ("vector_swi", "arm"),
    ("__s390x_sys_read", "s390x"),
    ("system_call_common", "ppc64"),
    ("__riscv_sys_read", "riscv64"),
];

/// Where a 64-bit kernel puts the libraries and the stack of a 32-bit task. Any task can have the
/// flags of a C stream (`0xfbad....`) in a register, which lie between these, or a small negative
/// number, which lies above.
const LIBRARIES_OF_32_BIT_TASKS: Range<u64> = 0xf000_0000..0xf800_0000;
const STACKS_OF_32_BIT_TASKS: Range<u64> = 0xff00_0000..0xffff_f000;

/// The numbering of one architecture's system calls.
#[derive(Clone, Copy, Debug)]
pub(super) struct Numbering(&'static [&'static str]);

impl Numbering {
    /// That of the kernel of `session`. It is empty if the architecture is not known, or if user
    /// space is 32-bit on a 64-bit kernel: such tasks have other numbers, and nothing in an event
    /// says which kind of task made it.
    pub(super) fn of(session: &Session) -> Self {
        use tables::{
            ARM, ARM_PRIVATE, GENERIC, I386, PPC64, RISCV64, S390X, SHARED, TIME64, X86_64,
        };
        let long = session.long_size();
        if session.user_long_size().is_some_and(|user| user != long) {
            return Self(&[]);
        }
        Self(match (architecture(session).unwrap_or_default(), long) {
            ("x86_64" | "x86", LongSize::Eight) => &[X86_64, SHARED],
            ("aarch64" | "aarch64_be" | "arm64", LongSize::Eight) => &[GENERIC, SHARED],
            ("riscv64", LongSize::Eight) => &[GENERIC, RISCV64, SHARED],
            ("s390x", LongSize::Eight) => &[S390X, SHARED],
            ("ppc64" | "ppc64le", LongSize::Eight) => &[PPC64, SHARED],
            ("i386" | "i486" | "i586" | "i686" | "x86", LongSize::Four) => &[I386, TIME64, SHARED],
            (name, LongSize::Four) if name.starts_with("arm") => {
                &[ARM, TIME64, SHARED, ARM_PRIVATE]
            }
            _ => &[],
        })
    }

    pub(super) fn name(self, number: u64) -> Option<&'static str> {
        let mut next = 0;
        for word in self.0.iter().flat_map(|table| table.split(' ')) {
            match word.parse() {
                Ok(stated) => next = stated,
                Err(_) if next == number => return Some(word),
                Err(_) => next += 1,
            }
        }
        None
    }
}

fn architecture(session: &Session) -> Option<&str> {
    session.arch().or_else(|| {
        let is_listed = |symbol: &str| session.symbols().by_name(symbol.as_bytes()).is_some();
        let (_, name) = ARCHITECTURE_BY_SYMBOL
            .into_iter()
            .find(|(symbol, _)| is_listed(symbol))?;
        Some(name)
    })
}

/// The registers in which `raw_syscalls:sys_enter` shows a call's arguments.
#[derive(Clone, Debug)]
pub struct CallRegisters(Range<usize>);

impl CallRegisters {
    /// Where the events of `desc` have them, if they are entries to system calls on a 64-bit
    /// kernel.
    pub fn of(desc: &EventDesc) -> Option<Self> {
        let file = desc.format_file()?;
        if file.full_name() != "raw_syscalls:sys_enter" || file.long_size() != LongSize::Eight {
            return None;
        }
        let field = desc.format()?.field("args")?;
        Some(Self(
            field.offset()..field.offset().saturating_add(field.size()),
        ))
    }

    /// Whether the task of `entry` is 32-bit, if its registers tell: those of such a task have
    /// nothing in their upper halves, and often hold an address on its stack or in a library.
    #[inline]
    pub fn show_32_bit_task(&self, entry: &Event<'_>) -> Option<bool> {
        let mut is_32_bit = None;
        for register in entry.payload().get(self.0.clone())?.as_chunks::<8>().0 {
            let register: u64 = entry.session().byte_order().read(register, 0)?;
            if register > u32::MAX.into() {
                return Some(false);
            }
            if LIBRARIES_OF_32_BIT_TASKS.contains(&register)
                || STACKS_OF_32_BIT_TASKS.contains(&register)
            {
                is_32_bit = Some(true);
            }
        }
        is_32_bit
    }
}

/// The 32-bit tasks that were seen on 64-bit kernels, by the number of the input and the task's id.
#[derive(Clone, Debug, Default)]
pub(super) struct CompatTasks(BTreeSet<(usize, Option<u32>)>);

impl CompatTasks {
    /// Learns from the `registers` of `event`, if it has any, and returns whether its task is known
    /// to be 32-bit.
    #[inline]
    pub(super) fn observe(&mut self, event: &Event<'_>, registers: Option<&CallRegisters>) -> bool {
        self.may_concern(event, registers)
            && self.update(event, registers.and_then(|it| it.show_32_bit_task(event)))
    }

    /// Whether any task is known to be 32-bit, or `event` shows one.
    #[inline(always)]
    pub(super) fn may_concern(&self, event: &Event<'_>, registers: Option<&CallRegisters>) -> bool {
        !self.0.is_empty() || registers.is_some_and(|it| it.show_32_bit_task(event) == Some(true))
    }

    #[cold]
    fn update(&mut self, event: &Event<'_>, shown: Option<bool>) -> bool {
        let task = (event.session().input(), event.tid());
        if shown == Some(true) {
            self.0.insert(task);
        } else if shown == Some(false) {
            self.0.remove(&task);
        }
        self.0.contains(&task)
    }
}
