use ferro_expr::functions::hash::{Xx64, hash_rows};
use ferro_io::SpillFile;
use ferro_vector::selection::group_rows;
use ferro_vector::{Batch, Indices, Result};

use crate::Context;

const PARTITIONS: usize = 16;
/// Beyond this many rounds of partitioning, the keys are too few to be spread.
pub const MAX_LEVEL: usize = 6;

/// Spills rows to files by the hash of their keys, so that each file can be handled alone.
pub struct Partitioner<'a> {
    cx: Context<'a>,
    keys: &'a [usize],
    /// How often these rows have been partitioned before. Each level hashes anew.
    level: usize,
    files: Vec<Option<SpillFile<'a>>>,
}

impl<'a> Partitioner<'a> {
    pub fn new(cx: Context<'a>, keys: &'a [usize], level: usize) -> Self {
        Self { cx, keys, level, files: (0..PARTITIONS).map(|_| None).collect() }
    }

    pub fn write(&mut self, batch: &Batch) -> Result<()> {
        self.cx.poll()?;
        let hashes = hash_rows::<Xx64>(&batch.project(self.keys).flatten(), self.level as u64);
        let partitions: Vec<_> =
            hashes.iter().map(|hash| (hash % PARTITIONS as u64) as u32).collect();
        let (rows, starts) = group_rows(&partitions, PARTITIONS);
        let batch = batch.take(&Indices::from(rows));
        for (file, &[start, end]) in self.files.iter_mut().zip(starts.array_windows()) {
            let file = match file {
                _ if start == end => continue,
                Some(file) => file,
                None => file.insert(self.cx.spill_file()?),
            };
            file.write(&batch.slice(start as usize, (end - start) as usize))?;
        }
        Ok(())
    }

    /// A file for each partition that has rows.
    pub fn finish(self) -> Vec<Option<SpillFile<'a>>> {
        self.files
    }
}
