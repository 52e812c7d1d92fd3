//! A split of a text file as lines, cut as Hadoop cuts them: each line belongs to the split in which
//! the byte before it lies, and ends in LF, CR or both.

use arrow_buffer::Buffer;
use ferro_memory::FileSplit;
use ferro_vector::{Array, DataType, Error, Result, view};

use crate::parquet::Fetch;

const BLOCK_BYTES: u64 = 512 << 10;

/// How far past the split's end is read at first, for its last line.
const OVERLAP_BYTES: u64 = 16 << 10;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub struct LineReader<'a> {
    fetch: Fetch<'a>,
    /// Bytes that have been fetched but are no whole line yet, and where they begin in the file.
    rest: Vec<u8>,
    position: u64,
    end: u64,
    file_size: u64,
    /// Whether the next line is the end of another split's.
    foreign: bool,
}

impl<'a> LineReader<'a> {
    pub fn new(split: &FileSplit, fetch: Fetch<'a>) -> Self {
        let (position, end) = (split.start, split.start + split.length);
        Self {
            fetch,
            rest: Vec::new(),
            position,
            end,
            file_size: split.file_size,
            foreign: position > 0,
        }
    }

    /// The lines of the next block, which may be none, or `None` at the end.
    pub fn next_block(&mut self) -> Result<Option<Array>> {
        if self.position > self.end || self.position >= self.file_size {
            return Ok(None);
        }
        let (mut bytes, base) = (std::mem::take(&mut self.rest), self.position);
        let fetched = base + bytes.len() as u64;
        let wanted = BLOCK_BYTES
            .min(self.end.saturating_sub(fetched) + OVERLAP_BYTES)
            .max(bytes.len() as u64);
        let more = (self.fetch)(fetched, wanted.min(self.file_size - fetched) as usize)?;
        if bytes.is_empty() {
            bytes = more
        } else {
            bytes.extend(more)
        }
        i32::try_from(bytes.len()).map_err(|_| Error::invalid("a line is too long"))?;
        let is_last = base + bytes.len() as u64 == self.file_size;

        let mut views = Vec::new();
        let mut start =
            if base == 0 && bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let mut ends =
            memchr::memchr2_iter(b'\n', b'\r', &bytes).chain(is_last.then_some(bytes.len()));
        while self.position <= self.end
            && start < bytes.len()
            && let Some(end) = ends.find(|&end| end >= start)
        {
            let terminator = match bytes[end..] {
                [b'\r', b'\n', ..] => 2,
                [b'\r'] if !is_last => break,
                [] => 0,
                _ => 1,
            };
            if !std::mem::take(&mut self.foreign) {
                views.push(view::new(&bytes, start, end - start, 0));
            }
            start = end + terminator;
            self.position = base + start as u64;
        }
        drop(ends);
        if is_last && start == bytes.len() {
            self.position = self.file_size;
        }
        self.rest = bytes[(self.position - base) as usize..].to_vec();
        Ok(Some(Array::from_buffers(
            DataType::String,
            Buffer::from_vec(views),
            vec![Buffer::from_vec(bytes)],
        )))
    }
}
