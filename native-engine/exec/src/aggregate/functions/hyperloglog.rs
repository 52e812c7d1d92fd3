//! `approx_count_distinct`, with the very states that Spark would reach.

use ferro_vector::{Array, ArrayRef, DataType, Result};

use crate::aggregate::fold::Fold;

/// HyperLogLog++ over hashes. The buffer is longs of ten registers each. A state has no registers
/// until it sees a value, since beside `DISTINCT` most groups never do.
pub struct HyperLogLog {
    /// The bits of a hash that pick its register.
    pub bits: u32,
}

const REGISTER_BITS: usize = 6;
const REGISTER_MASK: u64 = (1 << REGISTER_BITS) - 1;
const REGISTERS_PER_WORD: usize = 10;

impl HyperLogLog {
    fn words(&self) -> usize {
        (1 << self.bits) / REGISTERS_PER_WORD + 1
    }
}

/// Raises the register at `shift` to at least `rank`.
#[inline]
fn raise(word: &mut u64, shift: usize, rank: u64) {
    let known = *word >> shift & REGISTER_MASK;
    *word += rank.saturating_sub(known) << shift;
}

impl Fold for HyperLogLog {
    type Input = i64;
    type State = Vec<u64>;

    fn initial(&self) -> Vec<u64> {
        Vec::new()
    }

    fn update(&self, words: &mut Vec<u64>, hash: i64) {
        let rank = ((hash as u64) << self.bits | 1 << (self.bits - 1)).leading_zeros() + 1;
        let register = (hash as u64 >> (64 - self.bits)) as usize;
        if words.is_empty() {
            *words = vec![0; self.words()];
        }
        let shift = REGISTER_BITS * (register % REGISTERS_PER_WORD);
        raise(&mut words[register / REGISTERS_PER_WORD], shift, rank.into());
    }

    fn merge(&self, words: &mut Vec<u64>, later: &Vec<u64>) {
        if words.is_empty() {
            return words.clone_from(later);
        }
        for (word, later) in words.iter_mut().zip(later) {
            for shift in (0..REGISTERS_PER_WORD).map(|register| REGISTER_BITS * register) {
                raise(word, shift, later >> shift & REGISTER_MASK);
            }
        }
    }

    fn read<'a>(&'a self, buffers: &'a [ArrayRef]) -> impl Fn(usize) -> Vec<u64> + 'a {
        let columns: Vec<_> = buffers[..self.words()].iter().map(|b| b.values::<u64>()).collect();
        move |row| {
            let words = columns.iter().map(|column| column[row]);
            if words.clone().all(|word| word == 0) { Vec::new() } else { words.collect() }
        }
    }

    fn write(&self, states: &[Vec<u64>]) -> Result<Vec<Array>> {
        let mut columns = vec![vec![0; states.len()]; self.words()];
        for (row, words) in states.iter().enumerate() {
            columns.iter_mut().zip(words).for_each(|(column, &word)| column[row] = word);
        }
        Ok(columns.into_iter().map(|column| Array::new(DataType::Long, column)).collect())
    }

    fn heap_size(&self, words: &Vec<u64>) -> usize {
        size_of_val(&words[..])
    }
}
