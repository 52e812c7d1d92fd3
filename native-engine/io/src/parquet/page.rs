use arrow_buffer::BooleanBuffer;
use ferro_vector::selection::gather;
use ferro_vector::{Array, ArrayBuilder, ArrayRef, NullBuffer, Result, Vector};

use super::damaged;
use super::hybrid::HybridDecoder;
use super::simd::spread;

/// Below this share of the rows, picking single values beats unpacking them all.
const SPARSE: usize = 12;

/// A page's values, which leave out the nulls.
pub enum Values {
    Plain(Array),
    Indices(HybridDecoder),
}

/// A column chunk's dictionary. From the first null row on, it has a null as its last entry.
pub struct Dictionary {
    values: ArrayRef,
    len: u32,
}

impl Dictionary {
    pub fn new(values: Array) -> Self {
        Self { len: values.len() as u32, values: values.into() }
    }

    fn add_null(&mut self) {
        if self.values.len() == self.len as usize {
            let mut builder = ArrayBuilder::new(self.values.data_type());
            builder.append(&self.values);
            builder.push_null();
            self.values = builder.finish().into();
        }
    }

    fn check(&self, indices: &[u32]) -> Result<()> {
        let valid = indices.iter().copied().max().is_none_or(|max| max < self.len);
        if valid { Ok(()) } else { Err(damaged("an index is outside the dictionary")) }
    }
}

/// A data page, read from front to back.
pub struct DataPage {
    rows: usize,
    valid: Option<BooleanBuffer>,
    values: Values,
    next_row: usize,
    next_value: usize,
}

impl DataPage {
    pub fn new(rows: usize, valid: Option<BooleanBuffer>, values: Values) -> Self {
        Self { rows, valid, values, next_row: 0, next_value: 0 }
    }

    pub fn remaining(&self) -> usize {
        self.rows - self.next_row
    }

    /// Moves past `len` rows. Returns their nulls, and where their values start and how many they are.
    pub fn advance(&mut self, len: usize) -> (Option<NullBuffer>, usize, usize) {
        let nulls =
            self.valid.as_ref().map(|valid| NullBuffer::new(valid.slice(self.next_row, len)));
        let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
        let count = len - nulls.as_ref().map_or(0, NullBuffer::null_count);
        self.next_row += len;
        self.next_value += count;
        (nulls, self.next_value - count, count)
    }

    /// Reads the next `len` rows, or the `selection` among them.
    pub fn read(
        &mut self,
        len: usize,
        selection: Option<&[u32]>,
        dictionary: Option<&mut Dictionary>,
    ) -> Result<Vector> {
        let (nulls, start, count) = self.advance(len);
        let (offsets, selected_nulls) = match (selection, &nulls) {
            (Some(rows), Some(nulls)) => {
                rank(rows, nulls, count).map(|(o, n)| (Some(o), Some(n))).unwrap_or_default()
            }
            _ => (None, None),
        };
        let offsets = offsets.as_deref().or(selection);
        let spread_rows = |dense: &[u32], nulls: &NullBuffer, filler| {
            let words: Vec<u64> = nulls.inner().bit_chunks().iter_padded().collect();
            let bytes = arrow_buffer::ToByteSlice::to_byte_slice(&words[..]);
            let mut rows = spread(dense, &bytes[..len.div_ceil(8)], filler);
            rows.truncate(len);
            rows
        };
        let decoder = match &mut self.values {
            Values::Indices(decoder) => decoder,
            Values::Plain(values) => {
                let values = values.slice(start, count);
                return Ok(match (offsets, nulls) {
                    _ if count == 0 => {
                        Vector::null(values.data_type(), selection.map_or(len, <[_]>::len))
                    }
                    (Some(offsets), _) => values.take(offsets).with_nulls(selected_nulls).into(),
                    (None, None) => values.into(),
                    (None, Some(nulls)) => {
                        let offsets =
                            spread_rows(&(0..count as u32 + 8).collect::<Vec<_>>(), &nulls, 0);
                        values.take(&offsets).with_nulls(Some(nulls)).into()
                    }
                });
            }
        };
        let dictionary = dictionary.ok_or_else(|| damaged("the dictionary is missing"))?;
        if nulls.is_some() {
            dictionary.add_null();
        }
        let null = dictionary.len;
        let indices = match offsets {
            Some(offsets) if count == 0 => vec![null; offsets.len()],
            Some(offsets) => {
                let mut indices = if offsets.len() * SPARSE < count {
                    decoder.pick(start, offsets)?
                } else {
                    gather(&decoder.read(start, count)?, offsets)
                };
                dictionary.check(&indices)?;
                if let Some(nulls) = selected_nulls {
                    (!nulls.inner()).set_indices().for_each(|row| indices[row] = null);
                }
                indices
            }
            None => {
                let mut indices = decoder.read(start, count)?;
                dictionary.check(&indices[..count])?;
                match nulls {
                    Some(nulls) => spread_rows(&indices, &nulls, null),
                    None => {
                        indices.truncate(count);
                        indices
                    }
                }
            }
        };
        Ok(Vector::dictionary(dictionary.values.clone(), indices))
    }
}

/// For each row, the offset of its value among the `count` that are not null, and which rows are
/// null. A null row gets the offset of a neighbour. `None` if there are no values.
fn rank(rows: &[u32], nulls: &NullBuffer, count: usize) -> Option<(Vec<u32>, NullBuffer)> {
    let last = count.checked_sub(1)? as u32;
    let mut before = 0;
    let words = nulls.inner().bit_chunks().iter_padded().map(|word| {
        before += word.count_ones();
        (word, before - word.count_ones())
    });
    let words: Vec<(u64, u32)> = words.collect();
    let mut offsets = vec![0; rows.len()];
    let valid = BooleanBuffer::collect_bool(rows.len(), |position| {
        let row = rows[position];
        let (word, before) = words[row as usize / 64];
        offsets[position] = (before + (word & ((1 << (row % 64)) - 1)).count_ones()).min(last);
        word >> (row % 64) & 1 == 1
    });
    Some((offsets, valid.into()))
}
