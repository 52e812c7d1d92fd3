//! Decimal arithmetic: exact, rounded once, half away from zero, to the type that Spark chose.

use arrow_buffer::i256;
use ferro_vector::{DataType, Native, Physical};

use super::Call;
use crate::Kernel;
use crate::kernel::Missing;

/// A decimal's unscaled value: an `i64` or an `i128`.
pub trait Unscaled: Native + Into<i128> {
    fn truncate(value: i128) -> Self;
}

impl Unscaled for i64 {
    #[inline]
    fn truncate(value: i128) -> Self {
        value as Self
    }
}

impl Unscaled for i128 {
    #[inline]
    fn truncate(value: i128) -> Self {
        value
    }
}

/// Runs `$body` with `$t` as the integer that stores a decimal type.
macro_rules! with_unscaled {
    ($type:expr, $t:ident => $body:expr) => {
        if $type.physical() == ferro_vector::Physical::I128 {
            ferro_vector::with_type!($t = i128, $body)
        } else {
            ferro_vector::with_type!($t = i64, $body)
        }
    };
}
pub(super) use with_unscaled;

#[derive(Clone, Copy)]
pub struct Shape {
    pub precision: i32,
    pub scale: i32,
}

impl Shape {
    pub fn of(data_type: DataType) -> Option<Self> {
        let DataType::Decimal { precision, scale } = data_type else { return None };
        Some(Self { precision: precision.into(), scale: scale.into() })
    }

    fn whole_digits(self) -> i32 {
        self.precision - self.scale
    }

    /// `value`, if it has no more digits than the precision.
    #[inline]
    fn fit<R: Unscaled>(self, value: i128) -> Option<R> {
        (value.unsigned_abs() < power(self.precision) as u128).then(|| R::truncate(value))
    }

    /// `value`, which has `scale`, in this shape.
    #[inline]
    pub fn convert<R: Unscaled>(self, value: i128, scale: i32) -> Option<R> {
        match self.scale - scale {
            0 => self.fit(value),
            more @ 1.. => self.fit(multiply(value, power(more))?),
            fewer @ -38..0 => self.fit(divide(value, power(-fewer))),
            _ => self.convert_wide(i256::from_i128(value), scale),
        }
    }

    #[cold]
    fn convert_wide<R: Unscaled>(self, value: i256, scale: i32) -> Option<R> {
        self.quotient(value, i256::ONE, self.scale - scale)
    }

    /// `dividend * 10^shift / divisor`.
    #[cold]
    fn quotient<R: Unscaled>(self, dividend: i256, divisor: i256, shift: i32) -> Option<R> {
        let dividend = dividend.checked_mul(wide_power(shift.max(0))?)?;
        let divisor = divisor.checked_mul(wide_power((-shift).max(0))?)?;
        let quotient = dividend.checked_div(divisor)?;
        let remainder = (dividend - quotient * divisor).wrapping_abs();
        let round = remainder >= divisor.wrapping_abs() - remainder;
        let away = if round { dividend.signum() * divisor.signum() } else { i256::ZERO };
        self.fit((quotient + away).to_i128()?)
    }
}

#[inline]
pub fn power(digits: i32) -> i128 {
    static POWERS: [i128; 39] = {
        let mut powers = [1; 39];
        let mut digits = 1;
        while digits < powers.len() {
            powers[digits] = powers[digits - 1] * 10;
            digits += 1;
        }
        powers
    };
    POWERS[digits as usize]
}

fn wide_power(digits: i32) -> Option<i256> {
    let low = digits.min(38);
    (digits <= 76).then(|| i256::from_i128(power(low)) * i256::from_i128(power(digits - low)))
}

#[inline]
fn multiply(a: i128, b: i128) -> Option<i128> {
    match (i64::try_from(a), i64::try_from(b)) {
        (Ok(a), Ok(b)) => Some(a as i128 * b as i128),
        _ => a.checked_mul(b),
    }
}

/// Rounds half away from zero. The divisor is not zero.
#[inline]
fn divide(dividend: i128, divisor: i128) -> i128 {
    let (a, b) = (dividend.unsigned_abs(), divisor.unsigned_abs());
    let quotient = if (a | b) >> 64 == 0 { (a as u64 / b as u64) as u128 } else { a / b };
    let remainder = a - quotient * b;
    let rounded = (quotient + (remainder >= b - remainder) as u128) as i128;
    if (dividend < 0) != (divisor < 0) { rounded.wrapping_neg() } else { rounded }
}

