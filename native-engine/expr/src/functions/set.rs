//! Arrays as sets. A result has its elements in the order in which they first appear.

use ferro_vector::nested::{List, write_array};
use ferro_vector::{DataType, Value};
use smallvec::SmallVec;

use super::Call;
use super::array::write_kept;
use crate::Kernel;
use crate::row::Row;

pub fn bind(call: &Call) -> Option<Kernel> {
    let result = call.result;
    Some(match call.name {
        "arrays_overlap" => Kernel::to_value(result, 2, |row| {
            let (a, b) = (Set::of(row, 0)?.list, Set::of(row, 1)?);
            let overlap = (0..a.len).any(|at| !a.get(at).is_null() && b.contains(a.get(at)));
            let unknown =
                !overlap && a.len > 0 && b.list.len > 0 && (a.has_nulls() || b.list.has_nulls());
            Some((!unknown).then_some(overlap).into())
        }),
        "array_distinct" => Kernel::to_bytes(result, |row, out| {
            let a = Set::of(row, 0)?;
            write_kept(out, a.element, a.list, |at, item| a.is_first(at, item))
        }),
        "array_intersect" | "array_except" => {
            let shared = call.name == "array_intersect";
            Kernel::to_bytes(result, move |row, out| {
                let (a, b) = (Set::of(row, 0)?, Set::of(row, 1)?);
                write_kept(out, a.element, a.list, |at, item| {
                    b.contains(item) == shared && a.is_first(at, item)
                })
            })
        }
        "array_union" => Kernel::to_bytes(result, |row, out| {
            let sets = [Set::of(row, 0)?, Set::of(row, 1)?];
            let mut kept = SmallVec::<[(u32, u32); 16]>::new();
            for (side, set) in sets.iter().enumerate() {
                for at in 0..set.list.len {
                    let item = set.list.get(at);
                    if set.is_first(at, item) && (side == 0 || !sets[0].contains(item)) {
                        kept.push((side as u32, at as u32));
                    }
                }
            }
            let items = kept.iter().map(|&(side, at)| sets[side as usize].list.get(at as usize));
            write_array(out, sets[0].element, items);
            Some(())
        }),
        _ => return None,
    })
}

/// Spark's releases differ on whether the two zeros, or two NaNs, are one value in a set.
#[inline]
pub fn is_ambiguous(list: List, element: DataType) -> bool {
    let is_odd = |x: f64| x.is_nan() || x.to_bits() == (-0.0f64).to_bits();
    matches!(element, DataType::Float | DataType::Double)
        && list.iter().any(|item| matches!(item, Value::Float(x) if is_odd(x)))
}

/// Up to this many elements are searched one by one.
const FEW: usize = 24;

pub struct Set<'a> {
    list: List<'a>,
    element: DataType,
    /// The positions in the order of their elements, unless they are few.
    order: Vec<u32>,
}

impl<'a> Set<'a> {
    /// One of a row's arguments, unless it is ambiguous.
    #[inline(always)]
    pub fn of(row: Row<'a>, argument: usize) -> Option<Self> {
        let (list, element) = (row.list(argument), row.element_type(argument));
        let order = if list.len > FEW { sorted(list, element) } else { Vec::new() };
        (!is_ambiguous(list, element)).then_some(Self { list, element, order })
    }

    pub fn has_repeats(&self) -> bool {
        (1..self.list.len).any(|at| !self.is_first(at, self.list.get(at)))
    }

    #[inline(always)]
    fn position(&self, item: Value) -> Option<usize> {
        if self.order.is_empty() {
            self.list.position(item, self.element)
        } else {
            self.search(item)
        }
    }

    fn search(&self, item: Value) -> Option<usize> {
        let compare = |at: &u32| self.list.get(*at as usize).compare(item, self.element);
        let first = self.order.get(self.order.partition_point(|at| compare(at).is_lt()))?;
        compare(first).is_eq().then_some(*first as usize)
    }

    #[inline(always)]
    fn contains(&self, item: Value) -> bool {
        self.position(item).is_some()
    }

    #[inline(always)]
    fn is_first(&self, at: usize, item: Value) -> bool {
        at == 0 || self.position(item) == Some(at)
    }
}

fn sorted(list: List, element: DataType) -> Vec<u32> {
    let mut order: Vec<u32> = (0..list.len as u32).collect();
    order.sort_by(|&a, &b| list.get(a as usize).compare(list.get(b as usize), element));
    order
}
