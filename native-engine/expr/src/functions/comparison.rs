//! Comparisons, null tests and `IN`.

use std::cmp::Ordering;
use std::hash::Hash;

use ferro_vector::nested::children;
use ferro_vector::{Array, ArrayRef, DataType, Native, NullBuffer, Value, view, with_native};
use foldhash::HashSet;

use super::Call;
use crate::kernel::any_null;
use crate::{Accepts, Kernel, Scalar};

const BOOLEAN: DataType = DataType::Boolean;

pub fn bind(call: &Call) -> Option<Kernel> {
    let bound = || Scalar::of(call.literal(1)?, 0);
    let within = |kernel: Kernel, low, high| match call.literal(1) {
        Some(_) => kernel.accepting(Accepts::Within(low, high)),
        None => kernel,
    };
    Some(match call.name {
        "greatest" | "least" => {
            let (result, wins) = (
                call.result,
                if call.name == "least" { Ordering::Less } else { Ordering::Greater },
            );
            with_native!(result, T => Kernel::new(move |sides| Ok(extremes::<T>(sides, wins))),
                view => Kernel::to_value(result, 0, move |row| Some(extreme(row.values(), result, wins))))
        }
        "order" => Kernel::to_number(DataType::Byte, |row| {
            Some(row.value(0).compare(row.value(1), row.data_type(0)) as i8)
        }),
        "sort_key" => Kernel::to_bytes(DataType::Binary, |row, out| {
            write_key(out, row.data_type(0), row.value(0));
            Some(())
        }),
        "equal" if call.input(0).is_view() => within(equal_strings(call), bound(), bound()),
        "equal" => within(compare(call, Ordering::is_eq), bound(), bound()),
        "lt" => within(compare(call, Ordering::is_lt), None, bound()),
        "lte" => within(compare(call, Ordering::is_le), None, bound()),
        "gt" => within(compare(call, Ordering::is_gt), bound(), None),
        "gte" => within(compare(call, Ordering::is_ge), bound(), None),
        "not" => Kernel::unary(BOOLEAN, |value: i8| value ^ 1),
        "is_null" => Kernel::on_first(|a| Ok(null_flags(a, 1))).accepting(Accepts::Null),
        "is_not_null" => Kernel::on_first(|a| Ok(null_flags(a, 0))).accepting(Accepts::NotNull),
        "in" => is_in(call)?,
        _ => return None,
    })
}

/// The first of the least or the greatest values that are not null.
pub fn extreme<'a>(
    values: impl Iterator<Item = Value<'a>>,
    data_type: DataType,
    wins: Ordering,
) -> Value<'a> {
    let best = values.filter(|value| !value.is_null());
    best.reduce(|best, next| if next.compare(best, data_type) == wins { next } else { best }).into()
}

/// As `extreme`, for columns of numbers.
fn extremes<T: Native>(sides: &[ArrayRef], wins: Ordering) -> Array {
    let (mut best, mut nulls) = (sides[0].values::<T>().to_vec(), sides[0].nulls().cloned());
    for side in &sides[1..] {
        for (row, (best, &next)) in best.iter_mut().zip(side.values::<T>()).enumerate() {
            let vacant = nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
            let better = side.is_valid(row) & (vacant | (next.compare(*best) == wins));
            *best = std::hint::select_unpredictable(better, next, *best);
        }
        nulls = nulls.zip(side.nulls()).map(|(a, b)| (a.inner() | b.inner()).into());
    }
    Array::new(sides[0].data_type(), best).with_nulls(nulls)
}

/// Bytes that order and equal each other as the values do.
fn write_key(out: &mut Vec<u8>, data_type: DataType, value: Value) {
    const END: u8 = 0;
    out.push(if value.is_null() { 1 } else { 2 });
    match value {
        Value::Null => {}
        Value::Integer(value) => out.extend((value ^ i64::MIN).to_be_bytes()),
        Value::Float(value) => out.extend((value.key() ^ i64::MIN).to_be_bytes()),
        Value::Wide(value) => out.extend((value ^ i128::MIN).to_be_bytes()),
        Value::Bytes(bytes) if data_type.is_nested() => {
            children(data_type, bytes).for_each(|(child, value)| write_key(out, child, value));
            out.push(END);
        }
        Value::Bytes(bytes) => {
            for part in bytes.split_inclusive(|&byte| byte == END) {
                out.extend_from_slice(part);
                out.extend(part.ends_with(&[END]).then_some(u8::MAX));
            }
            out.extend([END, END]);
        }
    }
}

