//! Parquet's hybrid of run-length encoding and bit packing, for levels and dictionary indices.

use arrow_buffer::{BooleanBuffer, Buffer};
use bytes::Bytes;
use ferro_vector::Result;

use super::damaged;
use super::simd::{Unpacker, extract};

/// Reads values by position. Positions may be skipped, but never go back.
pub struct HybridDecoder {
    data: Bytes,
    width: usize,
    unpacker: Unpacker,
    next_header: usize,
    run: Run,
    /// The positions of the run's first value, and of the first after it.
    start: usize,
    end: usize,
}

#[derive(Clone, Copy)]
enum Run {
    Repeated(u32),
    /// At this offset of the data.
    Packed(usize),
}

/// Writing in whole groups may pass the last value by up to this many.
const SLACK: usize = 16;

impl HybridDecoder {
    pub fn new(data: Bytes, width: usize) -> Result<Self> {
        if width > 32 {
            return Err(damaged("values are too wide"));
        }
        let unpacker = Unpacker::new(width);
        Ok(Self { data, width, unpacker, next_header: 0, run: Run::Repeated(0), start: 0, end: 0 })
    }

    #[inline(always)]
    fn seek(&mut self, position: usize) -> Result<()> {
        while position >= self.end {
            let mut header = 0;
            for shift in (0..35).step_by(7) {
                let Some(&byte) = self.data.get(self.next_header) else {
                    return Err(damaged("the runs end early"));
                };
                self.next_header += 1;
                header |= (byte as usize & 0x7f) << shift;
                if byte < 0x80 {
                    break;
                }
            }
            self.start = self.end;
            if header & 1 == 1 {
                self.run = Run::Packed(self.next_header);
                self.next_header += header / 2 * self.width;
                self.end += header / 2 * 8;
            } else {
                let bytes = self.width.div_ceil(8);
                self.run = Run::Repeated(extract(&self.data, 8 * self.next_header, 8 * bytes));
                self.next_header += bytes;
                self.end += header / 2;
            }
        }
        Ok(())
    }

    /// `len` values from `start` on, followed by at least eight entries that mean nothing.
    pub fn read(&mut self, start: usize, len: usize) -> Result<Vec<u32>> {
        let mut values = vec![0; len + SLACK];
        let mut done = 0;
        while done < len {
            let position = start + done;
            self.seek(position)?;
            let count = (self.end - position).min(len - done);
            let (within, out) = (position - self.start, &mut values[done..]);
            done += match self.run {
                Run::Repeated(value) => {
                    for group in &mut out.as_chunks_mut::<SLACK>().0[..count.div_ceil(SLACK)] {
                        *group = [value; SLACK];
                    }
                    count
                }
                Run::Packed(offset) if within % 8 != 0 => {
                    out[0] = extract(&self.data, 8 * offset + within * self.width, self.width);
                    1
                }
                Run::Packed(offset) => {
                    let data =
                        self.data.get(offset + within / 8 * self.width..).unwrap_or_default();
                    self.unpacker.unpack(data, &mut out.as_chunks_mut().0[..count.div_ceil(8)]);
                    count
                }
            };
        }
        Ok(values)
    }

    /// The values at `start` plus each of the offsets, which ascend.
    pub fn pick(&mut self, start: usize, offsets: &[u32]) -> Result<Vec<u32>> {
        let mut values = vec![0; offsets.len()];
        for (value, &offset) in values.iter_mut().zip(offsets) {
            let position = start + offset as usize;
            self.seek(position)?;
            *value = match self.run {
                Run::Repeated(value) => value,
                Run::Packed(offset) => extract(
                    &self.data,
                    8 * offset + (position - self.start) * self.width,
                    self.width,
                ),
            };
        }
        Ok(values)
    }

    /// All `len` values of one bit each, or `None` if they are one run of ones.
    pub fn into_bits(mut self, len: usize) -> Result<Option<BooleanBuffer>> {
        let mut words = Vec::new();
        let (mut pending, mut position) = (0u128, 0);
        while position < len {
            self.seek(position)?;
            let count = (self.end.min(len) - position).min(32);
            let bits = match self.run {
                Run::Repeated(1) if self.end - self.start >= len && position == 0 => {
                    return Ok(None);
                }
                Run::Repeated(bit) => (u64::from(bit & 1) << count).saturating_sub(1) as u32,
                Run::Packed(offset) => {
                    extract(&self.data, 8 * offset + position - self.start, count)
                }
            };
            pending |= u128::from(bits) << (position % 64);
            if position % 64 + count >= 64 {
                words.push(pending as u64);
                pending >>= 64;
            }
            position += count;
        }
        words.push(pending as u64);
        Ok(Some(BooleanBuffer::new(Buffer::from_vec(words), 0, len)))
    }
}
