//! Nested values, byte for byte as Spark's UnsafeRow holds them. Equal values have equal bytes, so
//! every operator can carry and group them as strings.
//!
//! A struct is a row. An array is its length, a bit per null, a slot per element, and the values of
//! variable length. A map is the size of its array of keys, that array, and one of its values.

use std::ops::Range;

use arrow_buffer::{BooleanBuffer, Buffer};

use crate::builder::DATA_BUFFER_BYTES;
use crate::rows::{self, WIDE_DECIMAL, from_big_endian, null_bytes, twos_complement_len};
use crate::{Array, Batch, DataType, NullBuffer, Physical, Value, view, with_slot};

const WORD: usize = 8;

#[inline]
fn word(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(*bytes[at..].first_chunk().expect("a whole word"))
}

#[inline]
fn is_set(bits: &[u8], number: usize) -> bool {
    bits[number / 8] >> (number % 8) & 1 == 1
}

#[inline(always)]
fn slot_width(physical: Physical) -> usize {
    match physical {
        Physical::I8 => 1,
        Physical::I16 => 2,
        Physical::I32 | Physical::F32 => 4,
        _ => WORD,
    }
}

/// The value in the slot with this number, of those that begin at `slots`.
#[inline(always)]
fn read(bytes: &[u8], slots: usize, number: usize, physical: Physical) -> Value<'_> {
    fn slot<const WIDTH: usize>(slots: &[u8], number: usize) -> [u8; WIDTH] {
        slots.as_chunks().0[number]
    }
    let slots = &bytes[slots..];
    let located = || {
        let location = u64::from_le_bytes(slot(slots, number));
        &bytes[(location >> 32) as usize..][..location as u32 as usize]
    };
    match physical {
        Physical::View => Value::Bytes(located()),
        Physical::I128 => Value::Wide(from_big_endian(located())),
        Physical::F64 => Value::Float(f64::from_le_bytes(slot(slots, number))),
        Physical::F32 => Value::Float(f32::from_le_bytes(slot(slots, number)).into()),
        Physical::I64 => Value::Integer(i64::from_le_bytes(slot(slots, number))),
        Physical::I32 => Value::Integer(i32::from_le_bytes(slot(slots, number)).into()),
        Physical::I16 => Value::Integer(i16::from_le_bytes(slot(slots, number)).into()),
        Physical::I8 => Value::Integer(i8::from_le_bytes(slot(slots, number)).into()),
    }
}

#[inline(always)]
pub fn field<'a>(types: &[DataType], row: &'a [u8], number: usize) -> Value<'a> {
    if is_set(row, number) {
        return Value::Null;
    }
    read(row, null_bytes(types.len()) + WORD * number, 0, types[number].physical())
}

/// An array's elements.
#[derive(Clone, Copy)]
pub struct List<'a> {
    bytes: &'a [u8],
    physical: Physical,
    pub len: usize,
}

impl<'a> List<'a> {
    #[inline]
    pub fn new(element: DataType, bytes: &'a [u8]) -> Self {
        Self { bytes, physical: element.physical(), len: word(bytes, 0) as usize }
    }

    #[inline(always)]
    pub fn get(self, number: usize) -> Value<'a> {
        if is_set(&self.bytes[WORD..], number) {
            return Value::Null;
        }
        read(self.bytes, WORD + null_bytes(self.len), number, self.physical)
    }

    #[inline]
    pub fn iter(self) -> impl ExactSizeIterator<Item = Value<'a>> + DoubleEndedIterator + Clone {
        (0..self.len).map(move |number| self.get(number))
    }

    /// The slots, if they hold the elements themselves and none is null.
    #[inline]
    pub fn dense(self) -> Option<&'a [u8]> {
        let (nulls, slots) = self.bytes[WORD..].split_at(null_bytes(self.len));
        let fixed = !matches!(self.physical, Physical::View | Physical::I128);
        (fixed && nulls.as_chunks().0.iter().all(|bits| bits == &[0; WORD]))
            .then(|| &slots[..slot_width(self.physical) * self.len])
    }
}

/// A map's arrays of keys and of values.
pub fn map_parts(map: &[u8]) -> (&[u8], &[u8]) {
    map[WORD..].split_at(word(map, 0) as usize)
}

/// A struct's fields, an array's elements, or a map's keys and values in turn.
pub fn children(
    data_type: DataType,
    bytes: &[u8],
) -> impl ExactSizeIterator<Item = (DataType, Value<'_>)> {
    let len = match data_type {
        DataType::Struct(types) => types.len(),
        DataType::Map(..) => 2 * word(bytes, WORD) as usize,
        _ => word(bytes, 0) as usize,
    };
    (0..len).map(move |number| match data_type {
        DataType::Struct(types) => (types[number], field(types, bytes, number)),
        DataType::Array(&element) => (element, List::new(element, bytes).get(number)),
        DataType::Map(&key, &value) => {
            let (keys, values) = map_parts(bytes);
            let (element, array) = if number % 2 == 0 { (key, keys) } else { (value, values) };
            (element, List::new(element, array).get(number / 2))
        }
        _ => unreachable!("{data_type:?} is not nested"),
    })
}

