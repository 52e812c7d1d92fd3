//! Spark's order of rows: comparing, sorting, and finding where equal rows end.

use std::cmp::Ordering;
use std::ops::Range;

use ferro_vector::{Array, ArrayRef, Native, Physical, Result, view, with_native};

use crate::Context;

#[derive(Clone, Copy)]
pub struct SortKey {
    pub column: usize,
    pub descending: bool,
    pub nulls_first: bool,
}

impl SortKey {
    pub fn compare(&self, a: &Array, a_row: usize, b: &Array, b_row: usize) -> Ordering {
        match (a.is_valid(a_row), b.is_valid(b_row)) {
            (true, true) if self.descending => b.compare(b_row, a, a_row),
            (true, true) => a.compare(a_row, b, b_row),
            (a, b) if self.nulls_first => a.cmp(&b),
            (a, b) => b.cmp(&a),
        }
    }
}

/// Compares two rows, given an array for each key.
pub fn compare(
    keys: &[SortKey],
    a: &[ArrayRef],
    a_row: usize,
    b: &[ArrayRef],
    b_row: usize,
) -> Ordering {
    let mut orders = keys.iter().zip(a).zip(b).map(|((key, a), b)| key.compare(a, a_row, b, b_row));
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

/// An array for each key.
pub fn key_arrays(keys: &[SortKey], batch: &ferro_vector::Batch) -> Vec<ArrayRef> {
    keys.iter().map(|key| batch.columns[key.column].flatten()).collect()
}

/// The first of `0..len` for which `before` is false, where it is true for a prefix.
pub fn partition_point(len: usize, before: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, len);
    while low < high {
        let middle = low.midpoint(high);
        if before(middle) { low = middle + 1 } else { high = middle }
    }
    low
}

/// Flags each row, from the second on, that differs from the one before it.
pub fn mark_changes(array: &Array, changed: &mut [bool]) {
    let mut differs = vec![false; array.len()];
    let flags = differs.iter_mut().skip(1);
    with_native!(array.data_type(),
    T => for (flag, [a, b]) in flags.zip(array.values::<T>().array_windows()) {
        *flag = a.key() != b.key();
    },
    view => for (flag, [a, b]) in flags.zip(array.values::<u128>().array_windows()) {
        *flag = a != b && (*a as u64 != *b as u64 || array.resolve(a) != array.resolve(b));
    });
    array.for_each_null(|row| {
        differs[row] = row > 0 && array.is_valid(row - 1);
        if let Some(next) = differs.get_mut(row + 1) {
            *next = true;
        }
    });
    changed.iter_mut().zip(differs).for_each(|(changed, differs)| *changed |= differs);
}

/// The rows in sorted order, ties in their own. Sorts by one 64-bit word of one key at a time,
/// and looks at the next word only among rows that are still tied.
pub fn sort(cx: Context, keys: &[SortKey], arrays: &[ArrayRef], len: usize) -> Result<Vec<u32>> {
    let mut sorter =
        Sorter { rows: (0..len as u32).collect(), pairs: Vec::new(), spare: Vec::new() };
    let mut tied = vec![Range { start: 0, end: len }];
    for (key, array) in keys.iter().zip(arrays) {
        let mut pending: Vec<(Range<usize>, usize)> = Vec::new();
        for range in std::mem::take(&mut tied) {
            let (nulls, values) = sorter.split_nulls(range, array, key.nulls_first);
            tied.extend((nulls.len() > 1).then_some(nulls));
            pending.extend((values.len() > 1).then_some((values, 0)));
            while let Some((range, depth)) = pending.pop() {
                if range.len() > 1 << RADIX_BITS || range.start % 64 == 0 {
                    cx.poll()?;
                }
                let flip = if key.descending { u64::MAX } else { 0 };
                sorter.load_words(range.clone(), array, depth, flip);
                sorter.sort_range(cx, range, |run, word| match array.data_type().physical() {
                    Physical::View if (word ^ flip) as u8 > STRING_STEP as u8 => {
                        pending.push((run, depth + 1))
                    }
                    Physical::I128 if depth == 0 => pending.push((run, 1)),
                    _ => tied.push(run),
                })?;
            }
        }
    }
    Ok(sorter.rows)
}

/// A string's word holds this many bytes, and then how many there are, or one more if more follow.
const STRING_STEP: usize = 7;
const RADIX_BITS: u32 = 11;
const CACHED_PAIRS: usize = 1 << 20;

struct Sorter {
    rows: Vec<u32>,
    pairs: Vec<(u64, u32)>,
    spare: Vec<(u64, u32)>,
}

