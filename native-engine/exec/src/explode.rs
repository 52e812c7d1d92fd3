use ferro_io::MAX_BATCH_BYTES;
use ferro_vector::nested::{List, map_parts};
use ferro_vector::{ArrayBuilder, Batch, DataType, Result, Value};
use smallvec::SmallVec;

use crate::node::flat_map;
use crate::{Context, KeyFilter, Node, Operator, Stream};

/// Gives a row for each element or entry of the last column. In that column's place come the
/// position, and the element or else the key and the value.
pub struct Explode {
    pub input: Node,
    /// Whether a row without elements gives one of nulls.
    pub outer: bool,
}

impl Operator for Explode {
    fn open<'a>(&'a self, cx: Context<'a>, _: Vec<KeyFilter>) -> Result<Stream<'a>> {
        Ok(flat_map(self.input.stream(cx, Vec::new()), move |mut batch| {
            let column = batch.columns.pop().expect("a column of arrays or maps");
            let (len, failure) = column.failures().first().cloned().unzip();
            let (len, types) = (len.unwrap_or(batch.len), column.data_type().children());
            let column = column.flatten();
            let (mut row, mut position) = (0, 0);
            let batches = std::iter::from_fn(move || {
                let (mut rows, mut bytes) = (Vec::new(), 0);
                let mut positions = ArrayBuilder::new(DataType::Int);
                let mut parts: Vec<_> = types.iter().copied().map(ArrayBuilder::new).collect();
                let is_full =
                    |rows: &[u32], bytes| rows.len() >= cx.batch_size || bytes >= MAX_BATCH_BYTES;
                while row < len && !is_full(&rows, bytes) {
                    let lists = lists(&types, column.value(row));
                    let count = lists.first().map_or(0, |list| list.len);
                    if count == 0 && self.outer {
                        rows.push(row as u32);
                        positions.push_value(Value::Null);
                        parts.iter_mut().for_each(|part| part.push_value(Value::Null));
                    }
                    while position < count && !is_full(&rows, bytes) {
                        rows.push(row as u32);
                        positions.push_value(Value::Integer(position as i64));
                        for (part, list) in parts.iter_mut().zip(&lists) {
                            let value = list.get(position);
                            bytes += value.bytes().map_or(0, <[u8]>::len);
                            part.push_value(value);
                        }
                        position += 1;
                    }
                    if position == count {
                        (row, position) = (row + 1, 0);
                    }
                }
                let mut output: Batch = (!rows.is_empty()).then(|| batch.take(&rows.into()))?;
                output.columns.push(positions.finish().into());
                output.columns.extend(parts.iter_mut().map(|part| part.finish().into()));
                Some(Ok(output))
            });
            Ok(batches.chain(failure.map(Err)))
        }))
    }
}

/// An array, or a map's keys and values. A null has neither.
#[inline]
fn lists<'a>(types: &[DataType], value: Value<'a>) -> SmallVec<[List<'a>; 2]> {
    match (value.bytes(), types) {
        (None, _) => SmallVec::new(),
        (Some(map), &[key, value]) => {
            let (keys, values) = map_parts(map);
            [List::new(key, keys), List::new(value, values)].into()
        }
        (Some(array), _) => [List::new(types[0], array)].into_iter().collect(),
    }
}
