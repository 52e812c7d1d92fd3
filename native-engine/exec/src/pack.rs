//! Packs rows for a Python worker.

use ferro_io::{arrow, frame};
use ferro_vector::{Array, Batch, DataType, Result, Value, rows};

use crate::node::flat_map;
pub use crate::rebatch::BatchLimit;
use crate::rebatch::Rebatcher;
use crate::window::{Boundaries, Specification};
use crate::{Context, KeyFilter, Node, Operator, Stream};

#[derive(Clone, Copy, PartialEq)]
pub enum Packing {
    Rows,
    Arrow,
    ArrowStruct,
}

/// What a row of the output holds. The JVM knows them by these numbers.
#[derive(Clone, Copy)]
enum Piece {
    /// One frame of the columns that wait for the worker's results. It precedes the rows' others.
    Kept,
    /// For the worker. An empty one precedes each group.
    Sent,
}

/// Gives rows of a `Piece` and its bytes.
pub struct Pack {
    pub input: Node,
    pub kept: Option<Vec<usize>>,
    pub sent: Vec<usize>,
    pub packing: Packing,
    pub limit: BatchLimit,
    /// A longer batch comes in several pieces.
    pub piece_bytes: usize,
    /// No batch spans two groups of the sorted input.
    pub groups: Option<Specification>,
}

impl Pack {
    pub fn node(self) -> Node {
        Node::new(self, vec![DataType::Int, DataType::Binary])
    }

    fn send(&self, batches: impl IntoIterator<Item = Batch>, out: &mut Vec<Batch>) -> Result<()> {
        for batch in batches {
            let bytes = match self.packing {
                Packing::Rows => rows::encode(&batch),
                packing => arrow::encode(batch, packing == Packing::ArrowStruct)?,
            };
            out.extend(bytes.chunks(self.piece_bytes).map(|bytes| row(Piece::Sent, bytes)));
        }
        Ok(())
    }
}

impl Operator for Pack {
    fn open<'a>(&'a self, cx: Context<'a>, _: Vec<KeyFilter>) -> Result<Stream<'a>> {
        let types: Vec<_> = self.sent.iter().map(|&column| self.input.types[column]).collect();
        let mut batches = Rebatcher::new(&types, self.limit);
        let mut boundaries = self.groups.as_ref().map(Boundaries::new);
        let input = flat_map(self.input.consume(cx), |batch| {
            Ok(batch.chunks(frame::MAX_ROWS).map(|batch| Ok(Some(batch))))
        });
        Ok(flat_map(input.chain([Ok(None)]), move |batch| {
            let mut out = Vec::new();
            let Some(batch) = batch else {
                return self.send(batches.flush(), &mut out).map(|()| out.into_iter().map(Ok));
            };
            if let Some(kept) = &self.kept {
                let mut bytes = Vec::new();
                frame::encode(&batch.project(kept), false, &mut bytes);
                out.push(row(Piece::Kept, &bytes));
            }
            let (mut start, sent) = (0, batch.project(&self.sent));
            let starts = match &mut boundaries {
                Some(boundaries) => boundaries.mark(batch).starts_partition,
                None => vec![false; sent.len],
            };
            for run in starts.chunk_by(|_, &next| !next) {
                if run[0] {
                    self.send(batches.flush(), &mut out)?;
                    out.push(row(Piece::Sent, &[]));
                }
                self.send(batches.add(&sent.slice(start, run.len())), &mut out)?;
                start += run.len();
            }
            Ok(out.into_iter().map(Ok))
        }))
    }
}

fn row(piece: Piece, bytes: &[u8]) -> Batch {
    let bytes = Array::of(DataType::Binary, Value::Bytes(bytes));
    Batch::new(vec![Array::new(DataType::Int, vec![piece as i32]).into(), bytes.into()], 1)
}