impl Sorter {
    /// Moves the nulls to one end. Returns their range and that of the values.
    fn split_nulls(
        &mut self,
        range: Range<usize>,
        array: &Array,
        first: bool,
    ) -> (Range<usize>, Range<usize>) {
        let Some(nulls) = array.nulls() else { return (0..0, range) };
        let rows = &mut self.rows[range.clone()];
        let in_front = |row: &u32| nulls.is_null(*row as usize) == first;
        let middle = range.start + rows.iter().filter(|row| in_front(row)).count();
        if middle != range.start && middle != range.end {
            rows.sort_by_key(|row| !in_front(row));
        }
        let (front, back) = (range.start..middle, middle..range.end);
        if first { (front, back) } else { (back, front) }
    }

    fn load_words(&mut self, range: Range<usize>, array: &Array, depth: usize, flip: u64) {
        let rows = self.rows[range].iter();
        self.pairs.clear();
        with_native!(array.data_type(),
        T => {
            let values = array.values::<T>();
            self.pairs.extend(rows.map(|&row| {
                let key: i128 = values[row as usize].key().into();
                let word = match (size_of::<T>(), depth) {
                    (16, 0) => (key >> 64) as u64 ^ 1 << 63,
                    (16, _) => key as u64,
                    _ => key as u64 ^ 1 << 63,
                };
                (word ^ flip, row)
            }))
        },
        view => {
            let views = array.values::<u128>();
            self.pairs.extend(rows.map(|&row| (string_word(array, &views[row as usize], depth) ^ flip, row)))
        });
    }

    /// Orders a range by the loaded words, and reports each run of two or more equal ones.
    fn sort_range(
        &mut self,
        cx: Context,
        range: Range<usize>,
        mut on_tie: impl FnMut(Range<usize>, u64),
    ) -> Result<()> {
        if !self.pairs.is_sorted_by_key(|pair| pair.0) {
            self.spare.resize(self.pairs.len(), (0, 0));
            sort_pairs(cx, &mut self.pairs, &mut self.spare)?;
            self.rows[range.clone()]
                .iter_mut()
                .zip(&self.pairs)
                .for_each(|(row, pair)| *row = pair.1);
        }
        let mut start = range.start;
        for run in self.pairs.chunk_by(|a, b| a.0 == b.0) {
            if run.len() > 1 {
                on_tie(start..start + run.len(), run[0].0);
            }
            start += run.len();
        }
        Ok(())
    }
}

/// A radix sort for many words in a narrow range. Very many are first divided by their top digit,
/// so that the rest is done in cache and can be cancelled.
fn sort_pairs(cx: Context, pairs: &mut [(u64, u32)], spare: &mut [(u64, u32)]) -> Result<()> {
    let words = pairs.iter().map(|pair| pair.0);
    let (min, max) = words.fold((u64::MAX, 0), |(min, max), word| (word.min(min), word.max(max)));
    let bits = u64::BITS - max.saturating_sub(min).leading_zeros();
    let mut by_digit = |pairs: &mut [(u64, u32)], shift: u32| {
        let digit = |word: u64| ((word - min) >> shift) as usize % (1 << RADIX_BITS);
        let mut ends = [0u32; 1 << RADIX_BITS];
        pairs.iter().for_each(|pair| ends[digit(pair.0)] += 1);
        ends.iter_mut().fold(0, |total, start| total + std::mem::replace(start, total));
        for pair in &*pairs {
            let end = &mut ends[digit(pair.0)];
            spare[*end as usize] = *pair;
            *end += 1;
        }
        pairs.copy_from_slice(&spare[..pairs.len()]);
        cx.poll().map(|()| ends)
    };
    if pairs.len() > CACHED_PAIRS && bits > RADIX_BITS {
        let mut start = 0;
        for end in by_digit(pairs, bits - RADIX_BITS)?.map(|end| end as usize) {
            sort_pairs(cx, &mut pairs[std::mem::replace(&mut start, end)..end], spare)?;
        }
    } else if pairs.len() < 1 << RADIX_BITS || bits > 3 * RADIX_BITS {
        pairs.sort_by_key(|pair| pair.0);
    } else {
        for shift in (0..bits).step_by(RADIX_BITS as usize) {
            by_digit(pairs, shift)?;
        }
    }
    Ok(())
}

#[inline]
fn string_word(array: &Array, string: &u128, depth: usize) -> u64 {
    let rest = &array.resolve(string)[depth * STRING_STEP..];
    let bytes = match rest.first_chunk() {
        Some(bytes) => u64::from_be_bytes(*bytes),
        None if view::len(*string) <= view::MAX_INLINE => {
            ((string >> (32 + 8 * depth * STRING_STEP)) as u64).swap_bytes()
        }
        None => rest.iter().rev().fold(0, |word, &byte| word >> 8 | (byte as u64) << 56),
    };
    bytes & !0xff | rest.len().min(STRING_STEP + 1) as u64
}
