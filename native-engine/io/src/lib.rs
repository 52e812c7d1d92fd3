//! Bytes in and out: Parquet, text, Arrow, and the frames of shuffles and spills.

pub mod arrow;
pub mod frame;
pub mod lines;
pub mod parquet;
mod spill;

pub use spill::SpillFile;

/// The most string bytes that are copied from a batch at once.
pub const MAX_BATCH_BYTES: usize = 8 << 20;
