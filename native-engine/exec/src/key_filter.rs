//! The keys of a join's build side, as a filter for the scan on its probe side.

use std::sync::Arc;

use ferro_expr::{Accepts, Expr, Kernel, Scalar};
use ferro_vector::{Array, DataType, with_integer};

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

/// Says that a join above drops every row whose `column` is not in the set.
#[derive(Clone)]
pub struct KeyFilter {
    pub column: usize,
    pub keys: Arc<KeySet>,
}

impl KeyFilter {
    /// The filters in terms of an operator's input, given the source of each output that has one.
    pub fn through(filters: &[Self], source: impl Fn(usize) -> Option<usize>) -> Vec<Self> {
        let moved = |filter: &Self| Some(Self { column: source(filter.column)?, ..filter.clone() });
        filters.iter().filter_map(moved).collect()
    }

    pub fn predicate(&self, data_type: DataType) -> Expr {
        let bound = |value: i64| Some(Scalar::Integer(value.into()));
        let keys = self.keys.clone();
        let kernel = Kernel::on_first(move |array| {
            let found = with_integer!(data_type,
                T => keys.test(array.values::<T>().iter().map(|&key| key as i64)),
                _ => unreachable!("both sides' keys have one type"));
            Ok(found.with_nulls(array.nulls().cloned()))
        });
        let kernel = kernel.accepting(Accepts::Within(bound(self.keys.min), bound(self.keys.max)));
        Expr::call(kernel, vec![Expr::column(self.column, data_type)], DataType::Boolean)
    }
}
