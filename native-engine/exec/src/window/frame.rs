use std::ops::Range;

use super::{Partitions, Specification, runs};

#[derive(Clone, Copy)]
pub enum Bound {
    Unbounded,
    /// So many rows after the current one.
    Rows(i64),
    /// The current row's peers.
    Peers,
    /// The rows whose order key reaches the value in this column.
    Value(usize),
}

#[derive(Clone, Copy)]
pub struct Frame {
    pub lower: Bound,
    pub upper: Bound,
}

impl Frame {
    /// Each row's frame. As in Spark, an end never moves back, even where a bound has overflowed.
    pub(super) fn rows(
        self,
        partitions: &Partitions,
        specification: &Specification,
    ) -> Vec<Range<u32>> {
        let arrays = partitions.batch.flatten();
        let compare = |row: u32, column: usize, current: u32| {
            let key = specification.order[0];
            key.compare(&arrays[key.column], row as usize, &arrays[column], current as usize)
        };
        let mut frame = 0..0;
        let rows =
            (0..).zip(runs(&partitions.starts_partition)).zip(runs(&partitions.starts_peers));
        let frames = rows.map(|((row, partition), peers): ((u32, Range<u32>), Range<u32>)| {
            if row == partition.start {
                frame = row..row;
            }
            let offset = |by: i64| {
                (row as i64 + by).clamp(partition.start.into(), partition.end.into()) as u32
            };
            frame.end = match self.upper {
                Bound::Unbounded => partition.end,
                Bound::Rows(by) => offset(by + 1),
                Bound::Peers => peers.end,
                Bound::Value(column) => (frame.end..partition.end)
                    .find(|&next| compare(next, column, row).is_gt())
                    .unwrap_or(partition.end),
            };
            frame.start = match self.lower {
                Bound::Unbounded => partition.start,
                Bound::Rows(by) => offset(by),
                Bound::Peers => peers.start,
                Bound::Value(column) => frame
                    .clone()
                    .find(|&next| compare(next, column, row).is_ge())
                    .unwrap_or(frame.end),
            }
            .min(frame.end);
            frame.clone()
        });
        frames.collect()
    }
}
