//! Spark's Bloom filter in its serialised form, so that either engine can probe what the other built.

use ferro_vector::{Array, DataType, NullBuffer};

use super::Call;
use super::hash::{Murmur3, SparkHash};
use crate::Kernel;

pub fn bind(call: &Call) -> Option<Kernel> {
    Some(match call.name {
        "might_contain" => {
            let filter = call.literal(1)?.bytes(0).to_vec();
            let layout = BloomLayout::parse(&filter)?;
            (filter.len() == layout.len()).then_some(())?;
            Kernel::unary(DataType::Boolean, move |item: i64| {
                layout.bits(item).all(|(byte, mask)| filter[byte] & mask != 0) as i8
            })
        }
        // The aggregate gives null in place of a filter that holds nothing.
        "bloom_filter_or_null" => Kernel::on_first(|filters: &Array| {
            let filled = filters.iter_bytes().map(|filter| {
                BloomLayout::parse(filter)
                    .is_some_and(|layout| filter[layout.header..].iter().any(|&byte| byte != 0))
            });
            Ok(filters.clone().with_nulls(Some(filled.collect::<NullBuffer>())))
        }),
        _ => return None,
    })
}

/// A filter's header: big-endian ints for the version, the number of hashes, from version 2 a
/// seed, and the number of big-endian longs that follow.
#[derive(Clone, Copy)]
pub struct BloomLayout {
    pub header: usize,
    hashes: i32,
    seed: Option<u32>,
    words: usize,
}

impl BloomLayout {
    pub fn parse(filter: &[u8]) -> Option<Self> {
        let int = |at: usize| Some(i32::from_be_bytes(*filter.as_chunks().0.get(at)?));
        let (seed, ints) = match int(0)? {
            1 => (None, 3),
            2 => (Some(int(2)? as u32), 4),
            _ => return None,
        };
        let words = usize::try_from(int(ints - 1)?).ok().filter(|&words| words > 0)?;
        Some(Self { header: 4 * ints, hashes: int(1)?, seed, words })
    }

    #[allow(clippy::len_without_is_empty)]
    pub fn len(self) -> usize {
        self.header + 8 * self.words
    }

    /// The byte of the filter and the mask for each of an item's bits.
    #[inline]
    pub fn bits(self, item: i64) -> impl Iterator<Item = (usize, u8)> {
        let first = Murmur3::long(item as u64, self.seed.unwrap_or(0));
        let (first, second) = (first as i32, Murmur3::long(item as u64, first) as i32);
        (1..=self.hashes).map(move |round| {
            let combined = match self.seed {
                None => first.wrapping_add(round.wrapping_mul(second)) as i64,
                Some(_) => first as i64 * i32::MAX as i64 + round as i64 * second as i64,
            };
            let bit = (combined ^ (combined >> 63)) as usize % (64 * self.words);
            (self.header + ((bit / 8) ^ 7), 1 << (bit % 8))
        })
    }
}
