//! One value of any type, for the functions that work a row at a time.

use std::cmp::Ordering;

use crate::nested::children;
use crate::{Array, ArrayBuilder, DataType, Native, Physical, with_float, with_integer};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Null,
    /// Of any type that fits a long.
    Integer(i64),
    Wide(i128),
    Float(f64),
    Bytes(&'a [u8]),
}

impl<'a> Value<'a> {
    pub fn is_null(self) -> bool {
        matches!(self, Self::Null)
    }

    /// An integer of any width, or a decimal's unscaled value.
    pub fn exact(data_type: DataType, value: i128) -> Self {
        if data_type.fits_long() { Self::Integer(value as i64) } else { Self::Wide(value) }
    }

    pub fn bytes(self) -> Option<&'a [u8]> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }

    /// Spark's order, with nulls first.
    #[inline(always)]
    pub fn compare(self, other: Value, data_type: DataType) -> Ordering {
        match (self, other) {
            (Self::Integer(a), Value::Integer(b)) => a.cmp(&b),
            (Self::Wide(a), Value::Wide(b)) => a.cmp(&b),
            (Self::Float(a), Value::Float(b)) => a.compare(b),
            (Self::Bytes(a), Value::Bytes(b)) if data_type.is_nested() => {
                compare_nested(a, b, data_type)
            }
            (Self::Bytes(a), Value::Bytes(b)) => a.cmp(b),
            _ => other.is_null().cmp(&self.is_null()),
        }
    }
}

fn compare_nested(a: &[u8], b: &[u8], data_type: DataType) -> Ordering {
    let (a, b) = (children(data_type, a), children(data_type, b));
    let by_length = a.len().cmp(&b.len());
    let mut orders = a.zip(b).map(|((data_type, a), (_, b))| a.compare(b, data_type));
    orders.find(|order| order.is_ne()).unwrap_or(by_length)
}

impl<T: Into<Self>> From<Option<T>> for Value<'_> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl From<i64> for Value<'_> {
    fn from(value: i64) -> Self {
        Self::Integer(value)
    }
}

impl From<bool> for Value<'_> {
    fn from(value: bool) -> Self {
        Self::Integer(value.into())
    }
}

impl From<f64> for Value<'_> {
    fn from(value: f64) -> Self {
        Self::Float(value)
    }
}

impl<'a> From<&'a [u8]> for Value<'a> {
    fn from(value: &'a [u8]) -> Self {
        Self::Bytes(value)
    }
}

impl Array {
    #[inline(always)]
    pub fn value(&self, row: usize) -> Value<'_> {
        match self.data_type().physical() {
            _ if !self.is_valid(row) => Value::Null,
            Physical::View => Value::Bytes(self.bytes(row)),
            Physical::I128 => Value::Wide(self.values()[row]),
            _ => {
                with_integer!(self.data_type(), T => Value::Integer(self.values::<T>()[row] as i64),
                _ => with_float!(self.data_type(), T => Value::Float(self.values::<T>()[row] as f64), _ => unreachable!()))
            }
        }
    }

    /// An array of one.
    pub fn of(data_type: DataType, value: Value) -> Self {
        Self::from_values(data_type, std::iter::once(value))
    }

    pub fn from_values<'a>(data_type: DataType, values: impl Iterator<Item = Value<'a>>) -> Self {
        let mut builder = ArrayBuilder::new(data_type);
        values.for_each(|value| builder.push_value(value));
        builder.finish()
    }
}

impl ArrayBuilder {
    #[inline]
    pub fn push_value(&mut self, value: Value) {
        match value {
            Value::Null => self.push_null(),
            Value::Integer(value) => {
                with_integer!(self.data_type(), T => self.push(value as T), _ => unreachable!())
            }
            Value::Wide(value) => self.push(value),
            Value::Float(value) => {
                with_float!(self.data_type(), T => self.push(value as T), _ => unreachable!())
            }
            Value::Bytes(bytes) => self.push_bytes(bytes),
        }
    }
}
