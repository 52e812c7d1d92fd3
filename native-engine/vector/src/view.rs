//! Arrow's view of a byte string: the length, then the bytes themselves if there are at most
//! twelve, or else the first four, a buffer's number and an offset into it.

use arrow_buffer::ToByteSlice;

/// The longest string that is held in its view. Unused bytes are zero.
pub const MAX_INLINE: usize = 12;

#[inline]
pub fn len(view: u128) -> usize {
    view as u32 as usize
}

/// The buffer and the offset of a string that is not inline.
#[inline]
pub fn location(view: u128) -> (usize, usize) {
    ((view >> 64) as u32 as usize, (view >> 96) as usize)
}

#[inline]
pub fn relocate(view: u128, buffer: usize, offset: usize) -> u128 {
    view as u64 as u128 | (buffer as u128) << 64 | (offset as u128) << 96
}

/// The view of `data[start..start + len]`, where `data` is the buffer numbered `buffer`.
#[inline]
pub fn new(data: &[u8], start: usize, len: usize, buffer: usize) -> u128 {
    let rest = &data[start..];
    assert!(len <= rest.len());
    let head = rest.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; 16];
        padded[..rest.len()].copy_from_slice(rest);
        padded
    });
    let view = u128::from_le_bytes(head) << 32 | len as u128;
    if len <= MAX_INLINE {
        view & (u128::MAX >> (8 * (MAX_INLINE - len)))
    } else {
        relocate(view, buffer, start)
    }
}

/// The string that `view` stands for, given the buffer of each number.
#[inline]
pub fn bytes<'a>(view: &'a u128, buffer: impl FnOnce(usize) -> &'a [u8]) -> &'a [u8] {
    let len = len(*view);
    if len <= MAX_INLINE {
        &view.to_byte_slice()[4..4 + len]
    } else {
        let (number, offset) = location(*view);
        &buffer(number)[offset..offset + len]
    }
}
