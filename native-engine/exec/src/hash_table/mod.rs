//! The one hash table, for joins and aggregates. It numbers distinct keys in the order it meets them.
//!
//! A key is packed into a few words, each string as the number that its column's interner gave
//! it. A single integer in a narrow range indexes an array; all other keys go through salted slots.

mod interner;
mod packing;
mod slots;

use std::ops::Range;

use ferro_vector::selection::{gather, positions};
use ferro_vector::{Array, ArrayRef, DataType, NullBuffer, Vector};

pub use interner::DictionaryCache;
use interner::Interner;
use packing::Layout;
use slots::Slots;
pub use slots::mix;

/// Stands for a key that is not in the table.
pub const ABSENT: u32 = u32::MAX;

/// An array may span this many values, or this many for each key.
const DIRECT_RANGE: u64 = 1 << 18;
const DIRECT_RANGE_PER_KEY: u64 = 12;

/// A join's null key equals nothing. An aggregate's is a key like any other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nulls {
    Distinct,
    Equal,
}

pub struct KeyTable {
    layout: Layout,
    nulls: Nulls,
    /// For each string column.
    interners: Vec<Option<Interner>>,
    /// The packed keys, in the order of their numbers.
    keys: Vec<u64>,
    len: usize,
    /// The number of a lone column's null, which has no packed form and is in no index.
    null_id: Option<u32>,
    index: Index,
}

enum Index {
    /// For each value from `min` on, its number. The last entry is always `ABSENT`.
    Direct {
        min: i64,
        ids: Vec<u32>,
    },
    Hashed(Slots),
}

