//! Structs and arrays.

use std::cmp::Ordering;
use std::iter::repeat_n;

use ferro_vector::nested::{List, fields, write_array, write_joined, write_struct};
use ferro_vector::{DataType, Value};
use smallvec::SmallVec;

use super::Call;
use super::comparison::extreme;
use super::spelling::append;
use crate::Kernel;
use crate::row::{Row, Shared};

/// Longer arrays than this are made by the host, which has its own limit.
const MAX_MADE: usize = 1 << 20;

type Items<'a> = SmallVec<[Value<'a>; 8]>;

pub fn bind(call: &Call) -> Option<Kernel> {
    inspect(call).or_else(|| make(call))
}

/// Functions that give something other than an array.
fn inspect(call: &Call) -> Option<Kernel> {
    let (result, ansi) = (call.result, call.is_ansi());
    let position = |row: Row| {
        let (wanted, data_type) = (row.value(1), row.data_type(1));
        row.list(0).iter().position(|item| same(item, wanted, data_type))
    };
    Some(match (call.name, result) {
        ("struct", DataType::Struct(types)) => {
            Kernel::to_optional_bytes(result, 0, move |row, out| {
                write_struct(out, types, row.values());
                Some(true)
            })
        }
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
            Kernel::to_value(result, 1, move |row| Some(extreme(row.list(0).iter(), result, wins)))
        }
        ("arrays_overlap", _) => Kernel::to_value(result, 2, |row| {
            let (a, b) = (row.list(0), row.list(1));
            let overlap = common(row, true)?.iter().any(|item| !item.is_null());
            let unknown =
                !overlap && a.len > 0 && b.len > 0 && a.iter().chain(b.iter()).any(Value::is_null);
            Some((!unknown).then_some(overlap).into())
        }),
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
    let (result, all) = (call.result, usize::MAX);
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
        "array_append" => {
            list(result, 1, |row| Some(row.list(0).iter().chain([row.value(1)]).collect()))
        }
        // The count comes first.
        "array_repeat" => list(result, 1, |row| {
            Some(
                repeat_n(
                    row.value(1),
                    Some(row.int(0).max(0) as usize).filter(|&len| len < MAX_MADE)?,
                )
                .collect(),
            )
        })
        .raising_if(true),
        "array_insert" => list(result, 2, |row| {
            let mut items: Items = row.list(0).iter().collect();
            let at =
                usize::try_from(row.int(1)).ok()?.checked_sub(1).filter(|&at| at < MAX_MADE)?;
            items.resize(items.len().max(at), Value::Null);
            items.insert(at, row.value(2));
            Some(items)
        })
        .raising_if(true),
        "array_remove" => list(result, all, move |row| {
            let unwanted = row.value(1);
            Some(row.list(0).iter().filter(|item| !same(*item, unwanted, element)).collect())
        }),
        // The elements for which the second array is true.
        "array_select" => list(result, all, |row| {
            Some(
                row.list(0)
                    .iter()
                    .zip(row.list(1).iter())
                    .filter(|pair| pair.1 == true.into())
                    .map(|pair| pair.0)
                    .collect(),
            )
        }),
        "slice" => list(result, all, |row| {
            let (items, start) =
                (row.list(0), Some(i64::from(row.int(1))).filter(|&start| start != 0)?);
            let first =
                usize::try_from(if start > 0 { start - 1 } else { items.len as i64 + start })
                    .unwrap_or(usize::MAX);
            Some(items.iter().skip(first).take(row.int(2).try_into().ok()?).collect())
        })
        .raising_if(true),
        "flatten" => Kernel::to_optional_bytes(result, 1, move |row, out| {
            let inner: Option<SmallVec<[_; 4]>> =
                row.list(0).iter().map(|inner| Some(List::new(element, inner.bytes()?))).collect();
            Some(inner.map(|inner| write_joined(out, element, &inner)).is_some())
        }),
        "array_distinct" | "array_union" => list(result, all, move |row| {
            let mut items = Items::new();
            (0..row.values().len()).for_each(|argument| items.extend(row.list(argument).iter()));
            distinct(items, element)
        }),
        "array_intersect" => list(result, all, |row| common(row, true)),
        "array_except" => list(result, all, |row| common(row, false)),
        // Whether it ascends, and whether nulls come first.
        "sort_array" => list(result, all, move |row| {
            let mut items = unambiguous(row.list(0).iter().collect())?;
            let (ascending, nulls_first) = (row.get::<i8>(1) == 1, row.get::<i8>(2) == 1);
            items.sort_by(|a, b| {
                match if a.is_null() || b.is_null() { nulls_first } else { ascending } {
                    true => a.compare(*b, element),
                    false => b.compare(*a, element),
                }
            });
            Some(items)
        }),
        // Of longs: the first, the last, and the step if one is given.
        "sequence" => list(result, all, |row| {
            let (first, last) = (i128::from(row.long(0)), i128::from(row.long(1)));
            let step = if row.values().len() > 2 {
                row.long(2).into()
            } else {
                1 - 2 * i128::from(last < first)
            };
            let steps = (last - first)
                .checked_div(step)
                .filter(|&steps| (last - first).signum() * step >= 0 && steps < MAX_MADE as i128)?;
            Some((0..=steps).map(|n| Value::Integer((first + n * step) as i64)).collect())
        })
        .raising_if(true),
        _ => return None,
    })
}