fn null_flags(array: &Array, if_null: i8) -> Array {
    let mut flags = vec![if_null ^ 1; array.len()];
    array.for_each_null(|row| flags[row] = if_null);
    Array::new(BOOLEAN, flags)
}

fn compare(call: &Call, test: impl Fn(Ordering) -> bool + Send + Sync + 'static) -> Kernel {
    with_native!(call.input(0),
    T => match call.literal(1).map(|literal| literal.values::<T>()[0]) {
        Some(b) => Kernel::unary(BOOLEAN, move |a: T| test(a.compare(b)) as i8),
        None => Kernel::binary(BOOLEAN, move |a: T, b| test(a.compare(b)) as i8),
    },
    view => Kernel::new(move |sides| {
        let pairs = sides[0].iter_bytes().zip(sides[1].iter_bytes());
        Ok(Array::booleans(pairs.map(|(a, b)| test(a.cmp(b)))).with_nulls(any_null(sides)))
    }))
}

/// Short strings are equal when their views are. Long ones mostly differ in length or prefix.
fn equal_strings(call: &Call) -> Kernel {
    let literal = call.literal(1).map(|literal| literal.values::<u128>()[0]);
    if let Some(short) = literal.filter(|&view| view::len(view) <= view::MAX_INLINE) {
        return Kernel::unary(BOOLEAN, move |view: u128| (view == short) as i8);
    }
    Kernel::new(|sides| {
        let pairs = sides[0].values::<u128>().iter().zip(sides[1].values::<u128>());
        let equal = pairs
            .map(|(a, b)| *a as u64 == *b as u64 && sides[0].resolve(a) == sides[1].resolve(b));
        Ok(Array::booleans(equal).with_nulls(any_null(sides)))
    })
}

fn is_in(call: &Call) -> Option<Kernel> {
    let options = call.arguments[1..].iter().map(|option| option.as_literal());
    let (values, nulls): (Vec<&ArrayRef>, Vec<_>) =
        options.collect::<Option<Vec<_>>>()?.into_iter().partition(|value| value.is_valid(0));
    let mut kernel = with_native!(call.input(0),
    T => among::<T>(values.iter().map(|value| value.values::<T>()[0].key()).collect()),
    view => {
        let set: HashSet<Vec<u8>> = values.iter().map(|value| value.bytes(0).into()).collect();
        Kernel::of_bytes(BOOLEAN, move |bytes| Some(set.contains(bytes) as i8))
    });
    if !nulls.is_empty() {
        // A value that is not in the list might be the null that is.
        kernel = Kernel::new(move |arguments| {
            let found = (kernel.function)(arguments)?;
            let nulls: NullBuffer = found.values::<i8>().iter().map(|&flag| flag == 1).collect();
            Ok(found.with_nulls(Some(nulls)))
        });
        kernel.arity = 1;
    }
    let bounds = || values.iter().filter_map(|value| Scalar::of(value, 0));
    Some(kernel.accepting(Accepts::Within(bounds().min(), bounds().max())))
}

fn among<T: Native<Key: Hash + Send + Sync>>(keys: Vec<T::Key>) -> Kernel {
    if keys.len() > 8 {
        let set: HashSet<_> = keys.into_iter().collect();
        return Kernel::unary(BOOLEAN, move |value: T| set.contains(&value.key()) as i8);
    }
    Kernel::on_first(move |array| {
        let mut found = vec![0; array.len()];
        for &key in &keys {
            for (found, value) in found.iter_mut().zip(array.values::<T>()) {
                *found |= (value.key() == key) as i8;
            }
        }
        Ok(Array::new(BOOLEAN, found).with_nulls(array.nulls().cloned()))
    })
}
