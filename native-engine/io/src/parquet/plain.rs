//! Parquet's plain encoding, read as Spark's types.

use arrow_buffer::{ArrowNativeType, Buffer};
use bytes::Bytes;
use ferro_vector::rows::from_big_endian;
use ferro_vector::{Array, DataType, Error, Result, view, with_slot};

use super::damaged;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Bits,
    /// Four bytes: a signed integer, or a float.
    Int32,
    Unsigned32,
    /// Eight bytes: a signed integer, or a double.
    Int64,
    Unsigned64,
    Millis,
    /// Nanoseconds of the day, then the Julian day.
    Int96,
    /// Each value after its length.
    Bytes,
    Fixed(usize),
}

/// How a column is stored, and what it is read as.
#[derive(Clone, Copy)]
pub struct Format {
    pub layout: Layout,
    pub data_type: DataType,
}

pub const JULIAN_EPOCH_DAY: i64 = 2_440_588;
pub const MICROS_PER_DAY: i64 = 86_400_000_000;

impl Format {
    pub fn decode(self, data: Bytes, count: usize) -> Result<Array> {
        let to = self.data_type;
        let prefix =
            |width: usize| data.get(..count * width).ok_or_else(|| damaged("too few values"));
        Ok(match self.layout {
            Layout::Bits => {
                let bits =
                    data.get(..count.div_ceil(8)).ok_or_else(|| damaged("too few values"))?;
                Array::booleans((0..count).map(|row| bits[row / 8] >> (row % 8) & 1 == 1))
            }
            Layout::Int32 => {
                with_slot!(to, T => map(to, prefix(4)?, |b| i32::from_le_bytes(b) as T))
            }
            Layout::Int64 => {
                with_slot!(to, T => map(to, prefix(8)?, |b| i64::from_le_bytes(b) as T))
            }
            Layout::Unsigned32 => map(to, prefix(4)?, |b| i64::from(u32::from_le_bytes(b))),
            Layout::Unsigned64 => map(to, prefix(8)?, |b| i128::from(u64::from_le_bytes(b))),
            Layout::Millis => {
                let millis = prefix(8)?.as_chunks().0.iter();
                let micros = millis.map(|&bytes| i64::from_le_bytes(bytes).checked_mul(1000));
                let micros: Option<Vec<i64>> = micros.collect();
                Array::new(to, micros.ok_or_else(|| Error::invalid("a timestamp is out of range"))?)
            }
            Layout::Int96 => map(to, prefix(12)?, |[nanos @ .., a, b, c, d]: [u8; 12]| {
                let days = i64::from(i32::from_le_bytes([a, b, c, d])) - JULIAN_EPOCH_DAY;
                days.wrapping_mul(MICROS_PER_DAY).wrapping_add(i64::from_le_bytes(nanos) / 1000)
            }),
            Layout::Fixed(width) if !to.is_view() => with_slot!(to, T => {
                let values = prefix(width)?.chunks_exact(width);
                Array::new(to, values.map(|bytes| from_big_endian(bytes) as T).collect())
            }),
            Layout::Fixed(width) => {
                let bytes = prefix(width)?;
                let views = (0..count).map(|row| view::new(bytes, row * width, width, 0));
                strings(to, views.collect(), data)
            }
            Layout::Bytes => {
                let mut views = Vec::with_capacity(prefix(4)?.len() / 4);
                let mut end = 0;
                for _ in 0..count {
                    let length =
                        data[end..].first_chunk().map(|len| u32::from_le_bytes(*len) as usize);
                    let length = length.filter(|len| end + 4 + len <= data.len());
                    let length = length.ok_or_else(|| damaged("a string passes the end"))?;
                    views.push(view::new(&data, end + 4, length, 0));
                    end += 4 + length;
                }
                strings(to, views, data)
            }
        })
    }
}

fn map<const N: usize, T: ArrowNativeType>(
    to: DataType,
    bytes: &[u8],
    convert: impl Fn([u8; N]) -> T,
) -> Array {
    Array::new(to, bytes.as_chunks().0.iter().map(|&value| convert(value)).collect())
}

fn strings(to: DataType, views: Vec<u128>, data: Bytes) -> Array {
    let long = views.iter().any(|&view| view::len(view) > view::MAX_INLINE);
    Array::from_buffers(
        to,
        Buffer::from_vec(views),
        long.then(|| data.into()).into_iter().collect(),
    )
}
