use std::cell::Cell;
use std::time::{Duration, Instant};

use ferro_expr::Evaluator;
use ferro_io::SpillFile;
use ferro_memory::{Host, Reservation};
use ferro_vector::Result;

use crate::held::Holders;

#[derive(Clone, Copy)]
pub struct Settings {
    pub batch_size: usize,
    /// What an operator may hold when the host has no memory to give.
    pub memory_floor: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { batch_size: 4096, memory_floor: 4 << 20 }
    }
}

/// What is counted for each of Spark's plan nodes. The JVM reads them in this order.
#[derive(Clone, Copy)]
pub enum Metric {
    Rows,
    /// Spent in the operator itself, without its inputs.
    Nanos,
    PeakMemory,
    SpilledBytes,
    /// Read by a scan; or leaving an exchange, measured as Spark's rows would be.
    Bytes,
    PrunedRowGroups,
    SplitsReadBySpark,
    /// Dropped early, by the filter of an operator above.
    RowsDroppedEarly,
}

const METRICS: usize = Metric::RowsDroppedEarly as usize + 1;
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// One execution of a plan.
pub struct Task<'a> {
    host: &'a dyn Host,
    evaluator: Evaluator<'a>,
    settings: Settings,
    /// A row for each slot, and a last one for work outside all slots.
    metrics: Vec<[Cell<u64>; METRICS]>,
    /// The slot that is running, and since when.
    running: Cell<Option<(usize, Instant)>>,
    last_poll: Cell<Instant>,
    holders: Holders,
}

impl<'a> Task<'a> {
    pub fn new(host: &'a dyn Host, settings: Settings, slots: usize) -> Self {
        Self {
            host,
            evaluator: Evaluator::new(host),
            settings,
            metrics: vec![Default::default(); slots + 1],
            running: Cell::new(None),
            last_poll: Cell::new(Instant::now()),
            holders: Holders::default(),
        }
    }

    pub fn context(&self) -> Context<'_> {
        Context {
            host: self.host,
            evaluator: &self.evaluator,
            batch_size: self.settings.batch_size,
            task: self,
            slot: self.metrics.len() - 1,
        }
    }

    /// Spills the operator that holds most. Returns whether any held memory. It may be called
    /// between two batches, or from within a call to the host.
    pub fn reclaim(&self) -> bool {
        self.holders.reclaim(0)
    }

    /// Every metric of each slot in turn.
    pub fn metrics(&self) -> impl Iterator<Item = u64> {
        self.metrics.iter().flatten().map(Cell::get)
    }

    /// Charges the time since the last switch, and returns the slot that it went to.
    fn switch(&self, slot: Option<usize>) -> Option<usize> {
        let now = Instant::now();
        let (previous, since) = self.running.replace(slot.map(|slot| (slot, now)))?;
        self.metrics[previous][Metric::Nanos as usize]
            .update(|n| n + (now - since).as_nanos() as u64);
        Some(previous)
    }
}

/// An operator's view of its task.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub host: &'a dyn Host,
    pub evaluator: &'a Evaluator<'a>,
    pub batch_size: usize,
    task: &'a Task<'a>,
    slot: usize,
}

impl<'a> Context<'a> {
    /// The context of another of Spark's plan nodes.
    pub fn at(self, slot: Option<usize>) -> Self {
        Self { slot: slot.unwrap_or(self.slot), ..self }
    }

    pub fn count(self, metric: Metric, amount: usize) {
        self.metric(metric).update(|total| total + amount as u64);
    }

    pub fn reservation(self) -> Reservation<'a> {
        Reservation::new(
            self.host,
            self.task.settings.memory_floor,
            self.metric(Metric::PeakMemory),
        )
    }

    pub(crate) fn holders(self) -> &'a Holders {
        &self.task.holders
    }

    pub fn spill_file(self) -> Result<SpillFile<'a>> {
        SpillFile::create(self.host, self.metric(Metric::SpilledBytes))
    }

    /// Fails if the task has been killed. Any loop that may run long calls this for each batch.
    pub fn poll(self) -> Result<()> {
        if self.task.last_poll.get().elapsed() < POLL_INTERVAL {
            return Ok(());
        }
        self.task.last_poll.set(Instant::now());
        self.host.check_cancelled()
    }

    /// Charges `work` to this slot, but for the parts that are charged to others.
    pub fn timed<T>(self, work: impl FnOnce() -> T) -> T {
        let outer = self.task.switch(Some(self.slot));
        let result = work();
        self.task.switch(outer);
        result
    }

    fn metric(self, metric: Metric) -> &'a Cell<u64> {
        &self.task.metrics[self.slot][metric as usize]
    }
}
