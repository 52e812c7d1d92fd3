//! Structs and arrays.

use std::cmp::Ordering;
use std::hint::select_unpredictable;
use std::iter::repeat_n;

use ferro_vector::nested::{List, fields, structs, write_array, write_joined};
use ferro_vector::{Batch, DataType, Native, Value, Vector, with_native};
use smallvec::SmallVec;

use super::printing::append;
use super::set::is_ambiguous;
use super::{Call, comparison};
use crate::Kernel;
use crate::row::Row;

/// Longer arrays than this are made by the host, which has its own limit.
const MAX_MADE: usize = 1 << 20;

pub fn bind(call: &Call) -> Option<Kernel> {
    inspect(call).or_else(|| make(call))
}

/// Functions that give something other than an array.
fn inspect(call: &Call) -> Option<Kernel> {
    let (result, ansi) = (call.result, call.is_ansi());
    let position = |row: Row| row.list(0).position(row.value(1), row.data_type(1));
    Some(match (call.name, result) {
        ("struct", _) => Kernel::new(move |fields| {
            let columns = fields.iter().cloned().map(Vector::from).collect();
            Ok(structs(result, Batch::new(columns, fields[0].len())))
        }),
        ("field", _) => {
            let (DataType::Struct(types), number) =
                (call.input(0), call.literal(1)?.values::<i32>()[0])
            else {
                return None;
            };
            Kernel::on_first(move |structs| Ok(fields(structs, types, number as usize)))
        }
        ("size", _) => Kernel::to_number(result, |row| Some(row.list(0).len as i32)),
        // From zero.
        ("item", _) => {
            Kernel::to_value(result, 2, move |row| item(row.list(0), row.int(1).into(), ansi))
                .raising_if(ansi)
        }
        // From one, or from the end.
        ("element_at", _) => {
            Kernel::to_value(result, 2, move |row| match (row.list(0), i64::from(row.int(1))) {
                // Spark's own arithmetic overflows on the least index.
                (_, 0 | -0x8000_0000) => None,
                (list, index) => {
                    item(list, if index > 0 { index - 1 } else { list.len as i64 + index }, ansi)
                }
            })
            .raising_if(true)
        }
        ("array_contains", _) => Kernel::to_value(result, 2, move |row| {
            Some(known(position(row).is_some(), row.list(0)))
        }),
        ("array_position", _) => {
            Kernel::to_number(result, move |row| Some(position(row).map_or(0, |at| at as i64 + 1)))
        }
        ("array_min" | "array_max", _) => {
            let wins = if call.name == "array_min" { Ordering::Less } else { Ordering::Greater };
            Kernel::to_value(result, 1, move |row| Some(extreme(row.list(0), result, wins)))
        }
        // The separator, and what stands for a null if anything does.
        ("array_join", _) => Kernel::to_bytes(result, |row, out| {
            let null = row.values().nth(2).and_then(Value::bytes);
            let mut items = row.list(0).iter().filter_map(|item| item.bytes().or(null)).enumerate();
            items.try_for_each(|(number, item)| {
                append(out, if number > 0 { row.bytes(1) } else { &[] }).and(append(out, item))
            })
        }),
        _ => return None,
    })
}

