//! Takes whole columns of nested values apart, and puts them together.

use std::ops::Range;

use arrow_buffer::{BooleanBuffer, Buffer, MutableBuffer};

use super::{List, WORD, is_set, read, slot_width, word};
use crate::builder::DATA_BUFFER_BYTES;
use crate::rows::{self, null_bytes};
use crate::{Array, Batch, DataType, NullBuffer, Physical, view, with_slot};

/// One field of a column of structs.
pub fn fields(structs: &Array, types: &[DataType], number: usize) -> Array {
    let at = null_bytes(types.len()) + WORD * number;
    let place =
        |row| (structs.is_valid(row) && !is_set(structs.bytes(row), number)).then_some((row, at));
    extract(structs, types[number], &(0..structs.len()).map(place).collect::<Vec<_>>())
}

/// The values in some slots of a nested column, each given by its row and its offset there. Strings
/// and nested values stay in that column's buffers.
fn extract(parents: &Array, data_type: DataType, places: &[Option<(usize, usize)>]) -> Array {
    let views = parents.values::<u128>();
    let values = match data_type.physical() {
        Physical::View => {
            let view = |(row, at): (usize, usize)| {
                let (bytes, (buffer, base)) =
                    (parents.resolve(&views[row]), view::location(views[row]));
                let (offset, len) =
                    ((word(bytes, at) >> 32) as usize, word(bytes, at) as u32 as usize);
                let own = view::new(bytes, offset, len, buffer);
                if len > view::MAX_INLINE {
                    view::relocate(own, buffer, base + offset)
                } else {
                    own
                }
            };
            parents
                .with_views(data_type, places.iter().map(|place| place.map_or(0, view)).collect())
        }
        Physical::I128 => {
            let value = |(row, at)| read(parents.bytes(row), at, 0, Physical::I128);
            return Array::from_values(
                data_type,
                places.iter().map(|place| place.map(value).into()),
            );
        }
        _ => with_slot!(data_type, T => {
            let value = |(row, at): (usize, usize)| T::from_le_bytes(*parents.resolve(&views[row])[at..].first_chunk().expect("a slot"));
            Array::new(data_type, places.iter().map(|place| place.map_or(0, value)).collect())
        }),
    };
    values.with_nulls(Some(
        BooleanBuffer::collect_bool(places.len(), |at| places[at].is_some()).into(),
    ))
}

/// A column of arrays, as one of all their elements. A null array has none.
pub struct Elements {
    pub values: Array,
    /// Where each row's elements begin, and last where they all end.
    pub offsets: Vec<u32>,
}

impl Elements {
    pub fn of(arrays: &Array) -> Self {
        let element = arrays.data_type().children()[0];
        Self::of_dense(arrays, element).unwrap_or_else(|| Self::of_any(arrays, element))
    }

    fn of_dense(arrays: &Array, element: DataType) -> Option<Self> {
        let (mut slots, mut offsets, mut count) = (MutableBuffer::new(0), vec![0], 0);
        for row in 0..arrays.len() {
            if arrays.is_valid(row) {
                let list = List::new(element, arrays.bytes(row));
                slots.extend_from_slice(list.dense()?);
                count += list.len as u32;
            }
            offsets.push(count);
        }
        Some(Self { values: Array::from_buffers(element, slots.into(), Vec::new()), offsets })
    }

    fn of_any(arrays: &Array, element: DataType) -> Self {
        let (mut places, mut offsets, width) =
            (Vec::new(), vec![0], slot_width(element.physical()));
        for row in 0..arrays.len() {
            if arrays.is_valid(row) {
                let List { bytes, len, .. } = List::new(element, arrays.bytes(row));
                let place = |n: usize| {
                    (!is_set(&bytes[WORD..], n))
                        .then_some((row, WORD + null_bytes(len) + width * n))
                };
                places.extend((0..len).map(place));
            }
            offsets.push(places.len() as u32);
        }
        Self { values: extract(arrays, element, &places), offsets }
    }

    pub fn range(&self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }
}

/// The column whose rows `write` gives, but for those that are null.
pub fn build(
    data_type: DataType,
    valid: impl Iterator<Item = bool>,
    mut write: impl FnMut(usize, &mut Vec<u8>),
) -> Array {
    let (mut buffers, mut bytes, mut views) = (Vec::new(), Vec::new(), Vec::new());
    let valid = valid.enumerate().map(|(row, valid)| {
        if bytes.len() >= DATA_BUFFER_BYTES {
            buffers.push(Buffer::from_vec(std::mem::take(&mut bytes)));
        }
        let start = bytes.len();
        if valid {
            write(row, &mut bytes);
        }
        views.push(view::new(&bytes, start, bytes.len() - start, buffers.len()));
        valid
    });
    let nulls = NullBuffer::from(valid.collect::<Vec<_>>());
    buffers.push(Buffer::from_vec(bytes));
    Array::from_buffers(data_type, Buffer::from_vec(views), buffers).with_nulls(Some(nulls))
}

/// The column of structs that have these fields, written a field at a time.
pub fn structs(data_type: DataType, fields: Batch) -> Array {
    let (mut buffers, mut views) = (Vec::new(), Vec::with_capacity(fields.len));
    for part in fields.bounded(DATA_BUFFER_BYTES) {
        let chunk = rows::encode(&part);
        views.extend(rows::split(&chunk).map(|row| {
            view::new(&chunk, row.as_ptr().addr() - chunk.as_ptr().addr(), row.len(), buffers.len())
        }));
        buffers.push(Buffer::from_vec(chunk));
    }
    Array::from_buffers(data_type, Buffer::from_vec(views), buffers)
}
