//! Arithmetic on integers and floats, as Java does it.

use arrow_buffer::ArrowNativeType;
use ferro_vector::{DataType, Physical, with_float, with_integer};
use num_traits::{
    CheckedNeg, Float, PrimInt, Signed, WrappingAdd, WrappingMul, WrappingNeg, WrappingSub,
};

use super::Call;
use crate::kernel::Missing;
use crate::{Kernel, Mode};

pub fn bind(call: &Call) -> Option<Kernel> {
    if matches!(call.result, DataType::Decimal { .. }) {
        return None;
    }
    let kernel = with_integer!(call.result,
        T => integer::<T>(call).or_else(|| bitwise::<T>(call)),
        _ => with_float!(call.result, T => float::<T>(call), _ => None));
    kernel.map(|kernel| kernel.raising_if(call.is_ansi()))
}

fn integer<T>(call: &Call) -> Option<Kernel>
where
    T: ArrowNativeType + PrimInt + Signed + CheckedNeg,
    T: WrappingAdd + WrappingSub + WrappingMul + WrappingNeg,
{
    let (result, missing) = (call.result, call.mode.missing());
    let remainder = |a: T, b: T| match b {
        _ if b.is_zero() => None,
        _ if b == -T::one() => Some(T::zero()),
        _ => Some(a % b),
    };
    Some(match (call.name, call.mode == Mode::Legacy) {
        ("add", true) => Kernel::binary(result, |a: T, b| a.wrapping_add(&b)),
        ("add", false) => Kernel::try_binary(result, missing, |a: T, b| a.checked_add(&b)),
        ("subtract", true) => Kernel::binary(result, |a: T, b| a.wrapping_sub(&b)),
        ("subtract", false) => Kernel::try_binary(result, missing, |a: T, b| a.checked_sub(&b)),
        ("multiply", true) => Kernel::binary(result, |a: T, b| a.wrapping_mul(&b)),
        ("multiply", false) => Kernel::try_binary(result, missing, |a: T, b| a.checked_mul(&b)),
        ("negate", true) => Kernel::unary(result, |a: T| a.wrapping_neg()),
        ("negate", false) => Kernel::try_unary(result, missing, |a: T| a.checked_neg()),
        ("abs", true) => Kernel::unary(result, |a: T| Ord::max(a, a.wrapping_neg())),
        ("abs", false) => {
            Kernel::try_unary(result, missing, |a: T| Some(Ord::max(a, a.checked_neg()?)))
        }
        ("remainder", _) => Kernel::try_binary(result, missing, remainder),
        // Java widens a byte or a short before it adds, so the plan asks only for ints and longs.
        ("pmod", _) => {
            Kernel::try_binary(result, missing, move |a: T, b: T| match remainder(a, b)? {
                negative if negative.is_negative() => remainder(negative.wrapping_add(&b), b),
                positive => Some(positive),
            })
        }
        ("div", _) => {
            let wraps = !call.is_ansi();
            Kernel::try_binary(result, missing, move |a: T, b: T| {
                a.checked_div(&b).or((wraps && !b.is_zero()).then_some(a))
            })
        }
        _ => return None,
    })
}

/// From Spark 4.3 on, ANSI mode raises where the result does not fit.
fn to_long(
    call: &Call,
    round: impl Fn(f64) -> f64 + Copy + Send + Sync + 'static,
) -> Option<Kernel> {
    let fits = |a: &f64| a.abs() < i64::MAX as f64;
    (call.input(0).physical() == Physical::F64).then(|| match call.mode {
        Mode::Legacy => Kernel::unary(call.result, move |a: f64| round(a) as i64),
        mode => Kernel::try_unary(call.result, mode.missing(), move |a: f64| {
            Some(round(a)).filter(fits).map(|whole| whole as i64)
        }),
    })
}

fn bitwise<T: ArrowNativeType + PrimInt>(call: &Call) -> Option<Kernel> {
    let result = call.result;
    let bits = |shift: i32| shift as u32 % (8 * size_of::<T>() as u32);
    Some(match call.name {
        "bitwise_and" => Kernel::binary(result, |a: T, b| a & b),
        "bitwise_or" => Kernel::binary(result, |a: T, b| a | b),
        "bitwise_xor" => Kernel::binary(result, |a: T, b| a ^ b),
        "bitwise_not" => Kernel::unary(result, |a: T| !a),
        "shiftleft" => Kernel::binary(result, move |a: T, by| a.signed_shl(bits(by))),
        "shiftright" => Kernel::binary(result, move |a: T, by| a.signed_shr(bits(by))),
        "shiftrightunsigned" => Kernel::binary(result, move |a: T, by| a.unsigned_shr(bits(by))),
        "ceil" => to_long(call, f64::ceil)?,
        "floor" => to_long(call, f64::floor)?,
        _ => return None,
    })
}

fn float<T: ArrowNativeType + Float>(call: &Call) -> Option<Kernel> {
    let (result, missing) = (call.result, call.mode.missing());
    Some(match call.name {
        "add" => Kernel::binary(result, |a: T, b| a + b),
        "subtract" => Kernel::binary(result, |a: T, b| a - b),
        "multiply" => Kernel::binary(result, |a: T, b| a * b),
        "divide" => Kernel::try_binary(result, missing, |a: T, b: T| (!b.is_zero()).then(|| a / b)),
        "remainder" => {
            Kernel::try_binary(result, missing, |a: T, b: T| (!b.is_zero()).then(|| a % b))
        }
        "negate" => Kernel::unary(result, |a: T| -a),
        "abs" => Kernel::unary(result, T::abs),
        "sqrt" => Kernel::unary(result, T::sqrt),
        "round" => {
            let unit = 10f64.powi(call.literal(1)?.values::<i32>()[0]);
            Kernel::try_unary(result, Missing::Decline, move |value: f64| match value.is_finite() {
                true => Some(round(value, unit)? / unit + 0.0),
                false => Some(value),
            })
        }
        "normalize" => Kernel::unary(result, normalize::<T>),
        _ => return None,
    })
}

/// `value * unit` as a whole number.
///
/// Spark rounds a double's decimal digits, not its binary value. Those digits reach a tie exactly
/// when the double reaches the one nearest to the tie, as long as the tie has few digits.
pub fn round(value: f64, unit: f64) -> Option<f64> {
    let whole = (value.abs() * unit).floor();
    let up = value.abs() >= (whole + 0.5) / unit;
    (whole < 1e14).then(|| (whole + f64::from(up)).copysign(value))
}

/// One bit pattern for the NaNs, and one for the zeros.
pub fn normalize<T: Float>(value: T) -> T {
    if value.is_nan() { T::nan() } else { value + T::zero() }
}