impl KeyTable {
    pub fn new(types: &[DataType], nulls: Nulls) -> Self {
        Self {
            layout: Layout::new(types, nulls),
            nulls,
            interners: types.iter().map(|t| t.is_view().then(|| Interner::new(*t))).collect(),
            keys: Vec::new(),
            len: 0,
            null_id: None,
            index: Index::Hashed(Slots::new(0)),
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The bytes of memory held.
    pub fn size(&self) -> usize {
        let index = match &self.index {
            Index::Direct { ids, .. } => size_of_val(&ids[..]),
            Index::Hashed(slots) => slots.size(),
        };
        index
            + 8 * self.keys.capacity()
            + self.interners.iter().flatten().map(Interner::size).sum::<usize>()
    }

    /// The number of each row's key, which is added if it is new.
    pub fn insert(&mut self, columns: &[Vector], len: usize) -> Vec<u32> {
        let columns = columns.iter().zip(&mut self.interners).map(|(column, interner)| {
            interner
                .as_mut()
                .map_or_else(|| column.flatten(), |interner| interner.insert(column).into())
        });
        let (keys, nulls) = self.layout.pack(&columns.collect::<Vec<_>>(), len);
        let Some(nulls) = nulls else { return self.insert_packed(&keys) };

        let rows: Vec<u32> = nulls.valid_indices().map(|row| row as u32).collect();
        let valid = match self.layout.words {
            1 => gather(&keys, &rows),
            words => rows
                .iter()
                .flat_map(|&row| &keys[row as usize * words..][..words])
                .copied()
                .collect(),
        };
        let valid_ids = self.insert_packed(&valid);
        if self.nulls == Nulls::Equal && self.null_id.is_none() {
            self.null_id = Some(self.len as u32);
            self.len += 1;
            self.keys.resize(self.len * self.layout.words, 0);
        }
        let mut ids = vec![self.null_id.unwrap_or(ABSENT); len];
        rows.iter().zip(valid_ids).for_each(|(&row, id)| ids[row as usize] = id);
        ids
    }

    /// The number of each row's key, or `ABSENT`. `caches` has one for each column.
    pub fn find(&self, columns: &[Vector], len: usize, caches: &mut [DictionaryCache]) -> Vec<u32> {
        let columns =
            columns.iter().zip(&self.interners).zip(caches).map(|((column, interner), cache)| {
                interner.as_ref().map_or_else(
                    || column.flatten(),
                    |interner| interner.find(column, cache).into(),
                )
            });
        let (keys, nulls) = self.layout.pack(&columns.collect::<Vec<_>>(), len);
        let mut ids: Vec<u32> = match &self.index {
            Index::Direct { min, ids } => {
                let last = ids.len() - 1;
                keys.iter()
                    .map(|&key| ids[((key as i64).wrapping_sub(*min) as usize).min(last)])
                    .collect()
            }
            Index::Hashed(slots) => match self.layout.words {
                1 => find_hashed(slots, &self.keys, &keys, 1),
                2 => find_hashed(slots, &self.keys, &keys, 2),
                words => find_hashed(slots, &self.keys, &keys, words),
            },
        };
        if let Some(nulls) = nulls {
            (!nulls.inner())
                .set_indices()
                .for_each(|row| ids[row] = self.null_id.unwrap_or(ABSENT));
        }
        ids
    }

    /// Ends the insertions, and gives the keys for any range of numbers.
    pub fn into_keys(self) -> impl Fn(Range<usize>) -> Vec<Vector> {
        let Self { layout, interners, keys, null_id, .. } = self;
        let strings: Vec<Option<ArrayRef>> =
            interners.into_iter().map(|interner| interner.map(|i| i.finish().into())).collect();
        move |ids| {
            let nulls = null_id
                .map(|null| ids.clone().map(|id| id != null as usize).collect::<NullBuffer>());
            let columns = layout.unpack(&keys[ids.start * layout.words..ids.end * layout.words]);
            let vector = |(column, strings): (Array, &Option<ArrayRef>)| match strings {
                Some(strings) => {
                    Vector::dictionary(strings.clone(), column.values::<u32>().to_vec())
                }
                None => column.with_nulls(nulls.clone()).into(),
            };
            columns.zip(&strings).map(vector).collect()
        }
    }

    fn insert_packed(&mut self, keys: &[u64]) -> Vec<u32> {
        self.make_room(keys);
        let ids = match &mut self.index {
            Index::Direct { min, ids } => {
                let number = |&key: &u64| {
                    let id = &mut ids[(key as i64).wrapping_sub(*min) as usize];
                    if *id == ABSENT {
                        *id = self.keys.len() as u32;
                        self.keys.push(key);
                    }
                    *id
                };
                keys.iter().map(number).collect()
            }
            Index::Hashed(slots) => match self.layout.words {
                1 => insert_hashed(slots, &mut self.keys, keys, 1),
                2 => insert_hashed(slots, &mut self.keys, keys, 2),
                words => insert_hashed(slots, &mut self.keys, keys, words),
            },
        };
        self.len = self.keys.len() / self.layout.words;
        ids
    }

    /// Rebuilds the index, in whichever form suits the keys now, unless it has room for `new`.
    fn make_room(&mut self, new: &[u64]) {
        let words = self.layout.words;
        let count = self.len + new.len() / words;
        let fits = match &self.index {
            Index::Direct { min, ids } => new.iter().fold(true, |all, &key| {
                all & (key.wrapping_sub(*min as u64) < ids.len() as u64 - 1)
            }),
            Index::Hashed(slots) => slots.holds(count),
        };
        if fits {
            return;
        }
        let null_id = self.null_id;
        let old = (0..).zip(self.keys.chunks_exact(words)).filter(|(id, _)| Some(*id) != null_id);
        if words == 1 {
            let values = old.clone().map(|(_, key)| &key[0]).chain(new).map(|&key| key as i64);
            let (min, max) =
                values.fold((i64::MAX, i64::MIN), |(min, max), key| (key.min(min), key.max(max)));
            let range = max.abs_diff(min);
            if range < DIRECT_RANGE.max(DIRECT_RANGE_PER_KEY * count as u64) {
                // Room on both sides keeps keys that arrive in order from forcing a rebuild each time.
                let margin = if self.len == 0 { 0 } else { range / 2 };
                let min = min.wrapping_sub(margin as i64);
                let mut ids = vec![ABSENT; (range + 2 * margin + 2) as usize];
                old.for_each(|(id, key)| ids[(key[0] as i64).wrapping_sub(min) as usize] = id);
                self.index = Index::Direct { min, ids };
                return;
            }
        }
        self.index = Index::Hashed(match &self.index {
            Index::Hashed(slots) => slots.grown(count),
            Index::Direct { .. } => {
                let mut slots = Slots::new(count);
                slots.restore(old.map(|(id, key)| (id, hash(key))));
                slots
            }
        });
    }
}

#[inline(always)]
fn hash(key: &[u64]) -> u64 {
    key.iter().fold(0, |state, &word| mix(state, word))
}

#[inline(always)]
fn same(stored: &[u64], id: u32, key: &[u64]) -> bool {
    let stored = &stored[id as usize * key.len()..][..key.len()];
    stored.iter().zip(key).fold(0, |difference, (a, b)| difference | (a ^ b)) == 0
}

#[inline(always)]
fn find_hashed(slots: &Slots, stored: &[u64], keys: &[u64], words: usize) -> Vec<u32> {
    let hashes: Vec<u64> = keys.chunks_exact(words).map(hash).collect();
    let mut ids = slots.candidates(&hashes, |id| stored.as_ptr().wrapping_add(id as usize * words));
    let key = |row: u32| &keys[row as usize * words..][..words];
    for row in positions(ids.iter().map(|&id| id != ABSENT)) {
        let id = &mut ids[row as usize];
        if !same(stored, *id, key(row)) {
            *id =
                slots.find(hashes[row as usize], |id| same(stored, id, key(row))).unwrap_or(ABSENT);
        }
    }
    ids
}

#[inline(always)]
fn insert_hashed(slots: &mut Slots, stored: &mut Vec<u64>, keys: &[u64], words: usize) -> Vec<u32> {
    let hashes: Vec<u64> = keys.chunks_exact(words).map(hash).collect();
    let mut ids = slots.candidates(&hashes, |id| stored.as_ptr().wrapping_add(id as usize * words));
    for ((id, key), hash) in ids.iter_mut().zip(keys.chunks_exact(words)).zip(hashes) {
        if *id == ABSENT || !same(stored, *id, key) {
            *id = slots.find(hash, |id| same(stored, id, key)).unwrap_or_else(|vacant| {
                let id = (stored.len() / words) as u32;
                stored.extend_from_slice(key);
                slots.occupy(vacant, hash, id)
            });
        }
    }
    ids
}
