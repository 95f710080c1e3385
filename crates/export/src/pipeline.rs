//! Passing each batch of a trace through the stages of a writer, on several threads.
//!
//! A stage sees the batches one at a time and in order, but belongs to no thread: each thread runs
//! whichever stage is free and has a batch waiting. So all are busy however the stages differ in
//! cost, and there are never more threads than were asked for.

use std::collections::VecDeque;
use std::io;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use tracemill_stream::Batch;

/// The items in a batch on one thread: few enough to stay in the cache from stage to stage.
const OWN_BATCH: usize = 512;
/// The items in a batch that goes to other threads, so that handing it on costs little for each.
const SHARED_BATCH: usize = 2048;
/// How many batches are under way at most. They keep threads busy while one stage takes long.
const MAX_JOBS: usize = 12;

/// A batch, and what the stages have made of it so far.
pub(crate) struct Job<T> {
    pub(crate) batch: Batch,
    /// It is kept from an earlier batch, for its memory.
    pub(crate) work: T,
}

pub(crate) type Stage<'a, T> = &'a mut (dyn FnMut(&mut Job<T>) -> io::Result<()> + Send);

/// Gives each batch that `read` fills to every stage in turn, and then to `finish`, all in order.
///
/// `read` and `finish` run only on the caller's thread, which is one of `threads`.
pub(crate) fn run<T: Default + Send>(
    threads: usize,
    mut read: impl FnMut(&mut Batch) -> bool,
    mut stages: Vec<Stage<'_, T>>,
    mut finish: impl FnMut(&mut Job<T>) -> io::Result<()>,
) -> io::Result<()> {
    if threads > 1 {
        let helpers = stages.len().min(threads - 1);
        let pipeline = Pipeline::new(stages);
        return thread::scope(|scope| {
            for _ in 0..helpers {
                // If none starts, the caller does it all.
                let _ = thread::Builder::new()
                    .name("write".into())
                    .spawn_scoped(scope, || pipeline.help());
            }
            pipeline.lead(read, finish)
        });
    }
    let mut job = new_job(OWN_BATCH);
    while read(&mut job.batch) {
        for stage in &mut stages {
            stage(&mut job)?;
        }
        finish(&mut job)?;
    }
    Ok(())
}

struct Pipeline<'a, T> {
    state: Mutex<State<'a, T>>,
    changed: Condvar,
}

struct State<'a, T> {
    /// `None` while a thread runs it.
    stages: Vec<Option<Stage<'a, T>>>,
    /// The jobs that wait for each stage, and last those that have passed all.
    queues: Vec<VecDeque<Job<T>>>,
    error: Option<io::Error>,
    /// Whether a thread has left, which all then do.
    has_ended: bool,
}

/// Ends the pipeline when a thread leaves, also by a panic, so that no other waits for it.
struct EndOnDrop<'p, 'a, T>(&'p Pipeline<'a, T>);

impl<T> Drop for EndOnDrop<'_, '_, T> {
    fn drop(&mut self) {
        self.0.lock().has_ended = true;
        self.0.changed.notify_all();
    }
}

impl<'a, T> Pipeline<'a, T> {
    fn new(stages: Vec<Stage<'a, T>>) -> Self {
        let state = State {
            queues: (0..=stages.len()).map(|_| VecDeque::new()).collect(),
            stages: stages.into_iter().map(Some).collect(),
            error: None,
            has_ended: false,
        };
        Self {
            state: Mutex::new(state),
            changed: Condvar::new(),
        }
    }

