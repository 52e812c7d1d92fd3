//! Values as text, and the plain spellings that a cast, CSV and JSON all read alike.

use std::io::Write;

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use ferro_vector::nested::children;
use ferro_vector::{DataType, Value};

use super::decimal::Shape;
use super::zone::{DAY, SECOND, Zone};

pub fn append(out: &mut Vec<u8>, bytes: impl AsRef<[u8]>) -> Option<()> {
    out.extend_from_slice(bytes.as_ref());
    Some(())
}

pub fn write_integer(out: &mut Vec<u8>, value: impl itoa::Integer) -> Option<()> {
    append(out, itoa::Buffer::new().format(value))
}

/// With zeros in front, up to `width` digits.
pub fn write_padded(out: &mut Vec<u8>, value: u32, width: usize) -> Option<()> {
    let digits = value.checked_ilog10().unwrap_or(0) as usize + 1;
    out.resize(out.len() + width.saturating_sub(digits), b'0');
    write_integer(out, value)
}

/// As Java prints it. Before version 19 it gives more digits than are needed for some values of
/// extreme size, so those are declined.
pub fn write_float(out: &mut Vec<u8>, value: f64, data_type: DataType) -> Option<()> {
    let (size, single) = (value.abs(), data_type == DataType::Float);
    match size {
        _ if value.is_nan() => append(out, "NaN"),
        f64::INFINITY => append(out, if value < 0.0 { "-Infinity" } else { "Infinity" }),
        0.0 | 1e-3..1e7 if single => append(out, ryu::Buffer::new().format_finite(value as f32)),
        0.0 | 1e-3..1e7 => append(out, ryu::Buffer::new().format_finite(value)),
        1e-12..9e15 if !single && value.to_bits() << 12 != 0 => {
            let text = format!("{value:e}");
            let (digits, exponent) =
                text.split_once('e').filter(|(digits, _)| digits.len() < 17)?;
            write!(out, "{digits}{}E{exponent}", if digits.contains('.') { "" } else { ".0" }).ok()
        }
        _ => None,
    }
}

/// Declines a value so small that `BigDecimal.toString` gives it an exponent.
fn write_decimal(out: &mut Vec<u8>, unscaled: i128, scale: usize) -> Option<()> {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(unscaled.unsigned_abs()).as_bytes();
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    out.extend((unscaled < 0).then_some(b'-'));
    append(out, if whole.is_empty() { b"0" } else { whole });
    out.extend((scale > 0).then_some(b'.'));
    out.resize(out.len() + scale - fraction.len(), b'0');
    append(out, fraction).filter(|()| scale < digits.len() + 6)
}

pub fn write_date(out: &mut Vec<u8>, date: NaiveDate) -> Option<()> {
    write_padded(out, (1..=9999).contains(&date.year()).then(|| date.year() as u32)?, 4);
    [date.month(), date.day()]
        .into_iter()
        .try_for_each(|part| append(out, "-").and(write_padded(out, part, 2)))
}

fn write_timestamp(out: &mut Vec<u8>, time: NaiveDateTime) -> Option<()> {
    write_date(out, time.date())?;
    for (separator, part) in [(b' ', time.hour()), (b':', time.minute()), (b':', time.second())] {
        out.push(separator);
        write_padded(out, part, 2);
    }
    if time.nanosecond() > 0 {
        out.push(b'.');
        write_padded(out, time.nanosecond(), 9);
        while out.pop_if(|digit| *digit == b'0').is_some() {}
    }
    Some(())
}

/// A value as a cast to a string gives it. `null` is what stands for one inside a nested value.
pub fn write_value(
    out: &mut Vec<u8>,
    data_type: DataType,
    value: Value,
    zone: &Zone,
    null: &str,
) -> Option<()> {
    match (value, data_type) {
        (Value::Null, _) => append(out, null),
        (Value::Integer(value), DataType::Boolean) => {
            append(out, if value == 1 { "true" } else { "false" })
        }
        (Value::Integer(days), DataType::Date) => {
            write_date(out, NaiveDate::from_epoch_days(days as i32)?)
        }
        (Value::Integer(instant), DataType::Timestamp) => {
            write_timestamp(out, zone.calendar(instant)?)
        }
        (Value::Integer(local), DataType::TimestampNtz) => {
            write_timestamp(out, chrono::DateTime::from_timestamp_micros(local)?.naive_utc())
        }
        (Value::Integer(value), DataType::Decimal { scale, .. }) => {
            write_decimal(out, value.into(), scale.into())
        }
        (Value::Wide(value), _) => write_decimal(out, value, Shape::of(data_type)?.scale as usize),
        (Value::Integer(value), _) => write_integer(out, value),
        (Value::Float(value), _) => write_float(out, value, data_type),
        (Value::Bytes(bytes), _) if !data_type.is_nested() => append(out, bytes),
        (Value::Bytes(bytes), _) => {
            let brackets = if matches!(data_type, DataType::Array(_)) { b"[]" } else { b"{}" };
            out.push(brackets[0]);
            for (number, (child, value)) in children(data_type, bytes).enumerate() {
                match data_type {
                    DataType::Map(..) if number % 2 == 1 => out.extend(b" -> "),
                    _ if number > 0 => out.extend(b", "),
                    _ => {}
                }
                write_value(out, child, value, zone, null)?;
            }
            append(out, [brackets[1]])
        }
    }
}

