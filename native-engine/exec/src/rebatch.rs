use ferro_vector::{Batch, BatchBuilder, DataType};

/// The size of a batch. It has fewer rows only where they pass the bytes.
#[derive(Clone, Copy)]
pub struct BatchLimit {
    pub rows: usize,
    pub bytes: usize,
}

/// Gathers rows into flat batches of another size.
pub struct Rebatcher {
    pending: BatchBuilder,
    limit: BatchLimit,
}

impl Rebatcher {
    pub fn new(types: &[DataType], limit: BatchLimit) -> Self {
        Self { pending: BatchBuilder::new(types), limit }
    }

    /// Returns the batches that these rows have filled.
    pub fn add(&mut self, batch: &Batch) -> Vec<Batch> {
        let (mut full, mut start) = (Vec::new(), 0);
        while start < batch.len {
            let len = (self.limit.rows - self.pending.len).min(batch.len - start);
            self.pending.append(&batch.slice(start, len));
            start += len;
            if self.pending.len == self.limit.rows || self.pending.size() >= self.limit.bytes {
                full.extend(self.flush());
            }
        }
        full
    }

    pub fn flush(&mut self) -> Option<Batch> {
        (self.pending.len > 0).then(|| self.pending.finish())
    }
}
