//! Joins whose build side exceeds memory. Both sides are spilled by the hash of their keys, and
//! each pair of files is joined alone. Where hashing cannot divide the build side, as with one
//! very frequent key, the probe rows are read again for each part of it that fits.

use std::iter;
use std::rc::Rc;
use std::sync::Arc;

use ferro_io::SpillFile;
use ferro_memory::Reservation;
use ferro_vector::{BatchBuilder, Result};

use super::probe::{Pass, Prober};
use super::table::{BYTES_PER_ROW, JoinTable};
use super::{Join, Side};
use crate::node::{flat_map, from_fn, holding};
use crate::partitioner::{MAX_LEVEL, Partitioner};
use crate::{Context, Stream};

/// Build rows that have been read, and the memory that they hold.
type Filled<'a> = (BatchBuilder, Reservation<'a>);

impl Join {
    /// Reads build rows while memory lasts. Also returns whether those were all.
    pub(super) fn fill(
        &self,
        build: &mut Stream,
        reservation: &mut Reservation,
    ) -> Result<(BatchBuilder, bool)> {
        let mut rows = BatchBuilder::new(&self.build.input.types);
        for batch in build {
            rows.append(&batch?);
            if !reservation.try_hold(rows.size() + BYTES_PER_ROW * rows.len)? {
                return Ok((rows, false));
            }
        }
        Ok((rows, true))
    }

    pub(super) fn spill<'a>(
        &'a self,
        cx: Context<'a>,
        filled: Filled<'a>,
        rest: Stream<'a>,
        probe: Stream<'a>,
        level: usize,
    ) -> Result<Stream<'a>> {
        if self.build.keys.is_empty() || level >= MAX_LEVEL {
            return self.in_passes(cx, filled, rest, probe);
        }
        let partition = |side: &'a Side, mut batches: Stream| {
            let mut files = Partitioner::new(cx, &side.keys, level);
            batches.try_for_each(|batch| files.write(&batch?)).map(|()| files.finish())
        };
        let (mut rows, reservation) = filled;
        let first = holding(reservation, rows.finish().chunks(cx.batch_size).map(Ok));
        let builds = partition(&self.build, flat_map([first, rest].into_iter().map(Ok), Ok))?;
        let probes = partition(&self.probe, probe)?;
        let divided = builds.iter().flatten().count() > 1;
        let read = move |side: &Side, file: Option<SpillFile<'a>>| -> Result<Stream<'a>> {
            let Some(file) = file else { return Ok(Box::new(iter::empty())) };
            Ok(Box::new(file.into_batches(&side.input.types, cx.batch_size)?))
        };
        Ok(flat_map(builds.into_iter().zip(probes).map(Ok), move |(build, probe)| {
            let (mut build, probe) = (read(&self.build, build)?, read(&self.probe, probe)?);
            let mut reservation = cx.reservation();
            let (rows, complete) = self.fill(&mut build, &mut reservation)?;
            if complete {
                return Ok(holding(reservation, self.join_part(cx, rows, probe, None)));
            }
            self.spill(
                cx,
                (rows, reservation),
                build,
                probe,
                if divided { level + 1 } else { MAX_LEVEL },
            )
        }))
    }

    fn in_passes<'a>(
        &'a self,
        cx: Context<'a>,
        (rows, mut reservation): Filled<'a>,
        mut rest: Stream<'a>,
        mut probe: Stream<'a>,
    ) -> Result<Stream<'a>> {
        let mut file = cx.spill_file()?;
        probe.try_for_each(|batch| file.write(&batch?))?;
        let (mut first, mut ended, matched) = (Some(rows), false, Rc::default());
        let passes = from_fn(move || {
            if ended {
                return Ok(None);
            }
            let rows;
            (rows, ended) = match first.take() {
                Some(rows) => (rows, false),
                None => self.fill(&mut rest, &mut reservation)?,
            };
            let probe = Box::new(file.read(&self.probe.input.types, cx.batch_size)?);
            Ok(Some(self.join_part(
                cx,
                rows,
                probe,
                Some(Pass { matched: Rc::clone(&matched), last: ended }),
            )))
        });
        Ok(flat_map(passes, Ok))
    }

    fn join_part<'a>(
        &'a self,
        cx: Context<'a>,
        rows: BatchBuilder,
        probe: Stream<'a>,
        pass: Option<Pass>,
    ) -> Stream<'a> {
        Prober::new(self, cx, Arc::new(JoinTable::new(rows, &self.build.keys)), pass).stream(probe)
    }
}
