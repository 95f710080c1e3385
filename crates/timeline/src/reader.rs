//! Reading events as steps. The fields and their names are looked up once for each format.

use crate::calls::GraphFields;
use crate::fields::{Chars, Integer, index_of};
use crate::kind::Kinds;
use crate::step::{
    BlockEvent, Leaving, Step, Switch, Syscall, SyscallEvents, Wake, WakeEvent, hash,
};
use crate::{Device, Kind, Name, Operation, Request};
use hashbrown::HashMap;
use tracemill_decode::{DescId, Event, Format, session::until_nul};
use tracemill_print_fmt::Meanings;

/// The most values of one field whose words are remembered.
const MAX_WORDS: usize = 1 << 16;

/// The systems whose events are read, apart from markers.
pub(crate) const SYSTEMS: [&str; 7] = [
    "sched",
    "task",
    "raw_syscalls",
    "syscalls",
    "irq",
    "block",
    "ftrace",
];

/// How to read the events of one format.
#[derive(Clone, Debug)]
pub(crate) struct Reader {
    /// The type that its events count as, where copies are looked for.
    pub(crate) origin: DescId,
    common_pid: Option<Integer>,
    fields: Fields,
    /// The names of the numbers that were met.
    names: HashMap<u64, Name>,
}

#[derive(Clone, Debug)]
enum Fields {
    Switch {
        prev: Integer,
        prev_comm: Chars,
        state: Integer,
        state_index: usize,
        states: Vec<(u64, Leaving)>,
        next: Integer,
        next_comm: Chars,
    },
    Wake {
        event: WakeEvent,
        tid: Integer,
        comm: Chars,
        target_cpu: Option<Integer>,
        success: Option<Integer>,
    },
    Fork(Integer),
    Exec {
        tid: Integer,
        old_tid: Integer,
    },
    Rename {
        tid: Option<Integer>,
        old: Chars,
        new: Chars,
    },
    Exit,
    RawEntry {
        number: Integer,
        index: usize,
    },
    NamedEntry {
        number: Option<Integer>,
        name: Name,
    },
    SyscallExit {
        events: SyscallEvents,
        number: Option<Integer>,
        result: Integer,
    },
    IrqEntry {
        number: Integer,
        name: Chars,
    },
    SoftirqEntry {
        number: Integer,
        index: usize,
    },
    IrqExit(Kind, Integer),
    Block {
        event: BlockEvent,
        device: Integer,
        sector: Integer,
        sectors: Integer,
        rwbs: Chars,
        error: Option<Integer>,
    },
    Graph {
        fields: GraphFields,
        index: usize,
    },
    Message {
        is_drivers: bool,
    },
}

impl Reader {
    /// A reader for the events like `event`, if they help to make intervals of `kinds`.
    ///
    /// The scheduler's always do, since they say when a thread ends and what it is called.
    #[cold]
    pub(crate) fn new(
        event: &Event<'_>,
        origin: DescId,
        kinds: Kinds,
        meanings: &mut Meanings,
    ) -> Option<Self> {
        let desc = event.desc();
        let format = desc.format()?;
        let wants = |kind| kinds.contains(kind);
        let wants_markers = Kind::ALL
            .iter()
            .any(|&kind| kind.is_from_markers() && wants(kind));
        // The name of a descriptor can have perf's modifiers, which that of its format has not.
        let (system, name) = desc.format_file()?.full_name().split_once(':')?;
        let fields = match system {
            "sched" | "task" => Fields::of_scheduler(name, format)?,
            "raw_syscalls" | "syscalls" if wants(Kind::Syscall) => {
                Fields::of_syscall(name, format)?
            }
            "irq" if name.starts_with("irq_") && wants(Kind::Irq) => Fields::of_irq(name, format)?,
            "irq" if name.starts_with("softirq_") && wants(Kind::Softirq) => {
                Fields::of_irq(name, format)?
            }
            "block" if wants(Kind::Block) => Fields::of_block(name, format)?,
            "ftrace" if name.contains("graph") && wants(Kind::Function) => Fields::Graph {
                fields: GraphFields::bind(desc)?,
                index: index_of(format, "func")?,
            },
            _ if wants_markers && meanings.of(desc, event.session()).has_message() => {
                Fields::Message {
                    is_drivers: system != "ftrace" && format.field("value").is_some(),
                }
            }
            _ => return None,
        };
        Some(Self {
            origin,
            common_pid: Integer::bind(format, "common_pid"),
            fields,
            names: HashMap::new(),
        })
    }

    /// The running thread, by the id that the scheduler's events use. In a PID namespace perf
    /// samples another.
    #[inline]
    pub(crate) fn tid(&self, event: &Event<'_>) -> Option<u32> {
        match &self.common_pid {
            Some(field) => field.word(event),
            None => event.tid(),
        }
    }

