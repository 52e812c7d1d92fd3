use std::cell::RefCell;
use std::sync::Arc;

use ferro_memory::Host;
use ferro_vector::{ArrayBuilder, ArrayRef, Batch, Encoding, Error, Result, Vector};
use foldhash::HashMap;

use crate::conditional::{FALSE, TRUE};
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
}
