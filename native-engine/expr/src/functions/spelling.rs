//! The plain spellings that a cast, CSV and JSON all read alike.

use chrono::{NaiveTime, Timelike};
use ferro_vector::{DataType, Value};

use super::datetime::make_date;
use super::decimal::Shape;
use super::zone::{DAY, SECOND, Zone};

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
    let part = |text| digits(text).map(|number| number as i32);
    make_date(part(&text[..4])?, part(&text[5..7])?, part(&text[8..])?)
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