fn list(
    result: DataType,
    strict: usize,
    items: impl for<'a> Fn(Row<'a>) -> Option<Items<'a>> + Shared,
) -> Kernel {
    let element = result.children()[0];
    Kernel::to_optional_bytes(result, strict, move |row, out| {
        write_array(out, element, items(row)?.iter().copied());
        Some(true)
    })
}

fn item(list: List<'_>, index: i64, ansi: bool) -> Option<Value<'_>> {
    let found =
        usize::try_from(index).ok().filter(|&index| index < list.len).map(|index| list.get(index));
    found.or((!ansi).then_some(Value::Null))
}

#[inline(always)]
pub fn same(a: Value, b: Value, data_type: DataType) -> bool {
    a.compare(b, data_type).is_eq()
}

/// What was not found might be one of the nulls.
fn known(found: bool, list: List) -> Value<'static> {
    (found || !list.iter().any(Value::is_null)).then_some(found).into()
}

/// Spark's releases differ on whether the two zeros, or two NaNs, are one value in a set.
fn unambiguous(items: Items) -> Option<Items> {
    let is_ambiguous = |item: &Value| matches!(item, Value::Float(x) if x.is_nan() || x.to_bits() == (-0.0f64).to_bits());
    (!items.iter().any(is_ambiguous)).then_some(items)
}

/// Up to this many items are compared pair by pair.
const FEW: usize = 16;

/// For each item, whether it is the first of its value.
fn firsts(items: &[Value], element: DataType) -> SmallVec<[bool; FEW]> {
    if items.len() <= FEW {
        let is_first = |at: usize| !items[..at].iter().any(|&item| same(item, items[at], element));
        return (0..items.len()).map(is_first).collect();
    }
    let mut order: Vec<usize> = (0..items.len()).collect();
    order.sort_by(|&a, &b| items[a].compare(items[b], element));
    let mut firsts = SmallVec::from_elem(false, items.len());
    order
        .chunk_by(|&a, &b| same(items[a], items[b], element))
        .for_each(|run| firsts[run[0]] = true);
    firsts
}

pub fn distinct(items: Items, element: DataType) -> Option<Items> {
    let mut items = unambiguous(items)?;
    let mut firsts = firsts(&items, element).into_iter();
    items.retain(|_| firsts.next() == Some(true));
    Some(items)
}

/// The distinct elements of the first array that are in the second, or those that are not.
fn common(row: Row, shared: bool) -> Option<Items> {
    let (a, b, element) = (row.list(0), row.list(1), row.element_type(0));
    let mut own = distinct(a.iter().collect(), element)?;
    let mut both = unambiguous(b.iter().collect())?;
    both.extend_from_slice(&own);
    let mut new = firsts(&both, element).into_iter().skip(b.len);
    own.retain(|_| new.next() != Some(shared));
    Some(own)
}
