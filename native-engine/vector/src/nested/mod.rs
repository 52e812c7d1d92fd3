//! Nested values, byte for byte as Spark's UnsafeRow holds them. Equal values have equal bytes, so
//! every operator can carry and group them as strings.
//!
//! A struct is a row. An array is its length, a bit per null, a slot per element, and the values of
//! variable length. A map is the size of its array of keys, that array, and one of its values.

mod columns;
mod write;

pub use columns::{Elements, build, fields, structs};
pub use write::{write_array, write_elements, write_joined, write_map, write_parts, write_struct};

use crate::rows::{from_big_endian, null_bytes};
use crate::{DataType, Physical, Value};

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

    #[inline]
    pub fn has_nulls(self) -> bool {
        self.bytes[WORD..][..null_bytes(self.len)]
            .as_chunks()
            .0
            .iter()
            .any(|bits| bits != &[0; WORD])
    }

    /// The slots, if they hold the elements themselves and none is null.
    #[inline]
    pub fn dense(self) -> Option<&'a [u8]> {
        let fixed = !matches!(self.physical, Physical::View | Physical::I128);
        (fixed && !self.has_nulls()).then(|| {
            &self.bytes[WORD + null_bytes(self.len)..][..slot_width(self.physical) * self.len]
        })
    }

    /// Where the first element lies that equals `wanted`, which may be null.
    #[inline(always)]
    pub fn position(self, wanted: Value, element: DataType) -> Option<usize> {
        #[inline(always)]
        fn find<const WIDTH: usize>(slots: &[u8], wanted: [u8; WIDTH]) -> Option<usize> {
            slots.as_chunks().0.iter().position(|slot| *slot == wanted)
        }
        match (wanted, self.physical, self.dense()) {
            (Value::Integer(n), Physical::I32, Some(slots)) => {
                find(slots, (n as i32).to_le_bytes())
            }
            (Value::Integer(n), Physical::I64, Some(slots)) => find(slots, n.to_le_bytes()),
            (Value::Float(x), Physical::F64, Some(slots)) if x != 0.0 && !x.is_nan() => {
                find(slots, x.to_le_bytes())
            }
            (Value::Bytes(bytes), ..) if !element.is_nested() => {
                self.iter().position(|item| item.bytes() == Some(bytes))
            }
            _ => self.iter().position(|item| item.compare(wanted, element).is_eq()),
        }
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
