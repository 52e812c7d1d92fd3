//! Spark's `hash` and `xxhash64`, bit for bit: each column's hash seeds the next, and a null
//! leaves the seed as it is.

use ferro_vector::nested::{List, children};
use ferro_vector::rows::twos_complement_len;
use ferro_vector::{Array, ArrayRef, DataType, Physical, Value, with_integer};
use twox_hash::XxHash64;

use super::Call;
use super::arithmetic::normalize;
use crate::Kernel;

pub fn bind(call: &Call) -> Option<Kernel> {
    let seed = call.literal(call.arguments.len().checked_sub(1)?);
    let mut kernel = match call.name {
        "murmur3" => {
            let seed = seed?.values::<u32>()[0];
            Kernel::new(move |columns| {
                Ok(Array::new(DataType::Int, hash_rows::<Murmur3>(columns, seed)))
            })
        }
        "xxhash64" => {
            let seed = seed?.values::<u64>()[0];
            Kernel::new(move |columns| {
                Ok(Array::new(DataType::Long, hash_rows::<Xx64>(columns, seed)))
            })
        }
        _ => return None,
    };
    kernel.arity = call.arguments.len() - 1;
    Some(kernel)
}

pub trait SparkHash {
    type Output: Copy;
    fn int(value: u32, seed: Self::Output) -> Self::Output;
    fn long(value: u64, seed: Self::Output) -> Self::Output;
    fn bytes(value: &[u8], seed: Self::Output) -> Self::Output;
}

/// The hash of each row of one or more columns.
pub fn hash_rows<H: SparkHash>(columns: &[ArrayRef], seed: H::Output) -> Vec<H::Output> {
    let mut hashes = vec![seed; columns[0].len()];
    for column in columns {
        let seeds = column.nulls().map(|_| hashes.clone());
        let rows = hashes.iter_mut();
        match column.data_type().physical() {
            Physical::I64 => rows.zip(column.values()).for_each(|(h, &v)| *h = H::long(v, *h)),
            Physical::F32 => rows
                .zip(column.values::<f32>())
                .for_each(|(h, &v)| *h = H::int(normalize(v).to_bits(), *h)),
            Physical::F64 => rows
                .zip(column.values::<f64>())
                .for_each(|(h, &v)| *h = H::long(normalize(v).to_bits(), *h)),
            Physical::I128 => rows.zip(column.values::<i128>()).for_each(|(h, v)| {
                *h = H::bytes(&v.to_be_bytes()[16 - twos_complement_len(*v)..], *h);
            }),
            Physical::View if column.data_type().is_nested() => {
                rows.enumerate().for_each(|(row, h)| {
                    *h = hash_value::<H>(column.data_type(), column.value(row), *h);
                })
            }
            Physical::View => rows.zip(column.iter_bytes()).for_each(|(h, v)| *h = H::bytes(v, *h)),
            _ => with_integer!(column.data_type(),
                T => rows.zip(column.values::<T>()).for_each(|(h, &v)| *h = H::int(v as u32, *h)),
                _ => unreachable!()),
        }
        if let Some(seeds) = seeds {
            column.for_each_null(|row| hashes[row] = seeds[row]);
        }
    }
    hashes
}

#[inline(always)]
pub fn hash_value<H: SparkHash>(data_type: DataType, value: Value, seed: H::Output) -> H::Output {
    match value {
        Value::Null => seed,
        Value::Integer(value) if data_type.width() == 8 => H::long(value as u64, seed),
        Value::Integer(value) => H::int(value as u32, seed),
        Value::Float(value) if data_type.width() == 8 => H::long(normalize(value).to_bits(), seed),
        Value::Float(value) => H::int(normalize(value as f32).to_bits(), seed),
        Value::Wide(value) => {
            H::bytes(&value.to_be_bytes()[16 - twos_complement_len(value)..], seed)
        }
        Value::Bytes(bytes) if data_type.is_nested() => hash_nested::<H>(data_type, bytes, seed),
        Value::Bytes(bytes) => H::bytes(bytes, seed),
    }
}

fn hash_nested<H: SparkHash>(data_type: DataType, bytes: &[u8], mut seed: H::Output) -> H::Output {
    let DataType::Array(&element) = data_type else {
        let parts = children(data_type, bytes);
        return parts.fold(seed, |seed, (child, value)| hash_value::<H>(child, value, seed));
    };
    let list = List::new(element, bytes);
    match (element.physical(), list.dense()) {
        (Physical::I32, Some(slots)) => {
            for &slot in slots.as_chunks().0 {
                seed = H::int(u32::from_le_bytes(slot), seed);
            }
        }
        _ => {
            for number in 0..list.len {
                seed = hash_value::<H>(element, list.get(number), seed);
            }
        }
    }
    seed
}

/// Murmur3's 32-bit form, but for Spark's own handling of the last few bytes.
pub struct Murmur3;

impl Murmur3 {
    #[inline]
    fn mix(state: u32, word: u32) -> u32 {
        let word = word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
        (state ^ word).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
    }

    #[inline]
    fn finish(state: u32, len: usize) -> u32 {
        let state = state ^ len as u32;
        let state = (state ^ state >> 16).wrapping_mul(0x85eb_ca6b);
        let state = (state ^ state >> 13).wrapping_mul(0xc2b2_ae35);
        state ^ state >> 16
    }
}

impl SparkHash for Murmur3 {
    type Output = u32;

    #[inline]
    fn int(value: u32, seed: u32) -> u32 {
        Self::finish(Self::mix(seed, value), 4)
    }

    #[inline]
    fn long(value: u64, seed: u32) -> u32 {
        Self::finish(Self::mix(Self::mix(seed, value as u32), (value >> 32) as u32), 8)
    }

    #[inline]
    fn bytes(value: &[u8], seed: u32) -> u32 {
        let (words, tail) = value.as_chunks();
        let state =
            words.iter().fold(seed, |state, word| Self::mix(state, u32::from_le_bytes(*word)));
        let state = tail.iter().fold(state, |state, &byte| Self::mix(state, byte as i8 as u32));
        Self::finish(state, value.len())
    }
}

pub struct Xx64;

impl SparkHash for Xx64 {
    type Output = u64;

    #[inline]
    fn int(value: u32, seed: u64) -> u64 {
        Self::bytes(&value.to_le_bytes(), seed)
    }

    #[inline]
    fn long(value: u64, seed: u64) -> u64 {
        Self::bytes(&value.to_le_bytes(), seed)
    }

    #[inline]
    fn bytes(value: &[u8], seed: u64) -> u64 {
        XxHash64::oneshot(seed, value)
    }
}
