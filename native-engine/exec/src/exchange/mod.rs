//! How a plan's output leaves the engine: as chunks of bytes, each for one partition.

mod partitioning;
mod shuffle;

use ferro_io::frame;
use ferro_vector::{Batch, BatchBuilder, rows};

use crate::node::from_fn;
use crate::{Context, Metric, Node, Stream};
pub use partitioning::Partitioning;

/// Chunks of frames are closed at about this size.
const CHUNK_BYTES: usize = 256 << 10;

pub struct Chunk {
    pub partition: u32,
    pub bytes: Vec<u8>,
}

pub enum Format {
    Rows,
    Frames,
    /// Frames in the order of their partitions.
    Shuffle {
        partitioning: Partitioning,
        partitions: usize,
        /// A last chunk, for the partition after the last, holds a checksum of the rows and their
        /// partitions that does not depend on their order.
        checksum: bool,
    },
}

/// The root of a plan.
pub struct Output {
    pub input: Node,
    /// The columns that are written. The others serve the partitioning.
    pub columns: Vec<usize>,
    pub format: Format,
    pub compress: bool,
    pub slot: Option<usize>,
}

impl Output {
    pub fn stream<'a>(&'a self, cx: Context<'a>) -> Stream<'a, Chunk> {
        let cx = cx.at(self.slot);
        let input = self.input.consume(cx).inspect(move |batch| {
            cx.count(Metric::Rows, batch.as_ref().map_or(0, |batch| batch.len));
        });
        let mut chunks = match &self.format {
            Format::Rows => Box::new(input.map(|batch| {
                Ok(Chunk { partition: 0, bytes: rows::encode(&batch?.project(&self.columns)) })
            })),
            Format::Frames | Format::Shuffle { partitions: 1, .. } => {
                self.frames(cx, Box::new(input))
            }
            Format::Shuffle { partitioning, partitions, checksum } => {
                crate::node::lazily(move || {
                    shuffle::write(self, cx, Box::new(input), partitioning, *partitions, *checksum)
                })
            }
        };
        from_fn(move || cx.timed(|| chunks.next().transpose()))
    }

    fn frames<'a>(&'a self, cx: Context<'a>, mut input: Stream<'a>) -> Stream<'a, Chunk> {
        let mut pending = self.builder();
        from_fn(move || {
            while pending.len < cx.batch_size
                && pending.size() < CHUNK_BYTES
                && let Some(batch) = input.next()
            {
                pending.append(&batch?.project(&self.columns));
            }
            let mut bytes = Vec::new();
            frame::encode(&finish(cx, &mut pending), self.compress, &mut bytes);
            Ok((!bytes.is_empty()).then_some(Chunk { partition: 0, bytes }))
        })
    }

    fn builder(&self) -> BatchBuilder {
        BatchBuilder::new(
            &self.columns.iter().map(|&column| self.input.types[column]).collect::<Vec<_>>(),
        )
    }
}

/// Takes rows that are about to be written. Spark's thresholds are tuned to the size of its own
/// rows, so that is the size which is counted.
fn finish(cx: Context, pending: &mut BatchBuilder) -> Batch {
    let batch = pending.finish();
    cx.count(Metric::Bytes, rows::sizes(&batch.flatten(), batch.len).iter().sum());
    batch
}
