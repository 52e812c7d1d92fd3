use ferro_io::MAX_BATCH_BYTES;
use ferro_vector::nested::List;
use ferro_vector::{ArrayBuilder, Batch, DataType, Result, Value};

use crate::node::flat_map;
use crate::{Context, KeyFilter, Node, Operator, Stream};

/// Gives a row for each element of the last column, with its position and the element in its place.
pub struct Explode {
    pub input: Node,
    /// Whether a row without elements gives one of nulls.
    pub outer: bool,
}

impl Operator for Explode {
    fn open<'a>(&'a self, cx: Context<'a>, _: Vec<KeyFilter>) -> Result<Stream<'a>> {
        Ok(flat_map(self.input.stream(cx, Vec::new()), move |mut batch| {
            let arrays = batch.columns.pop().expect("a column of arrays");
            let (len, failure) = arrays.failures().first().cloned().unzip();
            let (len, element) = (len.unwrap_or(batch.len), arrays.data_type().children()[0]);
            let arrays = arrays.flatten();
            let (mut row, mut position) = (0, 0);
            let batches = std::iter::from_fn(move || {
                let (mut rows, mut positions, mut elements) =
                    (Vec::new(), ArrayBuilder::new(DataType::Int), ArrayBuilder::new(element));
                let mut bytes = 0;
                while row < len && rows.len() < cx.batch_size && bytes < MAX_BATCH_BYTES {
                    let list = arrays
                        .value(row)
                        .bytes()
                        .map(|bytes| List::new(element, bytes))
                        .filter(|list| list.len > 0);
                    if list.is_some() || self.outer {
                        let value = list.map_or(Value::Null, |list| list.get(position));
                        rows.push(row as u32);
                        positions.push_value(list.map(|_| position as i64).into());
                        elements.push_value(value);
                        bytes += value.bytes().map_or(0, <[u8]>::len);
                    }
                    position += 1;
                    if list.is_none_or(|list| position == list.len) {
                        (row, position) = (row + 1, 0);
                    }
                }
                let mut output: Batch = (!rows.is_empty()).then(|| batch.take(&rows.into()))?;
                output.columns.extend([positions.finish().into(), elements.finish().into()]);
                Some(Ok(output))
            });
            Ok(batches.chain(failure.map(Err)))
        }))
    }
}
