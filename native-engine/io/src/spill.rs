use std::cell::Cell;

use ferro_memory::{Host, InputId, SpillId};
use ferro_vector::{Batch, DataType, Result};

use crate::frame;

const CHUNK_BYTES: usize = 64 << 10;

/// Frames on disk, in a file of the host's that is deleted when this is dropped.
pub struct SpillFile<'a> {
    host: &'a dyn Host,
    id: SpillId,
    pending: Vec<u8>,
    spilled_bytes: &'a Cell<u64>,
}

impl<'a> SpillFile<'a> {
    pub fn create(host: &'a dyn Host, spilled_bytes: &'a Cell<u64>) -> Result<Self> {
        Ok(Self { host, id: host.create_spill()?, pending: Vec::new(), spilled_bytes })
    }

    pub fn write(&mut self, batch: &Batch) -> Result<()> {
        frame::encode(batch, true, &mut self.pending);
        if self.pending.len() >= CHUNK_BYTES { self.flush() } else { Ok(()) }
    }

    /// Writes bytes that come back from the host as one chunk.
    pub fn write_chunk(&mut self, chunk: &[u8]) -> Result<()> {
        self.spilled_bytes.update(|bytes| bytes + chunk.len() as u64);
        self.host.write_spill(self.id, chunk)
    }

    /// Ends the writing, and opens the chunks for reading.
    pub fn open(&mut self) -> Result<InputId> {
        self.flush()?;
        self.host.read_spill(self.id)
    }

    /// Ends the writing, and reads the batches. The file has to outlive the reading.
    pub fn read(
        &mut self,
        types: &[DataType],
        batch_size: usize,
    ) -> Result<impl Iterator<Item = Result<Batch>> + use<'a>> {
        Ok(frame::read(self.host, self.open()?, types, batch_size))
    }

    /// As `read`, and the file goes with the iterator.
    pub fn into_batches(
        mut self,
        types: &[DataType],
        batch_size: usize,
    ) -> Result<impl Iterator<Item = Result<Batch>> + use<'a>> {
        Ok(self.read(types, batch_size)?.inspect(move |_| {
            let _file = &self;
        }))
    }

    fn flush(&mut self) -> Result<()> {
        let pending = std::mem::take(&mut self.pending);
        if pending.is_empty() { Ok(()) } else { self.write_chunk(&pending) }
    }
}

impl Drop for SpillFile<'_> {
    fn drop(&mut self) {
        self.host.delete_spill(self.id);
    }
}
