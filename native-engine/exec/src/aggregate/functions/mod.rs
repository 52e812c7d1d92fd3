//! The aggregate functions, each with the buffer that Spark has for it.

mod bloom;
mod collections;
mod hyperloglog;
mod kept;
mod moments;
mod quantiles;
mod sums;

use std::cmp::Ordering;
use std::marker::PhantomData;

use ferro_expr::functions::bloom::BloomLayout;
use ferro_expr::{Expr, Mode};
use ferro_vector::{DataType, Physical, with_integer, with_native};

use super::fold::{Bytes, Fold, Function};
use bloom::Bloom;
use collections::{Collect, Counts};
use hyperloglog::HyperLogLog;
use kept::{Bitwise, Edge, Extreme, ExtremeBy};
use moments::{Comoments, Merging, Moments};
use quantiles::Quantiles;
use sums::{Count, DecimalFold, DecimalSum, DoubleSum, LongSum};

/// `arguments` is the value or the buffer's columns, and then any literal that the function needs.
/// `result` is the type of the buffer's first column.
pub fn bind(
    name: &str,
    arguments: &[Expr],
    result: DataType,
    mode: Mode,
    grouped: bool,
) -> Option<Box<dyn Function>> {
    fn boxed(fold: impl Fold + 'static) -> Option<Box<dyn Function>> {
        Some(Box::new(fold))
    }
    let input = arguments.first()?.data_type();
    // `sum` starts from null. `total`, which is part of an average, starts from zero.
    let nullable = name == "sum";
    let merging =
        || Some(Merging { skips_empty: arguments.last()?.as_literal()?.values::<i8>()[0] != 0 });
    match (name, result) {
        ("count", _) => boxed(Count),
        ("sum", DataType::Long) => boxed(LongSum { checked: mode == Mode::Ansi }),
        ("sum" | "total", DataType::Double) => boxed(DoubleSum { nullable }),
        ("sum" | "total", DataType::Decimal { precision, .. }) => {
            let limit = 10u128.pow(precision.into());
            let sum =
                DecimalSum { result, limit, tracks_empty: nullable, checks_each_step: grouped };
            match input.physical() {
                Physical::I64 => boxed(DecimalFold::<i64>(sum, PhantomData)),
                _ => boxed(DecimalFold::<i128>(sum, PhantomData)),
            }
        }
        ("min" | "max", _) => {
            let wins = if name == "min" { Ordering::Less } else { Ordering::Greater };
            with_native!(result,
                T => boxed(Extreme::<T> { result, wins, value: PhantomData }),
                view => boxed(Extreme::<Bytes> { result, wins, value: PhantomData }))
        }
        ("first" | "last" | "first_not_null" | "last_not_null", _) => {
            let (last, sees_nulls) = (name.starts_with("last"), !name.ends_with("not_null"));
            with_native!(result,
                T => boxed(Edge::<T> { result, last, sees_nulls, value: PhantomData }),
                view => boxed(Edge::<Bytes> { result, last, sees_nulls, value: PhantomData }))
        }
        ("bit_and" | "bit_or" | "bit_xor", _) => with_integer!(result, T => {
            let combine: fn(T, T) -> T = match name {
                "bit_and" => |a, b| a & b,
                "bit_or" => |a, b| a | b,
                _ => |a, b| a ^ b,
            };
            boxed(Bitwise { result, combine })
        }, _ => None),
        ("moments2", _) => boxed(Moments::<3>(merging()?)),
        ("moments3", _) => boxed(Moments::<4>(merging()?)),
        ("moments4", _) => boxed(Moments::<5>(merging()?)),
        ("covariance", _) => boxed(Comoments::<4>(merging()?)),
        ("correlation", _) => boxed(Comoments::<6>(merging()?)),
        // The last argument is a null of the type that an update takes.
        ("max_by" | "min_by", _) => {
            let DataType::Struct(types) = arguments.last()?.data_type() else { return None };
            boxed(ExtremeBy {
                types,
                loses: if name == "min_by" { Ordering::Greater } else { Ordering::Less },
            })
        }
        ("collect_list" | "collect_set", _) => {
            let element = arguments.last()?.data_type();
            boxed(Collect { element, distinct: name == "collect_set" })
        }
        ("counts", _) => boxed(Counts { element: arguments.last()?.data_type() }),
        ("hyperloglog", _) => {
            boxed(HyperLogLog { bits: arguments.last()?.as_literal()?.values::<u32>()[0] })
        }
        ("quantiles", _) => {
            boxed(Quantiles { error: arguments.last()?.as_literal()?.values::<f64>()[0] })
        }
        ("bloom_filter", _) => {
            let header = arguments.last()?.as_literal()?.bytes(0).to_vec();
            boxed(Bloom { layout: BloomLayout::parse(&header)?, header })
        }
        _ => None,
    }
}
