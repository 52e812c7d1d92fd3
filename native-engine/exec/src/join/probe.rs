//! Looks up probe rows in a table, and puts the output together. No value is copied: a probe
//! column leaves as a selection, and a build column as a dictionary.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use ferro_vector::selection::{gather, positions};
use ferro_vector::{Array, Batch, DataType, Error, Indices, Result, Vector};

use super::table::JoinTable;
use super::{Existence, Join, Kind, Source};
use crate::hash_table::{ABSENT, DictionaryCache};
use crate::node::from_fn;
use crate::{Context, Stream};

/// One of several passes over the same probe rows, each against a part of the build side.
pub struct Pass {
    /// For each probe row, whether an earlier pass found it a match.
    pub matched: Rc<RefCell<Vec<bool>>>,
    pub last: bool,
}

pub struct Prober<'a> {
    join: &'a Join,
    cx: Context<'a>,
    table: Arc<JoinTable>,
    caches: Vec<DictionaryCache>,
    /// Kept only if the join gives build rows by whether they have a match.
    build_matched: Vec<bool>,
    pass: Option<Pass>,
    cursor: Option<Cursor>,
    /// From the end of the probe rows on, the first build row that has not been given.
    unlisted: Option<usize>,
    /// How many probe rows came before the current batch.
    rows_before: usize,
    failure: Option<Error>,
}

/// A probe batch, and how far its pairs have been made.
struct Cursor {
    batch: Batch,
    ids: Vec<u32>,
    /// In a band join, these take the place of the matches of `ids`.
    bands: Option<Vec<Range<u32>>>,
    matched: Vec<bool>,
    row: usize,
    /// How many of that row's matches have been paired.
    done: u32,
}

#[derive(Default)]
struct Pairs {
    probe: Vec<u32>,
    build: Vec<u32>,
}

impl<'a> Prober<'a> {
    pub fn new(join: &'a Join, cx: Context<'a>, table: Arc<JoinTable>, pass: Option<Pass>) -> Self {
        let tracked = matches!(join.kind, Kind::Pairs { outer_build: true, .. } | Kind::Build(_));
        let earlier = table.columns[join.build.input.types.len()].values::<i8>();
        let build_matched =
            earlier[..if tracked { table.len } else { 0 }].iter().map(|&flag| flag == 1).collect();
        let caches = vec![DictionaryCache::default(); join.probe.keys.len()];
        Self {
            join,
            cx,
            table,
            caches,
            build_matched,
            pass,
            cursor: None,
            unlisted: None,
            rows_before: 0,
            failure: None,
        }
    }

