use std::iter;

use ferro_io::MAX_BATCH_BYTES;
use ferro_vector::{Batch, DataType, Result};

use crate::{Context, KeyFilter, Metric};

pub type Stream<'a, T = Batch> = Box<dyn Iterator<Item = Result<T>> + 'a>;

pub trait Operator: Send + Sync {
    /// Called when the first batch is wanted, so it may do the work of a blocking operator.
    /// The operator is free to ignore the filters, or to drop rows that fail them.
    fn open<'a>(&'a self, cx: Context<'a>, filters: Vec<KeyFilter>) -> Result<Stream<'a>>;

    /// Whether the operator computes a column by an expression that may raise.
    fn may_raise(&self, _column: usize) -> bool {
        false
    }
}

/// An operator in a plan.
pub struct Node {
    pub types: Vec<DataType>,
    /// The row of metrics that counts this node's output. Time without a slot is the parent's.
    pub slot: Option<usize>,
    operator: Box<dyn Operator>,
}

impl Node {
    pub fn new(operator: impl Operator + 'static, types: Vec<DataType>) -> Self {
        Self { types, slot: None, operator: Box::new(operator) }
    }

    /// The node's batches, none of them empty. Its state is freed as soon as they end.
    pub fn stream<'a>(&'a self, cx: Context<'a>, filters: Vec<KeyFilter>) -> Stream<'a> {
        let cx = cx.at(self.slot);
        let mut batches = lazily(move || self.operator.open(cx, filters));
        from_fn(move || {
            cx.timed(|| {
                loop {
                    cx.poll()?;
                    let Some(batch) = batches.next().transpose()? else { return Ok(None) };
                    if self.slot.is_some() {
                        cx.count(Metric::Rows, batch.len);
                    }
                    if batch.len > 0 {
                        return Ok(Some(batch));
                    }
                }
            })
        })
    }

    pub fn may_raise(&self, column: usize) -> bool {
        self.operator.may_raise(column)
    }

    /// The batches for an operator that keeps or writes every value.
    pub fn consume<'a>(&'a self, cx: Context<'a>) -> Stream<'a> {
        consume(self.stream(cx, Vec::new()))
    }
}

/// Batches that are small enough to copy and hold no failure: a failure ends the stream with its
/// error, after the rows before it.
pub(crate) fn consume(batches: Stream) -> Stream {
    flat_map(batches, |batch| {
        let (len, error) = batch.first_failure().unzip();
        let sound = len.map_or(batch.clone(), |len| batch.slice(0, len));
        let parts = sound.bounded(MAX_BATCH_BYTES).into_iter().filter(|part| part.len > 0);
        Ok(parts.map(Ok).chain(error.map(Err)))
    })
}

pub(crate) fn from_fn<'a, T>(mut next: impl FnMut() -> Result<Option<T>> + 'a) -> Stream<'a, T> {
    Box::new(iter::from_fn(move || next().transpose()))
}

/// The streams that `expand` makes of each item, one after another.
pub(crate) fn flat_map<'a, A, B, I: Iterator<Item = Result<B>> + 'a>(
    mut items: impl Iterator<Item = Result<A>> + 'a,
    mut expand: impl FnMut(A) -> Result<I> + 'a,
) -> Stream<'a, B> {
    let mut current: Option<I> = None;
    from_fn(move || {
        loop {
            if let Some(item) = current.as_mut().and_then(Iterator::next) {
                return item.map(Some);
            }
            current = None;
            let Some(item) = items.next() else { return Ok(None) };
            current = Some(expand(item?)?);
        }
    })
}

/// The streams one after another, each dropped as soon as it ends.
pub(crate) fn chain<'a, const N: usize>(streams: [Stream<'a>; N]) -> Stream<'a> {
    flat_map(streams.into_iter().map(Ok), Ok)
}

/// The stream that `open` makes when the first item is wanted.
pub(crate) fn lazily<'a, T: 'a>(
    open: impl FnOnce() -> Result<Stream<'a, T>> + 'a,
) -> Stream<'a, T> {
    flat_map(iter::once(Ok(open)), |open| open())
}

/// Keeps `held` until the stream is dropped.
pub(crate) fn holding<'a, T>(
    held: impl Sized + 'a,
    items: impl Iterator<Item = Result<T>> + 'a,
) -> Stream<'a, T> {
    Box::new(items.inspect(move |_| {
        let _held = &held;
    }))
}