/// A number of nothing but digits.
pub fn digits(text: &[u8]) -> Option<u32> {
    let mut digits = (1..=9).contains(&text.len()).then_some(text)?.iter();
    digits.try_fold(0, |sum, &digit| Some(sum * 10 + char::from(digit).to_digit(10)?))
}

/// Microseconds from the digits after the point.
pub fn fraction(text: &[u8]) -> Option<i64> {
    Some(i64::from(digits(text)?) * 10i64.pow(9 - text.len() as u32) / 1000)
}

pub fn micros_of_day(hour: u32, minute: u32, second: u32) -> Option<i64> {
    Some(
        i64::from(NaiveTime::from_hms_opt(hour, minute, second)?.num_seconds_from_midnight())
            * SECOND,
    )
}

/// `Z`, or such as `+05:30`.
pub fn offset(text: &[u8]) -> Option<i64> {
    match text {
        b"Z" => Some(0),
        [sign @ (b'+' | b'-'), _, _, b':', _, _] => {
            let size = micros_of_day(
                digits(&text[1..3]).filter(|&hours| hours < 18)?,
                digits(&text[4..])?,
                0,
            )?;
            Some(if *sign == b'-' { -size } else { size })
        }
        _ => None,
    }
}

fn date(text: &[u8]) -> Option<i32> {
    let [_, _, _, _, b'-', _, _, b'-', _, _] = text else { return None };
    let date = NaiveDate::from_ymd_opt(
        digits(&text[..4])? as i32,
        digits(&text[5..7])?,
        digits(&text[8..])?,
    );
    Some(date?.to_epoch_days())
}

/// The wall clock's time, and its offset if one is given.
pub fn timestamp(text: &[u8]) -> Option<(i64, Option<i64>)> {
    let (day, time) = text.split_at_checked(10)?;
    let midnight = i64::from(date(day)?) * DAY;
    let [b' ' | b'T', _, _, b':', _, _, b':', _, _, rest @ ..] = time else {
        return time.is_empty().then_some((midnight, None));
    };
    let seconds =
        midnight + micros_of_day(digits(&time[1..3])?, digits(&time[4..6])?, digits(&time[7..9])?)?;
    let (micros, zone) = match rest {
        [b'.', rest @ ..] => {
            let (part, zone) =
                rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
            (fraction(part)?, zone)
        }
        _ => (0, rest),
    };
    Some((seconds + micros, if zone.is_empty() { None } else { Some(offset(zone)?) }))
}

fn decimal(text: &[u8], shape: Shape) -> Option<i128> {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    let point = unsigned.iter().position(|&byte| byte == b'.');
    let (whole, fraction) =
        point.map_or((unsigned, &[][..]), |at| (&unsigned[..at], &unsigned[at + 1..]));
    if whole.is_empty() || whole.len() + fraction.len() > 38 {
        return None;
    }
    let mut all = whole.iter().chain(fraction);
    let unscaled = all.try_fold(0i128, |sum, &digit| {
        Some(sum * 10 + i128::from(char::from(digit).to_digit(10)?))
    })?;
    shape.convert(
        if unsigned.len() < text.len() { -unscaled } else { unscaled },
        fraction.len() as i32,
    )
}

/// `None` unless the text is a plain spelling of a value of the type.
pub fn parse<'a>(data_type: DataType, text: &'a [u8], zone: &Zone) -> Option<Value<'a>> {
    let is_float =
        || text.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-'));
    Some(match data_type {
        DataType::String => Value::Bytes(text),
        DataType::Boolean if text.eq_ignore_ascii_case(b"true") => true.into(),
        DataType::Boolean if text.eq_ignore_ascii_case(b"false") => false.into(),
        DataType::Byte | DataType::Short | DataType::Int | DataType::Long => {
            let (value, spare) =
                (str::from_utf8(text).ok()?.parse::<i64>().ok()?, 64 - 8 * data_type.width());
            (value << spare >> spare == value).then_some(value)?.into()
        }
        DataType::Float if is_float() => {
            f64::from(str::from_utf8(text).ok()?.parse::<f32>().ok()?).into()
        }
        DataType::Double if is_float() => str::from_utf8(text).ok()?.parse::<f64>().ok()?.into(),
        DataType::Decimal { .. } => Value::exact(data_type, decimal(text, Shape::of(data_type)?)?),
        DataType::Date => i64::from(date(text)?).into(),
        DataType::Timestamp => match timestamp(text)? {
            (local, Some(offset)) => (local - offset).into(),
            (local, None) => zone.instant(local)?.into(),
        },
        DataType::TimestampNtz => timestamp(text).filter(|time| time.1.is_none())?.0.into(),
        _ => return None,
    })
}
