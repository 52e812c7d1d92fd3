//! Spark calls `StrictMath`, whose results are defined bit for bit as those of fdlibm. `libm` gives
//! the same for some functions, and the others follow fdlibm's order of operations here.

use std::f64::consts::{LN_2, LOG10_E};

use libm::exp;

const LN2_HIGH: f64 = f64::from_bits(0x3fe6_2e42_fee0_0000);
const LN2_LOW: f64 = f64::from_bits(0x3dea_39ef_3579_3c76);

/// The coefficients of log((1 + s) / (1 - s)) / s - 2, in powers of s squared.
const SERIES: [u64; 7] = [
    0x3fe5_5555_5555_5593,
    0x3fd9_9999_9997_fa04,
    0x3fd2_4924_9422_9359,
    0x3fcc_71c5_1d8e_78af,
    0x3fc7_4664_96cb_03de,
    0x3fc3_9a09_d078_c69f,
    0x3fc2_f112_df3e_5244,
];

fn series(z: f64, terms: impl DoubleEndedIterator<Item = &'static u64>) -> f64 {
    terms.rev().fold(0.0, |sum, &term| z * (f64::from_bits(term) + sum))
}

/// A positive number as a mantissa in [1, 2), the top 20 bits of its fraction, and an exponent.
fn split(x: f64) -> (f64, u32, i32) {
    let (half, exponent) = libm::frexp(x);
    (2.0 * half, (half.to_bits() >> 32) as u32 & 0xf_ffff, exponent - 1)
}

pub fn ln(x: f64) -> f64 {
    if !(x > 0.0 && x.is_finite()) {
        return x.ln();
    }
    let (mantissa, top, exponent) = split(x);
    let halved = top >= 0x6_a09c;
    let (f, k) = (
        if halved { mantissa / 2.0 } else { mantissa } - 1.0,
        f64::from(exponent + i32::from(halved)),
    );
    if (top + 2) & 0xf_ffff < 3 {
        return k * LN2_HIGH - ((f * f * (0.5 - f * (1.0 / 3.0)) - k * LN2_LOW) - f);
    }
    let s = f / (2.0 + f);
    let (z, half_square) = (s * s, 0.5 * f * f);
    let odd = z * (f64::from_bits(SERIES[0]) + series(z * z, SERIES[2..].iter().step_by(2)));
    let rest = odd + series(z * z, SERIES[1..].iter().step_by(2));
    match top {
        0x6_147a..=0x6_b851 => {
            k * LN2_HIGH - ((half_square - (s * (half_square + rest) + k * LN2_LOW)) - f)
        }
        _ => k * LN2_HIGH - ((s * (f - rest) - k * LN2_LOW) - f),
    }
}

pub fn log10(x: f64) -> f64 {
    if !x.is_finite() {
        return x;
    }
    let (mantissa, _, exponent) = split(x);
    let (mantissa, k) = if exponent < 0 {
        (mantissa / 2.0, f64::from(exponent + 1))
    } else {
        (mantissa, exponent.into())
    };
    k * f64::from_bits(0x3d59_fef3_11f1_2b36)
        + LOG10_E * ln(mantissa)
        + k * f64::from_bits(0x3fd3_4413_509f_6000)
}

/// Beyond this, adding one to the square changes nothing.
const HUGE: f64 = (1 << 28) as f64;

pub fn asinh(x: f64) -> f64 {
    let (size, square) = (x.abs(), x * x);
    let result = match size {
        _ if !size.is_finite() || size < 1.0 / HUGE => size,
        _ if size > HUGE => ln(size) + LN_2,
        _ if size > 2.0 => ln(2.0 * size + 1.0 / ((square + 1.0).sqrt() + size)),
        _ => log1p(size + square / (1.0 + (1.0 + square).sqrt())),
    };
    result.copysign(x)
}

pub fn acosh(x: f64) -> f64 {
    let excess = x - 1.0;
    match x {
        ..1.0 => f64::NAN,
        HUGE.. => ln(x) + LN_2,
        _ if x > 2.0 => ln(2.0 * x - 1.0 / (x + (x * x - 1.0).sqrt())),
        _ => log1p(excess + (2.0 * excess + excess * excess).sqrt()),
    }
}

pub fn log1p(x: f64) -> f64 {
    if !(x > -1.0 && x.is_finite()) {
        return x.ln_1p();
    } else if x.abs() < 2f64.powi(-29) {
        return x - x * x * 0.5;
    }
    let top_word = (x.to_bits() >> 32) as u32;
    // 1 + x is 2^k * (1 + f), and `lost` corrects for the rounding of that sum.
    let (mut f, mut k, mut lost, mut near_one) = (x, 0.0, 0.0, false);
    if top_word >= if x > 0.0 { 0x3fda_827a } else { 0xbfd2_bec4 } {
        let sum = if x < 2f64.powi(53) { 1.0 + x } else { x };
        let (mantissa, top, exponent) = split(sum);
        lost = if sum == x && x >= 2f64.powi(53) {
            0.0
        } else if exponent > 0 {
            1.0 - (sum - x)
        } else {
            x - (sum - 1.0)
        } / sum;
        let halved = top >= 0x6_a09e;
        (f, k) = (
            if halved { mantissa / 2.0 } else { mantissa } - 1.0,
            f64::from(exponent + i32::from(halved)),
        );
        near_one = if halved { (0x10_0000 - top) >> 2 } else { top } == 0;
    }
    let (half_square, s, low) = (0.5 * f * f, f / (2.0 + f), k * LN2_LOW + lost);
    let rest = series(s * s, SERIES.iter());
    match (near_one, k) {
        (true, _) => k * LN2_HIGH - ((half_square * (1.0 - f * (2.0 / 3.0)) - low) - f),
        (_, 0.0) => f - (half_square - s * (half_square + rest)),
        _ => k * LN2_HIGH - ((half_square - (s * (half_square + rest) + low)) - f),
    }
}

pub fn sinh(x: f64) -> Option<f64> {
    let (half, t) = (0.5f64.copysign(x), libm::expm1(x.abs()));
    match x.abs() {
        size if size < 2f64.powi(-28) => Some(x),
        ..1.0 => Some(half * (2.0 * t - t * t / (t + 1.0))),
        ..22.0 => Some(half * (t + t / (t + 1.0))),
        size => (size < 709.0).then(|| half * exp(size)),
    }
}

pub fn cosh(x: f64) -> Option<f64> {
    match x.abs() {
        size if size.to_bits() >> 32 < 0x3fd6_2e43 => {
            let t = libm::expm1(size);
            Some(1.0 + t * t / ((1.0 + t) + (1.0 + t)))
        }
        size @ ..22.0 => Some(0.5 * exp(size) + 0.5 / exp(size)),
        size => (size < 709.0).then(|| 0.5 * exp(size)),
    }
}

pub fn tanh(x: f64) -> f64 {
    match x.abs() {
        size if size < 2f64.powi(-55) || size.is_nan() => x,
        size @ ..1.0 => {
            let t = libm::expm1(-2.0 * size);
            -t / (t + 2.0)
        }
        size @ ..22.0 => 1.0 - 2.0 / (libm::expm1(2.0 * size) + 2.0),
        _ => 1.0,
    }
    .copysign(x)
}
