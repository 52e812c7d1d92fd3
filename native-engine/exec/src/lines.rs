use std::fs::File;
use std::os::unix::fs::FileExt;

use ferro_io::lines::LineReader;
use ferro_io::parquet::Fetch;
use ferro_memory::{FileSplit, InputId};
use ferro_vector::{Array, Batch, DataType, Error, Result, Vector, rows};

use crate::input::read_rows;
use crate::node::{flat_map, from_fn};
use crate::{Context, KeyFilter, Metric, Node, Operator, Stream};

/// Scans text files. Gives each line, its file's constant columns, and the file's path.
pub struct Lines {
    splits: InputId,
    /// Whether a file's first line that is not blank is left out.
    header: bool,
    /// Of all but the path.
    types: Vec<DataType>,
}

impl Lines {
    pub fn node(splits: InputId, header: bool, types: Vec<DataType>) -> Node {
        Node::new(Self { splits, header, types: types[..types.len() - 1].into() }, types)
    }

    /// Spark reads a file that is compressed or has changed, and has the last word on one that cannot be opened.
    fn read<'a>(&'a self, cx: Context<'a>, number: usize, split: &FileSplit) -> Result<Stream<'a>> {
        let hand_over = || {
            cx.count(Metric::SplitsReadBySpark, 1);
            Ok(read_rows(cx, cx.host.read_split(self.splits, number)?, &self.types))
        };
        let local = split.local.then(|| File::open(&split.path).ok()).flatten();
        let local = local
            .filter(|file| file.metadata().is_ok_and(|status| status.len() == split.file_size));
        if split.by_spark || split.local && local.is_none() {
            return hand_over();
        }
        let fetch: Fetch = Box::new(move |offset, len| {
            cx.count(Metric::Bytes, len);
            let Some(file) = &local else {
                return cx.host.read_file(self.splits, number, offset, len);
            };
            let mut bytes = vec![0; len];
            file.read_exact_at(&mut bytes, offset).map(|()| bytes).map_err(Error::invalid)
        });
        let mut reader = LineReader::new(split, fetch);
        let mut blocks = from_fn(move || reader.next_block()).peekable();
        if blocks.peek().is_some_and(Result::is_err) {
            return hand_over();
        }
        let constants = rows::decode(&split.constants, &self.types[1..]).flatten();
        Ok(flat_map(blocks, move |lines| {
            let len = lines.len();
            let constants = constants.iter().map(|value| Vector::constant(value.clone(), len));
            Ok(Batch::new([lines.into()].into_iter().chain(constants).collect(), len)
                .chunks(cx.batch_size)
                .map(Ok))
        }))
    }
}

impl Operator for Lines {
    fn open<'a>(&'a self, cx: Context<'a>, _: Vec<KeyFilter>) -> Result<Stream<'a>> {
        let splits = cx.host.splits(self.splits)?.into_iter().enumerate();
        Ok(flat_map(splits.map(Ok), move |(number, split)| {
            let path =
                std::sync::Arc::new(Array::of(DataType::String, split.path.as_bytes().into()));
            let mut before_header = self.header && split.start == 0;
            Ok(self.read(cx, number, &split)?.map(move |batch| {
                let mut batch = batch?;
                if before_header {
                    let header = batch.columns[0]
                        .flatten()
                        .iter_bytes()
                        .position(|line| line.iter().any(|&byte| byte > b' '));
                    let first = header.map_or(batch.len, |row| row + 1);
                    (batch, before_header) =
                        (batch.slice(first, batch.len - first), header.is_none());
                }
                batch.columns.push(Vector::constant(path.clone(), batch.len));
                Ok(batch)
            }))
        }))
    }
}
