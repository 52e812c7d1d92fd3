//! The Parquet scan. It skips row groups and pages by their statistics, and decodes a column only
//! for the rows that have passed the predicates so far.

use std::iter;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ferro_expr::{Accepts, Expr, Statistics};
use ferro_io::MAX_BATCH_BYTES;
use ferro_io::parquet::{ParquetFile, ReadOptions, RowFilter, RowGroup};
use ferro_memory::{FileSplit, InputId};
use ferro_vector::{Array, ArrayRef, Batch, DataType, Error, Field, Indices, Result, Vector, rows};

use crate::conjunction::Conjunction;
use crate::input::read_rows;
use crate::node::from_fn;
use crate::{Context, KeyFilter, Metric, Operator, Stream, filter};

pub struct Scan {
    pub splits: InputId,
    /// Counts the rows before the predicates.
    pub slot: Option<usize>,
    pub fields: Vec<Field>,
    /// Each field's value in a file that lacks it, if it is not null.
    pub defaults: Vec<ArrayRef>,
    /// The field that gives each row's position in its file.
    pub row_index: Option<usize>,
    /// The types of the fields, then those of the columns that are constant in a split.
    pub types: Vec<DataType>,
    pub options: ReadOptions,
    pub predicates: Vec<Expr>,
    pub output: Vec<usize>,
}

impl Operator for Scan {
    fn open<'a>(&'a self, cx: Context<'a>, filters: Vec<KeyFilter>) -> Result<Stream<'a>> {
        let cx = cx.at(self.slot);
        let filters = KeyFilter::through(&filters, |column| Some(self.output[column]));
        let optional = filters.iter().map(|filter| filter.predicate(self.types[filter.column]));
        let mut wanted = vec![false; self.types.len()];
        self.output.iter().for_each(|&column| wanted[column] = true);
        let mut reader = Reader {
            scan: self,
            cx,
            conjunction: Conjunction::new(&self.predicates, optional.collect()),
            wanted,
            splits: cx.host.splits(self.splits)?.into_iter().enumerate(),
            current: Current::None,
            failure: None,
        };
        Ok(from_fn(move || cx.timed(|| reader.next())))
    }
}

struct Reader<'a> {
    scan: &'a Scan,
    cx: Context<'a>,
    conjunction: Conjunction,
    wanted: Vec<bool>,
    splits: iter::Enumerate<std::vec::IntoIter<FileSplit>>,
    current: Current<'a>,
    failure: Option<Error>,
}

