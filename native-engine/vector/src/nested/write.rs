//! Writes one nested value.

use std::ops::Range;

use super::{List, WORD, slot_width};
use crate::rows::{WIDE_DECIMAL, null_bytes, twos_complement_len};
use crate::{Array, DataType, Physical, Value, with_slot};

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
    if physical == Physical::I128
        || elements.nulls().is_some_and(|nulls| rows.clone().any(|row| nulls.is_null(row)))
    {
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