    /// Gives `take` the event's step. `None` if the event is cut short, or says nothing.
    ///
    /// Each sort of event has a call of its own, so that `take` need not tell them apart again.
    #[inline(always)]
    pub(crate) fn read<T>(
        &mut self,
        event: &Event<'_>,
        meanings: &mut Meanings,
        take: impl FnOnce(Step<'_>) -> T,
    ) -> Option<T> {
        let optional = |field: &Option<Integer>| field.as_ref()?.signed(event);
        Some(match &mut self.fields {
            Fields::Switch {
                prev,
                prev_comm,
                state,
                state_index,
                states,
                next,
                next_comm,
            } => {
                let bits = state.unsigned(event)?;
                let leaving = match states.iter().find(|(known, _)| *known == bits) {
                    Some(&(_, leaving)) => leaving,
                    None => learn_state(states, bits, meanings.name(event, *state_index)),
                };
                take(Step::Switch(Switch {
                    prev: prev.word(event)?,
                    prev_comm: prev_comm.bytes(event),
                    leaving,
                    next: next.word(event)?,
                    next_comm: next_comm.bytes(event),
                }))
            }
            // Before Linux 4.3 this said that the thread was not asleep.
            Fields::Wake { success, .. } if optional(success) == Some(0) => return None,
            Fields::Wake {
                event: wake_event,
                tid,
                comm,
                target_cpu,
                ..
            } => take(Step::Wake(Wake {
                event: *wake_event,
                tid: tid.word(event)?,
                comm: comm.bytes(event),
                target_cpu: optional(target_cpu).map(|cpu| cpu as u32),
            })),
            Fields::Fork(child) => take(Step::Fork {
                child: child.word(event)?,
            }),
            Fields::Exec { tid, old_tid } => take(Step::Exec {
                tid: tid.word(event)?,
                old_tid: old_tid.word(event)?,
            }),
            Fields::Rename { tid, old, new } => take(Step::Rename {
                tid: optional(tid).map(|tid| tid as u32),
                old: old.bytes(event),
                new: new.bytes(event),
            }),
            Fields::Exit => take(Step::Exit),
            Fields::RawEntry { number, index } => {
                let call = Syscall {
                    events: SyscallEvents::Raw,
                    number: number.signed(event)?,
                };
                // One number has a name in one thread, and none in a 32-bit one.
                let word = meanings.name(event, *index);
                let key = (call.number as u64) << 1 | u64::from(word.is_some());
                let name = remembered(&mut self.names, key, || or_number(word, call.number));
                take(Step::SyscallEntry(call, name))
            }
            Fields::NamedEntry { number, name } => {
                let call = Syscall {
                    events: SyscallEvents::Named,
                    number: optional(number).unwrap_or(-1),
                };
                take(Step::SyscallEntry(call, name))
            }
            Fields::SyscallExit {
                events,
                number,
                result,
            } => {
                let call = Syscall {
                    events: *events,
                    number: optional(number).unwrap_or(-1),
                };
                take(Step::SyscallExit(call, result.signed(event)?))
            }
            Fields::IrqEntry { number, name } => {
                // Handlers can share a line.
                let name = until_nul(name.bytes(event));
                let name = remembered(&mut self.names, hash(name), || Name::new(name));
                take(Step::IrqEntry(Kind::Irq, number.signed(event)?, name))
            }
            Fields::SoftirqEntry { number, index } => {
                let number = number.signed(event)?;
                let name = remembered(&mut self.names, number as u64, || {
                    or_number(meanings.name(event, *index), number)
                });
                take(Step::IrqEntry(Kind::Softirq, number, name))
            }
            Fields::IrqExit(kind, number) => take(Step::IrqExit(*kind, number.signed(event)?)),
            Fields::Block {
                event: block_event,
                device,
                sector,
                sectors,
                rwbs,
                error,
            } => {
                let sectors = sectors.word(event)?;
                let request = Request {
                    device: Device(device.word(event)?),
                    operation: Operation::of(rwbs.bytes(event), sectors),
                    // A request without data is issued at sector 0, and completes at 2^64-1.
                    sector: if sectors == 0 {
                        0
                    } else {
                        sector.unsigned(event)?
                    },
                    sectors,
                    error: optional(error).unwrap_or(0) as i32,
                };
                take(Step::Block(*block_event, request))
            }
            Fields::Graph { fields, index } => {
                let record = fields.read(event)?;
                // Buffers of several boots share this format, but not their addresses.
                let key = record.address ^ (event.session().boot() as u64).rotate_right(16);
                let printed_name = fields.name(event);
                let name = remembered(&mut self.names, key, || {
                    match printed_name.or(meanings.name(event, *index).map(str::as_bytes)) {
                        Some(name) => Name::new(name),
                        None => Name::new(format!("{:#x}", record.address)),
                    }
                });
                take(Step::Graph(record, name, printed_name.is_none()))
            }
            Fields::Message { is_drivers } => take(Step::Message(
                meanings.message(event)?.as_bytes(),
                *is_drivers,
            )),
        })
    }
}

#[cold]
fn learn_state(states: &mut Vec<(u64, Leaving)>, bits: u64, letters: Option<&str>) -> Leaving {
    let leaving = match letters {
        Some(letters) => Leaving::of(letters),
        None => Leaving::of_bits(bits),
    };
    // A kernel has about ten.
    if states.len() < 64 {
        states.push((bits, leaving));
    }
    leaving
}

#[inline]
fn remembered(names: &mut HashMap<u64, Name>, key: u64, make: impl FnOnce() -> Name) -> &Name {
    if names.len() >= MAX_WORDS {
        names.clear();
    }
    names.entry(key).or_insert_with(make)
}

fn or_number(word: Option<&str>, number: i64) -> Name {
    match word {
        Some(word) => Name::new(word),
        None => Name::new(number.to_string()),
    }
}

impl Fields {
    fn of_scheduler(name: &str, format: &Format) -> Option<Self> {
        let integer = |name| Integer::bind(format, name);
        let chars = |name| Chars::bind(format, name);
        let wake = |event| {
            Some(Self::Wake {
                event,
                tid: integer("pid")?,
                comm: chars("comm"),
                target_cpu: integer("target_cpu"),
                success: integer("success"),
            })
        };
        match name {
            "sched_switch" => Some(Self::Switch {
                prev: integer("prev_pid")?,
                prev_comm: chars("prev_comm"),
                state: integer("prev_state")?,
                state_index: index_of(format, "prev_state")?,
                states: Vec::new(),
                next: integer("next_pid")?,
                next_comm: chars("next_comm"),
            }),
            "sched_waking" => wake(WakeEvent::Waking),
            "sched_wakeup" => wake(WakeEvent::Wakeup),
            "sched_wakeup_new" => wake(WakeEvent::WakeupNew),
            "sched_process_fork" => Some(Self::Fork(integer("child_pid")?)),
            "task_newtask" => Some(Self::Fork(integer("pid")?)),
            "sched_process_exec" => Some(Self::Exec {
                tid: integer("pid")?,
                old_tid: integer("old_pid")?,
            }),
            "sched_process_exit" => Some(Self::Exit),
            "task_rename" => Some(Self::Rename {
                tid: integer("pid"),
                old: chars("oldcomm"),
                new: chars("newcomm"),
            }),
            _ => None,
        }
    }

