//! Frames: batches as bytes, for shuffles, broadcasts and spills. The reader knows the types.
//!
//! A frame is its row count, then for each column a flag and bitmap of nulls, and the values.
//! Numbers are stored as their distance from the least, in as few bytes as the greatest needs.
//! Strings are their lengths, stored likewise, then their bytes, under LZ4 where that pays.
//! A chunk is any run of whole frames.

use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, ToByteSlice};
use ferro_memory::{Host, InputId};
use ferro_vector::{
    Array, ArrayBuilder, Batch, BatchBuilder, DataType, Error, NullBuffer, Result, view, with_slot,
};
use num_traits::{AsPrimitive, FromBytes, PrimInt, WrappingAdd, WrappingSub};

use crate::MAX_BATCH_BYTES;

/// The most rows in a frame, which bounds what damaged bytes can make a reader allocate.
pub const MAX_ROWS: usize = 1 << 16;
const MIN_COMPRESSED_BYTES: usize = 128;

/// Appends a batch, as several frames if it is large.
pub fn encode(batch: &Batch, compress: bool, out: &mut Vec<u8>) {
    for part in batch.clone().chunks(MAX_ROWS).flat_map(|part| part.bounded(MAX_BATCH_BYTES)) {
        out.extend((part.len as u32).to_le_bytes());
        for column in &part.columns {
            encode_column(&column.flatten(), compress, out);
        }
    }
}

/// Appends one column of a frame.
pub fn encode_column(array: &Array, compress: bool, out: &mut Vec<u8>) {
    out.push(array.nulls().is_some() as u8);
    if let Some(nulls) = array.nulls() {
        out.extend(&nulls.inner().sliced()[..array.len().div_ceil(8)]);
    }
    if array.data_type().is_view() {
        return encode_strings(array, compress, out);
    }
    with_slot!(array.data_type(), T => match array.nulls() {
        None => pack(array.values::<T>(), out),
        Some(nulls) => {
            // Whatever lies in a null's slot must not widen the range.
            let mut values = array.values::<T>().to_vec();
            let filler = nulls.valid_indices().next().map_or(0, |row| values[row]);
            array.for_each_null(|row| values[row] = filler);
            pack(&values, out);
        }
    });
}

fn encode_strings(array: &Array, compress: bool, out: &mut Vec<u8>) {
    let views = array.values::<u128>();
    let mut lengths: Vec<i32> = views.iter().map(|&view| view::len(view) as i32).collect();
    array.for_each_null(|row| lengths[row] = 0);
    pack(&lengths, out);
    let total: usize = lengths.iter().map(|&len| len as usize).sum();
    let mut bytes = vec![0; total + view::MAX_INLINE];
    let mut end = 0;
    for (view, len) in views.iter().zip(lengths.iter().map(|&len| len as usize)) {
        if len <= view::MAX_INLINE {
            // A copy of a fixed size is far quicker, and the next string overwrites the excess.
            bytes[end..][..view::MAX_INLINE].copy_from_slice(&view.to_byte_slice()[4..]);
        } else {
            bytes[end..][..len].copy_from_slice(array.resolve(view));
        }
        end += len;
    }
    bytes.truncate(total);
    let compressed =
        (compress && total >= MIN_COMPRESSED_BYTES).then(|| lz4_flex::compress(&bytes));
    let stored = compressed.filter(|compressed| compressed.len() < total).unwrap_or(bytes);
    out.extend((stored.len() as u32).to_le_bytes());
    out.extend(stored);
}

trait Slot:
    ArrowNativeType
    + PrimInt
    + WrappingAdd
    + WrappingSub
    + AsPrimitive<u64>
    + FromBytes<Bytes: Sized + for<'a> TryFrom<&'a [u8]>>
{
    fn from_u64(value: u64) -> Self;

    fn read(bytes: &[u8]) -> Self {
        bytes.try_into().map_or(Self::zero(), |bytes| Self::from_le_bytes(&bytes))
    }
}

macro_rules! slot {
    ($($integer:ty),*) => {$(
        impl Slot for $integer {
            #[inline]
            fn from_u64(value: u64) -> Self {
                value as Self
            }
        }
    )*};
}
slot!(i8, i16, i32, i64, i128);

fn pack<T: Slot>(values: &[T], out: &mut Vec<u8>) {
    let (min, max) = values
        .iter()
        .fold((T::max_value(), T::min_value()), |(min, max), &v| (v.min(min), v.max(max)));
    let bits = 8 * size_of::<T>() - max.wrapping_sub(&min).leading_zeros() as usize;
    let width = if bits == 0 { 0 } else { bits.div_ceil(8).next_power_of_two() };
    out.push(width as u8);
    if width == size_of::<T>() {
        return out.extend(values.to_byte_slice());
    }
    out.extend(min.to_byte_slice());
    let offsets = values.iter().map(|value| AsPrimitive::<u64>::as_(value.wrapping_sub(&min)));
    match width {
        0 => {}
        1 => out.extend(offsets.map(|offset| offset as u8)),
        2 => out.extend(offsets.flat_map(|offset| (offset as u16).to_le_bytes())),
        4 => out.extend(offsets.flat_map(|offset| (offset as u32).to_le_bytes())),
        _ => out.extend(offsets.flat_map(u64::to_le_bytes)),
    }
}

