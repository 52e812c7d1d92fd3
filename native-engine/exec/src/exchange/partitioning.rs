use ferro_memory::InputId;
use ferro_vector::{ArrayRef, Batch, Result};

use crate::Context;
use crate::input::read_exactly;
use crate::ordering::{SortKey, compare, key_arrays, partition_point};

pub enum Partitioning {
    /// This column holds an int, whose remainder is the partition.
    Hash(usize),
    /// Rows are dealt in turn, from the partition that this input gives the task.
    RoundRobin(InputId),
    /// A row goes to the partition of the first bound that it does not pass.
    Range { keys: Vec<SortKey>, bounds: Vec<ArrayRef> },
}

type Assign<'a> = Box<dyn FnMut(&Batch, &mut Vec<u32>) + 'a>;

impl Partitioning {
    /// A function that appends the partition of each row of a batch.
    pub(super) fn open(&self, cx: Context, partitions: usize) -> Result<Assign<'_>> {
        Ok(match self {
            Self::Hash(column) => {
                // A float's quotient is exact enough for ints, and unlike a division it vectorises.
                let count = partitions as f64;
                Box::new(move |batch, out| {
                    let hashes = batch.columns[*column].flatten();
                    out.extend(hashes.values::<i32>().iter().map(|&hash| {
                        let hash = f64::from(hash);
                        (hash - (hash / count).floor() * count + (1u64 << 52) as f64).to_bits()
                            as u32
                    }));
                })
            }
            Self::RoundRobin(start) => {
                let [start] = read_exactly(cx, *start)?;
                let mut turns = (0..partitions as u32).cycle().skip(start as usize);
                Box::new(move |batch, out| out.extend(turns.by_ref().take(batch.len)))
            }
            Self::Range { keys, bounds } => Box::new(move |batch, out| {
                let rows = key_arrays(keys, batch);
                let passes = |row, bound| compare(keys, &rows, row, bounds, bound).is_gt();
                let partition =
                    |row| partition_point(bounds[0].len(), |bound| passes(row, bound)) as u32;
                out.extend((0..batch.len).map(partition));
            }),
        })
    }
}
