//! Dates are days since 1970 in the proleptic Gregorian calendar, and timestamps microseconds.

use chrono::{Datelike, Months, NaiveDate, Weekday};
use ferro_vector::DataType;

use super::Call;
use super::spelling::micros_of_day;
use super::zone::{DAY, SECOND, Zone};
use crate::Kernel;
use crate::kernel::Missing::Decline;
use crate::row::Shared;

pub fn bind(call: &Call) -> Option<Kernel> {
    of_dates(call).or_else(|| of_timestamps(call)).or_else(|| of_named_zones(call))
}

/// Each row names its zone, and the last argument holds them all.
fn of_named_zones(call: &Call) -> Option<Kernel> {
    let convert = match call.name {
        "named_to_local" => Zone::local,
        "named_from_local" => Zone::instant,
        _ => return None,
    };
    let zones = Zone::parse_all(call.literal(2)?.bytes(0))?;
    let kernel =
        Kernel::to_number(call.result, move |row| convert(zones.get(row.bytes(1))?, row.long(0)));
    Some(kernel.raising_if(true).taking(2))
}

fn of_dates(call: &Call) -> Option<Kernel> {
    let result = call.result;
    Some(match call.name {
        "year" => field(|date| date.year() as u32),
        "quarter" => field(|date| date.quarter()),
        "month" => field(|date| date.month()),
        "day" => field(|date| date.day()),
        "dayofyear" => field(|date| date.ordinal()),
        "dayofweek" => field(|date| date.weekday().number_from_sunday()),
        "weekday" => field(|date| date.weekday().num_days_from_monday()),
        "weekofyear" => field(|date| date.iso_week().week()),
        "yearofweek" => field(|date| date.iso_week().year() as u32),
        "last_day" => Kernel::try_unary(result, Decline, |days| {
            let date = NaiveDate::from_epoch_days(days)?;
            Some(days + i32::from(date.num_days_in_month()) - date.day() as i32)
        }),
        "add_months" => Kernel::try_binary(result, Decline, add_months).raising_if(true),
        "next_day" => Kernel::to_number(result, |row| {
            let (wanted, date) =
                (row.text(1)?.parse::<Weekday>().ok()?, NaiveDate::from_epoch_days(row.int(0))?);
            Some(row.int(0) + 1 + wanted.days_since(date.weekday().succ()) as i32)
        })
        .raising_if(call.is_ansi()),
        "make_date" => {
            Kernel::to_number(result, |row| make_date(row.int(0), row.int(1), row.int(2)))
                .raising_if(call.is_ansi())
        }
        "trunc" => Kernel::try_unary(result, Decline, first_day(call.text(1)?)?),
        _ => return None,
    })
}