fn damaged() -> Error {
    Error::invalid("a frame of shuffled or spilled rows is damaged")
}

fn take<'a>(input: &mut &'a [u8], len: usize) -> Result<&'a [u8]> {
    input.split_off(..len).ok_or_else(damaged)
}

fn take_len(input: &mut &[u8]) -> Result<usize> {
    Ok(i32::read(take(input, 4)?) as u32 as usize)
}

fn unpack<T: Slot>(input: &mut &[u8], out: &mut [T]) -> Result<()> {
    fn widen<T: Slot, const N: usize>(bytes: &[u8], min: T, out: &mut [T]) {
        for (slot, offset) in out.iter_mut().zip(bytes.as_chunks::<N>().0) {
            let mut wide = [0; 8];
            wide[..N].copy_from_slice(offset);
            *slot = min.wrapping_add(&T::from_u64(u64::from_le_bytes(wide)));
        }
    }
    let width = take(input, 1)?[0] as usize;
    if width == size_of::<T>() {
        let values = take(input, size_of_val(out))?.chunks_exact(size_of::<T>());
        out.iter_mut().zip(values).for_each(|(slot, bytes)| *slot = T::read(bytes));
        return Ok(());
    }
    let min = T::read(take(input, size_of::<T>())?);
    let bytes = take(input, width * out.len())?;
    match width {
        0 => out.fill(min),
        1 => widen::<T, 1>(bytes, min, out),
        2 => widen::<T, 2>(bytes, min, out),
        4 => widen::<T, 4>(bytes, min, out),
        8 => widen::<T, 8>(bytes, min, out),
        _ => return Err(damaged()),
    }
    Ok(())
}

/// Appends the frame at the start of `input`, and moves `input` past it.
pub fn decode(input: &mut &[u8], into: &mut BatchBuilder) -> Result<()> {
    let rows = Some(take_len(input)?).filter(|&rows| rows <= MAX_ROWS).ok_or_else(damaged)?;
    for builder in &mut into.columns {
        let mut nulls = None;
        if take(input, 1)?[0] != 0 {
            let bits = Buffer::from(take(input, rows.div_ceil(8))?);
            nulls = Some(NullBuffer::new(BooleanBuffer::new(bits, 0, rows)));
        }
        if builder.data_type().is_view() {
            decode_strings(input, rows, nulls.as_ref(), builder)?;
        } else {
            with_slot!(builder.data_type(), T => unpack::<T>(input, builder.extend(rows, nulls.as_ref())))?;
        }
    }
    into.len += rows;
    Ok(())
}

fn decode_strings(
    input: &mut &[u8],
    rows: usize,
    nulls: Option<&NullBuffer>,
    builder: &mut ArrayBuilder,
) -> Result<()> {
    const LZ4_MAX_RATIO: usize = 256;
    let mut lengths = vec![0i32; rows];
    unpack(input, &mut lengths)?;
    let total: usize = lengths.iter().map(|&len| len as u32 as usize).sum();
    let stored = take_len(input).and_then(|len| take(input, len))?;
    if total > (LZ4_MAX_RATIO * stored.len()).min(i32::MAX as usize) {
        return Err(damaged());
    } else if stored.len() == total {
        builder.extend_strings(&lengths, stored, nulls);
    } else {
        let bytes = lz4_flex::decompress(stored, total).ok().filter(|bytes| bytes.len() == total);
        builder.extend_strings(&lengths, &bytes.ok_or_else(damaged)?, nulls);
    }
    Ok(())
}

/// Reads an input of frames, joining small ones into batches of about `batch_size` rows.
pub fn read<'a>(
    host: &'a dyn Host,
    input: InputId,
    types: &[DataType],
    batch_size: usize,
) -> impl Iterator<Item = Result<Batch>> + use<'a> {
    let mut builder = BatchBuilder::new(types);
    let (mut chunk, mut position, mut ended) = (Vec::new(), 0, false);
    let mut next = move || {
        while !ended && 2 * builder.len < batch_size && builder.size() < MAX_BATCH_BYTES {
            if position < chunk.len() {
                let mut rest = &chunk[position..];
                decode(&mut rest, &mut builder)?;
                position = chunk.len() - rest.len();
            } else {
                let next = host.read(input)?;
                (ended, chunk, position) = (next.is_none(), next.unwrap_or_default(), 0);
            }
        }
        Ok((builder.len > 0).then(|| builder.finish()))
    };
    std::iter::from_fn(move || next().transpose())
}
