//! Applies predicates one after another, each to the rows that are left, and fetches a column
//! only when a predicate needs it.

use std::time::Instant;

use ferro_expr::Expr;
use ferro_vector::selection::gather;
use ferro_vector::{Batch, DataType, Error, Indices, Result, Vector};

use crate::{Context, Metric};

const BATCHES_PER_REVIEW: usize = 8;
/// An optional predicate that keeps more than this share of the rows is suspended.
const USELESS: f64 = 0.85;

pub struct Conjunction {
    terms: Vec<Term>,
    /// How many terms may change places: all before the first on which Spark might raise.
    movable: usize,
    batches: usize,
    placeholder: Vector,
}

struct Term {
    predicate: Expr,
    optional: bool,
    suspended: bool,
    nanos: f64,
    rows: f64,
    dropped: f64,
}

/// The rows of a batch that passed.
pub struct Passed {
    /// `None` for all rows.
    pub selection: Option<Indices>,
    pub len: usize,
    /// The selected rows of the wanted columns that had to be fetched anyway.
    pub columns: Vec<Option<Vector>>,
    /// To be raised after the selected rows, which all lie before the row that failed.
    pub failure: Option<Error>,
}

impl Conjunction {
    /// `required` is in Spark's order of evaluation. `optional` only spares later work.
    pub fn new(required: &[Expr], optional: Vec<Expr>) -> Self {
        let term = |predicate, optional| Term {
            predicate,
            optional,
            suspended: false,
            nanos: 0.0,
            rows: 0.0,
            dropped: 0.0,
        };
        let required = required.iter().map(|predicate| term(predicate.clone(), false));
        let mut terms: Vec<_> =
            required.chain(optional.into_iter().map(|p| term(p, true))).collect();
        let movable = terms.iter().take_while(|term| !term.predicate.may_raise()).count();
        terms[..movable].sort_by_key(|term| !term.optional);
        Self { terms, movable, batches: 0, placeholder: Vector::null(DataType::Boolean, 0) }
    }

    /// Those by which data may go unread. An optional one must not hide another's error.
    pub fn predicates(&self) -> impl Iterator<Item = &Expr> {
        let harmless = self.movable == self.terms.len();
        self.terms.iter().filter(move |term| harmless || !term.optional).map(|term| &term.predicate)
    }

    /// Starts on other data, in which the predicates that `always_true` picks need no test.
    pub fn restart(&mut self, always_true: impl Fn(&Expr) -> bool) {
        self.terms.iter_mut().for_each(|term| term.suspended = always_true(&term.predicate));
    }

    /// Filters `len` rows. `fetch` is called at most once for each column; `wanted` has a flag for each.
    pub fn apply(
        &mut self,
        cx: Context,
        len: usize,
        wanted: &[bool],
        mut fetch: impl FnMut(usize, Option<&Indices>) -> Result<Vector>,
    ) -> Result<Passed> {
        let mut batch = Batch { columns: vec![self.placeholder.clone(); wanted.len()], len };
        let mut fetched = vec![false; wanted.len()];
        let (mut selection, mut failure) = (None::<Indices>, None);
        for position in 0..self.terms.len() {
            let (term, later) = self.terms[position..].split_first_mut().expect("in range");
            if term.suspended || batch.len == 0 {
                continue;
            }
            let started = Instant::now();
            for &column in term.predicate.columns() {
                if !std::mem::replace(&mut fetched[column], true) {
                    batch.columns[column] = fetch(column, selection.as_ref())?;
                }
            }
            let selected = cx.evaluator.select(&term.predicate, &batch)?;
            failure = selected.failure.or(failure);
            term.nanos += started.elapsed().as_nanos() as f64;
            if term.optional {
                cx.count(Metric::RowsDroppedEarly, batch.len - selected.rows.len());
            }
            term.rows += batch.len as f64;
            term.dropped += (batch.len - selected.rows.len()) as f64;
            for &column in term.predicate.columns() {
                if !wanted[column] && !later.iter().any(|t| t.predicate.columns().contains(&column))
                {
                    batch.columns[column] = self.placeholder.clone();
                }
            }
            if selected.rows.len() < batch.len {
                let rows = Indices::from(selected.rows);
                batch = batch.take(&rows);
                selection = Some(selection.map_or(rows.clone(), |old| gather(&old, &rows).into()));
            }
        }
        self.review();
        let columns =
            batch.columns.into_iter().zip(fetched).map(|(c, fetched)| fetched.then_some(c));
        Ok(Passed { selection, len: batch.len, columns: columns.collect(), failure })
    }

    /// Puts first what drops a row most cheaply.
    fn review(&mut self) {
        self.batches += 1;
        if !self.batches.is_multiple_of(BATCHES_PER_REVIEW) {
            return;
        }
        let cost = |term: &Term| (term.nanos + 1.0) / (term.dropped + 1e-3);
        self.terms[..self.movable].sort_by(|a, b| cost(a).total_cmp(&cost(b)));
        for term in &mut self.terms {
            term.suspended |= term.optional && term.dropped < (1.0 - USELESS) * term.rows;
            if !term.suspended {
                for sum in [&mut term.nanos, &mut term.rows, &mut term.dropped] {
                    *sum *= 0.75;
                }
            }
        }
    }
}