/// Fills the slot at `at` of the container that begins at `start`. A value of variable length is
/// appended, in at least `room` bytes.
#[inline(always)]
fn write(
    out: &mut Vec<u8>,
    start: usize,
    at: usize,
    physical: Physical,
    value: Value,
    room: usize,
) {
    let mut append = |bytes: &[u8]| {
        let offset = out.len() - start;
        out.extend_from_slice(bytes);
        out.resize(start + offset + bytes.len().next_multiple_of(WORD).max(room), 0);
        (offset as u64) << 32 | bytes.len() as u64
    };
    let bits = match value {
        Value::Null if room == 0 => return,
        Value::Null => append(&[]),
        Value::Integer(value) => value as u64,
        Value::Float(value) if physical == Physical::F32 => (value as f32).to_bits().into(),
        Value::Float(value) => value.to_bits(),
        Value::Wide(value) => {
            append(&value.to_be_bytes()[WIDE_DECIMAL - twos_complement_len(value)..])
        }
        Value::Bytes(bytes) => append(bytes),
    };
    let bits = bits.to_le_bytes();
    match slot_width(physical) {
        WORD => out[at..at + WORD].copy_from_slice(&bits),
        4 => out[at..at + 4].copy_from_slice(&bits[..4]),
        width => out[at..at + width].copy_from_slice(&bits[..width]),
    }
}

#[inline]
pub fn write_struct<'a>(
    out: &mut Vec<u8>,
    types: &[DataType],
    values: impl Iterator<Item = Value<'a>>,
) {
    let (start, slots) = (out.len(), out.len() + null_bytes(types.len()));
    out.resize(slots + WORD * types.len(), 0);
    for (number, (&data_type, value)) in types.iter().zip(values).enumerate() {
        out[start + number / 8] |= (value.is_null() as u8) << (number % 8);
        let physical = data_type.physical();
        let room = if physical == Physical::I128 { WIDE_DECIMAL } else { 0 };
        write(out, start, slots + WORD * number, physical, value, room);
    }
}

#[inline]
pub fn write_array<'a>(
    out: &mut Vec<u8>,
    element: DataType,
    values: impl ExactSizeIterator<Item = Value<'a>>,
) {
    let (start, physical) = (out.len(), element.physical());
    let slots = begin_array(out, values.len(), physical);
    for (number, value) in values.enumerate() {
        if value.is_null() {
            out[start + WORD + number / 8] |= 1 << (number % 8);
        }
        write(out, start, slots + slot_width(physical) * number, physical, value, 0);
    }
}

/// Appends an array's length, and zeros for its nulls and slots. Returns where the slots begin.
#[inline(always)]
fn begin_array(out: &mut Vec<u8>, len: usize, physical: Physical) -> usize {
    let (start, slots) = (out.len(), out.len() + WORD + null_bytes(len));
    let end = slots + (slot_width(physical) * len).next_multiple_of(WORD);
    if end - start <= 8 * WORD {
        // A copy of a fixed size needs no call.
        out.extend_from_slice(&[0; 8 * WORD]);
    }
    out.resize(end, 0);
    out[start..start + WORD].copy_from_slice(&(len as u64).to_le_bytes());
    slots
}

/// As `write_array`, for the elements of several lists.
#[inline]
pub fn write_joined(out: &mut Vec<u8>, element: DataType, lists: &[List]) {
    if !lists.iter().all(|list| list.dense().is_some()) {
        let values: Vec<_> = lists.iter().flat_map(|list| list.iter()).collect();
        return write_array(out, element, values.into_iter());
    }
    let mut at = begin_array(out, lists.iter().map(|list| list.len).sum(), element.physical());
    for slots in lists.iter().filter_map(|list| list.dense()) {
        out[at..at + slots.len()].copy_from_slice(slots);
        at += slots.len();
    }
}

/// As `write_array`, for a run of a column's values.
#[inline]
pub fn write_elements(out: &mut Vec<u8>, elements: &Array, rows: Range<usize>) {
    let data_type = elements.data_type();
    let physical = data_type.physical();
    if physical == Physical::I128 || rows.clone().any(|row| !elements.is_valid(row)) {
        return write_array(out, data_type, rows.map(|row| elements.value(row)));
    }
    let (start, slots) = (out.len(), begin_array(out, rows.len(), physical));
    if physical == Physical::View {
        for (number, view) in elements.values::<u128>()[rows].iter().enumerate() {
            let value = Value::Bytes(elements.resolve(view));
            write(out, start, slots + WORD * number, Physical::View, value, 0);
        }
    } else {
        with_slot!(data_type, T => {
            let slots = out[slots..].as_chunks_mut().0.iter_mut();
            slots.zip(&elements.values::<T>()[rows]).for_each(|(to, value)| *to = value.to_le_bytes());
        });
    }
}

/// Writes a map, given what writes each of its two arrays.
#[inline]
pub fn write_parts(
    out: &mut Vec<u8>,
    keys: impl FnOnce(&mut Vec<u8>),
    values: impl FnOnce(&mut Vec<u8>),
) {
    let start = out.len();
    out.extend([0; WORD]);
    keys(out);
    let size = (out.len() - start - WORD) as u64;
    out[start..start + WORD].copy_from_slice(&size.to_le_bytes());
    values(out);
}

pub fn write_map<'a>(
    out: &mut Vec<u8>,
    (key, value): (DataType, DataType),
    entries: impl ExactSizeIterator<Item = (Value<'a>, Value<'a>)> + Clone,
) {
    let keys = entries.clone().map(|entry| entry.0);
    write_parts(
        out,
        |out| write_array(out, key, keys),
        |out| write_array(out, value, entries.map(|entry| entry.1)),
    );
}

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
