//! Values as text.

use std::io::Write;

use chrono::{Datelike, NaiveDate, NaiveDateTime, Timelike};
use ferro_vector::nested::children;
use ferro_vector::{DataType, Value};

use super::decimal::Shape;
use super::zone::Zone;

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
