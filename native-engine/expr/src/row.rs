//! Kernels whose logic sees one row of any arguments. It returns `None` to decline the row.

use arrow_buffer::{ArrowNativeType, BooleanBuffer};
use ferro_vector::nested::{List, map_parts};
use ferro_vector::{Array, ArrayBuilder, ArrayRef, DataType, NullBuffer, Value};

use crate::Kernel;
use crate::kernel::{any_null, outcome};

/// The most bytes that one call may write. The host makes longer results a few at a time.
pub const MAX_BYTES: usize = 1 << 30;

#[derive(Clone, Copy)]
pub struct Row<'a> {
    arguments: &'a [ArrayRef],
    row: usize,
}

impl<'a> Row<'a> {
    #[inline]
    pub fn get<T: ArrowNativeType>(self, argument: usize) -> T {
        self.arguments[argument].values()[self.row]
    }

    #[inline]
    pub fn int(self, argument: usize) -> i32 {
        self.get(argument)
    }

    #[inline]
    pub fn long(self, argument: usize) -> i64 {
        self.get(argument)
    }

    #[inline]
    pub fn bytes(self, argument: usize) -> &'a [u8] {
        self.arguments[argument].bytes(self.row)
    }

    /// `None` for invalid UTF-8, which Spark's versions treat differently.
    #[inline]
    pub fn text(self, argument: usize) -> Option<&'a str> {
        simdutf8::basic::from_utf8(self.bytes(argument)).ok()
    }

    #[inline(always)]
    pub fn value(self, argument: usize) -> Value<'a> {
        self.arguments[argument].value(self.row)
    }

    #[inline]
    pub fn values(self) -> impl ExactSizeIterator<Item = Value<'a>> + Clone {
        self.arguments.iter().map(move |argument| argument.value(self.row))
    }

    #[inline]
    pub fn data_type(self, argument: usize) -> DataType {
        self.arguments[argument].data_type()
    }

    #[inline]
    pub fn element_type(self, argument: usize) -> DataType {
        let DataType::Array(&element) = self.data_type(argument) else { unreachable!("an array") };
        element
    }

    #[inline]
    pub fn list(self, argument: usize) -> List<'a> {
        List::new(self.element_type(argument), self.bytes(argument))
    }

    /// A map's keys and values.
    #[inline]
    pub fn map(self, argument: usize) -> (List<'a>, List<'a>) {
        let DataType::Map(&key, &value) = self.data_type(argument) else { unreachable!("a map") };
        let (keys, values) = map_parts(self.bytes(argument));
        (List::new(key, keys), List::new(value, values))
    }
}

/// What a row function's logic may be.
pub trait Shared: Send + Sync + 'static {}
impl<T: Send + Sync + 'static> Shared for T {}

/// The rows in which one of the first `strict` arguments is null. They are null unseen.
fn skipped(arguments: &[ArrayRef], strict: usize) -> Option<NullBuffer> {
    any_null(&arguments[..strict.min(arguments.len())])
}

impl Kernel {
    /// Gives a number wherever no argument is null.
    pub(crate) fn to_number<R: ArrowNativeType>(
        result: DataType,
        function: impl Fn(Row) -> Option<R> + Shared,
    ) -> Self {
        Self::new(move |arguments| {
            let (nulls, mut declined) = (any_null(arguments), Vec::new());
            let values = (0..arguments[0].len()).map(|row| match &nulls {
                Some(nulls) if nulls.is_null(row) => R::default(),
                _ => function(Row { arguments, row }).unwrap_or_else(|| {
                    declined.push(row as u32);
                    R::default()
                }),
            });
            outcome(Array::new(result, values.collect()).with_nulls(nulls), declined)
        })
    }

    /// Gives a value of any type, or null. Only the first `strict` arguments are never null.
    pub(crate) fn to_value(
        result: DataType,
        strict: usize,
        function: impl for<'a> Fn(Row<'a>) -> Option<Value<'a>> + Shared,
    ) -> Self {
        Self::new(move |arguments| {
            let nulls = skipped(arguments, strict);
            let (mut values, mut declined) = (ArrayBuilder::new(result), Vec::new());
            for row in 0..arguments[0].len() {
                let seen = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
                let value = if seen { function(Row { arguments, row }) } else { Some(Value::Null) };
                declined.extend(value.is_none().then_some(row as u32));
                values.push_value(value.unwrap_or(Value::Null));
            }
            outcome(values.finish(), declined)
        })
    }

    /// Writes a string or a nested value wherever no argument is null.
    pub(crate) fn to_bytes(
        result: DataType,
        function: impl Fn(Row, &mut Vec<u8>) -> Option<()> + Shared,
    ) -> Self {
        Self::to_optional_bytes(result, usize::MAX, move |row, out| {
            function(row, out).map(|()| true)
        })
    }

    /// As `to_bytes`, and the result is null where the function returns false.
    pub(crate) fn to_optional_bytes(
        result: DataType,
        strict: usize,
        function: impl Fn(Row, &mut Vec<u8>) -> Option<bool> + Shared,
    ) -> Self {
        Self::new(move |arguments| {
            let (nulls, len) = (skipped(arguments, strict), arguments[0].len());
            let (mut bytes, mut ends, mut declined) =
                (Vec::new(), Vec::with_capacity(len), Vec::new());
            let valid = BooleanBuffer::collect_bool(len, |row| {
                let start = bytes.len();
                let written = match &nulls {
                    Some(nulls) if nulls.is_null(row) => Some(false),
                    _ if start >= MAX_BYTES => None,
                    _ => function(Row { arguments, row }, &mut bytes)
                        .filter(|_| bytes.len() - start < MAX_BYTES),
                };
                if written != Some(true) {
                    bytes.truncate(start);
                    declined.extend(written.is_none().then_some(row as u32));
                }
                ends.push(bytes.len() as u32);
                written == Some(true)
            });
            outcome(Array::from_ends(result, bytes, &ends).with_nulls(Some(valid.into())), declined)
        })
    }

    /// Leaves every row to the host.
    pub(crate) fn declining(result: DataType) -> Self {
        Self::on_first(move |a| {
            outcome(Array::null(result, a.len()), (0..a.len() as u32).collect())
        })
    }
}
