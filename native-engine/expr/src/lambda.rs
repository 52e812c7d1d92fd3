//! Higher-order functions. A lambda's body is evaluated on all elements of a batch at once.

use std::iter::repeat_n;

use ferro_vector::nested::{Elements, build, write_elements};
use ferro_vector::{Array, ArrayBuilder, DataType, Indices, Value, Vector};

use crate::expr::Node;
use crate::kernel::any_null;
use crate::scope::{Scope, Step};
use crate::{Evaluator, Expr};

impl Evaluator<'_> {
    fn arguments(&self, node: &Node, rows: &Scope) -> Step<Vec<Vector>> {
        node.children.iter().map(|child| self.step(child, rows)).collect()
    }

    /// Shorter arrays are filled up with nulls.
    pub(crate) fn transform(&self, node: &Node, body: &Expr, arrays: usize, rows: &Scope) -> Step {
        let arguments = self.arguments(node, rows)?;
        let lists: Vec<_> = arguments[..arrays].iter().map(Vector::flatten).collect();
        let nulls = any_null(&lists);
        let valid = |row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
        let elements: Vec<_> = lists.iter().map(|list| Elements::of(list)).collect();
        let longest =
            |row| elements.iter().map(|list| list.range(row).len()).max().filter(|_| valid(row));
        let lengths: Vec<usize> = (0..rows.len).map(|row| longest(row).unwrap_or(0)).collect();

        let parents: Indices =
            (0..).zip(&lengths).flat_map(|(row, &len)| repeat_n(row, len)).collect();
        let positions =
            Array::new(DataType::Int, lengths.iter().flat_map(|&len| 0..len as i32).collect());
        let padded = elements.into_iter().map(|list| {
            if lengths.iter().enumerate().all(|(row, &len)| list.range(row).len() == len) {
                return list.values.into();
            }
            let values = lengths.iter().enumerate().flat_map(|(row, &len)| {
                list.range(row)
                    .map(|at| list.values.value(at))
                    .chain(std::iter::repeat(Value::Null))
                    .take(len)
            });
            Array::from_values(list.values.data_type(), values).into()
        });
        let captured = arguments[arrays..].iter().map(|column| column.take(&parents));
        let columns: Vec<Vector> = padded.chain([positions.into()]).chain(captured).collect();
        let results = match parents.is_empty() {
            true => Array::null(body.data_type(), 0).into(),
            false => self.step(body, &rows.take(&parents).over(&columns))?.flatten(),
        };

        let mut end = 0;
        Ok(build(node.data_type, (0..rows.len).map(valid), |row, out| {
            end += lengths[row];
            write_elements(out, &results, end - lengths[row]..end);
        })
        .into())
    }

    /// Takes a step for all rows that have a first element, then for those with a second, and so on.
    pub(crate) fn fold(&self, node: &Node, body: &Expr, rows: &Scope) -> Step {
        let arguments = self.arguments(node, rows)?;
        let lists = arguments[0].flatten();
        let elements = Elements::of(&lists);
        let (mut open, mut state): (Vec<u32>, _) =
            ((0..rows.len as u32).collect(), arguments[1].flatten());
        // The finished rows' values, and where each row's is among them.
        let (mut results, mut places) = (ArrayBuilder::new(node.data_type), vec![0; rows.len]);
        for position in 0.. {
            let goes_on = |&at: &u32| position < elements.range(open[at as usize] as usize).len();
            let (kept, ended): (Vec<u32>, Vec<u32>) = (0..open.len() as u32).partition(goes_on);
            for at in ended {
                places[open[at as usize] as usize] = results.len() as u32;
                results.push_value(state.value(at as usize));
            }
            open = kept.iter().map(|&at| open[at as usize]).collect();
            if open.is_empty() {
                break;
            }
            let next: Vec<u32> =
                open.iter().map(|&row| elements.offsets[row as usize] + position as u32).collect();
            let captured = arguments[2..].iter().map(|column| column.take(&open.clone().into()));
            let own = [state.take(&kept), elements.values.take(&next)].map(Vector::from);
            let columns: Vec<_> = own.into_iter().chain(captured).collect();
            state = self.step(body, &rows.narrow(&open).over(&columns))?.flatten();
        }
        Ok(results.finish().take(&places).with_nulls(lists.nulls().cloned()).into())
    }
}
