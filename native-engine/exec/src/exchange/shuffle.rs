//! The shuffle writer. Rows are gathered across batches until each partition can expect a frame
//! of a useful size, so the cost follows the bytes however many partitions there are.

use ferro_expr::functions::hash::{Murmur3, hash_rows};
use ferro_io::{SpillFile, frame};
use ferro_memory::InputId;
use ferro_vector::selection::group_rows;
use ferro_vector::{Array, Batch, BatchBuilder, DataType, Error, Result};

use super::{CHUNK_BYTES, Chunk, Output, Partitioning, finish};
use crate::held::{Held, Spillable};
use crate::node::flat_map;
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
    checksum: bool,
) -> Result<Stream<'a, Chunk>> {
    let mut assign = partitioning.open(cx, partitions)?;
    let writer = Writer {
        cx,
        compress: output.compress,
        rows: output.builder(),
        partition_of_row: Vec::new(),
        chunks: vec![Vec::new(); partitions],
        chunk_bytes: 0,
        runs: Vec::new(),
        checksum: checksum.then_some(0),
    };
    let held = Held::new(cx, writer);
    for batch in input {
        let batch = batch?;
        let size = held.with(|writer| {
            assign(&batch, &mut writer.partition_of_row);
            writer.add(&batch.project(&output.columns))
        })?;
        held.hold_or_spill(size)?;
    }
    held.with(Writer::encode)?;
    let trailer = held.with(|writer| Ok(writer.checksum))?.map(|checksum| {
        Ok(Chunk { partition: partitions as u32, bytes: checksum.to_be_bytes().into() })
    });
    let chunks = flat_map((0..partitions).map(Ok), move |partition| {
        let (spilled, in_memory) = held.with(|writer| Ok(writer.take(partition)))?;
        let spilled = spilled.into_iter().map(move |input| {
            cx.host.read(input)?.ok_or_else(|| Error::invalid("a spill file ends early"))
        });
        let chunks = spilled.chain(in_memory.into_iter().map(Ok));
        Ok(chunks.map(move |bytes| Ok(Chunk { partition: partition as u32, bytes: bytes? })))
    });
    Ok(Box::new(chunks.chain(trailer)))
}

struct Writer<'a> {
    cx: Context<'a>,
    compress: bool,
    rows: BatchBuilder,
    partition_of_row: Vec<u32>,
    /// For each partition, the chunks that are in memory.
    chunks: Vec<Vec<Vec<u8>>>,
    chunk_bytes: usize,
    runs: Vec<Run<'a>>,
    checksum: Option<u64>,
}

/// Chunks on disk in the order of their partitions, and how many each partition has.
struct Run<'a> {
    _file: SpillFile<'a>,
    input: InputId,
    chunks: Vec<u32>,
}

impl Writer<'_> {
    /// Takes rows whose partitions have been noted. Returns the memory that is needed now.
    fn add(&mut self, batch: &Batch) -> Result<usize> {
        self.rows.append(batch);
        let gathered = self.rows.size() + 8 * self.rows.len;
        if self.rows.len >= MIN_GATHERED_ROWS.max(ROWS_PER_FRAME * self.chunks.len())
            || gathered >= MAX_GATHERED_BYTES
        {
            self.encode()?;
        }
        Ok(2 * gathered + self.chunk_bytes)
    }

    /// For each of a partition's chunks on disk the input to read it from, and those in memory.
    fn take(&mut self, partition: usize) -> (Vec<InputId>, Vec<Vec<u8>>) {
        let runs = self.runs.iter();
        let spilled =
            runs.flat_map(|run| std::iter::repeat_n(run.input, run.chunks[partition] as usize));
        (spilled.collect(), std::mem::take(&mut self.chunks[partition]))
    }

    /// Turns the gathered rows into frames.
    fn encode(&mut self) -> Result<()> {
        let (order, starts) = group_rows(&self.partition_of_row, self.chunks.len());
        let rows = finish(self.cx, &mut self.rows);
        if let Some(checksum) = &mut self.checksum {
            *checksum = checksum.wrapping_add(checksum_of(&rows, &self.partition_of_row));
        }
        self.partition_of_row.clear();
        // A column at a time, so that the one being shuffled stays in cache.
        let Batch { columns, len } = rows;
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
}

fn checksum_of(rows: &Batch, partitions: &[u32]) -> u64 {
    let mut columns = rows.flatten();
    columns.push(Array::new(DataType::Int, partitions.to_vec()).into());
    hash_rows::<Murmur3>(&columns, 0).into_iter().map(u64::from).sum()
}

impl Spillable for Writer<'_> {
    fn spill(&mut self) -> Result<()> {
        self.encode()?;
        let (mut file, mut counts) = (self.cx.spill_file()?, Vec::new());
        for chunks in &mut self.chunks {
            self.cx.poll()?;
            counts.push(chunks.len() as u32);
            std::mem::take(chunks).iter().try_for_each(|chunk| file.write_chunk(chunk))?;
        }
        self.chunk_bytes = 0;
        self.runs.push(Run { input: file.open()?, _file: file, chunks: counts });
        Ok(())
    }
}
