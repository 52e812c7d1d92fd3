use std::cell::{Cell, RefCell};
use std::sync::Arc;

use ferro_exec::exchange::Chunk;
use ferro_exec::{Stream, Task};
use ferro_plan::Plan;
use ferro_vector::Result;
use jni::JNIEnv;
use jni::objects::GlobalRef;
use self_cell::self_cell;

use crate::host::JvmHost;

type Chunks<'a> = RefCell<Stream<'a, Chunk>>;

self_cell!(
    struct Prepared {
        owner: (Arc<Plan>, JvmHost),
        #[not_covariant]
        dependent: Task,
    }
);

self_cell!(
    struct Running {
        owner: Prepared,
        #[not_covariant]
        dependent: Chunks,
    }
);

/// A plan being run for one task, between calls from the JVM.
pub struct Execution {
    running: Running,
    /// The partition of the last chunk.
    pub partition: Cell<u32>,
}

impl Execution {
    pub fn new(plan: Arc<Plan>, host: GlobalRef) -> Self {
        let prepared = Prepared::new((plan, JvmHost::new(host)), |(plan, host)| {
            Task::new(host, plan.settings, plan.metric_slots)
        });
        let running = Running::new(prepared, |prepared| {
            prepared.with_dependent(|(plan, _), task| plan.output.stream(task.context()).into())
        });
        Self { running, partition: Cell::new(0) }
    }

    pub fn next(&self, env: &JNIEnv) -> Result<Option<Vec<u8>>> {
        self.running.borrow_owner().borrow_owner().1.enter(env);
        let chunk =
            self.running.with_dependent(|_, chunks| chunks.borrow_mut().next()).transpose()?;
        Ok(chunk.map(|Chunk { partition, bytes }| {
            self.partition.set(partition);
            bytes
        }))
    }

    /// As `Task::reclaim`.
    pub fn reclaim(&self, env: &JNIEnv) -> bool {
        self.running.borrow_owner().with_dependent(|(_, host), task| {
            host.enter(env);
            task.reclaim()
        })
    }

    /// Frees everything, and returns the metrics.
    pub fn close(self, env: &JNIEnv) -> Vec<i64> {
        self.running.borrow_owner().borrow_owner().1.enter(env);
        self.running
            .into_owner()
            .with_dependent(|_, task| task.metrics().map(|value| value as i64).collect())
    }
}
