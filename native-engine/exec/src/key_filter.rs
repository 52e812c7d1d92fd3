//! Filters that an operator gives the scan below it: a join's keys, or a top-k's threshold.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use ferro_expr::{Accepts, Expr, Kernel, Scalar};
use ferro_vector::{Array, DataType, Native, with_integer, with_native};

use crate::hash_table::mix;

/// A bitmap stands for a range of up to this many keys, or 64 times the count if that is more.
const BITMAP_RANGE: u64 = 1 << 23;

/// A superset of some integers: exact as a bitmap where they are dense, else a Bloom filter with
/// four bits of one word for each.
pub struct KeySet {
    min: i64,
    max: i64,
    exact: bool,
    words: Vec<u64>,
}

impl KeySet {
    /// The values that are not null. `None` unless their type fits a long.
    pub fn new(keys: &Array) -> Option<Self> {
        let longs = keys.data_type().fits_long().then(|| keys.longs())?;
        let (mut min, mut max) = (i64::MAX, i64::MIN);
        keys.for_each_valid(|row| (min, max) = (min.min(longs[row]), max.max(longs[row])));
        let range = if min <= max { max.abs_diff(min) } else { 0 };
        let exact = range < BITMAP_RANGE.max(64 * keys.len() as u64);
        let words =
            if exact { range as usize / 64 + 2 } else { (keys.len() / 4).next_power_of_two() };
        let mut set = Self { min, max, exact, words: vec![0; words] };
        keys.for_each_valid(|row| {
            let (word, mask) = if exact { set.bit(longs[row]) } else { set.bits(longs[row]) };
            set.words[word] |= mask;
        });
        Some(set)
    }

    /// A key outside the range lands in the last word, which is empty.
    #[inline]
    fn bit(&self, key: i64) -> (usize, u64) {
        let offset = key.wrapping_sub(self.min) as usize;
        ((offset / 64).min(self.words.len() - 1), 1 << (offset % 64))
    }

    #[inline]
    fn bits(&self, key: i64) -> (usize, u64) {
        let hash = mix(0, key as u64);
        let mask = [0, 6, 12, 18].iter().fold(0, |mask, shift| mask | 1 << ((hash >> shift) % 64));
        ((hash >> 32) as usize & (self.words.len() - 1), mask)
    }

    fn test(&self, keys: impl Iterator<Item = i64>) -> Array {
        let has = |(word, mask): (usize, u64)| self.words[word] & mask == mask;
        if self.exact {
            Array::booleans(keys.map(|key| has(self.bit(key))))
        } else {
            Array::booleans(keys.map(|key| has(self.bits(key))))
        }
    }
}

/// The value that a row must reach to be among the first of an order. It tightens as rows come.
pub struct Threshold {
    descending: bool,
    /// As `Native::key`.
    bound: AtomicI64,
}

impl Threshold {
    /// `None` for a type of more than eight bytes.
    pub fn new(data_type: DataType, descending: bool) -> Option<Arc<Self>> {
        let bound = AtomicI64::new(if descending { i64::MIN } else { i64::MAX });
        (data_type.width() <= 8).then(|| Arc::new(Self { descending, bound }))
    }

    /// Takes an array of one.
    pub fn tighten(&self, value: &Array) {
        value.for_each_valid(|row| {
            let key = with_native!(value.data_type(), T => value.values::<T>()[row].key() as i64, view => unreachable!());
            self.bound.store(key, Ordering::Relaxed);
        });
    }

    /// Nulls pass, since they may sort first.
    fn test(&self, values: &Array) -> Array {
        let bound = self.bound.load(Ordering::Relaxed);
        let (low, high) = if self.descending { (bound, i64::MAX) } else { (i64::MIN, bound) };
        let mut passes: Vec<i8> = with_native!(values.data_type(), T =>
            values.values::<T>().iter().map(|value| (low..=high).contains(&(value.key() as i64)) as i8).collect(),
            view => unreachable!());
        values.for_each_null(|row| passes[row] = 1);
        Array::new(DataType::Boolean, passes)
    }
}

#[derive(Clone)]
pub enum Wanted {
    Keys(Arc<KeySet>),
    /// Spark computes every column of a row that a top-k drops, so its errors must still surface.
    Reaching(Arc<Threshold>),
}

/// Says that an operator above drops every row whose `column` is not wanted.
#[derive(Clone)]
pub struct KeyFilter {
    pub column: usize,
    pub wanted: Wanted,
}

impl KeyFilter {
    /// The filters in terms of an operator's input, given the source of each output that has one.
    pub fn through(filters: &[Self], source: impl Fn(usize) -> Option<usize>) -> Vec<Self> {
        let moved = |filter: &Self| Some(Self { column: source(filter.column)?, ..filter.clone() });
        filters.iter().filter_map(moved).collect()
    }

    pub fn predicate(&self, data_type: DataType) -> Expr {
        let column = vec![Expr::column(self.column, data_type)];
        let keys = match self.wanted.clone() {
            Wanted::Keys(keys) => keys,
            Wanted::Reaching(threshold) => {
                return Expr::call(
                    Kernel::on_first(move |a| Ok(threshold.test(a))),
                    column,
                    DataType::Boolean,
                );
            }
        };
        let [min, max] = [keys.min, keys.max].map(|bound| Some(Scalar::Integer(bound.into())));
        let kernel = Kernel::on_first(move |array| {
            let found = with_integer!(data_type,
                T => keys.test(array.values::<T>().iter().map(|&key| key as i64)),
                _ => unreachable!("both sides' keys have one type"));
            Ok(found.with_nulls(array.nulls().cloned()))
        });
        Expr::call(kernel.accepting(Accepts::Within(min, max)), column, DataType::Boolean)
    }
}
