//! The task that each sample was taken in.

use hashbrown::HashMap;
use tracemill_decode::stream::SharedTask;
use tracemill_session::Task;

/// Tasks as they are at the time that ordering has reached.
#[derive(Debug, Default)]
pub(crate) struct TaskTracker(HashMap<u32, SharedTask>);

impl TaskTracker {
    /// The task `tid`, which a sample says is in the thread group `pid`.
    #[inline]
    pub(crate) fn running(&mut self, tid: u32, pid: Option<u32>) -> &mut SharedTask {
        let task = self.0.entry(tid).or_insert_with(|| Task::new(tid, pid, None).into());
        if pid.is_some() && task.pid() != pid {
            *task = Task::new(tid, pid, task.comm()).into();
        }
        task
    }
}
