//! Bytes in and out: Parquet, the frames of shuffles and spills, and Spark's rows.

pub mod frame;
pub mod parquet;
pub mod rows;
mod spill;

pub use spill::SpillFile;

/// The most string bytes that are copied from a batch at once.
pub const MAX_BATCH_BYTES: usize = 8 << 20;
