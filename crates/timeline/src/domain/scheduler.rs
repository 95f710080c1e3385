//! Thread states, from switches and wake-ups.

use super::{Domain, Moment, Start};
use crate::gaps::Scope;
use crate::output::Output;
use crate::step::{Leaving, Switch, Wake, WakeEvent};
use crate::{Detail, Interrupt, Kind, Thread, Waker};
use std::sync::Arc;
use tracemill_decode::Event;
use tracemill_print_fmt::Interrupt as Context;

/// The state that a thread is in.
#[derive(Clone, Debug)]
pub(super) struct State {
    kind: Kind,
    /// For a wake-up, its CPU is the one that the thread is expected on.
    start: Start,
    waker: Option<Waker>,
}

impl State {
    #[inline]
    fn new(kind: Kind, at: &Moment) -> Self {
        Self {
            kind,
            start: at.start(),
            waker: None,
        }
    }

    #[inline]
    fn scope(&self) -> Scope {
        match self.kind {
            Kind::Running | Kind::Idle => Scope::Cpu(self.start.cpu),
            _ => Scope::AnyCpu,
        }
    }

    #[inline(always)]
    fn close(&mut self, thread: &Thread, is_unfinished: bool, at: &Moment, out: &mut Output) {
        if out.wants(self.kind) {
            self.give(thread, is_unfinished, at, out);
        }
    }

    #[inline(never)]
    fn give(&mut self, thread: &Thread, is_unfinished: bool, at: &Moment, out: &mut Output) {
        let scope = self.scope();
        let mut interval = at.close(self.kind, self.start, *thread);
        interval.is_unfinished = is_unfinished;
        if self.kind.is_runnable() && !is_unfinished {
            interval.cpu = at.cpu;
        }
        if let Some(waker) = self.waker.take() {
            interval.detail = Detail::Woken(waker);
        }
        out.add_interval(at.domain, interval, scope);
    }

    pub(super) fn drop_open(&self, at: &Moment, out: &mut Output) {
        out.drop_open(at.domain, self.kind, self.start.time, at.time);
    }
}

impl Domain {
    #[inline(always)]
    pub(super) fn switch(
        &mut self,
        switch: &Switch<'_>,
        buffer: u32,
        event: &Event<'_>,
        at: &Moment,
        out: &mut Output,
    ) {
        self.last_switch = Some(at.time);
        let cpu = &mut self.cpus[at.cpu as usize];
        cpu.previous = switch.prev;
        cpu.switch_buffer = buffer;
        cpu.first_switch.get_or_insert(at.time);
        cpu.completed = None;
        cpu.has_just_missed = false;
        let last_miss = self.last_miss;
        self.switch_count += 1;
        let before = cpu.current;
        cpu.current = Some((at.start(), switch.next));
        match before {
            Some((start, tid)) if tid != switch.prev => self.miss_switches(start, tid, at, out),
            Some((start, 0)) => idle_since(start).close(&Thread::IDLE, false, at, out),
            _ => {}
        }
        if switch.prev != 0 {
            self.switch_out(switch, event, at, out);
        }
        if switch.next != 0 {
            if self.is_filtered_by_task() {
                self.doubt_bystander(switch.next, last_miss, at, out);
            }
            self.switch_in(switch, at, out);
        }
    }

    /// Checks that an event's thread is the one that the last switch brought in.
    ///
    /// No loss is told where switches were filtered or turned off, or where tracing was paused.
    #[inline(always)]
    pub(crate) fn check_running(&mut self, buffer: u32, at: &Moment, out: &mut Output) {
        if let Some(cpu) = self.cpus.get(at.cpu as usize)
            && let Some((start, tid)) = cpu.current
            && at.tid != tid
            && at.tid != cpu.previous
            && at.has_tid
            && buffer == cpu.switch_buffer
        {
            self.miss_switch_in(start, at, out);
        }
    }

    /// The event's thread got this CPU unseen, after `last_switch`.
    #[cold]
    fn miss_switch_in(&mut self, last_switch: Start, at: &Moment, out: &mut Output) {
        self.note_missing_switches(last_switch, at, out);
        if let Some(life) = self.threads.find(at.tid)
            && let Some(state) = life.state.take_if(|state| state.kind.is_runnable())
        {
            state.drop_open(at, out);
        }
    }

    /// Returns false if a loss explains them.
    #[cold]
    fn note_missing_switches(&mut self, last_switch: Start, at: &Moment, out: &mut Output) -> bool {
        if out.is_touched(at.domain, last_switch.time, at.time, Scope::Cpu(at.cpu)) {
            return false;
        }
        self.cpus[at.cpu as usize].misses_switches = true;
        self.misses_switches = true;
        true
    }

