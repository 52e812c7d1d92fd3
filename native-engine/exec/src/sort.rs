//! A stable sort, which spills sorted runs and merges them. With a limit it is a top-k.

use std::cmp::Ordering;

use ferro_io::SpillFile;
use ferro_vector::selection::positions;
use ferro_vector::{ArrayRef, Batch, BatchBuilder, Result};

use crate::node::{flat_map, from_fn, holding};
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
        let mut reservation = cx.reservation();
        let mut rows = BatchBuilder::new(&self.input.types);
        let mut runs = Vec::new();
        // The keys of the last row that makes the limit so far.
        let mut threshold: Option<Vec<ArrayRef>> = None;
        for batch in self.input.consume(cx) {
            let mut batch = batch?;
            if let Some(threshold) = &threshold {
                let keys = key_arrays(&self.keys, &batch);
                let better =
                    (0..batch.len).map(|row| compare(&self.keys, &keys, row, threshold, 0).is_lt());
                batch = batch.select(positions(better));
            }
            rows.append(&batch);
            if rows.len / 2 >= self.limit && self.limit > 0 {
                let best = self.sorted(&mut rows);
                rows.append(&best);
                threshold = Some(key_arrays(&self.keys, &best.slice(best.len - 1, 1)));
            }
            if !reservation.try_hold(rows.size() + SORT_BYTES_PER_ROW * rows.len)? {
                runs.push(spill(cx, self.sorted(&mut rows).chunks(cx.batch_size).map(Ok))?);
                reservation.free();
            }
        }
        let last = self.sorted(&mut rows).chunks(cx.batch_size).map(Ok);
        if runs.is_empty() {
            return Ok(holding(reservation, last));
        }
        runs.push(spill(cx, last)?);
        reservation.free();
        while runs.len() > FAN_IN {
            let mut unmerged = std::mem::take(&mut runs).into_iter();
            while unmerged.len() > 0 {
                runs.push(spill(cx, self.merge(cx, unmerged.by_ref().take(FAN_IN))?)?);
            }
        }
        self.merge(cx, runs.into_iter())
    }
}

fn spill<'a>(
    cx: Context<'a>,
    batches: impl Iterator<Item = Result<Batch>>,
) -> Result<SpillFile<'a>> {
    let mut file = cx.spill_file()?;
    for batch in batches {
        cx.poll()?;
        file.write(&batch?)?;
    }
    Ok(file)
}

/// A sorted run, with the rows of its current batch that have not been merged.
struct Run<'a> {
    batches: Stream<'a>,
    head: Batch,
}

impl Sort {
    fn sorted(&self, rows: &mut BatchBuilder) -> Batch {
        let batch = rows.finish();
        let mut order = sort(&self.keys, &key_arrays(&self.keys, &batch), batch.len);
        order.truncate(self.limit);
        batch.take(&order.into())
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
            Ok(Some(self.sorted(&mut rows)))
        });
        let batches = flat_map(rounds, move |round| Ok(round.chunks(cx.batch_size).map(Ok)));
        Ok(limit::apply(batches, 0, self.limit))
    }
}
