//! Open addressing with linear probing. A slot holds a key's number and half of its hash, so that
//! the key itself is seldom read in vain.

use super::ABSENT;

/// Tables of up to this many slots stay in cache without help.
const CACHED_SLOTS: usize = 1 << 15;
const LOOKAHEAD: usize = 24;

/// Folds a word into a hash.
#[inline(always)]
pub fn mix(state: u64, word: u64) -> u64 {
    let product = u128::from(state ^ word ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    ((product >> 64) as u64 ^ product as u64).wrapping_mul(0xd6e8_feb8_6659_fd93)
}

pub struct Slots {
    /// The salt in the high half, and the number plus one in the low. Zero is vacant.
    slots: Vec<u64>,
    shift: u32,
}

impl Slots {
    /// Room for `count` keys, at most half full.
    pub fn new(count: usize) -> Self {
        let len = (2 * count).next_power_of_two().max(2);
        Self { slots: vec![0; len], shift: u64::BITS - len.ilog2() }
    }

    pub fn holds(&self, count: usize) -> bool {
        2 * count <= self.slots.len()
    }

    pub fn size(&self) -> usize {
        size_of_val(&self.slots[..])
    }

    /// The number of the key with this hash that `is_key` accepts, or else the slot for it.
    #[inline(always)]
    pub fn find(&self, hash: u64, mut is_key: impl FnMut(u32) -> bool) -> Result<u32, usize> {
        let mut position = (hash >> self.shift) as usize;
        loop {
            let slot = self.slots[position];
            if slot == 0 {
                return Err(position);
            }
            if (slot ^ hash) >> 32 == 0 && is_key(slot as u32 - 1) {
                return Ok(slot as u32 - 1);
            }
            position = (position + 1) & (self.slots.len() - 1);
        }
    }

    #[inline(always)]
    pub fn occupy(&mut self, position: usize, hash: u64, id: u32) -> u32 {
        self.slots[position] = hash >> 32 << 32 | u64::from(id + 1);
        id
    }

    /// For each hash, the first number with its salt, or `ABSENT`. Fetches into cache both the
    /// slots ahead and, at the address that `key` gives, each key that is about to be compared.
    #[inline(always)]
    pub fn candidates<T>(&self, hashes: &[u64], key: impl Fn(u32) -> *const T) -> Vec<u32> {
        let first = |hash| self.find(hash, |_| true).unwrap_or(ABSENT);
        if self.slots.len() <= CACHED_SLOTS {
            return hashes.iter().map(|&hash| first(hash)).collect();
        }
        let ids = hashes.iter().enumerate().map(|(row, &hash)| {
            self.prefetch(hashes.get(row + LOOKAHEAD).copied().unwrap_or(hash));
            let id = first(hash);
            prefetch(key(if id == ABSENT { 0 } else { id }));
            id
        });
        ids.collect()
    }

    /// Enters numbers whose keys are known to differ.
    pub fn restore(&mut self, mut entries: impl Iterator<Item = (u32, u64)>) {
        loop {
            let group: Vec<_> =
                entries.by_ref().take(256).inspect(|entry| self.prefetch(entry.1)).collect();
            if group.is_empty() {
                return;
            }
            for (id, hash) in group {
                let vacant = self.find(hash, |_| false).expect_err("no key is accepted");
                self.occupy(vacant, hash, id);
            }
        }
    }

    /// The same entries with room for `count`. A salt is the top of a hash, so no key is read.
    pub fn grown(&self, count: usize) -> Self {
        let mut grown = Self::new(count);
        grown.restore(
            self.slots.iter().filter(|&&slot| slot != 0).map(|&slot| (slot as u32 - 1, slot)),
        );
        grown
    }

    #[inline(always)]
    fn prefetch(&self, hash: u64) {
        prefetch(self.slots.as_ptr().wrapping_add((hash >> self.shift) as usize));
    }
}

#[inline(always)]
fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing, so any address will do.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
