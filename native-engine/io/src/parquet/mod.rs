//! Parquet columns, the flat ones decoded only for the rows that are wanted. Metadata, page headers,
//! decompression and the rarer encodings are parquet-rs's.
//!
//! Anything that might not be read exactly as Spark reads it is an error, on which the scan hands
//! the split to Spark's reader.

mod column;
mod file;
mod hybrid;
mod index;
mod nested;
mod page;
mod pages;
mod plain;
mod schema;
mod simd;
mod source;
mod statistics;
mod transcode;
pub mod write;

pub use file::{Fetch, FieldReader, ParquetFile, RowGroup};
pub use index::RowFilter;
pub use schema::ReadOptions;

fn damaged(what: &str) -> ferro_vector::Error {
    ferro_vector::Error::invalid(format!("damaged Parquet page: {what}"))
}
