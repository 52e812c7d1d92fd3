//! The rows that a part of an expression is evaluated on.

use std::cell::RefCell;

use ferro_vector::selection::gather;
use ferro_vector::{Error, Indices, Vector};

pub enum Stop {
    /// A kernel declined a value that stands for no row in particular.
    Declined,
    /// An input's failure was consumed.
    Failed(Error),
    Fatal(Error),
}

pub type Step<T = Vector> = Result<T, Stop>;

/// A single column stands for whichever one is asked for.
#[derive(Clone)]
pub struct Scope<'a> {
    columns: &'a [Vector],
    selection: Option<Indices>,
    pub len: usize,
    origin: Option<Origin<'a>>,
}

/// How the columns' rows lead back to those of the batch.
#[derive(Clone)]
struct Origin<'a> {
    rows: Option<Indices>,
    declined: &'a RefCell<Vec<u32>>,
}

impl<'a> Scope<'a> {
    /// All rows. Those that a kernel declines are noted, if there is a list for them.
    pub fn new(columns: &'a [Vector], len: usize, declined: Option<&'a RefCell<Vec<u32>>>) -> Self {
        Self {
            columns,
            selection: None,
            len,
            origin: declined.map(|declined| Origin { rows: None, declined }),
        }
    }

    pub fn column(&self, column: usize) -> Step {
        let vector = &self.columns[if self.columns.len() == 1 { 0 } else { column }];
        let vector = self.selection.as_ref().map_or_else(|| vector.clone(), |s| vector.take(s));
        match vector.failures().first() {
            Some((_, error)) => Err(Stop::Failed(error.clone())),
            None => Ok(vector),
        }
    }

    /// Some rows in ascending order, none repeated.
    pub fn narrow(&self, rows: &[u32]) -> Self {
        if rows.len() == self.len { self.clone() } else { self.take(rows) }
    }

    pub fn take(&self, rows: &[u32]) -> Self {
        let selection = self.selection.as_ref().map_or_else(|| rows.to_vec(), |s| gather(s, rows));
        Self { selection: Some(selection.into()), len: rows.len(), ..self.clone() }
    }

    /// Other columns, with a row for each of this scope's.
    pub fn over<'b>(&self, columns: &'b [Vector]) -> Scope<'b>
    where
        'a: 'b,
    {
        let origin = self.origin.clone().map(|Origin { rows, declined }| {
            let rows = match (rows, &self.selection) {
                (Some(rows), Some(selection)) => Some(gather(&rows, selection).into()),
                (rows, selection) => rows.or(selection.clone()),
            };
            Origin { rows, declined }
        });
        Scope { columns, selection: None, len: self.len, origin }
    }

    pub fn decline(&self, rows: &[u32]) -> Step<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let Origin { rows, declined } = self.take(rows).over(&[]).origin.ok_or(Stop::Declined)?;
        declined.borrow_mut().extend(rows.iter().flatten());
        Ok(())
    }
}