    pub fn stream(mut self, mut input: Stream<'a>) -> Stream<'a> {
        from_fn(move || {
            loop {
                let output = self.next()?;
                if output.is_some() || self.has_ended() {
                    return Ok(output);
                }
                self.feed(input.next().transpose()?);
            }
        })
    }

    /// Takes the next probe batch or their end, once `next` has given all output for the last.
    pub fn feed(&mut self, batch: Option<Batch>) {
        match batch {
            Some(batch) => self.cursor = Some(self.start(batch)),
            None => self.unlisted = Some(0),
        }
    }

    pub fn has_ended(&self) -> bool {
        self.unlisted.is_some()
    }

    pub fn next(&mut self) -> Result<Option<Batch>> {
        if let Some(mut cursor) = self.cursor.take() {
            let output = self.advance(&mut cursor)?;
            if cursor.row == cursor.batch.len {
                self.finish(&cursor)
            } else {
                self.cursor = Some(cursor)
            }
            return Ok(Some(output));
        }
        self.failure.take().map_or(Ok(()), Err)?;
        let Some(start) = self.unlisted else { return Ok(None) };
        let end = self.build_matched.len().min(start + self.cx.batch_size);
        self.unlisted = Some(end);
        Ok((start < end).then(|| self.build_rows(start..end)))
    }

    /// The table's rows, from which another prober can go on.
    pub fn into_build_rows(mut self) -> Batch {
        let len = self.table.len;
        let mut columns: Vec<Vector> =
            self.table.columns.iter().map(|column| column.slice(0, len).into()).collect();
        self.build_matched.resize(len, false);
        columns[self.join.build.input.types.len()] =
            Array::booleans(self.build_matched.into_iter()).into();
        Batch::new(columns, len)
    }

    fn start(&mut self, mut batch: Batch) -> Cursor {
        if let Some((row, error)) = batch.project(&self.join.probe.keys).first_failure() {
            (batch, self.failure) = (batch.slice(0, row), Some(error));
        }
        let keys = batch.project(&self.join.probe.keys);
        let ids = self.table.keys.find(&keys.columns, batch.len, &mut self.caches);
        let mut matched = vec![false; batch.len];
        if let Some(pass) = &self.pass {
            let earlier = pass.matched.borrow();
            matched
                .iter_mut()
                .zip(&earlier[self.rows_before..])
                .for_each(|(flag, old)| *flag = *old);
        }
        if self.join.kind == Kind::Probe(Existence::NullAwareAnti) && !self.table.is_empty() {
            matched.fill(self.table.has_null_key);
            keys.columns[0].flatten().for_each_null(|row| matched[row] = true);
        }
        let bands = self.table.band.as_ref().zip(self.join.probe.band).map(|(index, ends)| {
            let [low, high] = ends.map(|end| batch.columns[end].flatten());
            index.candidates(&low, &high)
        });
        Cursor { batch, ids, bands, matched, row: 0, done: 0 }
    }

    #[inline]
    fn candidates(&self, cursor: &Cursor, row: usize) -> Range<u32> {
        match &cursor.bands {
            Some(bands) => bands[row].clone(),
            None => self.table.matches(cursor.ids[row]),
        }
    }

    fn finish(&mut self, cursor: &Cursor) {
        if let Some(pass) = &self.pass {
            let mut matched = pass.matched.borrow_mut();
            let end = matched.len().min(self.rows_before + cursor.batch.len);
            matched.splice(self.rows_before..end, cursor.matched.iter().copied());
        }
        self.rows_before += cursor.batch.len;
    }

    /// Whether a probe row without a match so far will have none.
    fn is_final(&self) -> bool {
        self.pass.as_ref().is_none_or(|pass| pass.last)
    }

    /// The next output for a probe batch, which may be empty.
    fn advance(&mut self, cursor: &mut Cursor) -> Result<Batch> {
        match self.join.kind {
            Kind::Pairs { outer_probe, outer_build } => {
                let first_row = cursor.row;
                let mut pairs = self.next_pairs(cursor);
                if let Some((row, error)) =
                    self.keep_matching(&cursor.batch, &mut pairs)?.into_iter().next()
                {
                    // Only what comes before the row that failed is given.
                    let count = pairs.probe.partition_point(|&probe| probe < row);
                    pairs.probe.truncate(count);
                    pairs.build.truncate(count);
                    cursor.batch = cursor.batch.slice(0, row as usize);
                    (cursor.row, self.failure) = (row as usize, Some(error));
                }
                if outer_build {
                    pairs.build.iter().for_each(|&row| self.build_matched[row as usize] = true);
                }
                if outer_probe {
                    pairs.probe.iter().for_each(|&row| cursor.matched[row as usize] = true);
                    if self.is_final() {
                        pairs = self.with_unmatched(pairs, first_row..cursor.row, &cursor.matched);
                    }
                }
                Ok(self.assemble(&self.join.output, Some(&cursor.batch), pairs, None))
            }
            Kind::Probe(existence) => {
                self.find_any(cursor)?;
                cursor.row = cursor.batch.len;
                if !self.is_final() {
                    return Ok(Batch::default());
                }
                let (probe, mark) = by_existence(existence, &cursor.matched);
                let pairs = Pairs { probe, build: Vec::new() };
                Ok(self.assemble(&self.join.output, Some(&cursor.batch), pairs, mark))
            }
            Kind::Build(_) if self.join.residual.is_none() => {
                for matches in cursor.ids.iter().map(|&id| self.table.matches(id)) {
                    for row in matches.map(|position| self.table.row(position)) {
                        // A key's rows are marked together.
                        if std::mem::replace(&mut self.build_matched[row as usize], true) {
                            break;
                        }
                    }
                }
                cursor.row = cursor.batch.len;
                Ok(Batch::default())
            }
            Kind::Build(_) => {
                let mut pairs = self.next_pairs(cursor);
                pairs.keep(&positions(
                    pairs.build.iter().map(|&row| !self.build_matched[row as usize]),
                ));
                let failures = self.keep_matching(&cursor.batch, &mut pairs)?;
                pairs.build.iter().for_each(|&row| self.build_matched[row as usize] = true);
                failures.into_iter().next().map_or(Ok(Batch::default()), |failure| Err(failure.1))
            }
        }
    }

    /// Up to a batch of the pairs whose keys are equal, in probe order.
    fn next_pairs(&self, cursor: &mut Cursor) -> Pairs {
        let ids = &cursor.ids[..cursor.batch.len];
        if self.table.is_unique() {
            cursor.row = ids.len();
            let probe = positions(ids.iter().map(|&id| id != ABSENT));
            return Pairs { build: gather(ids, &probe), probe };
        }
        let limit = self.cx.batch_size.max(ids.len());
        let mut pairs =
            Pairs { probe: Vec::with_capacity(limit), build: Vec::with_capacity(limit) };
        while cursor.row < ids.len() && pairs.probe.len() < limit {
            let matches = self.candidates(cursor, cursor.row);
            let start = matches.start + cursor.done;
            let end = matches.end.min(start + (limit - pairs.probe.len()) as u32);
            self.pair(cursor.row as u32, start..end, &mut pairs);
            if end == matches.end {
                (cursor.row, cursor.done) = (cursor.row + 1, 0);
            } else {
                cursor.done = end - matches.start;
            }
        }
        pairs
    }

    #[inline]
    fn pair(&self, row: u32, positions: Range<u32>, pairs: &mut Pairs) {
        for position in positions {
            pairs.probe.push(row);
            pairs.build.push(self.table.row(position));
        }
    }

    /// Marks the probe rows that have a match. Each round tries twice as many candidates for the
    /// rows that are left, so a row costs about as much as its first match is far.
    fn find_any(&mut self, cursor: &mut Cursor) -> Result<()> {
        if self.join.residual.is_none() {
            cursor
                .matched
                .iter_mut()
                .zip(&cursor.ids)
                .for_each(|(flag, &id)| *flag |= id != ABSENT);
            return Ok(());
        }
        let mut open: Vec<_> =
            (0..cursor.ids.len()).map(|row| (row as u32, self.candidates(cursor, row))).collect();
        let mut failures = Vec::new();
        for round in 0.. {
            open.retain(|(row, left): &(u32, Range<u32>)| {
                !left.is_empty() && !cursor.matched[*row as usize]
            });
            if open.is_empty() {
                break;
            }
            self.cx.poll()?;
            let step = (self.cx.batch_size / open.len()).clamp(1, 1 << round.min(16)) as u32;
            let mut pairs = Pairs::default();
            for (row, left) in &mut open {
                let end = left.end.min(left.start + step);
                self.pair(*row, std::mem::replace(&mut left.start, end)..end, &mut pairs);
            }
            failures.extend(self.keep_matching(&cursor.batch, &mut pairs)?);
            pairs.probe.iter().for_each(|&row| cursor.matched[row as usize] = true);
        }
        // Spark stops at a row's first match, so it may never meet a candidate that fails.
        let unmatched = failures.into_iter().filter(|failure| !cursor.matched[failure.0 as usize]);
        if let Some((row, error)) = unmatched.min_by_key(|failure| failure.0) {
            cursor.batch = cursor.batch.slice(0, row as usize);
            cursor.matched.truncate(row as usize);
            self.failure = Some(error);
        }
        Ok(())
    }

    /// Keeps the pairs that satisfy the residual condition. Returns the probe rows of those that failed.
    fn keep_matching(&self, probe: &Batch, pairs: &mut Pairs) -> Result<Vec<(u32, Error)>> {
        let Some((residual, sources)) =
            self.join.residual.as_ref().filter(|_| !pairs.probe.is_empty())
        else {
            return Ok(Vec::new());
        };
        let read: Vec<_> = residual.columns().iter().map(|&column| sources[column]).collect();
        let copy = Pairs { probe: pairs.probe.clone(), build: pairs.build.clone() };
        let mut columns = vec![Vector::null(DataType::Boolean, pairs.probe.len()); sources.len()];
        for (&column, vector) in
            residual.columns().iter().zip(self.assemble(&read, Some(probe), copy, None).columns)
        {
            columns[column] = vector;
        }
        let truth =
            self.cx.evaluator.evaluate(residual, &Batch::new(columns, pairs.probe.len()))?;
        let failures = truth
            .failures()
            .iter()
            .map(|(pair, error)| (pairs.probe[*pair], error.clone()))
            .collect();
        pairs.keep(&truth.true_rows());
        Ok(failures)
    }

    /// Adds, in their places, those of `rows` that have no match, paired with the row of nulls.
    fn with_unmatched(&self, pairs: Pairs, rows: Range<usize>, matched: &[bool]) -> Pairs {
        let nulls = self.table.len as u32;
        if self.table.is_unique() && self.pass.is_none() {
            let mut build = vec![nulls; rows.end];
            pairs
                .probe
                .iter()
                .zip(pairs.build)
                .for_each(|(&probe, row)| build[probe as usize] = row);
            return Pairs { probe: (0..rows.end as u32).collect(), build };
        }
        let mut merged = Pairs::default();
        let mut found = pairs.probe.into_iter().zip(pairs.build).peekable();
        let mut push = |(probe, build)| {
            merged.probe.push(probe);
            merged.build.push(build);
        };
        for row in rows.filter(|&row| !matched[row]).map(|row| row as u32) {
            std::iter::from_fn(|| found.next_if(|pair| pair.0 < row)).for_each(&mut push);
            push((row, nulls));
        }
        found.for_each(push);
        merged
    }

    /// What the join gives of some build rows once all probe rows have been seen.
    fn build_rows(&self, rows: Range<usize>) -> Batch {
        let existence =
            if let Kind::Build(existence) = self.join.kind { existence } else { Existence::Anti };
        let (mut build, mark) = by_existence(existence, &self.build_matched[rows.clone()]);
        build.iter_mut().for_each(|row| *row += rows.start as u32);
        self.assemble(&self.join.output, None, Pairs { probe: Vec::new(), build }, mark)
    }

    /// Without a probe batch, its columns are null.
    fn assemble(
        &self,
        sources: &[Source],
        probe: Option<&Batch>,
        pairs: Pairs,
        mark: Option<Vector>,
    ) -> Batch {
        let len = pairs.probe.len().max(pairs.build.len());
        let wanted = sources
            .iter()
            .filter_map(|s| if let Source::Probe(column) = s { Some(*column) } else { None });
        let probe = probe.map(|batch| batch.project(&wanted.collect::<Vec<_>>())).map(|batch| {
            let all = len == batch.len
                && pairs.probe.iter().zip(0..).fold(true, |all, (&a, b)| all & (a == b));
            if all { batch } else { batch.take(&pairs.probe.into()) }
        });
        let mut probe = probe.into_iter().flat_map(|batch| batch.columns);
        let build = Indices::from(pairs.build);
        let columns = sources.iter().map(|&source| match source {
            Source::Probe(_) => {
                probe.next().unwrap_or_else(|| Vector::null(self.join.data_type(source), len))
            }
            Source::Build(column) => {
                Vector::dictionary(self.table.columns[column].clone(), build.clone())
            }
            Source::Mark => mark.clone().expect("a mark join has marks"),
        });
        Batch::new(columns.collect(), len)
    }
}

impl Pairs {
    fn keep(&mut self, pairs: &[u32]) {
        *self = Self { probe: gather(&self.probe, pairs), build: gather(&self.build, pairs) };
    }
}

/// The rows that a semi, anti or mark join gives, and the last one's marks.
fn by_existence(existence: Existence, matched: &[bool]) -> (Vec<u32>, Option<Vector>) {
    let flags = matched.iter().copied();
    match existence {
        Existence::Semi => (positions(flags), None),
        Existence::Anti | Existence::NullAwareAnti => (positions(flags.map(|flag| !flag)), None),
        Existence::Mark => {
            ((0..matched.len() as u32).collect(), Some(Array::booleans(flags).into()))
        }
    }
}
