use crate::selection::gather;
use crate::{ArrayRef, Encoding, Error, Indices, Vector, view};

/// Columns of one length. The length stands apart, since a batch may have no columns.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub columns: Vec<Vector>,
    pub len: usize,
}

impl Batch {
    pub fn new(columns: Vec<Vector>, len: usize) -> Self {
        debug_assert!(columns.iter().all(|column| column.len() == len));
        Self { columns, len }
    }

    /// The given columns.
    pub fn project(&self, columns: &[usize]) -> Self {
        Self::new(columns.iter().map(|&column| self.columns[column].clone()).collect(), self.len)
    }

    /// The given rows, with no value copied. Columns that shared their indices still do.
    pub fn take(&self, rows: &Indices) -> Self {
        let mut composed: Vec<(*const u32, Indices)> = Vec::new();
        let mut compose = |indices: &Indices| {
            if let Some((_, known)) = composed.iter().find(|entry| entry.0 == indices.as_ptr()) {
                return known.clone();
            }
            let taken = Indices::from(gather(indices, rows));
            composed.push((indices.as_ptr(), taken.clone()));
            taken
        };
        let columns = self.columns.iter().map(|column| column.take_with(rows, &mut compose));
        Self::new(columns.collect(), rows.len())
    }

    /// As `take`, for rows in ascending order with none repeated.
    pub fn select(self, rows: Vec<u32>) -> Self {
        if rows.len() == self.len { self } else { self.take(&rows.into()) }
    }

    pub fn slice(&self, offset: usize, len: usize) -> Self {
        Self::new(self.columns.iter().map(|column| column.slice(offset, len)).collect(), len)
    }

    /// Consecutive slices of at most `rows` rows.
    pub fn chunks(self, rows: usize) -> impl Iterator<Item = Self> {
        (0..self.len).step_by(rows).map(move |start| self.slice(start, rows.min(self.len - start)))
    }

    /// Consecutive slices that are single rows or whose long strings add up to at most `bytes`.
    /// Views make a batch of large strings cheap to hold, but not to copy.
    pub fn bounded(self, bytes: usize) -> Vec<Self> {
        let long = self.columns.iter().filter(|column| column.array().has_data());
        if self.len <= 1 || long.map(string_bytes).sum::<usize>() <= bytes {
            return vec![self];
        }
        let half = self.len.div_ceil(2);
        self.chunks(half).flat_map(|half| half.bounded(bytes)).collect()
    }

    /// The bytes of memory that the batch keeps alive, and that the one before it does not.
    pub fn size_beside(&self, before: Option<&Self>) -> usize {
        let own = |(number, column): (usize, &Vector)| {
            let shared =
                before.is_some_and(|b| b.columns[number].array().shares_data(column.array()));
            let slots = self.len * column.data_type().width();
            if shared { slots } else { slots.max(column.array().size()) }
        };
        self.columns.iter().enumerate().map(own).sum()
    }

    pub fn flatten(&self) -> Vec<ArrayRef> {
        self.columns.iter().map(Vector::flatten).collect()
    }

    /// The earliest row in which some column failed, and its error.
    pub fn first_failure(&self) -> Option<(usize, Error)> {
        let firsts = self.columns.iter().filter_map(|column| column.failures().first());
        firsts.min_by_key(|failure| failure.0).cloned()
    }
}

fn string_bytes(column: &Vector) -> usize {
    let views = column.array().values::<u128>();
    match column.encoding() {
        Encoding::Flat => views.iter().copied().map(view::len).sum(),
        Encoding::Constant(len) => view::len(views[0]) * len,
        Encoding::Dictionary(rows) => rows.iter().map(|&row| view::len(views[row as usize])).sum(),
    }
}
