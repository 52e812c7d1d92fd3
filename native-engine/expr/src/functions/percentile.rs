//! Exact percentiles, from an aggregate's counts of its values.

use ferro_vector::nested::{field, write_array};
use ferro_vector::{DataType, Value};

use super::Call;
use super::decimal::{Shape, power};
use crate::Kernel;
use crate::row::Row;

/// The values and counts in the buffer of `percentile` or `mode`.
pub fn counted(element: DataType, mut buffer: &[u8]) -> impl Iterator<Item = (Value<'_>, i64)> {
    std::iter::from_fn(move || {
        let size = i32::from_be_bytes(*buffer.split_off(..4)?.as_array()?);
        let (row, types) =
            (buffer.split_off(..usize::try_from(size).ok()?)?, [element, DataType::Long]);
        let Value::Integer(count) = field(&types, row, 1) else { return None };
        Some((field(&types, row, 0), count))
    })
}

/// The arguments are the buffer, a null of the values' type, and the fractions.
pub fn bind(call: &Call) -> Option<Kernel> {
    let result = Some(call.result).filter(|_| call.name == "percentile")?;
    Some(match result {
        DataType::Double => {
            Kernel::to_value(result, 1, |row| Some(percentiles(row)?.first().copied().into()))
        }
        _ => Kernel::to_optional_bytes(result, 1, |row, out| {
            let values = percentiles(row)?;
            write_array(out, DataType::Double, values.iter().map(|&value| value.into()));
            Some(!values.is_empty())
        }),
    })
}

fn percentiles(row: Row) -> Option<Vec<f64>> {
    let element = row.data_type(1);
    let mut counts: Vec<_> = counted(element, row.bytes(0)).collect();
    counts.sort_unstable_by(|a, b| a.0.compare(b.0, element));
    let total = counts.iter_mut().fold(0, |before, (_, count)| {
        *count += before;
        *count
    });
    let unit = power(Shape::of(element).map_or(0, |shape| shape.scale)) as f64;
    // One division of two exact doubles rounds correctly. Spark's order of the two zeros is its map's.
    let at = |rank: f64| match counts[counts.partition_point(|entry| entry.1 <= rank as i64)].0 {
        Value::Float(value) => (value.to_bits() != (-0.0f64).to_bits()).then_some(value),
        Value::Integer(value) => {
            (unit == 1.0 || value.unsigned_abs() < 1 << 52).then_some(value as f64 / unit)
        }
        _ => None,
    };
    let fractions =
        (2..row.values().len()).filter(|_| total > 0).map(|argument| row.get::<f64>(argument));
    let values = fractions.map(|fraction| {
        let position = (total - 1) as f64 * fraction;
        let (lower, upper) = (at(position.floor())?, at(position.ceil())?);
        let between = (position.ceil() - position) * lower + (position - position.floor()) * upper;
        Some(if lower == upper { lower } else { between })
    });
    values.collect()
}
