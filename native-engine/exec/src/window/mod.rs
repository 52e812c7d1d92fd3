//! Window functions over input that is sorted by partition and order. Whole partitions are
//! gathered, at least a batch of them at a time, and each function then takes one pass.

mod frame;
mod functions;
mod group_limit;

use ferro_vector::{ArrayRef, Batch, BatchBuilder, DataType, Result};

use crate::node::{flat_map, from_fn};
use crate::ordering::{SortKey, mark_changes};
use crate::{Context, KeyFilter, Node, Operator, Stream};
pub use frame::{Bound, Frame};
pub use functions::{Rank, WindowFunction};
pub use group_limit::GroupLimit;

/// Gives the input's columns, then each function's: for an aggregate, those of its buffer.
pub struct Window {
    input: Node,
    specification: Specification,
    functions: Vec<WindowFunction>,
}

pub struct Specification {
    pub partition: Vec<usize>,
    pub order: Vec<SortKey>,
}

/// Rows of whole partitions.
pub(crate) struct Partitions {
    batch: Batch,
    /// For each row, whether a partition starts there, and whether a group of peers does.
    starts_partition: Vec<bool>,
    starts_peers: Vec<bool>,
}

impl Window {
    pub fn node(input: Node, specification: Specification, functions: Vec<WindowFunction>) -> Node {
        let added = functions.iter().flat_map(|function| function.types(&input.types));
        let types: Vec<DataType> = input.types.iter().copied().chain(added).collect();
        Node::new(Self { input, specification, functions }, types)
    }
}

impl Operator for Window {
    fn open<'a>(&'a self, cx: Context<'a>, _: Vec<KeyFilter>) -> Result<Stream<'a>> {
        let mut input = self.input.consume(cx);
        let mut reservation = cx.reservation();
        let mut boundaries = Boundaries::new(&self.specification);
        let mut rows = BatchBuilder::new(&self.input.types);
        let (mut starts_partition, mut starts_peers) = (Vec::new(), Vec::new());
        let gathered = from_fn(move || {
            let mut rest = None;
            while rest.is_none()
                && let Some(batch) = input.next().transpose()?
            {
                let (partitions, peers) = boundaries.next(&batch);
                let last_start = partitions.iter().rposition(|&starts| starts);
                let cut = last_start.filter(|row| rows.len + row > 0);
                rows.append(&batch.slice(0, cut.unwrap_or(batch.len)));
                rest = cut.map(|cut| batch.slice(cut, batch.len - cut));
                starts_partition.extend(partitions);
                starts_peers.extend(peers);
                // A partition cannot be spilled, so it is held even where the host refuses.
                reservation.try_hold(rows.size())?;
            }
            let batch = rows.finish();
            rest.inspect(|rest| rows.append(rest));
            Ok((batch.len > 0).then(|| Partitions {
                starts_partition: starts_partition.drain(..batch.len).collect(),
                starts_peers: starts_peers.drain(..batch.len).collect(),
                batch,
            }))
        });
        Ok(flat_map(gathered, move |partitions| {
            let mut output = partitions.batch.clone();
            for function in &self.functions {
                cx.poll()?;
                output.columns.extend(function.evaluate(&partitions, &self.specification)?);
            }
            Ok(output.chunks(2 * cx.batch_size).map(Ok))
        }))
    }
}

/// Finds where partitions and groups of peers start, across batches.
struct Boundaries<'a> {
    specification: &'a Specification,
    /// The partition and order columns of the batch before.
    previous: Option<Vec<ArrayRef>>,
}

impl<'a> Boundaries<'a> {
    fn new(specification: &'a Specification) -> Self {
        Self { specification, previous: None }
    }

    fn next(&mut self, batch: &Batch) -> (Vec<bool>, Vec<bool>) {
        let Specification { partition, order } = self.specification;
        let columns = partition.iter().chain(order.iter().map(|key| &key.column));
        let arrays: Vec<_> = columns.map(|&column| batch.columns[column].flatten()).collect();
        let mut changed = vec![false; batch.len];
        changed[0] = self.previous.is_none();
        let mut mark = |columns: std::ops::Range<usize>| {
            for column in columns {
                mark_changes(&arrays[column], &mut changed);
                if let Some(previous) = self.previous.as_ref().map(|previous| &previous[column]) {
                    let key = SortKey { column, descending: false, nulls_first: true };
                    changed[0] |=
                        key.compare(previous, previous.len() - 1, &arrays[column], 0).is_ne();
                }
            }
            changed.clone()
        };
        let flags = (mark(0..partition.len()), mark(partition.len()..arrays.len()));
        self.previous = Some(arrays);
        flags
    }
}

/// For each row, the run that it lies in, given where runs start.
fn runs(starts: &[bool]) -> impl Iterator<Item = std::ops::Range<u32>> {
    let mut end = 0;
    starts.chunk_by(|_, &next| !next).flat_map(move |run| {
        end += run.len() as u32;
        std::iter::repeat_n(end - run.len() as u32..end, run.len())
    })
}
