//! What the engine needs from the process around it, and the memory that it takes from there.

mod cache;
mod host;
mod reservation;
pub mod testing;

pub use cache::Cache;
pub use host::{FileSplit, Host, InputId, SpillId};
pub use reservation::Reservation;
