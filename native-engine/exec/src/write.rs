//! Turns rows that are sorted by their partition into Parquet files, which the host stores.

use ferro_io::MAX_BATCH_BYTES;
use ferro_io::parquet::write::{FileWriter, WriteOptions};
use ferro_memory::Reservation;
use ferro_vector::{Array, ArrayRef, Batch, BatchBuilder, DataType, Result, Value, Vector};

use crate::held::try_hold;
use crate::node::{flat_map, from_fn};
use crate::ordering::mark_changes;
use crate::{Context, KeyFilter, Node, Operator, Stream};

/// Rows are encoded this many at a time, which is also how many Spark puts in a page.
const GATHERED_ROWS: usize = 20_000;
const PIECE_BYTES: usize = 1 << 20;

/// The input has the files' fields, then the partition columns. Each row of the output is a piece of
/// a file: its bytes, the rows in it, whether it is the first, and the partition columns.
pub struct Write {
    pub input: Node,
    pub options: WriteOptions,
    pub row_group_bytes: usize,
    pub max_rows_per_file: usize,
}

impl Write {
    pub fn node(self) -> Node {
        let types = [
            &[DataType::Binary, DataType::Long, DataType::Boolean],
            &self.input.types[self.options.fields()..],
        ]
        .concat();
        Node::new(self, types)
    }
}

impl Operator for Write {
    fn open<'a>(&'a self, cx: Context<'a>, _: Vec<KeyFilter>) -> Result<Stream<'a>> {
        let fields = self.options.fields();
        let mut runs =
            flat_map(self.input.consume(cx), move |batch| Ok(by_partition(batch, fields).map(Ok)));
        let (mut file, mut unused) = (None::<OpenFile>, None::<Batch>);
        let outputs = from_fn(move || {
            loop {
                let Some(mut run) = unused.take().map(Ok).or_else(|| runs.next()).transpose()?
                else {
                    return file.take().map(OpenFile::finish).transpose();
                };
                let partition = run.slice(0, 1).flatten().split_off(fields);
                if let Some(ended) = file.take_if(|file| !file.takes(&partition)) {
                    unused = Some(run);
                    return ended.finish().map(Some);
                }
                let open = match &mut file {
                    Some(open) => open,
                    None => file.insert(OpenFile::new(self, cx, partition)?),
                };
                let room = self.max_rows_per_file - open.rows;
                if run.len > room {
                    (unused, run) = (Some(run.slice(room, run.len - room)), run.slice(0, room));
                }
                if let Some(output) = open.add(cx, &run)? {
                    return Ok(Some(output));
                }
            }
        });
        Ok(flat_map(outputs, |output| Ok(output.pieces())))
    }
}

fn by_partition(batch: Batch, fields: usize) -> impl Iterator<Item = Batch> {
    let mut changes = vec![false; batch.len];
    batch.columns[fields..].iter().for_each(|column| mark_changes(&column.flatten(), &mut changes));
    let ends: Vec<usize> = (1..batch.len).filter(|&row| changes[row]).chain([batch.len]).collect();
    let mut start = 0;
    ends.into_iter().map(move |end| {
        let first = std::mem::replace(&mut start, end);
        batch.slice(first, end - first)
    })
}

struct OpenFile<'a> {
    write: &'a Write,
    writer: FileWriter<'a>,
    gathered: BatchBuilder,
    reservation: Reservation<'a>,
    partition: Vec<ArrayRef>,
    rows: usize,
    /// Those whose bytes have been given out.
    flushed_rows: usize,
}

struct Output {
    bytes: Vec<u8>,
    rows: usize,
    begins_file: bool,
    partition: Vec<ArrayRef>,
}

impl<'a> OpenFile<'a> {
    fn new(write: &'a Write, cx: Context<'a>, partition: Vec<ArrayRef>) -> Result<Self> {
        let (writer, gathered) = (
            FileWriter::new(&write.options)?,
            BatchBuilder::new(&write.input.types[..write.options.fields()]),
        );
        Ok(Self {
            write,
            writer,
            gathered,
            reservation: cx.reservation(),
            partition,
            rows: 0,
            flushed_rows: 0,
        })
    }

    fn takes(&self, partition: &[ArrayRef]) -> bool {
        self.rows < self.write.max_rows_per_file
            && self
                .partition
                .iter()
                .zip(partition)
                .all(|(own, other)| own.value(0) == other.value(0))
    }

    /// Gives a row group once it is full, or memory is.
    fn add(&mut self, cx: Context, rows: &Batch) -> Result<Option<Output>> {
        self.gathered.append(rows);
        self.rows += rows.len;
        if self.gathered.len < GATHERED_ROWS && self.gathered.size() < 2 * MAX_BATCH_BYTES {
            return Ok(None);
        }
        self.writer.write(&self.gathered.finish())?;
        // A row group's bytes are copied once as it ends.
        if self.writer.size() < self.write.row_group_bytes
            && try_hold(cx, &mut self.reservation, 2 * self.writer.size())?
        {
            return Ok(None);
        }
        let bytes = self.writer.flush()?;
        let before = std::mem::replace(&mut self.flushed_rows, self.rows);
        Ok(Some(Output {
            bytes,
            rows: self.rows - before,
            begins_file: before == 0,
            partition: self.partition.clone(),
        }))
    }

    fn finish(mut self) -> Result<Output> {
        if self.gathered.len > 0 {
            self.writer.write(&self.gathered.finish())?;
        }
        let (rows, begins_file) = (self.rows - self.flushed_rows, self.flushed_rows == 0);
        Ok(Output { bytes: self.writer.finish()?, rows, begins_file, partition: self.partition })
    }
}

impl Output {
    fn pieces(self) -> impl Iterator<Item = Result<Batch>> {
        (0..self.bytes.len()).step_by(PIECE_BYTES).map(move |start| {
            let bytes = &self.bytes[start..self.bytes.len().min(start + PIECE_BYTES)];
            let own = [
                (DataType::Binary, Value::Bytes(bytes)),
                (DataType::Long, Value::Integer(if start == 0 { self.rows as i64 } else { 0 })),
                (DataType::Boolean, (self.begins_file && start == 0).into()),
            ];
            let own = own.map(|(data_type, value)| Vector::from(Array::of(data_type, value)));
            Ok(Batch::new(
                own.into_iter().chain(self.partition.iter().cloned().map(Vector::from)).collect(),
                1,
            ))
        })
    }
}