fn make(call: &Call) -> Option<Kernel> {
    let DataType::Array(&element) = call.result else { return None };
    let result = call.result;
    Some(match call.name {
        "array" => Kernel::to_optional_bytes(result, 0, move |row, out| {
            write_array(out, element, row.values());
            Some(true)
        }),
        "array_concat" => Kernel::to_bytes(result, move |row, out| {
            let lists = (0..row.values().len()).map(|argument| row.list(argument));
            write_joined(out, element, &lists.collect::<SmallVec<[_; 4]>>());
            Some(())
        }),
        "array_reverse" => Kernel::to_bytes(result, move |row, out| {
            write_array(out, element, row.list(0).iter().rev());
            Some(())
        }),
        "array_append" => Kernel::to_optional_bytes(result, 1, move |row, out| {
            let list = row.list(0);
            let item = |at| if at < list.len { list.get(at) } else { row.value(1) };
            write_array(out, element, (0..list.len + 1).map(item));
            Some(true)
        }),
        // The count comes first.
        "array_repeat" => Kernel::to_optional_bytes(result, 1, move |row, out| {
            let len = Some(row.int(0).max(0) as usize).filter(|&len| len < MAX_MADE)?;
            write_array(out, element, repeat_n(row.value(1), len));
            Some(true)
        })
        .raising_if(true),
        "array_insert" => Kernel::to_optional_bytes(result, 2, move |row, out| {
            let list = row.list(0);
            let new =
                usize::try_from(row.int(1)).ok()?.checked_sub(1).filter(|&at| at < MAX_MADE)?;
            let item = |at: usize| match at - usize::from(at > new) {
                _ if at == new => row.value(2),
                old if old < list.len => list.get(old),
                _ => Value::Null,
            };
            write_array(out, element, (0..list.len.max(new) + 1).map(item));
            Some(true)
        })
        .raising_if(true),
        "array_remove" => Kernel::to_bytes(result, move |row, out| {
            let unwanted = row.value(1);
            write_kept(out, element, row.list(0), |_, item| item.compare(unwanted, element).is_ne())
        }),
        // The elements for which the second array is true.
        "array_select" => Kernel::to_bytes(result, move |row, out| {
            let flags = row.list(1);
            write_kept(out, element, row.list(0), |at, _| {
                matches!(flags.get(at), Value::Integer(1))
            })
        }),
        "slice" => Kernel::to_bytes(result, move |row, out| {
            let (items, start) =
                (row.list(0), Some(i64::from(row.int(1))).filter(|&start| start != 0)?);
            let first =
                usize::try_from(if start > 0 { start - 1 } else { items.len as i64 + start })
                    .unwrap_or(usize::MAX);
            let len = usize::try_from(row.int(2)).ok()?;
            write_array(out, element, (first..items.len).take(len).map(|at| items.get(at)));
            Some(())
        })
        .raising_if(true),
        "flatten" => Kernel::to_optional_bytes(result, 1, move |row, out| {
            let inner: Option<SmallVec<[_; 4]>> =
                row.list(0).iter().map(|inner| Some(List::new(element, inner.bytes()?))).collect();
            Some(inner.map(|inner| write_joined(out, element, &inner)).is_some())
        }),
        // Whether it ascends, and whether nulls come first.
        "sort_array" => Kernel::to_bytes(result, move |row, out| {
            let list = Some(row.list(0)).filter(|&list| !is_ambiguous(list, element))?;
            let mut items: SmallVec<[_; 8]> = list.iter().collect();
            let (ascending, nulls_first) = (row.get::<i8>(1) == 1, row.get::<i8>(2) == 1);
            items.sort_by(|a, b| {
                match if a.is_null() || b.is_null() { nulls_first } else { ascending } {
                    true => a.compare(*b, element),
                    false => b.compare(*a, element),
                }
            });
            write_array(out, element, items.iter().copied());
            Some(())
        }),
        // Of longs: the first, the last, and the step if one is given.
        "sequence" => Kernel::to_bytes(result, move |row, out| {
            let (first, last) = (i128::from(row.long(0)), i128::from(row.long(1)));
            let step = if row.values().len() > 2 {
                row.long(2).into()
            } else {
                1 - 2 * i128::from(last < first)
            };
            let steps = (last - first)
                .checked_div(step)
                .filter(|&steps| (last - first).signum() * step >= 0 && steps < MAX_MADE as i128)?;
            let item = |n: usize| Value::Integer((first + n as i128 * step) as i64);
            write_array(out, element, (0..steps as usize + 1).map(item));
            Some(())
        })
        .raising_if(true),
        _ => return None,
    })
}

/// Writes the elements that `keeps` accepts, given their position too.
#[inline(always)]
pub fn write_kept(
    out: &mut Vec<u8>,
    element: DataType,
    list: List,
    keeps: impl Fn(usize, Value) -> bool,
) -> Option<()> {
    let mut kept = SmallVec::<[u32; 16]>::new();
    for at in 0..list.len {
        if keeps(at, list.get(at)) {
            kept.push(at as u32);
        }
    }
    write_array(out, element, kept.iter().map(|&at| list.get(at as usize)));
    Some(())
}

/// The first of the least or the greatest elements that are not null.
#[inline]
fn extreme(list: List<'_>, element: DataType, wins: Ordering) -> Value<'_> {
    match list.dense().filter(|slots| !slots.is_empty()) {
        Some(slots) => with_native!(element, T => {
            let key = |at: usize| T::from_le_bytes(slots.as_chunks().0[at]).key();
            let better = |best, at| select_unpredictable(key(at).cmp(&key(best)) == wins, at, best);
            list.get((1..list.len).fold(0, better))
        }, view => unreachable!("a view is not dense")),
        None => comparison::extreme(list.iter(), element, wins),
    }
}

fn item(list: List<'_>, index: i64, ansi: bool) -> Option<Value<'_>> {
    let found =
        usize::try_from(index).ok().filter(|&index| index < list.len).map(|index| list.get(index));
    found.or((!ansi).then_some(Value::Null))
}

/// What was not found might be one of the nulls.
fn known(found: bool, list: List) -> Value<'static> {
    (found || !list.has_nulls()).then_some(found).into()
}