enum Current<'a> {
    None,
    Native(Box<Split<'a>>),
    Spark(Stream<'a>),
}

struct Split<'a> {
    number: usize,
    path: String,
    file: ParquetFile<'a>,
    /// For each column, its one value if it is constant or the file lacks it.
    constants: Vec<ArrayRef>,
    next_group: usize,
    group: Option<RowGroup>,
    /// Where the row group starts in the file.
    first_row: i64,
    emitted: bool,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<Option<Batch>> {
        loop {
            if let Some(failure) = self.failure.take() {
                return Err(failure);
            }
            match std::mem::replace(&mut self.current, Current::None) {
                Current::None => {
                    let Some((number, split)) = self.splits.next() else { return Ok(None) };
                    let native = (!split.by_spark).then(|| contain(|| self.open(number, split)));
                    self.current = match native {
                        Some(Ok(split)) => Current::Native(split.into()),
                        _ => Current::Spark(self.hand_over(number)?),
                    };
                }
                Current::Spark(mut batches) => {
                    if let Some(batch) = batches.next().transpose()? {
                        self.current = Current::Spark(batches);
                        return Ok(Some(batch));
                    }
                }
                Current::Native(mut split) => match contain(|| self.read(&mut split)) {
                    Ok(None) => {}
                    Ok(Some(batch)) => {
                        split.emitted |= batch.len > 0;
                        self.current = Current::Native(split);
                        return Ok(Some(batch));
                    }
                    Err(_) if !split.emitted => {
                        self.current = Current::Spark(self.hand_over(split.number)?);
                    }
                    Err(error) => {
                        // Too late for Spark's rows, but not for its error.
                        self.hand_over(split.number)?.try_for_each(|batch| batch.map(drop))?;
                        let Error::Invalid(cause) = error else { return Err(error) };
                        return Err(Error::invalid(format!("cannot read {}: {cause}", split.path)));
                    }
                },
            }
        }
    }

    /// Spark reads a split that this scan cannot, and gives its own rows or its own error.
    fn hand_over(&self, split: usize) -> Result<Stream<'a>> {
        let (cx, scan) = (self.cx, self.scan);
        cx.count(Metric::SplitsReadBySpark, 1);
        let batches = read_rows(cx, cx.host.read_split(scan.splits, split)?, &scan.types);
        let batches =
            batches.inspect(move |b| cx.count(Metric::Rows, b.as_ref().map_or(0, |b| b.len)));
        let batches = filter::apply(cx, Box::new(batches), &scan.predicates);
        Ok(Box::new(batches.map(|batch| Ok(batch?.project(&scan.output)))))
    }

    fn open(&self, number: usize, split: FileSplit) -> Result<Split<'a>> {
        let (host, scan) = (self.cx.host, self.scan);
        let fetch = Box::new(move |offset, len| host.read_file(scan.splits, number, offset, len));
        let file = ParquetFile::open(&split, fetch, &scan.fields, &scan.options)?;
        let (field_types, constant_types) = scan.types.split_at(scan.fields.len());
        let defaults = field_types.iter().enumerate().map(|(field, &data_type)| {
            scan.defaults.get(field).cloned().unwrap_or_else(|| Array::null(data_type, 1).into())
        });
        let constants = rows::decode(&split.constants, constant_types).flatten();
        Ok(Split {
            number,
            path: split.path,
            file,
            constants: defaults.chain(constants).collect(),
            next_group: 0,
            group: None,
            first_row: 0,
            emitted: false,
        })
    }

    /// Moves to the next row group that may hold a wanted row.
    fn advance(&mut self, split: &mut Split) -> Result<()> {
        split.group = None;
        while let Some(&number) = split.file.row_groups().get(split.next_group) {
            split.next_group += 1;
            let statistics = |column: usize| match split.file.statistics(number, column) {
                _ if self.scan.row_index == Some(column) => Statistics::UNKNOWN,
                stored => {
                    stored.unwrap_or_else(|| Statistics::of_constant(&split.constants[column]))
                }
            };
            if !self.conjunction.may_match(&statistics) {
                self.cx.count(Metric::PrunedRowGroups, 1);
                continue;
            }
            self.conjunction.restart(|predicate| match predicate.as_column_test() {
                Some((column, Accepts::NotNull)) => !statistics(column).may_have_nulls,
                _ => false,
            });
            let group = split.file.read(number, &self.conjunction)?;
            self.cx.count(Metric::Bytes, group.compressed_bytes as usize);
            (split.group, split.first_row) = (Some(group), split.file.first_row(number));
            break;
        }
        Ok(())
    }

    fn read(&mut self, split: &mut Split) -> Result<Option<Batch>> {
        while split.group.as_ref().is_none_or(|group| group.rows.is_empty()) {
            self.advance(split)?;
            if split.group.is_none() {
                return Ok(None);
            }
        }
        let group = split.group.as_mut().expect("a row group is open");
        let run = &mut group.rows[0];
        let most = (MAX_BATCH_BYTES / group.row_bytes.max(1)).clamp(1, self.cx.batch_size);
        let (start, len) = (run.start, most.min(run.len()));
        run.start += len;
        group.rows.pop_front_if(|run| run.start == run.end);
        self.cx.count(Metric::Rows, len);

        let mut fetch = |column: usize, rows: Option<&Indices>| match group.columns.get_mut(column)
        {
            _ if self.scan.row_index == Some(column) => {
                let first = split.first_row + start as i64;
                let all =
                    Vector::from(Array::new(DataType::Long, (first..first + len as i64).collect()));
                Ok(rows.map_or_else(|| all.clone(), |rows| all.take(rows)))
            }
            Some(Some(reader)) => reader.read(start, len, rows.map(|rows| &rows[..])),
            _ => Ok(Vector::constant(
                split.constants[column].clone(),
                rows.map_or(len, Indices::len),
            )),
        };
        let mut passed = self.conjunction.apply(self.cx, len, &self.wanted, &mut fetch)?;
        self.failure = passed.failure;
        if passed.len == 0 {
            return Ok(Some(Batch::default()));
        }
        let columns = self.scan.output.iter().map(|&column| match &mut passed.columns[column] {
            Some(vector) => Ok(vector.clone()),
            missing => Ok(missing.insert(fetch(column, passed.selection.as_ref())?).clone()),
        });
        Ok(Some(Batch::new(columns.collect::<Result<_>>()?, passed.len)))
    }
}

impl RowFilter for Conjunction {
    /// `IS NOT NULL` hardly ever rules a page out.
    fn tests(&self, field: usize) -> bool {
        let empty =
            Statistics { may_have_nulls: false, may_have_values: false, ..Statistics::UNKNOWN };
        self.predicates().any(|predicate| {
            predicate.columns().contains(&field)
                && !matches!(predicate.as_column_test(), Some((_, Accepts::NotNull)))
                && !predicate.may_match(&|_| empty.clone())
        })
    }

    fn may_match(&self, statistics: &dyn Fn(usize) -> Statistics) -> bool {
        self.predicates().all(|predicate| predicate.may_match(statistics))
    }
}

/// parquet-rs panics on some damaged files, for which Spark has an error of its own.
fn contain<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(Error::invalid("it is damaged")))
}
