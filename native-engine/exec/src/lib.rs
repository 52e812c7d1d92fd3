//! The operators. Each is an immutable description that opens into a stream of batches, and all
//! that changes belongs to that stream. Streams pull from one another on the task's thread.

pub mod aggregate;
pub mod cache;
mod conjunction;
pub mod draw;
pub mod exchange;
pub mod expand;
pub mod explode;
pub mod filter;
pub mod hash_table;
mod held;
pub mod input;
pub mod join;
mod key_filter;
pub mod limit;
pub mod lines;
mod node;
pub mod ordering;
pub mod pack;
mod partitioner;
pub mod project;
pub mod range;
mod rebatch;
pub mod sample;
pub mod scan;
pub mod sort;
mod task;
pub mod union;
pub mod window;
pub mod write;

pub use key_filter::KeyFilter;
pub use node::{Node, Operator, Stream};
pub use task::{Context, Metric, Settings, Task};
