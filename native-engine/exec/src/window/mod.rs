//! Window functions over input that is sorted by partition and order. Whole partitions are
//! gathered, at least a batch of them at a time, and each function then takes one pass.

mod frame;
mod functions;
mod gather;
mod group_limit;

use ferro_io::SpillFile;
use ferro_memory::Reservation;
use ferro_vector::{Array, ArrayRef, Batch, DataType, Result, Vector, rows};

use crate::held::emit;
use crate::node::{flat_map, from_fn, holding};
use crate::ordering::{SortKey, mark_changes};
use crate::{Context, KeyFilter, Node, Operator, Stream};
use gather::{Gathered, Gatherer};

pub use frame::{Bound, Frame};
pub use functions::{Rank, WindowFunction};
pub use group_limit::GroupLimit;

/// Gives the input's columns, then each function's (for an aggregate, those of its buffer), then
/// Spark's results, and last whether it is those that count.
pub struct Window {
    pub input: Node,
    pub specification: Specification,
    pub functions: Vec<WindowFunction>,
    /// Spark's own window operator, for a partition that exceeds memory.
    pub spark_operator: u32,
    pub spark_results: Vec<DataType>,
}

pub struct Specification {
    pub partition: Vec<usize>,
    pub order: Vec<SortKey>,
}

/// Sorted rows.
#[derive(Default)]
pub(crate) struct Partitions {
    batch: Batch,
    /// For each row, whether a partition starts there, and whether a group of peers does.
    pub starts_partition: Vec<bool>,
    starts_peers: Vec<bool>,
}

impl Window {
    pub fn node(self) -> Node {
        let types = [
            &self.input.types[..],
            &self.function_types(),
            &self.spark_results,
            &[DataType::Boolean],
        ]
        .concat();
        Node::new(self, types)
    }

    fn function_types(&self) -> Vec<DataType> {
        self.functions.iter().flat_map(|function| function.types(&self.input.types)).collect()
    }

    fn evaluate<'a>(
        &'a self,
        cx: Context<'a>,
        partitions: Partitions,
        reservation: Reservation<'a>,
    ) -> Result<Stream<'a>> {
        let mut output = partitions.batch.clone();
        for function in &self.functions {
            cx.poll()?;
            output.columns.extend(function.evaluate(cx, &partitions, &self.specification)?);
        }
        output
            .columns
            .extend(nulls(&self.spark_results, output.len).chain([flag(false, output.len)]));
        let types: Vec<_> = output.columns.iter().map(Vector::data_type).collect();
        Ok(emit(cx, reservation, &types, output.chunks(2 * cx.batch_size).map(Ok)))
    }

    /// Spark's frames work on a partition that lies on disk.
    fn hand_over<'a>(&'a self, cx: Context<'a>, mut file: SpillFile<'a>) -> Result<Stream<'a>> {
        let results = cx.host.run_operator(self.spark_operator, file.open()?)?;
        let types = [&self.input.types[..], &self.spark_results].concat();
        let (width, unused) = (self.input.types.len(), self.function_types());
        let batches = from_fn(move || {
            let Some(chunk) = cx.host.read(results)? else { return Ok(None) };
            let mut batch = rows::decode(&chunk, &types);
            batch.columns.splice(width..width, nulls(&unused, batch.len));
            batch.columns.push(flag(true, batch.len));
            Ok(Some(batch))
        });
        Ok(holding(file, batches))
    }
}

fn nulls(types: &[DataType], len: usize) -> impl Iterator<Item = Vector> {
    types.iter().map(move |&data_type| Vector::null(data_type, len))
}

fn flag(value: bool, len: usize) -> Vector {
    Vector::constant(Array::of(DataType::Boolean, value.into()).into(), len)
}

impl Operator for Window {
    fn open<'a>(&'a self, cx: Context<'a>, _: Vec<KeyFilter>) -> Result<Stream<'a>> {
        let mut boundaries = Boundaries::new(&self.specification);
        let input = Box::new(self.input.consume(cx).map(move |batch| Ok(boundaries.mark(batch?))));
        let mut gatherer = Gatherer { cx, types: &self.input.types, input, unused: None };
        Ok(flat_map(from_fn(move || gatherer.next()), move |gathered| match gathered {
            Gathered::InMemory(partitions, reservation) => {
                self.evaluate(cx, partitions, reservation)
            }
            Gathered::OnDisk(file) => self.hand_over(cx, file),
        }))
    }
}

impl Partitions {
    fn split_off(&mut self, row: usize) -> Self {
        let rest = self.batch.slice(row, self.batch.len - row);
        self.batch = self.batch.slice(0, row);
        Self {
            batch: rest,
            starts_partition: self.starts_partition.split_off(row),
            starts_peers: self.starts_peers.split_off(row),
        }
    }
}

/// Finds where partitions and groups of peers start, across batches.
pub(crate) struct Boundaries<'a> {
    specification: &'a Specification,
    /// The partition and order columns of the batch before.
    previous: Option<Vec<ArrayRef>>,
}

impl<'a> Boundaries<'a> {
    pub fn new(specification: &'a Specification) -> Self {
        Self { specification, previous: None }
    }

    pub fn mark(&mut self, batch: Batch) -> Partitions {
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
        let (starts_partition, starts_peers) =
            (mark(0..partition.len()), mark(partition.len()..arrays.len()));
        self.previous = Some(arrays);
        Partitions { batch, starts_partition, starts_peers }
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
