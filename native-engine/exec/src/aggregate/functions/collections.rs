//! Functions that keep their values. The buffer is the bytes in which Spark serialises its own.

use std::collections::HashSet;

use ferro_expr::functions::percentile::counted;
use ferro_vector::nested::{List, build, field, write_array, write_struct};
use ferro_vector::{Array, ArrayRef, DataType, Result, Value};
use foldhash::fast::FixedState;
use indexmap::IndexMap;

use crate::aggregate::fold::{Any, Fold};

/// Values of one type end to end, each after its length.
#[derive(Clone, Default)]
pub struct Values(Vec<u8>);

/// Calls `visit` with bytes that stand for a value that is not null.
fn with_bytes<T>(value: Value, visit: impl FnOnce(&[u8]) -> T) -> T {
    match value {
        Value::Integer(value) => visit(&value.to_le_bytes()),
        Value::Wide(value) => visit(&value.to_le_bytes()),
        Value::Float(value) => visit(&value.to_le_bytes()),
        _ => visit(value.bytes().unwrap_or_default()),
    }
}

fn from_bytes(data_type: DataType, bytes: &[u8]) -> Value<'_> {
    match (data_type, bytes.as_array(), bytes.as_array()) {
        (DataType::Float | DataType::Double, Some(word), _) => {
            Value::Float(f64::from_le_bytes(*word))
        }
        (_, Some(word), _) if !data_type.is_view() => Value::Integer(i64::from_le_bytes(*word)),
        (_, _, Some(wide)) if !data_type.is_view() => Value::Wide(i128::from_le_bytes(*wide)),
        _ => Value::Bytes(bytes),
    }
}

impl Values {
    fn push(&mut self, bytes: &[u8]) {
        self.0.extend((bytes.len() as u32).to_le_bytes());
        self.0.extend_from_slice(bytes);
    }

    fn iter(&self) -> impl Iterator<Item = &[u8]> {
        ferro_vector::rows::split(&self.0)
    }

    fn distinct(&self) -> Self {
        let mut seen =
            HashSet::with_capacity_and_hasher(self.iter().count(), FixedState::default());
        let mut kept = Self(Vec::with_capacity(self.0.len()));
        self.iter().filter(|bytes| seen.insert(*bytes)).for_each(|bytes| kept.push(bytes));
        kept
    }
}

/// `collect_list` or `collect_set`, in the order in which the values came. The buffer is a row that
/// holds the array.
pub struct Collect {
    pub element: DataType,
    pub distinct: bool,
}

#[derive(Clone, Default)]
pub struct Collected {
    values: Values,
    /// A set drops its repeats whenever it has doubled from this size.
    settled: usize,
}

impl Collect {
    fn settle(&self, state: &mut Collected) {
        if self.distinct && state.values.0.len() > 2 * state.settled + 512 {
            state.values = state.values.distinct();
            state.settled = state.values.0.len();
        }
    }
}

impl Fold for Collect {
    type Input = Any;
    type State = Collected;

    fn initial(&self) -> Collected {
        Collected::default()
    }

    fn update(&self, state: &mut Collected, value: Value) {
        with_bytes(value, |bytes| state.values.push(bytes));
        self.settle(state);
    }

    fn merge(&self, state: &mut Collected, later: &Collected) {
        state.values.0.extend_from_slice(&later.values.0);
        self.settle(state);
    }

    fn read<'a>(&'a self, buffers: &'a [ArrayRef]) -> impl Fn(usize) -> Collected + 'a {
        |row| {
            let mut state = Collected::default();
            let array =
                field(&[DataType::Binary], buffers[0].bytes(row), 0).bytes().expect("an array");
            List::new(self.element, array)
                .iter()
                .for_each(|value| with_bytes(value, |bytes| state.values.push(bytes)));
            state
        }
    }

    fn write(&self, states: &[Collected]) -> Result<Vec<Array>> {
        let mut array = Vec::new();
        Ok(vec![build(DataType::Binary, states.iter().map(|_| true), |row, out| {
            let distinct = self.distinct.then(|| states[row].values.distinct());
            let values = distinct.as_ref().unwrap_or(&states[row].values).iter();
            array.clear();
            write_array(
                &mut array,
                self.element,
                values.map(|bytes| from_bytes(self.element, bytes)).collect::<Vec<_>>().into_iter(),
            );
            write_struct(out, &[DataType::Binary], [Value::Bytes(&array)].into_iter());
        })])
    }

    fn heap_size(&self, state: &Collected) -> usize {
        state.values.0.capacity()
    }
}

/// How often each value occurs, for `percentile` and `mode`. The buffer is a row for each value and
/// its count, after the row's size as a big-endian int, and last a size of -1.
pub struct Counts {
    pub element: DataType,
}

type Tally = IndexMap<smallvec::SmallVec<[u8; 16]>, i64, FixedState>;

fn count(tally: &mut Tally, bytes: &[u8], count: i64) {
    match tally.get_mut(bytes) {
        Some(known) => *known += count,
        None => drop(tally.insert(bytes.into(), count)),
    }
}

impl Fold for Counts {
    type Input = Any;
    type State = Tally;

    fn initial(&self) -> Tally {
        Tally::default()
    }

    fn update(&self, tally: &mut Tally, value: Value) {
        with_bytes(value, |bytes| count(tally, bytes, 1));
    }

    fn merge(&self, tally: &mut Tally, later: &Tally) {
        later.iter().for_each(|(bytes, &times)| count(tally, bytes, times));
    }

    fn read<'a>(&'a self, buffers: &'a [ArrayRef]) -> impl Fn(usize) -> Tally + 'a {
        |row| {
            let mut tally = Tally::default();
            for (value, times) in counted(self.element, buffers[0].bytes(row)) {
                with_bytes(value, |bytes| count(&mut tally, bytes, times));
            }
            tally
        }
    }

    fn write(&self, states: &[Tally]) -> Result<Vec<Array>> {
        Ok(vec![build(DataType::Binary, states.iter().map(|_| true), |row, out| {
            for (bytes, &times) in &states[row] {
                let start = out.len() + 4;
                out.resize(start, 0);
                write_struct(
                    out,
                    &[self.element, DataType::Long],
                    [from_bytes(self.element, bytes), times.into()].into_iter(),
                );
                let size = (out.len() - start) as u32;
                out[start - 4..start].copy_from_slice(&size.to_be_bytes());
            }
            out.extend((-1i32).to_be_bytes());
        })])
    }

    fn heap_size(&self, tally: &Tally) -> usize {
        64 * tally.capacity() + tally.len() * tally.last().map_or(0, |(bytes, _)| bytes.len())
    }
}