    fn lock(&self) -> MutexGuard<'_, State<'a, T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reads and finishes jobs, and runs stages in between.
    fn lead(
        &self,
        mut read: impl FnMut(&mut Batch) -> bool,
        mut finish: impl FnMut(&mut Job<T>) -> io::Result<()>,
    ) -> io::Result<()>
    where
        T: Default,
    {
        let _end = EndOnDrop(self);
        let mut idle = Vec::new();
        let mut under_way = 0;
        let mut has_more = true;
        while has_more || under_way != 0 {
            let mut state = self.lock();
            if state.has_ended {
                // Without an error it was a panic, which the scope passes on.
                return state.error.take().map_or(Ok(()), Err);
            } else if let Some(mut job) = state.queues.last_mut().and_then(VecDeque::pop_front) {
                drop(state);
                finish(&mut job)?;
                idle.push(job);
                under_way -= 1;
            } else if has_more && under_way < MAX_JOBS {
                drop(state);
                let mut job = idle.pop().unwrap_or_else(|| new_job(SHARED_BATCH));
                has_more = read(&mut job.batch);
                if has_more {
                    under_way += 1;
                    self.lock().queues[0].push_back(job);
                    self.changed.notify_all();
                }
            } else {
                self.run_stage_or_wait(state);
            }
        }
        Ok(())
    }

    fn help(&self) {
        let _end = EndOnDrop(self);
        loop {
            let state = self.lock();
            if state.has_ended {
                return;
            }
            self.run_stage_or_wait(state);
        }
    }

    fn run_stage_or_wait(&self, mut state: MutexGuard<'_, State<'a, T>>) {
        let Some((index, stage, mut job)) = (0..state.stages.len()).find_map(|it| state.take(it))
        else {
            return drop(self.changed.wait(state));
        };
        drop(state);
        let result = stage(&mut job);
        let mut state = self.lock();
        match result {
            Ok(()) => {
                state.stages[index] = Some(stage);
                state.queues[index + 1].push_back(job);
            }
            Err(error) => {
                state.error.get_or_insert(error);
                state.has_ended = true;
            }
        }
        drop(state);
        self.changed.notify_all();
    }
}

impl<'a, T> State<'a, T> {
    /// The stage at `index` and its next job, if the one is free and the other is there.
    fn take(&mut self, index: usize) -> Option<(usize, Stage<'a, T>, Job<T>)> {
        let queue = &mut self.queues[index];
        let stage = self.stages[index].take_if(|_| !queue.is_empty())?;
        Some((index, stage, queue.pop_front()?))
    }
}

fn new_job<T: Default>(capacity: usize) -> Job<T> {
    Job {
        batch: Batch::with_capacity(capacity),
        work: T::default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Numbers 100 jobs in the first stage, lets `second` see each number, and gives those that
    /// were finished.
    fn run_numbered(
        threads: usize,
        second: impl Fn(u32) -> io::Result<()> + Sync,
    ) -> io::Result<Vec<u32>> {
        let mut reads = 0..100;
        let mut numbers = 0..;
        let mut finished = Vec::new();
        let mut number = |job: &mut Job<u32>| {
            job.work = numbers.next().unwrap();
            Ok(())
        };
        let mut see = |job: &mut Job<u32>| second(job.work);
        run(
            threads,
            |_| reads.next().is_some(),
            vec![&mut number, &mut see],
            |job| {
                finished.push(job.work);
                Ok(())
            },
        )?;
        Ok(finished)
    }

    #[test]
    fn jobs_end_in_order_on_any_number_of_threads() {
        for threads in 1..=4 {
            let finished = run_numbered(threads, |_| {
                thread::yield_now();
                Ok(())
            });
            assert_eq!(finished.unwrap(), Vec::from_iter(0..100));
        }
    }

    #[test]
    fn the_error_of_a_stage_is_the_result() {
        for threads in 1..=4 {
            for failing in [0, 50, 99] {
                let result = run_numbered(threads, |number| match number == failing {
                    true => Err(io::ErrorKind::StorageFull.into()),
                    false => Ok(()),
                });
                assert_eq!(result.unwrap_err().kind(), io::ErrorKind::StorageFull);
            }
        }
    }

    #[test]
    #[should_panic]
    fn a_panic_in_a_stage_leaves_no_thread_waiting() {
        let _ = run_numbered(3, |number| {
            assert!(number < 50);
            Ok(())
        });
    }
}
