//! Turns the logic for one value into a function over flat arrays.

use arrow_buffer::{ArrowNativeType, BooleanBuffer};
use ferro_vector::{Array, ArrayRef, DataType, NullBuffer};

use crate::Accepts;

/// Spark's evaluation mode: what an overflow or a bad input does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Legacy,
    Ansi,
    Try,
}

/// The kernel leaves some rows to the host.
#[derive(Debug)]
pub struct Declined {
    /// The other rows' results, among nulls.
    pub array: Array,
    pub rows: Vec<u32>,
}

pub type Outcome = Result<Array, Box<Declined>>;

pub(crate) fn outcome(array: Array, declined: Vec<u32>) -> Outcome {
    if declined.is_empty() { Ok(array) } else { Err(Declined { array, rows: declined }.into()) }
}

/// What becomes of a row for which a function has no value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Missing {
    Null,
    Decline,
}

impl Mode {
    pub(crate) fn missing(self) -> Missing {
        if self == Self::Ansi { Missing::Decline } else { Missing::Null }
    }
}

type Function = dyn Fn(&[ArrayRef]) -> Outcome + Send + Sync;

/// A function bound to its argument types.
pub struct Kernel {
    pub(crate) function: Box<Function>,
    /// How many leading arguments are evaluated. The others were literals, read when binding.
    pub(crate) arity: usize,
    /// Whether Spark may raise an error.
    pub(crate) may_raise: bool,
    /// For a predicate on its first argument.
    pub(crate) accepts: Option<Accepts>,
}

impl Kernel {
    pub fn new(function: impl Fn(&[ArrayRef]) -> Outcome + Send + Sync + 'static) -> Self {
        Self { function: Box::new(function), arity: usize::MAX, may_raise: false, accepts: None }
    }

    pub fn on_first(function: impl Fn(&Array) -> Outcome + Send + Sync + 'static) -> Self {
        Self { arity: 1, ..Self::new(move |arguments| function(&arguments[0])) }
    }

    pub fn accepting(self, accepts: Accepts) -> Self {
        Self { accepts: Some(accepts), ..self }
    }

    /// Evaluates only the first `arity` arguments, since the others were literals.
    pub(crate) fn taking(self, arity: usize) -> Self {
        Self { arity, ..self }
    }

    pub(crate) fn raising_if(self, may_raise: bool) -> Self {
        Self { may_raise, ..self }
    }

    /// A total function of one number. It is also run on the slots of nulls.
    pub fn unary<A: ArrowNativeType, R: ArrowNativeType>(
        result: DataType,
        function: impl Fn(A) -> R + Send + Sync + 'static,
    ) -> Self {
        Self::on_first(move |a| {
            let values = a.values().iter().map(|&a| function(a)).collect();
            Ok(Array::new(result, values).with_nulls(a.nulls().cloned()))
        })
    }

    pub(crate) fn binary<A: ArrowNativeType, B: ArrowNativeType, R: ArrowNativeType>(
        result: DataType,
        function: impl Fn(A, B) -> R + Send + Sync + 'static,
    ) -> Self {
        Self::new(move |arguments| {
            let pairs = arguments[0].values().iter().zip(arguments[1].values());
            let values = pairs.map(|(&a, &b)| function(a, b)).collect();
            Ok(Array::new(result, values).with_nulls(any_null(arguments)))
        })
    }

    pub(crate) fn try_unary<A: ArrowNativeType, R: ArrowNativeType>(
        result: DataType,
        missing: Missing,
        function: impl Fn(A) -> Option<R> + Send + Sync + 'static,
    ) -> Self {
        Self::on_first(move |a| {
            let values = a.values().iter().map(|&a| function(a));
            collect(result, missing, a.nulls().cloned(), values)
        })
    }

    pub(crate) fn try_binary<A: ArrowNativeType, B: ArrowNativeType, R: ArrowNativeType>(
        result: DataType,
        missing: Missing,
        function: impl Fn(A, B) -> Option<R> + Send + Sync + 'static,
    ) -> Self {
        Self::new(move |arguments| {
            let pairs = arguments[0].values().iter().zip(arguments[1].values());
            collect(result, missing, any_null(arguments), pairs.map(|(&a, &b)| function(a, b)))
        })
    }

    /// A function from a string to a number, which declines where it has no value.
    pub(crate) fn of_bytes<R: ArrowNativeType>(
        result: DataType,
        function: impl Fn(&[u8]) -> Option<R> + Send + Sync + 'static,
    ) -> Self {
        Self::on_first(move |a| {
            collect(result, Missing::Decline, a.nulls().cloned(), a.iter_bytes().map(&function))
        })
    }
}

pub(crate) fn any_null(arguments: &[ArrayRef]) -> Option<NullBuffer> {
    arguments.iter().fold(None, |nulls, next| NullBuffer::union(nulls.as_ref(), next.nulls()))
}

/// Computes every slot without a look at the nulls, and goes through them again only if some
/// value is missing.
#[inline]
fn collect<R: ArrowNativeType>(
    result: DataType,
    missing: Missing,
    mut nulls: Option<NullBuffer>,
    values: impl ExactSizeIterator<Item = Option<R>> + Clone,
) -> Outcome {
    let mut slots = vec![R::default(); values.len()];
    let (mut complete, mut declined) = (true, Vec::new());
    for (slot, value) in slots.iter_mut().zip(values.clone()) {
        complete &= value.is_some();
        *slot = value.unwrap_or_default();
    }
    if !complete {
        let present = NullBuffer::new(values.map(|v| v.is_some()).collect::<BooleanBuffer>());
        if missing == Missing::Decline {
            let absent = (!present.inner()).set_indices_u32().collect::<Vec<_>>().into_iter();
            declined
                .extend(absent.filter(|&row| {
                    nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row as usize))
                }));
        }
        nulls = NullBuffer::union(nulls.as_ref(), Some(&present));
    }
    outcome(Array::new(result, slots).with_nulls(nulls), declined)
}
