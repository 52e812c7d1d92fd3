//! `AND`, `OR`, `CASE` and `coalesce`, whose later operands see only the rows that are undecided.

use arrow_buffer::BooleanBuffer;
use ferro_vector::selection::{gather, positions};
use ferro_vector::{Array, ArrayBuilder, DataType, Encoding, Vector};

use crate::expr::Node;
use crate::scope::{Scope, Step};
use crate::{Evaluator, Expr};

/// SQL's three truth values, ordered so that `AND` is the least and `OR` the greatest.
pub const FALSE: i8 = 0;
const UNKNOWN: i8 = 1;
pub const TRUE: i8 = 2;

impl Evaluator<'_> {
    fn truth(&self, predicate: &Expr, rows: &Scope) -> Step<Vec<i8>> {
        let array = self.step(predicate, rows)?.flatten();
        let mut truth: Vec<i8> = array.values::<i8>().iter().map(|value| value * TRUE).collect();
        array.for_each_null(|row| truth[row] = UNKNOWN);
        Ok(truth)
    }

    /// `AND` or `OR`. An operand sees only the undecided rows if it may raise, or if they are few.
    pub(crate) fn connect(
        &self,
        operands: &[Expr],
        rows: &Scope,
        decided: i8,
        combine: impl Fn(i8, i8) -> i8,
    ) -> Step {
        let mut truth = self.truth(&operands[0], rows)?;
        for operand in &operands[1..] {
            let open = truth.iter().map(|&value| (value != decided) as u32).sum::<u32>() as usize;
            if open == 0 {
                break;
            } else if operand.may_raise() || open < rows.len / 8 {
                let open = positions(truth.iter().map(|&value| value != decided));
                for (&row, next) in open.iter().zip(self.truth(operand, &rows.narrow(&open))?) {
                    truth[row as usize] = combine(truth[row as usize], next);
                }
            } else {
                for (value, next) in truth.iter_mut().zip(self.truth(operand, rows)?) {
                    *value = combine(*value, next);
                }
            }
        }
        let nulls = (truth.contains(&UNKNOWN))
            .then(|| BooleanBuffer::collect_bool(rows.len, |row| truth[row] != UNKNOWN).into());
        Ok(Array::booleans(truth.iter().map(|&value| value == TRUE)).with_nulls(nulls).into())
    }

    pub(crate) fn case(&self, node: &Node, rows: &Scope) -> Step {
        let (branches, [otherwise]) = node.children.as_chunks::<2>() else {
            unreachable!("a case ends in one value")
        };
        let mut result = Assembly::new(node.data_type, rows);
        for (number, [condition, value]) in branches.iter().enumerate() {
            let truth = self.step(condition, &result.open)?;
            let chosen = truth.true_rows();
            if chosen.is_empty() {
                continue;
            } else if chosen.len() == rows.len {
                return self.step(value, rows);
            }
            result.fill(&chosen, &self.step(value, &result.open.narrow(&chosen))?);
            if chosen.len() == result.open.len {
                return Ok(result.finish());
            }
            if number + 1 == branches.len()
                && let Some(value) = otherwise.as_literal()
            {
                return Ok(result.finish_with(value));
            }
            let truth = truth.flatten();
            result.keep_open(&positions(truth.values::<i8>().iter().map(|&value| value == 0)));
        }
        let rest = self.step(otherwise, &result.open)?;
        if result.open.len == rows.len {
            return Ok(rest);
        }
        result.fill_open(&rest);
        Ok(result.finish())
    }

    pub(crate) fn coalesce(&self, node: &Node, rows: &Scope) -> Step {
        let mut result = Assembly::new(node.data_type, rows);
        for operand in &node.children {
            let value = self.step(operand, &result.open)?;
            let nulls = value.nulls();
            if nulls.is_none() && result.open.len == rows.len {
                return Ok(value);
            }
            result.fill_open(&value);
            let Some(nulls) = nulls else { break };
            result.keep_open(&(!nulls.inner()).set_indices_u32().collect::<Vec<_>>());
        }
        Ok(result.finish())
    }
}

/// Puts a result together from the values that different branches give for different rows.
struct Assembly<'a> {
    values: ArrayBuilder,
    /// Each row's position in `values`, or `u32::MAX`.
    indices: Vec<u32>,
    /// The rows that later branches see, and their positions in the result unless they are all.
    open: Scope<'a>,
    open_positions: Option<Vec<u32>>,
}

impl<'a> Assembly<'a> {
    fn new(data_type: DataType, rows: &Scope<'a>) -> Self {
        let (values, indices) = (ArrayBuilder::new(data_type), vec![u32::MAX; rows.len]);
        Self { values, indices, open: rows.clone(), open_positions: None }
    }

    /// Sets the values of some of the open rows.
    fn fill(&mut self, rows: &[u32], values: &Vector) {
        let start = self.values.len() as u32;
        let constant = matches!(values.encoding(), Encoding::Constant(_));
        let array = if constant { values.array().clone() } else { values.flatten() };
        self.values.append(&array);
        let translated = self.open_positions.as_ref().map(|open| gather(open, rows));
        for (offset, &row) in translated.as_deref().unwrap_or(rows).iter().enumerate() {
            self.indices[row as usize] = start + offset as u32 * !constant as u32;
        }
    }

    fn fill_open(&mut self, values: &Vector) {
        self.fill(&(0..self.open.len as u32).collect::<Vec<_>>(), values);
    }

    fn keep_open(&mut self, rows: &[u32]) {
        self.open = self.open.narrow(rows);
        let open = self.open_positions.as_ref();
        self.open_positions = Some(open.map_or_else(|| rows.to_vec(), |open| gather(open, rows)));
    }

    /// Gives `value` to every row that has none.
    fn finish_with(mut self, value: &Array) -> Vector {
        let last = self.values.len() as u32;
        self.values.append(value);
        self.indices.iter_mut().for_each(|index| *index = last.min(*index));
        self.finish()
    }

    fn finish(mut self) -> Vector {
        Vector::dictionary(self.values.finish().into(), self.indices)
    }
}
