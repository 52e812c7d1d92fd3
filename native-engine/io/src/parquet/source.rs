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
    /// A range of a remote file, fetched whole.
    Fetched { offset: u64, bytes: Bytes },
}

impl Length for Source {
    fn len(&self) -> u64 {
        match self {
            Self::Local { len, .. } => *len,
            Self::Fetched { offset, bytes } => offset + bytes.len() as u64,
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
            Self::Fetched { offset, bytes } => {
                let start = start.checked_sub(*offset).ok_or_else(outside)? as usize;
                Ok(bytes.slice(start..start + length))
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
        let len = self.source.len().saturating_sub(self.position).min(buffer.len() as u64) as usize;
        buffer[..len].copy_from_slice(&self.source.get_bytes(self.position, len)?);
        self.position += len as u64;
        Ok(len)
    }
}
