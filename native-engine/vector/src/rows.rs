//! Spark's UnsafeRow: a bit per null, eight bytes per field, then the values of variable length,
//! each padded to eight bytes. A chunk is a run of rows, each after its length as a `u32`.

use arrow_buffer::ToByteSlice;

use crate::{Array, ArrayBuilder, Batch, DataType, Physical, view, with_slot};

const LENGTH: usize = size_of::<u32>();
/// A decimal of more than 18 digits takes this much, even when it is null.
pub(crate) const WIDE_DECIMAL: usize = 16;

#[inline]
pub(crate) fn null_bytes(fields: usize) -> usize {
    fields.div_ceil(64) * 8
}

/// The size of each row.
pub fn sizes(columns: &[impl AsRef<Array>], len: usize) -> Vec<usize> {
    let wide = columns.iter().filter(|c| c.as_ref().data_type().physical() == Physical::I128);
    let fixed = null_bytes(columns.len()) + 8 * columns.len() + WIDE_DECIMAL * wide.count();
    let mut sizes = vec![fixed; len];
    for column in columns.iter().map(AsRef::as_ref).filter(|c| c.data_type().is_view()) {
        let views = column.values::<u128>();
        column.for_each_valid(|row| sizes[row] += view::len(views[row]).next_multiple_of(8));
    }
    sizes
}

pub fn encode(batch: &Batch) -> Vec<u8> {
    let columns = batch.flatten();
    let sizes = sizes(&columns, batch.len);
    let mut chunk = vec![0; sizes.iter().sum::<usize>() + LENGTH * batch.len];
    let mut end = 0;
    let starts = sizes.iter().map(|&size| {
        chunk[end..][..LENGTH].copy_from_slice(&(size as u32).to_le_bytes());
        end += LENGTH + size;
        end - size
    });
    let starts: Vec<usize> = starts.collect();
    let fields = null_bytes(columns.len());
    let mut cursors = vec![fields + 8 * columns.len(); batch.len];
    for (number, column) in columns.iter().enumerate() {
        let field = fields + 8 * number;
        let mut append = |row: usize, bytes: &[u8], reserved: usize| {
            let (start, cursor) = (starts[row], cursors[row]);
            let location = (cursor as u64) << 32 | bytes.len() as u64;
            chunk[start + field..][..8].copy_from_slice(&location.to_le_bytes());
            chunk[start + cursor..][..bytes.len()].copy_from_slice(bytes);
            cursors[row] += reserved;
        };
        match column.data_type().physical() {
            Physical::View => column.for_each_valid(|row| {
                let bytes = column.bytes(row);
                append(row, bytes, bytes.len().next_multiple_of(8));
            }),
            Physical::I128 => {
                column.values::<i128>().iter().enumerate().for_each(|(row, &value)| {
                    let len = if column.is_valid(row) { twos_complement_len(value) } else { 0 };
                    append(row, &value.to_be_bytes()[WIDE_DECIMAL - len..], WIDE_DECIMAL);
                })
            }
            _ => with_slot!(column.data_type(), T => {
                let values = column.values::<T>();
                column.for_each_valid(|row| {
                    chunk[starts[row] + field..][..size_of::<T>()]
                        .copy_from_slice(values[row].to_byte_slice());
                })
            }),
        }
        column.for_each_null(|row| chunk[starts[row] + number / 8] |= 1 << (number % 8));
    }
    chunk
}

/// The rows of a chunk.
pub fn split(mut chunk: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (length, rest) = chunk.split_first_chunk()?;
        let (row, rest) = rest.split_at(u32::from_le_bytes(*length) as usize);
        chunk = rest;
        Some(row)
    })
}

pub fn decode(chunk: &[u8], types: &[DataType]) -> Batch {
    let rows: Vec<&[u8]> = split(chunk).collect();
    let columns = types.iter().enumerate().map(|(number, &data_type)| {
        let field = null_bytes(types.len()) + 8 * number;
        let slots = rows.iter().map(|row| {
            let valid = row[number / 8] >> (number % 8) & 1 == 0;
            valid.then(|| (*row, u64::from_le_bytes(row[field..][..8].try_into().unwrap())))
        });
        let values = slots.clone().map(|slot| {
            slot.map(|(row, location)| {
                &row[(location >> 32) as usize..][..location as u32 as usize]
            })
        });
        match data_type.physical() {
            Physical::View => {
                let mut builder = ArrayBuilder::new(data_type);
                values.for_each(|value| builder.push_option(value));
                builder.finish()
            }
            Physical::I128 => {
                Array::from_options(data_type, values.map(|v| v.map(from_big_endian)))
            }
            _ => with_slot!(data_type, T => {
                Array::from_options(data_type, slots.map(|slot| slot.map(|(_, bits)| bits as T)))
            }),
        }
        .into()
    });
    Batch::new(columns.collect(), rows.len())
}

/// The length of `BigInteger.toByteArray`.
pub fn twos_complement_len(value: i128) -> usize {
    (128 - (value ^ (value >> 127)).leading_zeros() as usize) / 8 + 1
}

/// A two's complement number, of which only the last sixteen bytes count.
#[inline]
pub fn from_big_endian(bytes: &[u8]) -> i128 {
    let sign = bytes.first().map_or(0, |&first| (first as i8 >> 7) as i128);
    bytes.iter().fold(sign, |value, &byte| value << 8 | byte as i128)
}
