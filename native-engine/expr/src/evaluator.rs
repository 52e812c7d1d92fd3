use std::cell::RefCell;
use std::sync::Arc;

use arrow_buffer::BooleanBuffer;
use ferro_memory::Host;
use ferro_vector::selection::{gather, positions};
use ferro_vector::{
    Array, ArrayBuilder, ArrayRef, Batch, DataType, Encoding, Error, Result, Vector,
};
use foldhash::HashMap;

use crate::expr::{Expr, Kind, Node};
use crate::scope::{Scope, Step, Stop};

/// One task's evaluation of expressions.
pub struct Evaluator<'a> {
    host: &'a dyn Host,
    memos: RefCell<HashMap<u64, Memo>>,
}

/// The rows that pass a predicate, up to the first on which it failed.
pub struct Selected {
    pub rows: Vec<u32>,
    pub failure: Option<Error>,
}

/// An expression's results for the last dictionary that it met. They are computed once the rows
/// seen outnumber the entries, so the work is at most doubled and mostly far less.
struct Memo {
    dictionary: ArrayRef,
    rows_seen: usize,
    /// `Some(None)` if a kernel declined some entry, perhaps one that no row holds.
    results: Option<Option<ArrayRef>>,
}

/// SQL's three truth values, ordered so that `AND` is the least and `OR` the greatest.
const FALSE: i8 = 0;
const UNKNOWN: i8 = 1;
const TRUE: i8 = 2;

impl<'a> Evaluator<'a> {
    pub fn new(host: &'a dyn Host) -> Self {
        Self { host, memos: RefCell::default() }
    }

    /// A row on which Spark would raise is a failure in the result, not an error here.
    pub fn evaluate(&self, expr: &Expr, batch: &Batch) -> Result<Vector> {
        if let Some(column) = expr.as_column() {
            return Ok(batch.columns[column].clone());
        }
        let failures = expr.columns().iter().flat_map(|&column| batch.columns[column].failures());
        let mut cuts: Vec<_> = failures.flat_map(|&(row, _)| [row, row + 1]).collect();
        if cuts.is_empty() {
            return self.root(expr, batch);
        }
        // A row with a failed input goes alone, since only some branches may consume that input.
        cuts.extend([0, batch.len]);
        cuts.sort_unstable();
        cuts.dedup();
        let mut values = ArrayBuilder::new(expr.data_type());
        let mut failures = Vec::new();
        for &[start, end] in cuts.array_windows() {
            let part = self.root(expr, &batch.slice(start, end - start))?;
            values.append(&part.flatten());
            failures.extend(part.failures().iter().map(|(row, e)| (start + row, e.clone())));
        }
        Ok(Vector::from(values.finish()).with_failures(failures))
    }

    pub fn project(&self, exprs: &[Expr], batch: &Batch) -> Result<Batch> {
        let columns = exprs.iter().map(|expr| self.evaluate(expr, batch));
        Ok(Batch::new(columns.collect::<Result<_>>()?, batch.len))
    }

    pub fn select(&self, predicate: &Expr, batch: &Batch) -> Result<Selected> {
        let truth = self.evaluate(predicate, batch)?;
        let mut rows = truth.true_rows();
        let failure = truth.failures().first().map(|(failed, error)| {
            rows.retain(|&row| (row as usize) < *failed);
            error.clone()
        });
        Ok(Selected { rows, failure })
    }

    fn root(&self, expr: &Expr, batch: &Batch) -> Result<Vector> {
        let (node, declined) = (&*expr.0, RefCell::default());
        let guarded = matches!(node.kind, Kind::Guarded(_));
        let rows = Scope::new(&batch.columns, batch.len, guarded.then_some(&declined));
        let result = match &node.kind {
            Kind::Host(expression) => self.call_host(*expression, node, &rows),
            Kind::Guarded(twin) => match self.step(&node.children[0], &rows) {
                Err(Stop::Declined) => return self.root(twin, batch),
                Ok(native) if !declined.borrow().is_empty() => {
                    return self.patch(native, twin, batch, declined.take());
                }
                result => result,
            },
            _ => self.step(expr, &rows),
        };
        result.or_else(|stop| match stop {
            Stop::Failed(error) => {
                Ok(Vector::null(node.data_type, batch.len).with_failures(vec![(0, error)]))
            }
            Stop::Declined => Err(Error::invalid("an expression with no JVM form was declined")),
            Stop::Fatal(error) => Err(error),
        })
    }

