//! Functions of numbers beyond arithmetic.

use std::f64::consts::LN_2;

use ferro_vector::{Value, with_float, with_integer};
use libm::exp;

use super::Call;
use super::decimal::{Shape, power};
use super::fdlibm::{acosh, asinh, cosh, ln, log1p, log10, sinh, tanh};
use crate::Kernel;
use crate::kernel::Missing;
use crate::row::Row;

pub fn bind(call: &Call) -> Option<Kernel> {
    let result = call.result;
    let total = |function: fn(f64) -> f64| Kernel::unary(result, function);
    // Null up to a bound.
    let above = |bound: f64, function: fn(f64) -> f64| {
        Kernel::try_unary(result, Missing::Null, move |x: f64| {
            (x > bound || x.is_nan()).then(|| function(x))
        })
    };
    Some(match call.name {
        "acos" => total(libm::acos),
        "asin" => total(libm::asin),
        "atan" => total(libm::atan),
        "atan2" => Kernel::try_binary(result, Missing::Decline, |y: f64, x: f64| {
            (x >= 0.0 || (y / x).abs() < 1e17).then(|| libm::atan2(y + 0.0, x + 0.0))
        }),
        "exp" => total(exp),
        "expm1" => total(libm::expm1),
        "pow" => Kernel::binary(result, |x: f64, y: f64| match (x.abs(), y) {
            (_, 2.0) => x * x,
            (1.0, _) if !y.is_finite() => f64::NAN,
            _ => libm::pow(x, y),
        }),
        "ln" => above(0.0, ln),
        "log2" => above(0.0, |x| ln(x) / LN_2),
        "log10" => above(0.0, log10),
        "log1p" => above(-1.0, log1p),
        "log" => Kernel::try_binary(result, Missing::Null, |base: f64, x: f64| {
            (base > 0.0 || base.is_nan()).then_some(x).filter(|x| *x > 0.0 || x.is_nan()).map(|x| ln(x) / ln(base))
        }),
        "sinh" => Kernel::try_unary(result, Missing::Decline, sinh),
        "cosh" => Kernel::try_unary(result, Missing::Decline, cosh),
        "tanh" => total(tanh),
        "asinh" => total(asinh),
        "acosh" => total(acosh),
        // Before Spark 4.2, whose patch releases differ for the largest values.
        "plain_asinh" => Kernel::try_unary(result, Missing::Decline, |x: f64| {
            (-1e6..1e8).contains(&x).then(|| ln(x + (x * x + 1.0).sqrt()))
        }),
        "plain_acosh" => Kernel::try_unary(result, Missing::Decline, |x: f64| {
            (-1e3..1e8).contains(&x).then(|| ln(x + (x * x - 1.0).sqrt()))
        }),
        "atanh" => total(|x| 0.5 * (log1p(x) - log1p(-x))),
        "degrees" => total(|x| x * (180.0 / std::f64::consts::PI)),
        "radians" => total(|x| x * (std::f64::consts::PI / 180.0)),
        "rint" => total(f64::round_ties_even),
        "signum" => total(|x| if x == 0.0 { x } else { x.signum() }),
        "isnan" => with_float!(call.input(0), T => Kernel::unary(result, |x: T| x.is_nan() as i8), _ => None?),
        "factorial" => Kernel::try_unary(result, Missing::Null, |n: i32| {
            (0..=20).contains(&n).then(|| (1..=n.into()).product::<i64>())
        }),
        "bit_count" => with_integer!(call.input(0), T => Kernel::unary(result, |x: T| (x as i64).count_ones()), _ => None?),
        "bit_get" => with_integer!(call.input(0), T => Kernel::try_binary(result, Missing::Decline, |x: T, bit: i32| {
            Some((x.checked_shr(bit.try_into().ok()?)? & 1) as i8)
        }), _ => None?)
        .raising_if(true),
        "floor_div" => Kernel::binary(result, |a: i64, b: i64| a.div_euclid(b.max(1))),
        "bitmap_bucket_number" => Kernel::unary(result, |n: i64| if n > 0 { 1 + (n - 1) / BITMAP_BITS } else { n / BITMAP_BITS }),
        "bitmap_bit_position" => Kernel::unary(result, |n: i64| (if n > 0 { n - 1 } else { n.wrapping_neg() }) % BITMAP_BITS),
        "bitmap_count" => Kernel::of_bytes(result, |bytes| Some(bytes.iter().map(|byte| i64::from(byte.count_ones())).sum::<i64>())),
        "width_bucket" => Kernel::to_value(result, usize::MAX, width_bucket),
        "round_exactly" => round_exactly(call)?.taking(1).raising_if(true),
        _ => return None,
    })
}

fn width_bucket(row: Row) -> Option<Value> {
    let ([value, from, to], buckets) = ([0, 1, 2].map(|at| row.get::<f64>(at)), row.long(3));
    if !(1..i64::MAX).contains(&buckets) || from == to || value.is_nan() {
        return Some(Value::Null);
    }
    let sign = (to - from).signum();
    let (value, from, to) = (sign * value, sign * from, sign * to);
    (to - from).is_finite().then(|| {
        Value::Integer(match value {
            _ if value < from => 0,
            _ if value >= to => buckets + 1,
            _ => (buckets as f64 * (value - from) / (to - from)) as i64 + 1,
        })
    })
}

const BITMAP_BITS: i64 = 32 << 10;

/// An integer or a decimal, to a number of places that may be negative, by a named rule.
fn round_exactly(call: &Call) -> Option<Kernel> {
    let (result, places) = (call.result, call.literal(1)?.values::<i32>()[0]);
    let scale = Shape::of(call.input(0)).map_or(0, |shape| shape.scale);
    let unit = power((scale - places).max(0));
    let rounds_up: fn(i128, i128, i128) -> bool = match call.text(2)? {
        "floor" => |_, _, _| false,
        "ceiling" => |_, below, _| below > 0,
        "half_even" => |floor, below, above| below > above || below == above && floor % 2 != 0,
        _ => |floor, below, above| below > above || below == above && floor >= 0,
    };
    Some(Kernel::to_value(result, 1, move |row| {
        let value = match row.value(0) {
            Value::Integer(value) => value.into(),
            _ => row.get::<i128>(0),
        };
        let (floor, below) = (value.div_euclid(unit), value.rem_euclid(unit));
        let rounded = floor + i128::from(rounds_up(floor, below, unit - below));
        match Shape::of(result) {
            Some(shape) => Some(Value::exact(result, shape.convert(rounded, places.min(scale))?)),
            None => Some(rounded * unit)
                .filter(|whole| whole.abs() >> (8 * result.width() - 1) == 0)
                .map(|whole| Value::exact(result, whole)),
        }
    }))
}
