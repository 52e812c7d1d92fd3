use ferro_vector::Result;
use ferro_vector::selection::positions;

use super::functions::{Rank, Ranker};
use super::{Boundaries, Partitions, Specification};
use crate::{Context, KeyFilter, Node, Operator, Stream};

/// Keeps the rows of each partition of sorted input whose rank is within the limit.
pub struct GroupLimit {
    pub input: Node,
    pub specification: Specification,
    pub rank: Rank,
    pub limit: i32,
}

impl Operator for GroupLimit {
    fn open<'a>(&'a self, cx: Context<'a>, _: Vec<KeyFilter>) -> Result<Stream<'a>> {
        let mut boundaries = Boundaries::new(&self.specification);
        let mut ranker = Ranker::new(self.rank);
        Ok(Box::new(self.input.consume(cx).map(move |batch| {
            let Partitions { batch, starts_partition, starts_peers } = boundaries.mark(batch?);
            let ranks =
                starts_partition.into_iter().zip(starts_peers).map(|(a, b)| ranker.next(a, b));
            Ok(batch.select(positions(ranks.map(|rank| (1..=self.limit).contains(&rank)))))
        })))
    }
}
