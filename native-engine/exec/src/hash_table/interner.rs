//! Numbers a column's distinct strings, so that keys are words. Null is number zero.

use std::hash::BuildHasher;
use std::sync::Arc;

use ferro_vector::selection::{gather, positions};
use ferro_vector::{Array, ArrayBuilder, ArrayRef, DataType, Encoding, Vector, view};
use foldhash::fast::FixedState;

use super::ABSENT;
use super::slots::{Slots, mix};

const NULL: u32 = 0;
/// A dictionary entry that has not been looked up yet.
const UNSEEN: u32 = ABSENT - 1;

pub struct Interner {
    strings: ArrayBuilder,
    slots: Slots,
    cache: DictionaryCache,
}

/// The numbers of a dictionary's entries, each looked up when a row first holds it.
#[derive(Clone, Default)]
pub struct DictionaryCache {
    dictionary: Option<ArrayRef>,
    numbers: Vec<u32>,
}

impl DictionaryCache {
    fn numbers(&mut self, column: &Vector, mut look_up: impl FnMut(&Array) -> Vec<u32>) -> Array {
        let values = column.array();
        let numbers = match column.encoding() {
            Encoding::Flat => look_up(values),
            Encoding::Constant(len) => vec![look_up(values)[0]; *len],
            Encoding::Dictionary(indices) => {
                let known = self
                    .dictionary
                    .replace(values.clone())
                    .is_some_and(|old| Arc::ptr_eq(&old, values));
                if !known {
                    self.numbers.clear();
                }
                if !known && values.len() > indices.len() {
                    look_up(&column.flatten())
                } else {
                    self.through_dictionary(values, indices, look_up)
                }
            }
        };
        Array::new(DataType::Int, numbers)
    }

    fn through_dictionary(
        &mut self,
        values: &Array,
        indices: &[u32],
        mut look_up: impl FnMut(&Array) -> Vec<u32>,
    ) -> Vec<u32> {
        self.numbers.resize(values.len(), UNSEEN);
        let mut numbers = gather(&self.numbers, indices);
        if numbers.contains(&UNSEEN) {
            let rows = positions(numbers.iter().map(|&number| number == UNSEEN));
            let entries = gather(indices, &rows);
            for ((row, &entry), number) in
                rows.iter().zip(&entries).zip(look_up(&values.take(&entries)))
            {
                self.numbers[entry as usize] = number;
                numbers[*row as usize] = number;
            }
        }
        numbers
    }
}

impl Interner {
    pub fn new(data_type: DataType) -> Self {
        let mut strings = ArrayBuilder::new(data_type);
        strings.push_null();
        Self { strings, slots: Slots::new(0), cache: DictionaryCache::default() }
    }

    pub fn size(&self) -> usize {
        self.strings.size() + self.slots.size()
    }

    /// The number of each row's string, which is added if it is new.
    pub fn insert(&mut self, column: &Vector) -> Array {
        let Self { strings, slots, cache } = self;
        cache.numbers(column, |array| {
            if !slots.holds(strings.len() + array.len()) {
                *slots = slots.grown(strings.len() + array.len());
            }
            let (hashes, mut numbers) = candidates(slots, strings, array);
            let views = array.values::<u128>();
            array.for_each_valid(|row| {
                let is_string = |number| same(strings, number, array, &views[row]);
                if numbers[row] == ABSENT || !is_string(numbers[row]) {
                    numbers[row] = slots.find(hashes[row], is_string).unwrap_or_else(|vacant| {
                        strings.push_bytes(array.resolve(&views[row]));
                        slots.occupy(vacant, hashes[row], strings.len() as u32 - 1)
                    });
                }
            });
            numbers
        })
    }

    /// The number of each row's string, or `ABSENT`.
    pub fn find(&self, column: &Vector, cache: &mut DictionaryCache) -> Array {
        cache.numbers(column, |array| {
            let (hashes, mut numbers) = candidates(&self.slots, &self.strings, array);
            let views = array.values::<u128>();
            array.for_each_valid(|row| {
                let is_string = |number| same(&self.strings, number, array, &views[row]);
                if numbers[row] != ABSENT && !is_string(numbers[row]) {
                    numbers[row] = self.slots.find(hashes[row], is_string).unwrap_or(ABSENT);
                }
            });
            numbers
        })
    }

    /// The strings in the order of their numbers.
    pub fn finish(mut self) -> Array {
        self.strings.finish()
    }
}

/// The numbers that stand for null strings, as nulls.
pub fn null_numbers(numbers: &Array) -> Option<ferro_vector::NullBuffer> {
    let numbers = numbers.values::<u32>();
    numbers.contains(&NULL).then(|| numbers.iter().map(|&number| number != NULL).collect())
}

fn candidates(slots: &Slots, strings: &ArrayBuilder, array: &Array) -> (Vec<u64>, Vec<u32>) {
    let hashes = array.values::<u128>().iter().map(|string| match view::len(*string) {
        0..=view::MAX_INLINE => mix(mix(0, *string as u64), (string >> 64) as u64),
        _ => FixedState::default().hash_one(array.resolve(string)),
    });
    let hashes: Vec<u64> = hashes.collect();
    let views = std::ptr::from_ref(strings.view(0));
    let mut numbers = slots.candidates(&hashes, |number| views.wrapping_add(number as usize));
    array.for_each_null(|row| numbers[row] = NULL);
    (hashes, numbers)
}

#[inline]
fn same(strings: &ArrayBuilder, number: u32, array: &Array, string: &u128) -> bool {
    if view::len(*string) <= view::MAX_INLINE {
        strings.view(number as usize) == string
    } else {
        strings.bytes(number as usize) == array.resolve(string)
    }
}