/// The last argument is the zone.
fn of_timestamps(call: &Call) -> Option<Kernel> {
    let (result, arity) = (call.result, call.arguments.len().checked_sub(1)?);
    let name = call.name.strip_prefix("time_")?;
    let zone = call.zone(arity)?;
    let clock = |zone: Zone, unit: i64, whole: i64| {
        Kernel::try_unary(result, Decline, move |instant| {
            Some((zone.local(instant)?.rem_euclid(whole) / unit) as i32)
        })
    };
    Some(match name {
        "hour" => clock(zone, 3600 * SECOND, DAY),
        "minute" => clock(zone, 60 * SECOND, 3600 * SECOND),
        "second" => clock(zone, SECOND, 60 * SECOND),
        "second_exactly" => Kernel::try_unary(result, Decline, move |instant| {
            Some(zone.local(instant)?.rem_euclid(60 * SECOND))
        }),
        "to_local" => {
            Kernel::try_unary(result, Decline, move |instant| zone.local(instant)).raising_if(true)
        }
        "from_local" => {
            Kernel::try_unary(result, Decline, move |local| zone.instant(local)).raising_if(true)
        }
        "trunc" if call.input(1) == DataType::Long => {
            Kernel::try_binary(result, Decline, move |instant: i64, unit: i64| {
                zone.shift(instant, |local| Some(local - local.rem_euclid(unit.max(1))))
            })
            .taking(arity)
        }
        "trunc" => {
            let first_day = first_day(call.text(1)?)?;
            Kernel::try_unary(result, Decline, move |instant| {
                zone.start_of_day(first_day(zone.days(instant)?)?)
            })
        }
        // Whole days move the wall clock, and the rest is elapsed time.
        "add" => Kernel::try_binary(result, Decline, move |instant: i64, micros: i64| {
            zone.shift(instant, |local| local.checked_add(micros / DAY * DAY))?
                .checked_add(micros % DAY)
        })
        .taking(arity)
        .raising_if(true),
        "add_months" => Kernel::try_binary(result, Decline, move |instant: i64, months: i32| {
            zone.shift(instant, |local| {
                Some(
                    i64::from(add_months(local.div_euclid(DAY) as i32, months)?) * DAY
                        + local.rem_euclid(DAY),
                )
            })
        })
        .taking(arity)
        .raising_if(true),
        "months_between" => Kernel::to_number(result, move |row| {
            let months = months_between(&zone, row.long(0), row.long(1))?;
            Some(if row.get::<i8>(2) == 1 { (months * 1e8 + 0.5).floor() / 1e8 } else { months })
        })
        .taking(arity),
        // The seconds are a decimal with six places.
        "make" => Kernel::to_number(result, move |row| {
            let days = make_date(row.int(0), row.int(1), row.int(2))?;
            let minutes =
                micros_of_day(row.int(3).try_into().ok()?, row.int(4).try_into().ok()?, 0)?;
            let micros = Some(row.long(5)).filter(|micros| (0..60 * SECOND).contains(micros))?;
            zone.instant(i64::from(days) * DAY + minutes + micros)
        })
        .taking(arity)
        .raising_if(true),
        _ => return None,
    })
}

fn field(extract: impl Fn(NaiveDate) -> u32 + Shared) -> Kernel {
    Kernel::try_unary(DataType::Int, Decline, move |days| {
        NaiveDate::from_epoch_days(days).map(&extract)
    })
}

pub fn make_date(year: i32, month: i32, day: i32) -> Option<i32> {
    Some(
        NaiveDate::from_ymd_opt(year, month.try_into().ok()?, day.try_into().ok()?)?
            .to_epoch_days(),
    )
}

fn add_months(days: i32, months: i32) -> Option<i32> {
    let (date, size) = (NaiveDate::from_epoch_days(days)?, Months::new(months.unsigned_abs()));
    Some(
        if months < 0 { date.checked_sub_months(size) } else { date.checked_add_months(size) }?
            .to_epoch_days(),
    )
}

/// The first day of a date's week, month, quarter or year.
fn first_day(unit: &str) -> Option<impl Fn(i32) -> Option<i32> + use<>> {
    let days_into: fn(NaiveDate) -> Option<u32> = match unit {
        "week" => |date| Some(date.weekday().num_days_from_monday()),
        "month" => |date| Some(date.day0()),
        "quarter" => |date| {
            Some(date.ordinal() - date.with_day(1)?.with_month0(date.month0() / 3 * 3)?.ordinal())
        },
        "year" => |date| Some(date.ordinal0()),
        _ => return None,
    };
    Some(move |days| Some(days - days_into(NaiveDate::from_epoch_days(days)?)? as i32))
}

/// Whole if both are on the same day of a month or on its last, and otherwise in months of 31 days.
fn months_between(zone: &Zone, later: i64, earlier: i64) -> Option<f64> {
    let parts = |instant: i64| {
        let date = zone.calendar(instant)?.date();
        let seconds = (instant - zone.start_of_day(date.to_epoch_days())?) / SECOND;
        let is_last = date.day() == date.num_days_in_month().into();
        Some((12 * date.year() + date.month() as i32, i64::from(date.day()), seconds, is_last))
    };
    let (a, b) = (parts(later)?, parts(earlier)?);
    let seconds = if a.1 == b.1 || a.3 && b.3 { 0 } else { (a.1 - b.1) * 86_400 + a.2 - b.2 };
    Some(f64::from(a.0 - b.0) + seconds as f64 / (31.0 * 86_400.0))
}
