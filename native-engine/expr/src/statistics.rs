//! Decides from a column's statistics that a predicate cannot be true.

use ferro_vector::{Array, DataType, Physical};

use crate::Expr;
use crate::expr::Kind;

/// A value in the form in which it is stored.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scalar {
    Integer(i128),
    Bytes(Vec<u8>),
}

impl Scalar {
    /// `None` for a null, and for floats, whose statistics leave out NaN.
    pub fn of(array: &Array, row: usize) -> Option<Self> {
        match array.data_type().physical() {
            _ if !array.is_valid(row) || array.data_type() == DataType::Boolean => None,
            Physical::F32 | Physical::F64 => None,
            Physical::View => Some(Self::Bytes(array.bytes(row).into())),
            Physical::I128 => Some(Self::Integer(array.values()[row])),
            _ => Some(Self::Integer(array.slice(row, 1).longs()[0].into())),
        }
    }
}

/// The values for which a predicate may be true.
#[derive(Clone, Debug)]
pub enum Accepts {
    /// Exactly the nulls.
    Null,
    /// Exactly the others.
    NotNull,
    /// Some of the values between these inclusive bounds, and no null.
    Within(Option<Scalar>, Option<Scalar>),
}

/// What is known of some rows of a column.
#[derive(Clone, Debug)]
pub struct Statistics {
    pub min: Option<Scalar>,
    pub max: Option<Scalar>,
    pub may_have_nulls: bool,
    pub may_have_values: bool,
}

impl Statistics {
    pub const UNKNOWN: Self =
        Self { min: None, max: None, may_have_nulls: true, may_have_values: true };

    /// Of rows that all hold the only value of `value`.
    pub fn of_constant(value: &Array) -> Self {
        let (bound, valid) = (Scalar::of(value, 0), value.is_valid(0));
        Self { min: bound.clone(), max: bound, may_have_nulls: !valid, may_have_values: valid }
    }
}

impl Expr {
    /// False only if the predicate is true for no row that has the given statistics.
    pub fn may_match(&self, statistics: &dyn Fn(usize) -> Statistics) -> bool {
        let mut children = self.0.children.iter();
        match (&self.0.kind, self.as_column_test()) {
            (Kind::And | Kind::Guarded(_), _) => children.all(|child| child.may_match(statistics)),
            (Kind::Or, _) => children.any(|child| child.may_match(statistics)),
            (_, Some((column, accepts))) => {
                let known = statistics(column);
                let ordered = |low: &Option<_>, high: &Option<_>| high.is_none() || low <= high;
                match accepts {
                    Accepts::Null => known.may_have_nulls,
                    Accepts::NotNull => known.may_have_values,
                    Accepts::Within(low, high) => {
                        known.may_have_values
                            && ordered(low, &known.max)
                            && ordered(&known.min, high)
                    }
                }
            }
            _ => true,
        }
    }
}
