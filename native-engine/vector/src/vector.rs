use std::sync::Arc;

use crate::selection::{gather, true_positions};
use crate::{Array, ArrayRef, DataType, Error, Indices, NullBuffer};

/// How a vector's rows map to its array's values.
#[derive(Clone, Debug)]
pub enum Encoding {
    Flat,
    /// The array's only value, this many times.
    Constant(usize),
    /// A value's position for each row. A selection and a join's matches are dictionaries too.
    Dictionary(Indices),
}

/// One column of a batch.
///
/// A row whose computation failed is null and carries its error, which is raised only if something
/// consumes the row: Spark's generated code never computes a value that a later join or limit drops.
#[derive(Clone, Debug)]
pub struct Vector {
    array: ArrayRef,
    encoding: Encoding,
    /// Ordered by row, and never empty.
    failures: Option<Arc<[(usize, Error)]>>,
}

impl From<ArrayRef> for Vector {
    fn from(array: ArrayRef) -> Self {
        Self::new(array, Encoding::Flat)
    }
}

impl From<Array> for Vector {
    fn from(array: Array) -> Self {
        Arc::new(array).into()
    }
}

impl Vector {
    pub fn new(array: ArrayRef, encoding: Encoding) -> Self {
        Self { array, encoding, failures: None }
    }

    pub fn constant(value: ArrayRef, len: usize) -> Self {
        Self::new(value, Encoding::Constant(len))
    }

    pub fn dictionary(values: ArrayRef, indices: impl Into<Indices>) -> Self {
        Self::new(values, Encoding::Dictionary(indices.into()))
    }

    pub fn null(data_type: DataType, len: usize) -> Self {
        Self::constant(Array::null(data_type, 1).into(), len)
    }

    pub fn with_failures(self, failures: Vec<(usize, Error)>) -> Self {
        Self { failures: (!failures.is_empty()).then(|| failures.into()), ..self }
    }

    pub fn array(&self) -> &ArrayRef {
        &self.array
    }

    pub fn encoding(&self) -> &Encoding {
        &self.encoding
    }

    pub fn failures(&self) -> &[(usize, Error)] {
        self.failures.as_deref().unwrap_or_default()
    }

    pub fn data_type(&self) -> DataType {
        self.array.data_type()
    }

    pub fn len(&self) -> usize {
        match &self.encoding {
            Encoding::Flat => self.array.len(),
            Encoding::Constant(len) => *len,
            Encoding::Dictionary(indices) => indices.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One value per row.
    pub fn flatten(&self) -> ArrayRef {
        match &self.encoding {
            Encoding::Flat => self.array.clone(),
            Encoding::Constant(len) => self.array.repeat(*len).into(),
            Encoding::Dictionary(indices) => self.array.take(indices).into(),
        }
    }

    /// The null rows, if there are any.
    pub fn nulls(&self) -> Option<NullBuffer> {
        match &self.encoding {
            Encoding::Flat => self.array.nulls().cloned(),
            Encoding::Constant(len) => self.array.nulls().map(|_| NullBuffer::new_null(*len)),
            Encoding::Dictionary(indices) => self.array.take_nulls(indices),
        }
    }

    /// The rows in which a boolean vector is true.
    pub fn true_rows(&self) -> Vec<u32> {
        let values = self.array.values::<i8>();
        match &self.encoding {
            Encoding::Flat => true_positions(values),
            Encoding::Constant(len) => (0..*len as u32 * values[0] as u32).collect(),
            Encoding::Dictionary(indices) => true_positions(&gather(values, indices)),
        }
    }

    /// The given rows, with no value copied.
    pub fn take(&self, rows: &Indices) -> Self {
        self.take_with(rows, |indices| gather(indices, rows).into())
    }

    /// As `take`, with `compose` taking the rows of a dictionary's indices.
    pub(crate) fn take_with(
        &self,
        rows: &Indices,
        compose: impl FnOnce(&Indices) -> Indices,
    ) -> Self {
        let encoding = match &self.encoding {
            Encoding::Flat => Encoding::Dictionary(rows.clone()),
            Encoding::Constant(_) => Encoding::Constant(rows.len()),
            Encoding::Dictionary(indices) => Encoding::Dictionary(compose(indices)),
        };
        self.keep_failures(Self::new(self.array.clone(), encoding), |row| rows[row] as usize)
    }

    pub fn slice(&self, offset: usize, len: usize) -> Self {
        let slice = match &self.encoding {
            Encoding::Flat => self.array.slice(offset, len).into(),
            Encoding::Constant(_) => Self::constant(self.array.clone(), len),
            Encoding::Dictionary(indices) => {
                Self::dictionary(self.array.clone(), indices.slice(offset, len))
            }
        };
        self.keep_failures(slice, |row| offset + row)
    }

    /// Gives `derived` the failures of the rows that its own came from.
    fn keep_failures(&self, derived: Self, source: impl Fn(usize) -> usize) -> Self {
        let Some(failures) = &self.failures else { return derived };
        let kept = (0..derived.len()).filter_map(|row| {
            let found = failures.binary_search_by_key(&source(row), |failure| failure.0).ok()?;
            Some((row, failures[found].1.clone()))
        });
        derived.with_failures(kept.collect())
    }
}
