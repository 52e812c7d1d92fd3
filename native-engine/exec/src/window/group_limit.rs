use ferro_vector::selection::positions;
use ferro_vector::{Batch, BatchBuilder, Result};

use super::functions::{Rank, Ranker};
use super::{Boundaries, Partitions, Specification};
use crate::node::{flat_map, from_fn};
use crate::ordering::{SortKey, sort};
use crate::{Context, KeyFilter, Node, Operator, Stream};

/// Unsorted rows are ranked in runs of about this size.
const RUN_ROWS: usize = 1 << 17;
const RUN_BYTES: usize = 32 << 20;
/// After a run that keeps most of its rows, this many rows pass unranked.
const PAUSE_ROWS: usize = 1 << 20;

/// Keeps the rows of each partition whose rank is within the limit.
pub struct GroupLimit {
    pub input: Node,
    pub specification: Specification,
    pub rank: Rank,
    pub limit: i32,
    /// Whether a later stage ranks again. The input then needs no order, and keeps the one it has.
    pub partial: bool,
}

impl GroupLimit {
    /// Tells which rows of sorted batches are kept.
    fn ranking<'a>(
        &self,
        specification: &'a Specification,
    ) -> impl FnMut(Batch) -> Vec<u32> + use<'a> {
        let (mut boundaries, mut ranker) = (Boundaries::new(specification), Ranker::new(self.rank));
        let kept = 1..=self.limit;
        move |batch| {
            let Partitions { starts_partition, starts_peers, .. } = boundaries.mark(batch);
            let ranks =
                starts_partition.into_iter().zip(starts_peers).map(|(a, b)| ranker.next(a, b));
            positions(ranks.map(|rank| kept.contains(&rank)))
        }
    }

    /// For each row of a run, whether it is within the limit there. Only the keys are copied.
    fn rank_run(&self, cx: Context, run: &[Batch]) -> Result<Vec<bool>> {
        let Specification { partition, order } = &self.specification;
        let grouping = partition.iter().map(|&column| SortKey {
            column,
            descending: false,
            nulls_first: true,
        });
        let mut keys: Vec<_> = grouping.chain(order.iter().copied()).collect();
        let columns =
            keys.iter_mut().enumerate().map(|(at, key)| std::mem::replace(&mut key.column, at));
        let columns: Vec<_> = columns.collect();
        let mut rows =
            BatchBuilder::new(&columns.iter().map(|&c| self.input.types[c]).collect::<Vec<_>>());
        run.iter().for_each(|batch| rows.append(&batch.project(&columns)));
        let rows = rows.finish();
        let sorted = sort(cx, &keys, &rows.flatten(), rows.len)?.into();
        let own = Specification {
            partition: (0..partition.len()).collect(),
            order: keys.split_off(partition.len()),
        };
        let mut kept = vec![false; rows.len];
        for position in self.ranking(&own)(rows.take(&sorted)) {
            kept[sorted[position as usize] as usize] = true;
        }
        Ok(kept)
    }

    fn thin<'a>(&'a self, cx: Context<'a>, mut input: Stream<'a>) -> Stream<'a> {
        let mut pause = 0usize;
        let runs = from_fn(move || {
            let (mut run, mut rows, mut bytes) = (Vec::new(), 0, 0);
            while rows < RUN_ROWS
                && bytes < RUN_BYTES
                && let Some(batch) = input.next().transpose()?
            {
                if pause > 0 {
                    pause = pause.saturating_sub(batch.len);
                    return Ok(Some(vec![batch]));
                }
                rows += batch.len;
                bytes += batch.size_beside(run.last());
                run.push(batch);
            }
            if run.is_empty() {
                return Ok(None);
            }
            let mut kept = self.rank_run(cx, &run)?.into_iter();
            for batch in &mut run {
                let rows = positions(kept.by_ref().take(batch.len));
                *batch = std::mem::take(batch).select(rows);
            }
            if 5 * run.iter().map(|batch| batch.len).sum::<usize>() > 4 * rows {
                pause = PAUSE_ROWS;
            }
            Ok(Some(run))
        });
        flat_map(runs, |run| Ok(run.into_iter().map(Ok)))
    }
}

impl Operator for GroupLimit {
    fn open<'a>(&'a self, cx: Context<'a>, _: Vec<KeyFilter>) -> Result<Stream<'a>> {
        let input = self.input.consume(cx);
        if self.partial {
            return Ok(self.thin(cx, input));
        }
        let mut ranking = self.ranking(&self.specification);
        Ok(Box::new(
            input.map(move |batch| batch.map(|batch| batch.clone().select(ranking(batch)))),
        ))
    }
}