    /// In a trace that was filtered by task, drops the state of `tid`, which is being switched in,
    /// unless the filter keeps all its switches. Otherwise it shows only where it meets a kept
    /// thread, and may have run in between. `last_miss` is the last hole before this switch.
    #[cold]
    fn doubt_bystander(&mut self, tid: u32, last_miss: u64, at: &Moment, out: &mut Output) {
        let is_after_a_hole = self.cpus[at.cpu as usize].has_just_missed;
        let Some(life) = self.threads.find(tid).filter(|life| !life.is_followed) else {
            return;
        };
        let is_doubtful = |state: &mut State| !is_after_a_hole || last_miss > state.start.time;
        match life.state.take_if(is_doubtful) {
            Some(state) => state.drop_open(at, out),
            // The filter has kept its way to the CPU, and left out that of the thread before it.
            None => life.is_followed = life.state.is_some(),
        }
    }

    /// The thread `tid`, which got this CPU at `start`, left it unseen.
    #[cold]
    fn miss_switches(&mut self, start: Start, tid: u32, at: &Moment, out: &mut Output) {
        if self.note_missing_switches(start, at, out) {
            self.miss_count += 1;
            self.unseen_leavings += u64::from(tid != 0);
            self.last_miss = at.time;
            self.cpus[at.cpu as usize].has_just_missed = true;
        }
        if tid == 0 {
            idle_since(start).drop_open(at, out);
        } else if let Some(life) = self.threads.find(tid) {
            life.is_followed = false;
            if let Some(state) = life.state.take_if(|it| it.scope() == Scope::Cpu(at.cpu)) {
                state.drop_open(at, out);
            }
        }
    }

    #[inline]
    fn switch_out(
        &mut self,
        switch: &Switch<'_>,
        event: &Event<'_>,
        at: &Moment,
        out: &mut Output,
    ) {
        let life = self.threads.get(switch.prev, at, out);
        life.is_new = false;
        life.set_name(switch.prev_comm);
        life.learn_from(event, at);
        match &mut life.state {
            Some(state) if state.scope() == Scope::Cpu(at.cpu) => {
                state.close(&life.thread, false, at, out);
            }
            // It was on this CPU when it was woken, which nothing had shown yet.
            Some(state)
                if state.kind == Kind::Wakeup
                    && !out.is_touched(at.domain, state.start.time, at.time, Scope::AnyCpu) => {}
            Some(state) => state.drop_open(at, out),
            None => {}
        }
        let Leaving::To(kind) = switch.leaving else {
            life.state = None;
            return self.threads.end(switch.prev, at, out);
        };
        let state = life.state.insert(State::new(kind, at));
        if life.early_waker.is_some() {
            state.waker = life.early_waker.take().filter(|_| kind.is_asleep());
        }
    }

    #[inline]
    fn switch_in(&mut self, switch: &Switch<'_>, at: &Moment, out: &mut Output) {
        let life = self.threads.get(switch.next, at, out);
        life.is_new = false;
        life.set_name(switch.next_comm);
        match &mut life.state {
            Some(state) if state.kind == Kind::Running => state.drop_open(at, out),
            Some(state) => state.close(&life.thread, false, at, out),
            None => {}
        }
        life.state = Some(State::new(Kind::Running, at));
    }

    #[inline(always)]
    pub(super) fn wake(
        &mut self,
        wake: &Wake<'_>,
        event: &Event<'_>,
        at: &Moment,
        out: &mut Output,
    ) {
        self.has_wakeups = true;
        match wake.event {
            WakeEvent::Waking => self.has_waking = true,
            WakeEvent::Wakeup if self.has_waking => return,
            WakeEvent::Wakeup => {}
            WakeEvent::WakeupNew => self.threads.create(wake.tid, at, out),
        }
        // A thread that an interrupt on its own CPU wakes has not gone to sleep.
        if wake.tid == 0 || wake.tid == at.tid {
            return;
        }
        let mut waker = self.waker(event, at, out);
        let life = self.threads.get(wake.tid, at, out);
        life.is_new = false;
        life.set_name(wake.comm);

        if let Some(state) = &mut life.state {
            // The kernel does not wake a woken thread again. So it has run since, if that could
            // have gone unseen.
            let expected_on = self.cpus.get(state.start.cpu as usize);
            let watched_since = expected_on
                .and_then(|cpu| cpu.first_switch)
                .or(self.last_switch);
            let was_out_of_sight = state.kind.is_runnable()
                && (self.misses_switches || watched_since > Some(state.start.time));
            if state.kind.is_asleep() {
                keep_request_since(&mut waker, state.start.time);
                if out.wants(state.kind) {
                    state.waker = Some(waker.clone());
                    state.close(&life.thread, false, at, out);
                }
            } else if was_out_of_sight
                || out.is_touched(at.domain, state.start.time, at.time, state.scope())
            {
                state.drop_open(at, out);
            } else {
                if state.kind == Kind::Running {
                    life.early_waker = Some(waker);
                }
                return;
            }
        }
        let state = life.state.insert(State::new(Kind::Wakeup, at));
        state.start.cpu = wake.target_cpu.unwrap_or(at.cpu);
        state.waker = Some(waker);
    }

