//! Casts. Those from text take the plain spellings, and leave any other to the host.

use ferro_vector::DataType::{
    self, Boolean, Date, Decimal, Double, Float, Long, Timestamp, TimestampNtz,
};
use ferro_vector::{Value, with_float, with_integer};

use super::Call;
use super::arithmetic::round;
use super::decimal::{Shape, power, rescale, with_unscaled};
use super::string::{trim_end, trim_start};
use super::zone::{DAY, SECOND, Zone};
use super::{printing, spelling};
use crate::kernel::Missing;
use crate::{Kernel, Mode};

pub fn bind(call: &Call) -> Option<Kernel> {
    let (from, to) = (call.arguments.first()?.data_type(), call.result);
    Some(match call.name {
        "cast" => {
            let kernel = cast(from, to, call.mode)?;
            let may_raise = kernel.may_raise && call.is_ansi();
            kernel.raising_if(may_raise)
        }
        "parse" => parse(to, call.mode, call.zone(1)?).raising_if(call.is_ansi()),
        "print" => {
            let (zone, null) = (call.zone(1)?, call.text(2)?.to_owned());
            Kernel::to_bytes(to, move |row, out| {
                printing::write_value(out, from, row.value(0), &zone, &null)
            })
            .taking(1)
        }
        "cast_time" => temporal(from, to, call.zone(1)?)?.raising_if(call.is_ansi()),
        "reinterpret" => Kernel::on_first(move |a| Ok(a.clone().with_type(to))),
        _ => return None,
    })
}

/// Marked as raising if some value has no counterpart.
fn cast(from: DataType, to: DataType, mode: Mode) -> Option<Kernel> {
    Some(match (from, to) {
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
        Float => Kernel::try_unary(to, Missing::Decline, move |a: A| format!("{a}e-{scale}").parse::<f32>().ok()),
        _ => with_integer!(to, R => Kernel::try_unary(to, Missing::Decline, move |a: A| {
            R::try_from(a as i128 / unit).ok()
            })
            .raising_if(true),
            _ => None?),
    }))
}

fn parse(to: DataType, mode: Mode, zone: Zone) -> Kernel {
    Kernel::to_value(to, 1, move |row| {
        let text = trim_end(trim_start(row.bytes(0)));
        let plain = match to {
            Date => spelling::timestamp(text).map(|(local, _)| local.div_euclid(DAY).into()),
            Boolean => match &text.to_ascii_lowercase()[..] {
                b"t" | b"true" | b"y" | b"yes" | b"1" => Some(true.into()),
                b"f" | b"false" | b"n" | b"no" | b"0" => Some(false.into()),
                _ => None,
            },
            _ => spelling::parse(to, text, &zone),
        };
        plain.or_else(|| (mode != Mode::Ansi && is_nonsense(text, to)).then_some(Value::Null))
    })
    .taking(1)
}

/// Whether text that is no plain spelling is surely no other either.
fn is_nonsense(text: &[u8], to: DataType) -> bool {
    let word = text.first().is_none_or(u8::is_ascii_alphabetic);
    let begins = |prefix: &[u8]| {
        text.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
    };
    match to {
        Boolean => text.iter().all(u8::is_ascii_graphic),
        Float | Double => word && !begins(b"inf") && !begins(b"nan"),
        Timestamp | TimestampNtz => word && !begins(b"t"),
        _ => word || overflows(text, to) == Some(true),
    }
}

/// Whether a whole number is too large for a type.
fn overflows(text: &[u8], to: DataType) -> Option<bool> {
    let number: i64 = str::from_utf8(text).ok()?.parse().ok()?;
    match to {
        Decimal { .. } => {
            Shape::of(to).map(|shape| shape.convert::<i128>(number.into(), 0).is_none())
        }
        Date => None,
        _ => with_integer!(to, R => Some(R::try_from(number).is_err()), _ => None),
    }
}

/// Between timestamps, dates and whole seconds.
fn temporal(from: DataType, to: DataType, zone: Zone) -> Option<Kernel> {
    let decline = Missing::Decline;
    Some(match (from, to) {
        (Date, Timestamp) => Kernel::try_unary(to, decline, move |days| zone.start_of_day(days)),
        (Date, TimestampNtz) => {
            Kernel::try_unary(to, decline, |days: i32| i64::from(days).checked_mul(DAY))
        }
        (Timestamp, Date) => Kernel::try_unary(to, decline, move |instant| zone.days(instant)),
        (TimestampNtz, Date) => Kernel::unary(to, |local: i64| local.div_euclid(DAY) as i32),
        (Timestamp, TimestampNtz) => {
            Kernel::try_unary(to, decline, move |instant| zone.local(instant))
        }
        (TimestampNtz, Timestamp) => {
            Kernel::try_unary(to, decline, move |local| zone.instant(local))
        }
        (Timestamp, Double) => Kernel::unary(to, |instant: i64| instant as f64 / SECOND as f64),
        (Timestamp, Float) => {
            Kernel::unary(to, |instant: i64| (instant as f64 / SECOND as f64) as f32)
        }
        (Timestamp, Boolean) => Kernel::unary(to, |instant: i64| (instant != 0) as i8),
        (Timestamp, _) => with_integer!(to, R =>
            Kernel::try_unary(to, decline, |instant: i64| R::try_from(instant.div_euclid(SECOND)).ok()), _ => None?),
        (Boolean, Timestamp) => Kernel::unary(to, |flag: i8| i64::from(flag)),
        (Float | Double, Timestamp) => {
            with_float!(from, A => Kernel::try_unary(to, decline, |seconds: A| {
            (seconds.abs() < 9e12).then_some((seconds as f64 * SECOND as f64) as i64)
        }), _ => None?)
        }
        (_, Timestamp) => with_integer!(from, A =>
            Kernel::try_unary(to, decline, |seconds: A| (seconds as i64).checked_mul(SECOND)), _ => None?),
        _ => return None,
    })
}
