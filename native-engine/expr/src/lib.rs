//! Scalar expressions over batches.
//!
//! Kernels do not make Spark's errors. One that meets a value on which Spark would raise, or any
//! other that it cannot handle exactly, declines; the host then evaluates the whole expression for
//! that row, and each row that throws there becomes a failure in the result.

mod conditional;
mod evaluator;
mod expr;
pub mod functions;
mod kernel;
mod lambda;
mod row;
mod scope;
mod statistics;

pub use evaluator::{Evaluator, Selected};
pub use expr::Expr;
pub use kernel::{Kernel, Mode};
pub use statistics::{Accepts, Scalar, Statistics};
