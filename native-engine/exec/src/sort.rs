//! A stable sort, which spills sorted runs and merges them. With a limit it is a top-k.

use std::cmp::Ordering;

use ferro_io::SpillFile;
use ferro_vector::selection::positions;
use ferro_vector::{ArrayRef, Batch, BatchBuilder, Result};

use crate::held::{Held, Spillable, emit, spill_all};
use crate::key_filter::{Threshold, Wanted};
use crate::node::{consume, flat_map, from_fn};
use crate::ordering::{SortKey, compare, key_arrays, partition_point, sort};
use crate::{Context, KeyFilter, Node, Operator, Stream, limit};

/// What sorting needs for each row besides the row.
const SORT_BYTES_PER_ROW: usize = 36;
/// The most runs that are merged at once, each with a batch in memory.
const FAN_IN: usize = 32;

pub struct Sort {
    pub input: Node,
    pub keys: Vec<SortKey>,
    /// Only this many of the first rows are wanted.
    pub limit: usize,
}

impl Operator for Sort {
    fn open<'a>(&'a self, cx: Context<'a>, _: Vec<KeyFilter>) -> Result<Stream<'a>> {
        let rows = BatchBuilder::new(&self.input.types);
        let held =
            Held::new(cx, Sorting { sort: self, cx, rows, threshold: None, runs: Vec::new() });
        let first = self.keys.first().filter(|_| self.limit < usize::MAX);
        let early =
            first.and_then(|key| Threshold::new(self.input.types[key.column], key.descending));
        let filter = first
            .zip(early.clone())
            .map(|(key, early)| KeyFilter { column: key.column, wanted: Wanted::Reaching(early) });
        for batch in consume(self.input.stream(cx, filter.into_iter().collect())) {
            held.hold_or_spill(held.with(|sorting| sorting.add(batch?, early.as_deref()))?)?;
        }
        let (mut sorting, reservation) = held.into_parts()?;
        if sorting.runs.is_empty() {
            let sorted = self.sorted(cx, &mut sorting.rows)?.chunks(cx.batch_size);
            return Ok(emit(cx, reservation, &self.input.types, sorted.map(Ok)));
        }
        sorting.spill()?;
        drop(reservation);
        let mut runs = sorting.runs;
        while runs.len() > FAN_IN {
            let mut unmerged = std::mem::take(&mut runs).into_iter();
            while unmerged.len() > 0 {
                runs.push(spill_all(cx, self.merge(cx, unmerged.by_ref().take(FAN_IN))?)?);
            }
        }
        self.merge(cx, runs.into_iter())
    }
}

struct Sorting<'a> {
    sort: &'a Sort,
    cx: Context<'a>,
    rows: BatchBuilder,
    /// The keys of the last row that makes the limit so far.
    threshold: Option<Vec<ArrayRef>>,
    runs: Vec<SpillFile<'a>>,
}

impl Sorting<'_> {
    /// Returns the memory that is needed now.
    fn add(&mut self, mut batch: Batch, early: Option<&Threshold>) -> Result<usize> {
        let Sort { keys, limit, .. } = self.sort;
        if let Some(threshold) = &self.threshold {
            let arrays = key_arrays(keys, &batch);
            let better =
                (0..batch.len).map(|row| compare(keys, &arrays, row, threshold, 0).is_lt());
            batch = batch.select(positions(better));
        }
        self.rows.append(&batch);
        if self.rows.len / 2 >= *limit && *limit > 0 {
            let best = self.sort.sorted(self.cx, &mut self.rows)?;
            self.rows.append(&best);
            let last = self.threshold.insert(key_arrays(keys, &best.slice(best.len - 1, 1)));
            early.inspect(|early| early.tighten(&last[0]));
        }
        Ok(self.rows.size() + SORT_BYTES_PER_ROW * self.rows.len)
    }
}

impl Spillable for Sorting<'_> {
    fn spill(&mut self) -> Result<()> {
        let sorted = self.sort.sorted(self.cx, &mut self.rows)?.chunks(self.cx.batch_size);
        self.runs.push(spill_all(self.cx, sorted.map(Ok))?);
        Ok(())
    }
}

/// A sorted run, with the rows of its current batch that have not been merged.
struct Run<'a> {
    batches: Stream<'a>,
    head: Batch,
}

impl Sort {
    fn sorted(&self, cx: Context, rows: &mut BatchBuilder) -> Result<Batch> {
        let batch = rows.finish();
        let mut order = sort(cx, &self.keys, &key_arrays(&self.keys, &batch), batch.len)?;
        order.truncate(self.limit);
        Ok(batch.take(&order.into()))
    }

    /// No unread row sorts before the least of the current batches' last rows, so each round can
    /// sort and emit everything up to that row.
    fn merge<'a>(
        &'a self,
        cx: Context<'a>,
        files: impl Iterator<Item = SpillFile<'a>>,
    ) -> Result<Stream<'a>> {
        let types = &self.input.types;
        let runs = files.map(|file| {
            Ok(Run {
                batches: Box::new(file.into_batches(types, cx.batch_size)?),
                head: Batch::default(),
            })
        });
        let mut runs: Vec<Run> = runs.collect::<Result<_>>()?;
        let rounds = from_fn(move || {
            for run in runs.iter_mut().filter(|run| run.head.len == 0) {
                run.head = run.batches.next().transpose()?.unwrap_or_default();
            }
            runs.retain(|run| run.head.len > 0);
            let keys: Vec<_> = runs.iter().map(|run| key_arrays(&self.keys, &run.head)).collect();
            let lasts: Vec<_> = runs.iter().map(|run| run.head.len - 1).collect();
            let order = |a: usize, row, b: usize| -> Ordering {
                compare(&self.keys, &keys[a], row, &keys[b], lasts[b]).then(a.cmp(&b))
            };
            let Some(least) = (0..runs.len()).min_by(|&a, &b| order(a, lasts[a], b)) else {
                return Ok(None);
            };
            let mut rows = BatchBuilder::new(types);
            for (number, Run { head, .. }) in runs.iter_mut().enumerate() {
                let count = partition_point(head.len, |row| order(number, row, least).is_le());
                rows.append(&head.slice(0, count));
                *head = head.slice(count, head.len - count);
            }
            self.sorted(cx, &mut rows).map(Some)
        });
        let batches = flat_map(rounds, move |round| Ok(round.chunks(cx.batch_size).map(Ok)));
        Ok(limit::apply(batches, 0, self.limit))
    }
}
