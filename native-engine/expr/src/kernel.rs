//! Turns the logic for one value into a function over flat arrays.

use arrow_buffer::{ArrowNativeType, BooleanBuffer};
use ferro_vector::{Array, ArrayBuilder, ArrayRef, DataType, NullBuffer};

use crate::Accepts;

/// Spark's evaluation mode: what an overflow or a bad input does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Legacy,
    Ansi,
    Try,
}

/// The kernel leaves this batch to the host.
#[derive(Debug)]
pub struct Declined;

pub type Outcome = Result<Array, Declined>;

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

    /// A function that writes one row's string, and declines where it returns `None`.
    pub(crate) fn to_bytes(
        result: DataType,
        function: impl Fn(&[ArrayRef], usize, &mut Vec<u8>) -> Option<()> + Send + Sync + 'static,
    ) -> Self {
        Self::new(move |arguments| {
            let nulls = any_null(arguments);
            let mut bytes = Vec::new();
            let mut lengths = vec![0; arguments[0].len()];
            for (row, length) in lengths.iter_mut().enumerate() {
                if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
                    let start = bytes.len();
                    function(arguments, row, &mut bytes).ok_or(Declined)?;
                    *length = (bytes.len() - start) as i32;
                    i32::try_from(bytes.len()).map_err(|_| Declined)?;
                }
            }
            let mut builder = ArrayBuilder::new(result);
            builder.extend_strings(&lengths, &bytes, nulls.as_ref());
            Ok(builder.finish())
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
    let mut complete = true;
    for (slot, value) in slots.iter_mut().zip(values.clone()) {
        complete &= value.is_some();
        *slot = value.unwrap_or_default();
    }
    if !complete {
        let present = NullBuffer::new(values.map(|v| v.is_some()).collect::<BooleanBuffer>());
        let count = |nulls: &Option<NullBuffer>| nulls.as_ref().map_or(0, NullBuffer::null_count);
        let before = count(&nulls);
        nulls = NullBuffer::union(nulls.as_ref(), Some(&present));
        if missing == Missing::Decline && count(&nulls) > before {
            return Err(Declined);
        }
    }
    Ok(Array::new(result, slots).with_nulls(nulls))
}