    fn of_syscall(name: &str, format: &Format) -> Option<Self> {
        let integer = |name| Integer::bind(format, name);
        // It was `nr` before Linux 4.6, where a call's own argument can have that name too.
        let own_number = integer("__syscall_nr").or_else(|| integer("nr"));
        match name {
            "sys_enter" => Some(Self::RawEntry {
                number: integer("id")?,
                index: index_of(format, "id")?,
            }),
            "sys_exit" => Some(Self::SyscallExit {
                events: SyscallEvents::Raw,
                number: integer("id"),
                result: integer("ret")?,
            }),
            _ if name.starts_with("sys_exit_") => Some(Self::SyscallExit {
                events: SyscallEvents::Named,
                number: own_number,
                result: integer("ret")?,
            }),
            _ => Some(Self::NamedEntry {
                number: own_number,
                name: Name::new(name.strip_prefix("sys_enter_")?),
            }),
        }
    }

    fn of_irq(name: &str, format: &Format) -> Option<Self> {
        let integer = |name| Integer::bind(format, name);
        match name {
            "irq_handler_entry" => Some(Self::IrqEntry {
                number: integer("irq")?,
                name: Chars::bind(format, "name"),
            }),
            "irq_handler_exit" => Some(Self::IrqExit(Kind::Irq, integer("irq")?)),
            "softirq_entry" => Some(Self::SoftirqEntry {
                number: integer("vec")?,
                index: index_of(format, "vec")?,
            }),
            "softirq_exit" => Some(Self::IrqExit(Kind::Softirq, integer("vec")?)),
            _ => None,
        }
    }

    fn of_block(name: &str, format: &Format) -> Option<Self> {
        let integer = |name| Integer::bind(format, name);
        let event = match name {
            "block_rq_issue" => BlockEvent::Issue,
            "block_rq_requeue" => BlockEvent::Requeue,
            "block_rq_complete" => BlockEvent::Complete,
            _ => return None,
        };
        Some(Self::Block {
            event,
            device: integer("dev")?,
            sector: integer("sector")?,
            sectors: integer("nr_sector")?,
            rwbs: Chars::bind(format, "rwbs"),
            // It was `errors` before Linux 4.12.
            error: integer("error").or_else(|| integer("errors")),
        })
    }
}
