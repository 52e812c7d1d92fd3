use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ferro_vector::selection::group_rows;
use ferro_vector::{ArrayRef, Batch, BatchBuilder, Result};

use super::Side;
use super::band::BandIndex;
use crate::Context;
use crate::hash_table::{ABSENT, KeyTable, Nulls};
use crate::key_filter::KeySet;

/// What a table needs for each row besides the row.
const BYTES_PER_ROW: usize = 48;
/// Keys go in this many at a time: enough to show their range, and few enough to stay in cache.
const INSERT_ROWS: usize = 1 << 16;

/// A join's build side, which does not change once it is made.
pub struct JoinTable {
    /// After the rows comes one of nulls, for outer joins.
    pub columns: Vec<ArrayRef>,
    pub len: usize,
    pub keys: KeyTable,
    pub has_null_key: bool,
    /// The rows in the order of their keys' numbers, and where each number starts among them.
    /// `None` if each key's number is its only row.
    duplicates: Option<(Vec<u32>, Vec<u32>)>,
    pub band: Option<BandIndex>,
    key_sets: Vec<(usize, OnceLock<Option<Arc<KeySet>>>)>,
}

impl JoinTable {
    /// The memory that a table of these rows will need.
    pub fn size_for(rows: &BatchBuilder) -> usize {
        rows.size() + BYTES_PER_ROW * rows.len
    }

    pub fn new(cx: Context, mut rows: BatchBuilder, side: &Side) -> Result<Self> {
        let (len, key_columns) = (rows.len, &side.keys);
        rows.columns.iter_mut().for_each(|column| column.push_null());
        rows.len += 1;
        let rows: Batch = rows.finish();
        let key_rows = rows.project(key_columns).slice(0, len);
        let types: Vec<_> = key_rows.columns.iter().map(|column| column.data_type()).collect();
        let mut keys = KeyTable::new(&types, Nulls::Distinct);
        let mut ids = Vec::with_capacity(len);
        for chunk in key_rows.chunks(INSERT_ROWS) {
            cx.poll()?;
            ids.extend(keys.insert(&chunk.columns, chunk.len));
        }
        let columns = rows.flatten();
        Ok(Self {
            band: side.band.map(|[low, high]| BandIndex::new(&columns[low], &columns[high])),
            columns,
            len,
            has_null_key: ids.contains(&ABSENT),
            duplicates: (keys.len() < len).then(|| group_rows(&ids, keys.len())),
            keys,
            key_sets: key_columns.iter().map(|&column| (column, OnceLock::new())).collect(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn is_unique(&self) -> bool {
        self.duplicates.is_none() && self.band.is_none()
    }

    pub fn size(&self) -> usize {
        self.columns.iter().map(|column| column.size()).sum::<usize>()
            + self.keys.size()
            + if self.band.is_some() { 28 } else { 8 } * self.len
    }

    /// The positions, for `row`, of the rows that have a key's number.
    #[inline]
    pub fn matches(&self, id: u32) -> Range<u32> {
        match &self.duplicates {
            _ if id == ABSENT => 0..0,
            None => id..id + 1,
            Some((_, starts)) => starts[id as usize]..starts[id as usize + 1],
        }
    }

    #[inline]
    pub fn row(&self, position: u32) -> u32 {
        match (&self.band, &self.duplicates) {
            (Some(BandIndex { rows, .. }), _) | (_, Some((rows, _))) => rows[position as usize],
            _ => position,
        }
    }

    /// The values of one of the keys, if its type allows a set of them.
    pub fn key_set(&self, key: usize) -> Option<Arc<KeySet>> {
        let (column, set) = &self.key_sets[key];
        set.get_or_init(|| KeySet::new(&self.columns[*column].slice(0, self.len)).map(Arc::new))
            .clone()
    }
}