    /// Whose doing `event` is.
    #[inline(always)]
    fn waker(&mut self, event: &Event<'_>, at: &Moment, out: &mut Output) -> Waker {
        let cpu = &self.cpus[at.cpu as usize];
        let context = match event.flags() {
            Some(flags) => Context::from_flags(flags, event),
            // A text can lack the flags.
            None if cpu.irq.is_some() => Some(Context::Irq),
            None => cpu.softirq.as_ref().map(|_| Context::Softirq),
        };
        let Some(context) = context else {
            return match at.tid {
                0 => Waker::Unknown,
                _ => Waker::Thread(self.threads.running(event, at, out).thread),
            };
        };
        let handler = match context {
            Context::Irq => cpu.irq.as_ref(),
            Context::Softirq => cpu.softirq.as_ref(),
            Context::Nmi => None,
        };
        let scope = Scope::Cpu(at.cpu);
        let handler =
            handler.filter(|it| !out.is_touched(at.domain, it.start.time, at.time, scope));
        Waker::Interrupt(Arc::new(Interrupt {
            context,
            name: handler.map(|handler| handler.name.clone()),
            cpu: at.cpu,
            request: cpu.completed.clone(),
        }))
    }

    pub(super) fn exec(
        &mut self,
        tid: u32,
        old_tid: u32,
        event: &Event<'_>,
        at: &Moment,
        out: &mut Output,
    ) {
        if tid == 0 {
            return;
        }
        if tid != old_tid {
            // If it has been switched since it took its new id, its state is the one under that id.
            let current = &mut self.cpus[at.cpu as usize].current;
            let mut state = None;
            match current {
                Some((_, running)) if *running == old_tid => *running = tid,
                _ => state = self.threads.find(tid).and_then(|life| life.state.take()),
            }
            self.threads.renumber(old_tid, tid, at, out);
            if state.is_some() {
                self.threads.get(tid, at, out).state = state;
            }
        }
        self.threads.forget_name(tid);
        let life = self.threads.get(tid, at, out);
        life.learn_from(event, at);
        life.syscalls.note_exec();
    }

    /// A thread runs on after `sched_process_exit`, until its last switch. That is its end, if the
    /// trace has it.
    pub(super) fn exit(&mut self, at: &Moment, out: &mut Output) {
        let is_in_calls = self
            .threads
            .find(at.tid)
            .is_some_and(|life| life.calls.len() != 0);
        if !self.has_switches() && !is_in_calls {
            self.threads.end(at.tid, at, out);
        }
    }

    /// Cuts the open states short, unless switches are missing that could have ended them.
    pub(super) fn finish_states(&mut self, end: &Moment, out: &mut Output) {
        for cpu in &mut self.cpus {
            if let Some((start, 0)) = cpu.current
                && !cpu.misses_switches
            {
                idle_since(start).close(&Thread::IDLE, true, end, out);
            }
        }
        for tid in self.threads.tids() {
            let life = self.threads.get(tid, end, out);
            let is_sure = |state: &mut State| {
                let cpu = self.cpus.get(state.start.cpu as usize);
                cpu.is_some_and(|cpu| cpu.current.is_some() && !cpu.misses_switches)
            };
            if let Some(mut state) = life.state.take_if(is_sure) {
                state.close(&life.thread, true, end, out);
            }
        }
    }
}

#[inline]
fn idle_since(start: Start) -> State {
    State {
        kind: Kind::Idle,
        start,
        waker: None,
    }
}

/// A request that was completed before the thread went to sleep is not what woke it.
#[inline]
fn keep_request_since(waker: &mut Waker, sleep_start: u64) {
    if let Waker::Interrupt(interrupt) = waker
        && let Some((_, times)) = &interrupt.request
        && times.end < sleep_start
    {
        Arc::make_mut(interrupt).request = None;
    }
}
