//! Batches as Arrow's IPC messages. The schema travels apart and is Spark's, so each type is
//! written as the plainest one with its layout.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, Decimal128Array, FixedSizeBinaryArray, ListArray,
    RecordBatch, RecordBatchOptions, StructArray,
};
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{Field, Fields, Schema};
use ferro_vector::nested::{Elements, field, map_parts};
use ferro_vector::{Array, Batch, DataType, Error, Result};

/// The message of a record batch with the batch's columns, or with one struct of them.
pub fn encode(batch: Batch, as_struct: bool) -> Result<Vec<u8>> {
    let Batch { columns, len } = batch;
    let mut columns: Vec<_> =
        columns.into_iter().map(|column| convert(&column.flatten())).collect();
    if as_struct {
        columns = vec![structs(columns, None, len)];
    }
    let schema = Arc::new(Schema::new(fields(&columns)));
    let options = RecordBatchOptions::new().with_row_count(Some(len));
    let written = StreamWriter::try_new(Vec::new(), &schema).and_then(|mut writer| {
        writer.get_mut().clear();
        writer.write(&RecordBatch::try_new_with_options(schema, columns, &options)?)?;
        Ok(std::mem::take(writer.get_mut()))
    });
    written.map_err(Error::invalid)
}

fn convert(array: &Array) -> ArrayRef {
    let (data_type, nulls) = (array.data_type(), array.nulls().cloned());
    let values = || (0..array.len()).map(|row| array.value(row).bytes());
    match data_type {
        DataType::Boolean => {
            let bits = array.values::<i8>().iter().map(|&value| value != 0).collect();
            Arc::new(BooleanArray::new(bits, nulls))
        }
        DataType::Decimal { .. } if data_type.fits_long() => {
            let wide = array.values::<i64>().iter().map(|&value| i128::from(value)).collect();
            Arc::new(Decimal128Array::new(wide, nulls))
        }
        DataType::String | DataType::Binary => Arc::new(values().collect::<BinaryArray>()),
        DataType::Struct(types) => {
            let child = |(number, &child)| {
                let values = values().map(|row| row.map(|row| field(types, row, number)).into());
                convert(&Array::from_values(child, values))
            };
            structs(types.iter().enumerate().map(child).collect(), nulls, array.len())
        }
        DataType::Array(_) => {
            let elements = Elements::of(array);
            lists(&elements.offsets, convert(&elements.values), nulls)
        }
        DataType::Map(key, value) => {
            let parts = || values().map(|map| map.map(map_parts).unzip());
            let keys = Array::from_values(DataType::Array(key), parts().map(|part| part.0.into()));
            let items =
                Array::from_values(DataType::Array(value), parts().map(|part| part.1.into()));
            let (keys, items) = (Elements::of(&keys), Elements::of(&items));
            let entries = vec![convert(&keys.values), convert(&items.values)];
            lists(&keys.offsets, structs(entries, None, keys.values.len()), nulls)
        }
        _ => {
            let slots = Buffer::from(array.values::<u8>());
            Arc::new(FixedSizeBinaryArray::new(data_type.width() as i32, slots, nulls))
        }
    }
}

fn fields(columns: &[ArrayRef]) -> Fields {
    columns.iter().map(|column| Field::new("", column.data_type().clone(), true)).collect()
}

fn structs(columns: Vec<ArrayRef>, nulls: Option<NullBuffer>, len: usize) -> ArrayRef {
    match columns.is_empty() {
        true => Arc::new(StructArray::new_empty_fields(len, nulls)),
        false => Arc::new(StructArray::new(fields(&columns), columns, nulls)),
    }
}

fn lists(offsets: &[u32], elements: ArrayRef, nulls: Option<NullBuffer>) -> ArrayRef {
    let offsets = OffsetBuffer::new(offsets.iter().map(|&offset| offset as i32).collect());
    let element = Field::new_list_field(elements.data_type().clone(), true);
    Arc::new(ListArray::new(element.into(), offsets, elements, nulls))
}
