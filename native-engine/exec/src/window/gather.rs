//! Collects whole partitions of sorted rows.

use ferro_io::SpillFile;
use ferro_memory::Reservation;
use ferro_vector::{Batch, BatchBuilder, DataType, Result, rows};

use super::Partitions;
use crate::held::{Held, Spillable};
use crate::node::consume;
use crate::{Context, Stream};

/// What the functions need for each row, besides the row.
const BYTES_PER_ROW: usize = 64;

pub enum Gathered<'a> {
    InMemory(Partitions, Reservation<'a>),
    /// As Spark's rows.
    OnDisk(SpillFile<'a>),
}

/// Gives the partitions that end in the next batch, or the one partition that goes on past it.
pub struct Gatherer<'a> {
    pub cx: Context<'a>,
    pub types: &'a [DataType],
    pub input: Stream<'a, Partitions>,
    /// The start of the next partition.
    pub unused: Option<Partitions>,
}

struct Gathering<'a> {
    cx: Context<'a>,
    rows: BatchBuilder,
    starts: Partitions,
    file: Option<SpillFile<'a>>,
}

impl<'a> Gatherer<'a> {
    pub fn next(&mut self) -> Result<Option<Gathered<'a>>> {
        let (cx, rows) = (self.cx, BatchBuilder::new(self.types));
        let held = Held::new(cx, Gathering { cx, rows, starts: Partitions::default(), file: None });
        let mut count = 0;
        while let Some(next) = self.unused.take().map(Ok).or_else(|| self.input.next()) {
            let mut next = next?;
            let cut = next.starts_partition.iter().rposition(|&starts| starts);
            self.unused = cut.filter(|row| count + row > 0).map(|row| next.split_off(row));
            count += next.batch.len;
            let size = held.with(|gathering| gathering.add(next))?;
            if self.unused.is_some() {
                held.try_hold(size)?;
                break;
            }
            held.hold_or_spill(size)?;
        }
        let (Gathering { mut rows, starts, file, .. }, reservation) = held.into_parts()?;
        let partitions = Partitions { batch: rows.finish(), ..starts };
        Ok((count > 0)
            .then(|| file.map_or(Gathered::InMemory(partitions, reservation), Gathered::OnDisk)))
    }
}

impl Gathering<'_> {
    /// Returns the memory that is needed now.
    fn add(&mut self, next: Partitions) -> Result<usize> {
        if let Some(file) = &mut self.file {
            return write(self.cx, file, next.batch).map(|()| 0);
        }
        self.rows.append(&next.batch);
        self.starts.starts_partition.extend(next.starts_partition);
        self.starts.starts_peers.extend(next.starts_peers);
        Ok(self.rows.size() + BYTES_PER_ROW * self.rows.len)
    }
}

impl Spillable for Gathering<'_> {
    fn spill(&mut self) -> Result<()> {
        self.starts = Partitions::default();
        write(self.cx, self.file.insert(self.cx.spill_file()?), self.rows.finish())
    }
}

fn write(cx: Context, file: &mut SpillFile, batch: Batch) -> Result<()> {
    consume(Box::new(batch.chunks(cx.batch_size).map(Ok))).try_for_each(|part| {
        cx.poll()?;
        file.write_chunk(&rows::encode(&part?))
    })
}