    /// Has the host evaluate the rows that kernels declined.
    fn patch(
        &self,
        native: Vector,
        twin: &Expr,
        batch: &Batch,
        mut rows: Vec<u32>,
    ) -> Result<Vector> {
        rows.sort_unstable();
        rows.dedup();
        let patch = self.root(twin, &batch.take(&rows.clone().into()))?;
        let mut values = ArrayBuilder::new(native.data_type());
        values.append(&native.flatten());
        values.append(&patch.flatten());
        let mut indices: Vec<u32> = (0..batch.len as u32).collect();
        rows.iter().zip(batch.len as u32..).for_each(|(&row, index)| indices[row as usize] = index);
        let failures =
            patch.failures().iter().map(|(row, error)| (rows[*row] as usize, error.clone()));
        Ok(Vector::from(values.finish().take(&indices)).with_failures(failures.collect()))
    }

    pub(crate) fn step(&self, expr: &Expr, rows: &Scope) -> Step {
        let node = &*expr.0;
        let ([column], false) = (&node.columns[..], node.calls_host || node.children.is_empty())
        else {
            return self.compute(node, rows);
        };
        let input = rows.column(*column)?;
        let over = |input: Vector| self.compute(node, &rows.over(&[input]));
        let shared = |values: Vector| {
            self.compute(node, &Scope::new(std::slice::from_ref(&values), values.len(), None))
        };
        match input.encoding() {
            Encoding::Constant(len) if *len > 1 => {
                Ok(Vector::constant(shared(input.array().clone().into())?.flatten(), *len))
            }
            Encoding::Dictionary(indices) => match self.memoised(node, &input, shared) {
                Some(results) => Ok(Vector::dictionary(results, indices.clone())),
                None => over(input.flatten().into()),
            },
            _ => over(input),
        }
    }

    fn memoised(
        &self,
        node: &Node,
        input: &Vector,
        compute: impl Fn(Vector) -> Step,
    ) -> Option<ArrayRef> {
        let dictionary = input.array();
        let known = self.memos.borrow_mut().remove(&node.id);
        let mut memo =
            known.filter(|memo| Arc::ptr_eq(&memo.dictionary, dictionary)).unwrap_or_else(|| {
                Memo { dictionary: dictionary.clone(), rows_seen: 0, results: None }
            });
        memo.rows_seen += input.len();
        if memo.results.is_none() && memo.rows_seen > dictionary.len() {
            memo.results = Some(compute(dictionary.clone().into()).ok().map(|v| v.flatten()));
        }
        let results = memo.results.clone().flatten();
        self.memos.borrow_mut().insert(node.id, memo);
        results
    }

    fn compute(&self, node: &Node, rows: &Scope) -> Step {
        match &node.kind {
            Kind::Column(column) => rows.column(*column),
            Kind::Literal(value) => Ok(Vector::constant(value.clone(), rows.len)),
            Kind::Call(kernel) => {
                let arguments = node.children.iter().map(|c| Ok(self.step(c, rows)?.flatten()));
                let arguments = arguments.collect::<Step<Vec<_>>>()?;
                let result = (kernel.function)(&arguments);
                result
                    .or_else(|declined| rows.decline(&declined.rows).map(|()| declined.array))
                    .map(Vector::from)
            }
            Kind::And => self.connect(&node.children, rows, FALSE, i8::min),
            Kind::Or => self.connect(&node.children, rows, TRUE, i8::max),
            Kind::Transform { body, arrays } => self.transform(node, body, *arrays, rows),
            Kind::Fold(body) => self.fold(node, body, rows),
            Kind::Case => self.case(node, rows),
            Kind::Coalesce => self.coalesce(node, rows),
            Kind::Host(expression) => {
                let result = self.call_host(*expression, node, rows)?;
                let failed: Vec<_> =
                    result.failures().iter().map(|failure| failure.0 as u32).collect();
                rows.decline(&failed).map(|()| result.with_failures(Vec::new()))
            }
            Kind::Guarded(_) => self.step(&node.children[0], rows),
        }
    }

    fn call_host(&self, expression: u32, node: &Node, rows: &Scope) -> Step {
        let arguments = node.children.iter().map(|child| self.step(child, rows));
        let arguments = Batch::new(arguments.collect::<Step<_>>()?, rows.len);
        self.host.evaluate(expression, &arguments, node.data_type).map_err(Stop::Fatal)
    }

    fn truth(&self, predicate: &Expr, rows: &Scope) -> Step<Vec<i8>> {
        let array = self.step(predicate, rows)?.flatten();
        let mut truth: Vec<i8> = array.values::<i8>().iter().map(|value| value * TRUE).collect();
        array.for_each_null(|row| truth[row] = UNKNOWN);
        Ok(truth)
    }

    /// `AND` or `OR`. An operand sees only the undecided rows if it may raise, or if they are few.
    fn connect(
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

    fn case(&self, node: &Node, rows: &Scope) -> Step {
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

    fn coalesce(&self, node: &Node, rows: &Scope) -> Step {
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
