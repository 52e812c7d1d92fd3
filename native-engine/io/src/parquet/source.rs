//! Where parquet-rs gets a column chunk's bytes.

use std::fs::File;
use std::io::{BufReader, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use bytes::Bytes;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};

/// Enough for a page header without long statistics.
const HEADER_BYTES: usize = 256;

#[derive(Clone)]
pub enum Source {
    /// Read a page at a time, so that a skipped page costs nothing.
    Local { file: Arc<File>, len: u64 },
    /// Ranges of a remote file, each after its offset, in ascending order.
    Fetched(Arc<[(u64, Bytes)]>),
}

/// What has been fetched from an offset on.
fn fetched(ranges: &[(u64, Bytes)], start: u64) -> Bytes {
    let range = ranges[..ranges.partition_point(|range| range.0 <= start)].last();
    range.map_or_else(Bytes::new, |(offset, bytes)| {
        bytes.slice(bytes.len().min((start - offset) as usize)..)
    })
}

impl Length for Source {
    fn len(&self) -> u64 {
        match self {
            Self::Local { len, .. } => *len,
            Self::Fetched(ranges) => {
                ranges.last().map_or(0, |(offset, bytes)| offset + bytes.len() as u64)
            }
        }
    }
}

impl ChunkReader for Source {
    type T = BufReader<Cursor>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        Ok(BufReader::with_capacity(HEADER_BYTES, Cursor { source: self.clone(), position: start }))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        let outside = || ParquetError::EOF(format!("no {length} bytes at offset {start}"));
        start.checked_add(length as u64).filter(|&end| end <= self.len()).ok_or_else(outside)?;
        match self {
            Self::Local { file, .. } => {
                let mut bytes = vec![0; length];
                file.read_exact_at(&mut bytes, start)?;
                Ok(bytes.into())
            }
            Self::Fetched(ranges) => {
                let bytes = fetched(ranges, start);
                (length <= bytes.len()).then(|| bytes.slice(..length)).ok_or_else(outside)
            }
        }
    }
}

pub struct Cursor {
    source: Source,
    position: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let left = match &self.source {
            Source::Local { len, .. } => len.saturating_sub(self.position) as usize,
            Source::Fetched(ranges) => fetched(ranges, self.position).len(),
        };
        let len = left.min(buffer.len());
        buffer[..len].copy_from_slice(&self.source.get_bytes(self.position, len)?);
        self.position += len as u64;
        Ok(len)
    }
}
