//! Joins within a task's memory. If the build side exceeds it, or it is asked back, both sides are
//! spilled by the hash of their keys, and each pair of files is joined alone. Where hashing cannot
//! divide the build side, as with one very frequent key, the probe rows are read again for each
//! part of it that fits.

use std::iter;
use std::rc::Rc;
use std::sync::Arc;

use ferro_io::SpillFile;
use ferro_memory::Reservation;
use ferro_vector::{BatchBuilder, Result};

use super::Join;
use super::probe::{Pass, Prober};
use super::table::JoinTable;
use crate::held::{Held, Spillable, spill_all, try_hold, unspill};
use crate::node::{chain, consume, flat_map, from_fn, holding, lazily};
use crate::partitioner::{MAX_LEVEL, Partitioner};
use crate::{Context, Stream};

pub enum Build<'a> {
    Table(Arc<JoinTable>, Reservation<'a>),
    /// All of the rows.
    TooLarge(Stream<'a>),
}

struct Filling<'a> {
    cx: Context<'a>,
    rows: BatchBuilder,
    spilled: Option<SpillFile<'a>>,
}

impl Spillable for Filling<'_> {
    fn spill(&mut self) -> Result<()> {
        let rows = self.rows.finish().chunks(self.cx.batch_size);
        self.spilled = Some(spill_all(self.cx, rows.map(Ok))?);
        Ok(())
    }
}

struct Probing<'a> {
    cx: Context<'a>,
    /// Once it is gone, the files hold the output that was due and the table's rows.
    prober: Option<Prober<'a>>,
    output: Option<SpillFile<'a>>,
    build: Option<SpillFile<'a>>,
}

impl Spillable for Probing<'_> {
    fn spill(&mut self) -> Result<()> {
        let Some(mut prober) = self.prober.take() else { return Ok(()) };
        let due = consume(from_fn(|| prober.next()));
        self.output = Some(spill_all(self.cx, due)?);
        if !prober.has_ended() {
            let rows = prober.into_build_rows().chunks(self.cx.batch_size);
            self.build = Some(spill_all(self.cx, rows.map(Ok))?);
        }
        Ok(())
    }
}

impl Join {
    pub(super) fn build<'a>(&'a self, cx: Context<'a>, mut input: Stream<'a>) -> Result<Build<'a>> {
        let types = self.table_types();
        let held = Held::new(cx, Filling { cx, rows: BatchBuilder::new(&types), spilled: None });
        let mut fits = true;
        while fits && let Some(batch) = input.next() {
            let size = held.with(|filling| {
                filling.rows.append(&batch?);
                Ok(filling.spilled.is_none().then(|| JoinTable::size_for(&filling.rows)))
            })?;
            fits = size.map_or(Ok(false), |size| held.try_hold(size))?;
        }
        let (Filling { mut rows, spilled, .. }, reservation) = held.into_parts()?;
        if fits && spilled.is_none() {
            let table = JoinTable::new(cx, rows, &self.build)?;
            return Ok(Build::Table(table.into(), reservation));
        }
        let read = holding(reservation, rows.finish().chunks(cx.batch_size).map(Ok));
        Ok(Build::TooLarge(chain([unspill(cx, spilled, &types)?, read, input])))
    }

    /// `level` is how often these rows have been partitioned.
    pub(super) fn run<'a>(
        &'a self,
        cx: Context<'a>,
        build: Build<'a>,
        mut probe: Stream<'a>,
        level: usize,
    ) -> Result<Stream<'a>> {
        let (table, reservation) = match build {
            Build::Table(table, reservation) => (table, reservation),
            Build::TooLarge(rows) => return self.partitioned(cx, rows, probe, level),
        };
        let prober = Some(Prober::new(self, cx, table, None));
        let held =
            Held::reserved(cx, Probing { cx, prober, output: None, build: None }, reservation);
        let mut rest: Option<Stream> = None;
        Ok(from_fn(move || {
            // A probe batch, or the end of them, that the prober has not been given.
            let mut pulled = None;
            while rest.is_none() {
                let output = held.with(|probing| match &mut probing.prober {
                    Some(prober) => {
                        pulled.take().into_iter().for_each(|batch| prober.feed(batch));
                        let output = prober.next()?;
                        Ok((output.is_some() || prober.has_ended()).then_some(output))
                    }
                    None => {
                        let probe = std::mem::replace(&mut probe, Box::new(iter::empty()));
                        let probe =
                            Box::new(pulled.take().flatten().map(Ok).into_iter().chain(probe));
                        rest = Some(self.resume(probing, probe, level)?);
                        Ok(None)
                    }
                })?;
                if let Some(output) = output {
                    return Ok(output);
                }
                pulled = Some(probe.next().transpose()?);
            }
            rest.as_mut().and_then(Iterator::next).transpose()
        }))
    }

    /// The rest of a join whose table was spilled while it was being probed.
    fn resume<'a>(
        &'a self,
        spilled: &mut Probing<'a>,
        probe: Stream<'a>,
        level: usize,
    ) -> Result<Stream<'a>> {
        let cx = spilled.cx;
        let due = unspill(cx, spilled.output.take(), &self.types())?;
        let build = unspill(cx, spilled.build.take(), &self.table_types())?;
        Ok(chain([due, lazily(move || self.partitioned(cx, build, probe, level))]))
    }

    fn partitioned<'a>(
        &'a self,
        cx: Context<'a>,
        build: Stream<'a>,
        probe: Stream<'a>,
        level: usize,
    ) -> Result<Stream<'a>> {
        if self.build.keys.is_empty() || level >= MAX_LEVEL {
            return self.in_passes(cx, build, consume(probe));
        }
        let partition = |keys, mut batches: Stream| {
            let mut files = Partitioner::new(cx, keys, level);
            batches.try_for_each(|batch| files.write(&batch?)).map(|()| files.finish())
        };
        let builds = partition(&self.build.keys, build)?;
        let probes = partition(&self.probe.keys, consume(probe))?;
        let level = if builds.iter().flatten().count() > 1 { level + 1 } else { MAX_LEVEL };
        Ok(flat_map(builds.into_iter().zip(probes).map(Ok), move |(build, probe)| {
            let build = self.build(cx, unspill(cx, build, &self.table_types())?)?;
            self.run(cx, build, unspill(cx, probe, &self.probe.input.types)?, level)
        }))
    }

    fn in_passes<'a>(
        &'a self,
        cx: Context<'a>,
        build: Stream<'a>,
        probe: Stream<'a>,
    ) -> Result<Stream<'a>> {
        // With both inputs on disk, no operator below needs memory while a part holds it.
        let mut build = unspill(cx, Some(spill_all(cx, build)?), &self.table_types())?.peekable();
        let mut probe = spill_all(cx, probe)?;
        let (mut last, matched) = (false, Rc::default());
        let passes = from_fn(move || {
            if last {
                return Ok(None);
            }
            let mut rows = BatchBuilder::new(&self.table_types());
            let mut reservation = cx.reservation();
            for batch in &mut build {
                rows.append(&batch?);
                if !try_hold(cx, &mut reservation, JoinTable::size_for(&rows))? {
                    break;
                }
            }
            last = build.peek().is_none();
            let table = JoinTable::new(cx, rows, &self.build)?;
            let pass = Pass { matched: Rc::clone(&matched), last };
            let probe = Box::new(probe.read(&self.probe.input.types, cx.batch_size)?);
            let prober = Prober::new(self, cx, table.into(), Some(pass));
            Ok(Some(holding(reservation, prober.stream(probe))))
        });
        Ok(flat_map(passes, Ok))
    }
}
