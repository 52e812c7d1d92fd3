//! Turns rows into the batches of a cached table.

use ferro_io::{MAX_BATCH_BYTES, frame};
use ferro_vector::{Array, Batch, DataType, Native, Result, Value, view, with_native};

use crate::node::flat_map;
use crate::rebatch::{BatchLimit, Rebatcher};
use crate::{Context, KeyFilter, Node, Operator, Stream};

/// Gives a row for each batch: its length, Spark's five statistics for each column, and then each
/// column as it would be in a frame.
pub struct Cache {
    input: Node,
    rows: usize,
    compress: bool,
    types: Vec<DataType>,
}

impl Cache {
    pub fn node(input: Node, rows: usize, compress: bool) -> Node {
        use DataType::{Binary, Int, Long};
        let statistics = input.types.iter().flat_map(|&own| [own, own, Int, Int, Long]);
        let columns = input.types.iter().map(|_| Binary);
        let types: Vec<_> = [Int].into_iter().chain(statistics).chain(columns).collect();
        let rows = rows.clamp(1, frame::MAX_ROWS);
        Node::new(Self { input, rows, compress, types: types.clone() }, types)
    }

    fn row(&self, batch: Batch) -> Batch {
        let arrays = batch.flatten();
        let encoded = arrays.iter().map(|array| {
            let mut bytes = Vec::new();
            frame::encode_column(array, self.compress, &mut bytes);
            bytes
        });
        let encoded: Vec<_> = encoded.collect();
        let values = [Value::Integer(batch.len as i64)]
            .into_iter()
            .chain(arrays.iter().flat_map(|array| statistics(array)))
            .chain(encoded.iter().map(|bytes| Value::Bytes(bytes)));
        let column = |(&data_type, value)| Array::of(data_type, value).into();
        Batch::new(self.types.iter().zip(values).map(column).collect(), 1)
    }
}

impl Operator for Cache {
    fn open<'a>(&'a self, cx: Context<'a>, _: Vec<KeyFilter>) -> Result<Stream<'a>> {
        let limit = BatchLimit { rows: self.rows, bytes: MAX_BATCH_BYTES };
        let mut batches = Rebatcher::new(&self.input.types, limit);
        let input = self.input.consume(cx).map(|batch| batch.map(Some)).chain([Ok(None)]);
        Ok(flat_map(input, move |batch| {
            let full = match batch {
                Some(batch) => batches.add(&batch),
                None => batches.flush().into_iter().collect(),
            };
            Ok(full.into_iter().map(|batch| Ok(self.row(batch))))
        }))
    }
}

/// The least and the greatest value, the nulls, the rows, and the bytes before compression.
fn statistics(array: &Array) -> [Value<'_>; 5] {
    let rows = (0..array.len()).filter(|&row| array.is_valid(row));
    let (least, greatest, bytes) = with_native!(array.data_type(),
    T => {
        let values = array.values::<T>();
        let key = |row: &usize| values[*row].key();
        (rows.clone().min_by_key(key), rows.max_by_key(key), size_of_val(values))
    },
    view => {
        let lengths = rows.clone().map(|row| view::len(array.values::<u128>()[row]));
        let ordered = rows.filter(|_| array.data_type() == DataType::String);
        let key = |row: &usize| array.bytes(*row);
        (ordered.clone().min_by_key(key), ordered.max_by_key(key), lengths.sum::<usize>() + 4 * array.len())
    });
    let nulls = array.nulls().map_or(0, |nulls| nulls.null_count());
    let bound = |row: Option<usize>| row.map(|row| array.value(row)).into();
    let count = |count: usize| Value::Integer(count as i64);
    [bound(least), bound(greatest), count(nulls), count(array.len()), count(bytes)]
}
