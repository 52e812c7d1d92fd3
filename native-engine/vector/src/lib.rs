//! Batches of column vectors in Arrow's buffers, typed as Spark types them.

mod array;
mod batch;
mod builder;
mod error;
pub mod nested;
pub mod rows;
pub mod selection;
mod types;
mod value;
mod vector;
pub mod view;

pub use array::{Array, ArrayRef};
pub use arrow_buffer::NullBuffer;
pub use batch::Batch;
pub use builder::{ArrayBuilder, BatchBuilder};
pub use error::{Error, Result};
pub use selection::Indices;
pub use types::{DataType, Field, Native, Physical};
pub use value::Value;
pub use vector::{Encoding, Vector};
