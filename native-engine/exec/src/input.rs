//! Leaves that read what the host hands over.

use ferro_io::frame;
use ferro_memory::InputId;
use ferro_vector::{Batch, DataType, Error, Result, rows};

use crate::node::{flat_map, from_fn};
use crate::{Context, KeyFilter, Operator, Stream};

/// Rows from an operator of Spark's, or frames from a shuffle or a broadcast.
pub struct Input {
    pub id: InputId,
    pub frames: bool,
    pub types: Vec<DataType>,
}

impl Operator for Input {
    fn open<'a>(&'a self, cx: Context<'a>, _: Vec<KeyFilter>) -> Result<Stream<'a>> {
        Ok(if self.frames {
            let batches = frame::read(cx.host, self.id, &self.types, cx.batch_size);
            flat_map(batches, move |batch| Ok(batch.chunks(2 * cx.batch_size).map(Ok)))
        } else {
            read_rows(cx, self.id, &self.types)
        })
    }
}

pub(crate) fn read_rows<'a>(cx: Context<'a>, input: InputId, types: &'a [DataType]) -> Stream<'a> {
    from_fn(move || Ok(cx.host.read(input)?.map(|chunk| rows::decode(&chunk, types))))
}

/// The longs that the host gives each task for an operator, or none if it gives nothing.
pub(crate) fn read_parameters(cx: Context, input: InputId) -> Result<Vec<i64>> {
    let mut parameters = Vec::new();
    for batch in read_rows(cx, input, &[DataType::Long]) {
        let batch: Batch = batch?;
        parameters.extend(batch.columns[0].flatten().longs());
    }
    Ok(parameters)
}

pub(crate) fn read_exactly<const N: usize>(cx: Context, input: InputId) -> Result<[i64; N]> {
    read_parameters(cx, input)?.try_into().map_err(|_| Error::invalid("a parameter is missing"))
}