pub fn bind(call: &Call) -> Option<Kernel> {
    let (result, input) = (call.result, call.arguments.first()?.data_type());

    let shape = Shape::of(result)?;
    let missing = call.mode.missing();
    let kernel = with_unscaled!(result, R => match call.name {
        // Scala's BigDecimal may round to 34 digits when it changes a sign.
        "negate" | "abs" => {
            let (exact, negates) = (Shape { precision: 34, scale: 0 }, call.name == "negate");
            return Some(Kernel::try_unary(result, Missing::Decline, move |a: R| {
                exact.fit::<R>(if negates || a < 0 { a.wrapping_neg() } else { a }.into())
            }));
        }
        "make_decimal" => Kernel::try_unary(result, missing, move |a: i64| shape.fit::<R>(a.into())),
        // A sum's buffer is null if it overflowed.
        "check_sum" if call.is_ansi() => {
            let check = rescale(input, result, missing)?;
            Kernel::new(move |sums| match sums[0].nulls() {
                Some(_) => (Kernel::declining(result).function)(sums),
                None => (check.function)(sums),
            })
        }
        "check_sum" => rescale(input, result, missing)?,
        "round" => rescale(input, result, Missing::Decline)?,
        "add" | "subtract" | "multiply" | "divide" | "remainder" => {
            with_unscaled!(input, A => with_unscaled!(call.input(1), B => binary::<A, B, R>(call)?))
        }
        _ => return None,
    });
    let may_raise = kernel.may_raise || !matches!(call.name, "add" | "subtract" | "multiply");
    Some(kernel.raising_if(may_raise && call.is_ansi()))
}

/// A cast from one decimal type to another. Marked as raising if a value may not fit.
pub fn rescale(input: DataType, result: DataType, missing: Missing) -> Option<Kernel> {
    let (from, to) = (Shape::of(input)?, Shape::of(result)?);
    Some(with_unscaled!(input, A => with_unscaled!(result, R => {
        if to.scale >= from.scale && to.whole_digits() > from.whole_digits() {
            let factor = power(to.scale - from.scale) as R;
            Kernel::unary(result, move |a: A| (a as R).wrapping_mul(factor))
        } else {
            Kernel::try_unary(result, missing, move |a: A| to.convert::<R>(a.into(), from.scale))
                .raising_if(true)
        }
    })))
}

/// Marked as raising if a result may not fit.
fn binary<A: Unscaled, B: Unscaled, R: Unscaled>(call: &Call) -> Option<Kernel> {
    let (left, right) = (Shape::of(call.input(0))?, Shape::of(call.input(1))?);
    let (result, shape, missing) = (call.result, Shape::of(call.result)?, call.mode.missing());
    let wide = i256::from_i128;
    let scale = left.scale.max(right.scale);
    let sign = if call.name == "subtract" { -1 } else { 1 };
    let factors = (power(scale - left.scale), sign * power(scale - right.scale));
    let narrow = [call.input(0), call.input(1)].iter().all(|t| t.physical() == Physical::I64);
    let checked = match call.name {
        "add" | "subtract" => {
            let whole_digits = left.whole_digits().max(right.whole_digits());
            if shape.scale == scale && shape.whole_digits() > whole_digits {
                let sum = |a: i128, b: i128| R::truncate(a.wrapping_add(b));
                return Some(if factors == (1, 1) {
                    Kernel::binary(result, move |a: A, b: B| sum(a.into(), b.into()))
                } else {
                    Kernel::binary(result, move |a: A, b: B| {
                        sum(a.into().wrapping_mul(factors.0), b.into().wrapping_mul(factors.1))
                    })
                });
            }
            Kernel::try_binary(result, missing, move |a: A, b: B| {
                let (a, b) = (a.into(), b.into());
                let terms = multiply(a, factors.0).zip(multiply(b, factors.1));
                match terms.and_then(|(a, b)| a.checked_add(b)) {
                    Some(sum) => shape.convert::<R>(sum, scale),
                    None => {
                        let sum = wide(a) * wide(factors.0) + wide(b) * wide(factors.1);
                        shape.convert_wide(sum, scale)
                    }
                }
            })
        }
        "multiply" => {
            let scale = left.scale + right.scale;
            if shape.scale == scale
                && (narrow || shape.precision >= left.precision + right.precision)
            {
                let product = |a: A, b: B| R::truncate(a.into().wrapping_mul(b.into()));
                return Some(Kernel::binary(result, product));
            }
            Kernel::try_binary(result, missing, move |a: A, b: B| {
                match multiply(a.into(), b.into()) {
                    Some(product) => shape.convert::<R>(product, scale),
                    None => shape.convert_wide(wide(a.into()) * wide(b.into()), scale),
                }
            })
        }
        "divide" => {
            let shift = shape.scale - left.scale + right.scale;
            let factor = (0..=38).contains(&shift).then(|| power(shift));
            Kernel::try_binary(result, missing, move |a: A, b: B| {
                let (a, b) = (a.into(), b.into());
                match factor.and_then(|factor| multiply(a, factor)) {
                    _ if b == 0 => None,
                    Some(dividend) => shape.fit::<R>(divide(dividend, b)),
                    None => shape.quotient(wide(a), wide(b), shift),
                }
            })
        }
        _ => Kernel::try_binary(result, missing, move |a: A, b: B| {
            let (a, b) = (a.into(), b.into());
            match multiply(a, factors.0).zip(multiply(b, factors.1)) {
                Some((a, b)) => shape.convert::<R>(a.checked_rem(b)?, scale),
                None => {
                    let (a, b) = (wide(a) * wide(factors.0), wide(b) * wide(factors.1));
                    shape.convert_wide(a.checked_rem(b)?, scale)
                }
            }
        }),
    };
    Some(checked.raising_if(true))
}
