use std::any::Any;
use std::sync::Arc;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an execution stops. Cheap to clone, since a vector carries one per failed row.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// An exception of the host's, to be thrown again unchanged.
    #[error("the host raised an exception")]
    Host(Arc<dyn Any + Send + Sync>),
    /// One of the errors that the host knows by name, and raises as Spark does.
    #[error("{0}")]
    Spark(&'static str),
    /// Damaged bytes, or a plan that the engine cannot run.
    #[error("{0}")]
    Invalid(Arc<str>),
}

impl Error {
    pub fn invalid(cause: impl ToString) -> Self {
        Self::Invalid(cause.to_string().into())
    }
}
