//! Casts. Those from text take the plain spellings, and leave any other to the host.

use std::io::Write;

use chrono::{Datelike, NaiveDate};
use ferro_vector::DataType::{self, *};
use ferro_vector::{with_float, with_integer};

use super::Call;
use super::arithmetic::round;
use super::decimal::{Shape, power, rescale, with_unscaled};
use crate::kernel::Missing;
use crate::{Kernel, Mode};

pub fn bind(call: &Call) -> Option<Kernel> {
    if call.name != "cast" {
        return None;
    }
    let kernel = cast(call.input(0), call.result, call.mode)?;
    let may_raise = kernel.may_raise && call.is_ansi();
    Some(kernel.raising_if(may_raise))
}

/// Marked as raising if some value has no counterpart.
fn cast(from: DataType, to: DataType, mode: Mode) -> Option<Kernel> {
    Some(match (from, to) {
        (String | Binary, String | Binary) => {
            Kernel::on_first(move |a| Ok(a.clone().with_type(to)))
        }
        (String, _) => parse(to)?.raising_if(true),
        (_, String) => print(from, mode)?,
        (Decimal { .. }, Decimal { .. }) => rescale(from, to, mode.missing())?,
        (Decimal { scale, .. }, _) => from_decimal(from, scale.into(), to)?,
        (Float | Double, _) => with_float!(from, A => match to {
            Boolean => Kernel::unary(to, |a: A| (a != 0.0) as i8),
            Float | Double => with_float!(to, R => Kernel::unary(to, |a: A| a as R), _ => None?),
            Decimal { .. } => {
                let shape = Shape::of(to)?;
                with_unscaled!(to, R => Kernel::try_unary(to, Missing::Decline, move |a: A| {
                    let unscaled = round(a as f64, power(shape.scale) as f64)?;
                    shape.convert::<R>((unscaled as i64).into(), shape.scale)
                }))
                .raising_if(true)
            }
            _ => with_integer!(to, R => match mode {
                Mode::Legacy if to == Long => Kernel::unary(to, |a: A| a as R),
                Mode::Legacy => Kernel::unary(to, |a: A| a as i32 as R),
                _ => Kernel::try_unary(to, Missing::Decline, |a: A| {
                    ((a as f64).abs() < R::MAX as f64).then_some(a as R)
                })
                .raising_if(true),
            }, _ => None?),
        }, _ => None?),
        _ => with_integer!(from, A => match to {
            Boolean => Kernel::unary(to, |a: A| (a != 0) as i8),
            Float | Double => with_float!(to, R => Kernel::unary(to, |a: A| a as R), _ => None?),
            Decimal { .. } => {
                let shape = Shape::of(to)?;
                let always_fits = shape.precision - shape.scale > A::MAX.ilog10() as i32;
                with_unscaled!(to, R => Kernel::try_unary(to, mode.missing(), move |a: A| {
                    shape.convert::<R>(a.into(), 0)
                }))
                .raising_if(!always_fits)
            }
            _ => with_integer!(to, R => if mode == Mode::Legacy || to.width() >= from.width() {
                Kernel::unary(to, |a: A| a as R)
            } else {
                Kernel::try_unary(to, mode.missing(), |a: A| R::try_from(a as i64).ok())
                    .raising_if(true)
            }, _ => None?),
        }, _ => None?),
    })
}

fn from_decimal(from: DataType, scale: i32, to: DataType) -> Option<Kernel> {
    let unit = power(scale);
    Some(with_unscaled!(from, A => match to {
        Boolean => Kernel::unary(to, |a: A| (a != 0) as i8),
        // One division of two exact doubles rounds correctly.
        Double => Kernel::try_unary(to, Missing::Decline, move |a: A| {
            if scale <= 22 && a.unsigned_abs() < 1 << 52 {
                Some(a as i64 as f64 / unit as f64)
            } else {
                format!("{a}e-{scale}").parse().ok()
            }
        }),
        _ => with_integer!(to,
            R => Kernel::try_unary(to, Missing::Decline, move |a: A| {
                R::try_from(a as i128 / unit).ok()
            })
            .raising_if(true),
            _ => None?),
    }))
}

fn parse(to: DataType) -> Option<Kernel> {
    Some(match to {
        Date => Kernel::of_bytes(to, |bytes| {
            let [_, _, _, _, b'-', _, _, b'-', _, _] = bytes else { return None };
            let number = |digits: &[u8]| {
                digits
                    .iter()
                    .try_fold(0, |sum, &digit| Some(sum * 10 + (digit as char).to_digit(10)?))
            };
            let (year, month, day) =
                (number(&bytes[..4])?, number(&bytes[5..7])?, number(&bytes[8..])?);
            Some(NaiveDate::from_ymd_opt(year as i32, month, day)?.to_epoch_days())
        }),
        _ => with_integer!(to,
            R => Kernel::of_bytes(to, |bytes| str::from_utf8(bytes).ok()?.parse::<R>().ok()),
            _ => None?),
    })
}

fn print(from: DataType, mode: Mode) -> Option<Kernel> {
    Some(match from {
        Boolean => Kernel::to_bytes(String, |a, row, out| {
            write!(out, "{}", a[0].values::<i8>()[row] == 1).ok()
        }),
        Date => Kernel::to_bytes(String, |a, row, out| {
            let date = NaiveDate::from_epoch_days(a[0].values()[row])?;
            (0..=9999).contains(&date.year()).then(|| write!(out, "{date}").ok())?
        }),
        // Outside this range Java uses an exponent, and its versions differ in their digits.
        Double => Kernel::to_bytes(String, |a, row, out| {
            let value = a[0].values::<f64>()[row];
            (value == 0.0 || (1e-3..1e7).contains(&value.abs()))
                .then(|| write!(out, "{value:?}").ok())?
        }),
        // With more places, a small value has an exponent in the other modes.
        Decimal { scale, .. } if scale <= 6 || mode == Mode::Ansi => {
            let (places, unit) = (scale as usize, power(scale.into()));
            with_unscaled!(from, A => Kernel::to_bytes(String, move |a, row, out| {
                let value = a[0].values::<A>()[row] as i128;
                let (sign, whole) = (if value < 0 { "-" } else { "" }, (value / unit).abs());
                match places {
                    0 => write!(out, "{value}").ok(),
                    _ => write!(out, "{sign}{whole}.{:0places$}", (value % unit).abs()).ok(),
                }
            }))
        }
        Byte | Short | Int | Long => with_integer!(from,
            A => Kernel::to_bytes(String, |a, row, out| {
                write!(out, "{}", a[0].values::<A>()[row]).ok()
            }),
            _ => None?),
        _ => return None,
    })
}
