use std::ops::Range;

use ferro_vector::{Array, ArrayBuilder, DataType, Result, Vector};

use super::{Frame, Partitions, Specification, runs};
use crate::Context;
use crate::aggregate::Function;

/// Arguments are columns of the window's input.
pub enum WindowFunction {
    Rank(Rank),
    PercentRank,
    CumeDist,
    NTile(u32),
    /// `lead`, or with a negative offset `lag`.
    Offset {
        input: usize,
        offset: i64,
        default: usize,
        ignore_nulls: bool,
    },
    NthValue {
        input: usize,
        n: u32,
        ignore_nulls: bool,
        frame: Frame,
    },
    Aggregate {
        function: Box<dyn Function>,
        input: usize,
        frame: Frame,
    },
}

#[derive(Clone, Copy)]
pub enum Rank {
    RowNumber,
    Rank,
    Dense,
}

/// Ranks rows one after another.
pub(super) struct Ranker {
    kind: Rank,
    rows: i32,
    rank: i32,
}

impl Ranker {
    pub fn new(kind: Rank) -> Self {
        Self { kind, rows: 0, rank: 0 }
    }

    #[inline]
    pub fn next(&mut self, starts_partition: bool, starts_peers: bool) -> i32 {
        if starts_partition {
            (self.rows, self.rank) = (0, 0);
        }
        self.rows = self.rows.wrapping_add(1);
        self.rank = match self.kind {
            Rank::RowNumber => self.rows,
            Rank::Rank if starts_peers => self.rows,
            Rank::Dense if starts_peers => self.rank + 1,
            _ => self.rank,
        };
        self.rank
    }
}

impl WindowFunction {
    pub(super) fn types(&self, columns: &[DataType]) -> Vec<DataType> {
        match self {
            Self::Rank(_) | Self::NTile(_) => vec![DataType::Int],
            Self::PercentRank | Self::CumeDist => vec![DataType::Double],
            Self::Offset { input, .. } | Self::NthValue { input, .. } => vec![columns[*input]],
            Self::Aggregate { function, .. } => function.buffer_types(),
        }
    }

    pub(super) fn evaluate(
        &self,
        cx: Context,
        partitions: &Partitions,
        specification: &Specification,
    ) -> Result<Vec<Vector>> {
        let Partitions { batch, starts_partition, starts_peers } = partitions;
        let rows = (0u32..).zip(runs(starts_partition));
        let share = |rows: fn(Range<u32>, Range<u32>) -> (u32, u32)| {
            let shares =
                runs(starts_partition).zip(runs(starts_peers)).map(|(all, peers)| rows(all, peers));
            Array::new(
                DataType::Double,
                shares.map(|(part, whole)| part as f64 / whole.max(1) as f64).collect(),
            )
        };
        let result = match *self {
            Self::Rank(kind) => {
                let mut ranker = Ranker::new(kind);
                let ranks =
                    starts_partition.iter().zip(starts_peers).map(|(&a, &b)| ranker.next(a, b));
                Array::new(DataType::Int, ranks.collect()).into()
            }
            Self::PercentRank => {
                share(|all, peers| (peers.start - all.start, all.len() as u32 - 1)).into()
            }
            Self::CumeDist => share(|all, peers| (peers.end - all.start, all.len() as u32)).into(),
            Self::NTile(buckets) => {
                let tiles = rows.map(|(row, all)| {
                    // The first `larger` buckets have one row more.
                    let (row, size, larger) =
                        (row - all.start, all.len() as u32 / buckets, all.len() as u32 % buckets);
                    1 + if row < larger * (size + 1) {
                        row / (size + 1)
                    } else {
                        (row - larger) / size
                    }
                });
                Array::new(DataType::Int, tiles.collect()).into()
            }
            Self::Offset { input, offset, default, ignore_nulls } => {
                let candidates = Candidates::new(&batch.columns[input], ignore_nulls);
                let chosen = rows.map(|(row, all)| match offset {
                    0 => Some(row),
                    1.. => candidates.at(candidates.before(row + 1) + offset - 1, all),
                    _ => candidates.at(candidates.before(row) + offset, all),
                });
                choose(&batch.columns[input], &batch.columns[default], chosen)
            }
            Self::NthValue { input, n, ignore_nulls, frame } => {
                let values = &batch.columns[input];
                let candidates = Candidates::new(values, ignore_nulls);
                let frames = frame.rows(partitions, specification).into_iter();
                let chosen = frames.map(|frame| {
                    candidates.at(candidates.before(frame.start) + n as i64 - 1, frame)
                });
                choose(values, &Vector::null(values.data_type(), batch.len), chosen)
            }
            Self::Aggregate { ref function, input, frame } => {
                // Rows with one frame share one result.
                let mut frames = frame.rows(partitions, specification);
                let mut distinct = 0;
                let next = frames.iter().zip(frames.iter().skip(1));
                let indices: ferro_vector::Indices = [0]
                    .into_iter()
                    .chain(next.map(|(a, b)| {
                        distinct += (a != b) as u32;
                        distinct
                    }))
                    .collect();
                frames.dedup();
                let buffers = function.over_frames(cx, &batch.columns[input], &frames)?.into_iter();
                return Ok(buffers
                    .map(|buffer| Vector::dictionary(buffer.into(), indices.clone()))
                    .collect());
            }
        };
        Ok(vec![result])
    }
}

/// The rows that an offset counts: all, or those that are not null.
struct Candidates {
    rows: Vec<u32>,
    /// For each row and for the end, how many candidates lie before it.
    before: Vec<u32>,
}

impl Candidates {
    fn new(values: &Vector, ignore_nulls: bool) -> Self {
        let nulls = values.nulls().filter(|_| ignore_nulls);
        let (mut rows, mut before) = (Vec::new(), vec![0]);
        for row in 0..values.len() {
            rows.extend(
                nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then_some(row as u32),
            );
            before.push(rows.len() as u32);
        }
        Self { rows, before }
    }

    fn before(&self, row: u32) -> i64 {
        self.before[row as usize].into()
    }

    fn at(&self, position: i64, within: Range<u32>) -> Option<u32> {
        self.rows.get(usize::try_from(position).ok()?).copied().filter(|row| within.contains(row))
    }
}

/// The chosen rows of `values`, and where none is chosen, the row's own default.
fn choose(values: &Vector, defaults: &Vector, chosen: impl Iterator<Item = Option<u32>>) -> Vector {
    let mut both = ArrayBuilder::new(values.data_type());
    both.append(&values.flatten());
    both.append(&defaults.flatten());
    let indices =
        chosen.zip(values.len() as u32..).map(|(chosen, default)| chosen.unwrap_or(default));
    Vector::dictionary(both.finish().into(), indices.collect::<Vec<_>>())
}
