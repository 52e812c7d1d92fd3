//! The shuffle writer. Rows are gathered across batches until each partition can expect a frame
//! of a useful size, so the cost follows the bytes however many partitions there are.

use ferro_io::{SpillFile, frame};
use ferro_vector::selection::group_rows;
use ferro_vector::{Batch, BatchBuilder, Error, Result};

use super::{CHUNK_BYTES, Chunk, Output, Partitioning, finish};
use crate::node::{flat_map, holding};
use crate::{Context, Stream};

const ROWS_PER_FRAME: usize = 1024;
const MIN_GATHERED_ROWS: usize = 1 << 16;
const MAX_GATHERED_BYTES: usize = 48 << 20;

pub fn write<'a>(
    output: &'a Output,
    cx: Context<'a>,
    input: Stream<'a>,
    partitioning: &'a Partitioning,
    partitions: usize,
) -> Result<Stream<'a, Chunk>> {
    let mut assign = partitioning.open(cx, partitions)?;
    let mut reservation = cx.reservation();
    let mut writer = Writer {
        cx,
        compress: output.compress,
        rows: output.builder(),
        partition_of_row: Vec::new(),
        chunks: vec![Vec::new(); partitions],
        chunk_bytes: 0,
    };
    let mut runs = Vec::new();
    for batch in input {
        let batch = batch?;
        assign(&batch, &mut writer.partition_of_row);
        writer.rows.append(&batch.project(&output.columns));
        let gathered = writer.rows.size() + 8 * writer.rows.len;
        if !reservation.try_hold(2 * gathered + writer.chunk_bytes)? {
            writer.encode()?;
            runs.push(writer.spill()?);
            reservation.free();
        } else if writer.rows.len >= MIN_GATHERED_ROWS.max(ROWS_PER_FRAME * partitions)
            || gathered >= MAX_GATHERED_BYTES
        {
            writer.encode()?;
        }
    }
    writer.encode()?;

    let inputs: Vec<_> = runs.iter_mut().map(|run| run.file.open()).collect::<Result<_>>()?;
    let chunks =
        flat_map(writer.chunks.into_iter().enumerate().map(Ok), move |(partition, held)| {
            let counts = runs.iter().map(|run| run.chunks[partition] as usize);
            let spilled = inputs
                .iter()
                .zip(counts)
                .flat_map(|(&input, count)| std::iter::repeat_n(input, count));
            let spilled = spilled.collect::<Vec<_>>().into_iter().map(move |input| {
                cx.host.read(input)?.ok_or_else(|| Error::invalid("a spill file ends early"))
            });
            let chunks = spilled.chain(held.into_iter().map(Ok));
            Ok(chunks.map(move |bytes| Ok(Chunk { partition: partition as u32, bytes: bytes? })))
        });
    Ok(holding(reservation, chunks))
}

struct Writer<'a> {
    cx: Context<'a>,
    compress: bool,
    rows: BatchBuilder,
    partition_of_row: Vec<u32>,
    /// For each partition, the chunks that are in memory.
    chunks: Vec<Vec<Vec<u8>>>,
    chunk_bytes: usize,
}

/// Chunks on disk in the order of their partitions, and how many each partition has.
struct Run<'a> {
    file: SpillFile<'a>,
    chunks: Vec<u32>,
}

impl<'a> Writer<'a> {
    /// Turns the gathered rows into frames.
    fn encode(&mut self) -> Result<()> {
        let (order, starts) = group_rows(&self.partition_of_row, self.chunks.len());
        self.partition_of_row.clear();
        // A column at a time, so that the one being shuffled stays in cache.
        let Batch { columns, len } = finish(self.cx, &mut self.rows);
        let columns = columns.into_iter().map(|column| column.array().take(&order).into());
        let sorted = Batch::new(columns.collect(), len);
        let mut bytes = Vec::new();
        for (chunks, &[start, end]) in self.chunks.iter_mut().zip(starts.array_windows()) {
            let rows = (start < end).then(|| sorted.slice(start as usize, (end - start) as usize));
            for part in rows.into_iter().flat_map(|rows| rows.chunks(self.cx.batch_size)) {
                self.cx.poll()?;
                bytes.clear();
                frame::encode(&part, self.compress, &mut bytes);
                self.chunk_bytes += bytes.len();
                match chunks.last_mut().filter(|last| last.len() + bytes.len() <= CHUNK_BYTES) {
                    Some(last) => last.extend_from_slice(&bytes),
                    None => chunks.push(bytes.clone()),
                }
            }
        }
        Ok(())
    }

    fn spill(&mut self) -> Result<Run<'a>> {
        let mut run = Run { file: self.cx.spill_file()?, chunks: Vec::new() };
        for chunks in &mut self.chunks {
            run.chunks.push(chunks.len() as u32);
            std::mem::take(chunks).iter().try_for_each(|chunk| run.file.write_chunk(chunk))?;
        }
        self.chunk_bytes = 0;
        Ok(run)
    }
}
