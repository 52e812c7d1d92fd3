//! Encodes one leaf's part of a row group.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use ferro_expr::functions::hash::{Xx64, hash_rows};
use ferro_vector::{Array, DataType, Error, Result, Value};
use parquet::basic::{LogicalType, TimeUnit, Type as Physical};
use parquet::column::page::{CompressedPage, PageWriteSpec, PageWriter};
use parquet::column::writer::{ColumnCloseResult, ColumnWriter, get_column_writer};
use parquet::data_type::{ByteArray, FixedLenByteArray, Int96};
use parquet::errors::Result as ParquetResult;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::WriteOptions;
use super::shred::Leaf;
use crate::parquet::plain::{JULIAN_EPOCH_DAY, MICROS_PER_DAY};
use crate::parquet::schema::{GREGORIAN_DAYS, GREGORIAN_MICROS};

#[derive(Clone)]
struct Pages(Arc<Mutex<TrackedWrite<Vec<u8>>>>);

impl Pages {
    fn with<T>(&self, work: impl FnOnce(&mut TrackedWrite<Vec<u8>>) -> T) -> T {
        work(&mut self.0.lock().expect("one thread writes"))
    }
}

impl PageWriter for Pages {
    fn write_page(&mut self, page: CompressedPage) -> ParquetResult<PageWriteSpec> {
        self.with(|sink| SerializedPageWriter::new(sink).write_page(page))
    }

    fn close(&mut self) -> ParquetResult<()> {
        Ok(())
    }
}

pub struct ChunkWriter {
    descriptor: ColumnDescPtr,
    writer: ColumnWriter<'static>,
    pages: Pages,
    has_nan: bool,
}

impl ChunkWriter {
    pub fn new(descriptor: ColumnDescPtr, options: &WriteOptions, sample: &Array) -> Self {
        let ordered = descriptor.physical_type() != Physical::INT96;
        let properties = WriterProperties::builder()
            .set_compression(options.compression)
            .set_dictionary_enabled(dictionary_pays(sample))
            .set_statistics_enabled(if ordered {
                EnabledStatistics::Page
            } else {
                EnabledStatistics::None
            });
        let pages = Pages(Arc::new(TrackedWrite::new(Vec::new()).into()));
        let writer = get_column_writer(
            descriptor.clone(),
            Arc::new(properties.build()),
            Box::new(pages.clone()),
        );
        Self { descriptor, writer, pages, has_nan: false }
    }

    pub fn size(&self) -> usize {
        self.pages.with(|sink| sink.bytes_written())
    }

    pub fn write(&mut self, leaf: &Leaf, options: &WriteOptions) -> Result<()> {
        let (values, descriptor) = (&leaf.values, &self.descriptor);
        check_calendar(values, descriptor.physical_type() == Physical::INT96, options)?;
        let definitions = (descriptor.max_def_level() > 0).then_some(&leaf.definitions[..]);
        let repetitions = (descriptor.max_rep_level() > 0).then_some(&leaf.repetitions[..]);
        macro_rules! write {
            ($writer:expr, $values:expr) => {
                $writer.write_batch(&$values.collect::<Vec<_>>(), definitions, repetitions)
            };
        }
        let longs = || values.longs().into_iter();
        let in_millis = matches!(descriptor.logical_type_ref(), Some(LogicalType::Timestamp(t)) if t.unit == TimeUnit::MILLIS);
        if matches!(values.data_type(), DataType::Float | DataType::Double) {
            self.has_nan |= (0..values.len())
                .any(|row| matches!(values.value(row), Value::Float(x) if x.is_nan()));
        }
        match &mut self.writer {
            ColumnWriter::BoolColumnWriter(writer) => write!(writer, longs().map(|flag| flag == 1)),
            ColumnWriter::Int32ColumnWriter(writer) => {
                write!(writer, longs().map(|value| value as i32))
            }
            ColumnWriter::Int64ColumnWriter(writer) if in_millis => {
                write!(writer, longs().map(|micros| micros.div_euclid(1000)))
            }
            ColumnWriter::Int64ColumnWriter(writer) => {
                writer.write_batch(values.values(), definitions, repetitions)
            }
            ColumnWriter::Int96ColumnWriter(writer) => write!(writer, longs().map(int96)),
            ColumnWriter::FloatColumnWriter(writer) => {
                writer.write_batch(values.values(), definitions, repetitions)
            }
            ColumnWriter::DoubleColumnWriter(writer) => {
                writer.write_batch(values.values(), definitions, repetitions)
            }
            ColumnWriter::ByteArrayColumnWriter(writer) => {
                write!(writer, values.iter_bytes().map(ByteArray::from))
            }
            ColumnWriter::FixedLenByteArrayColumnWriter(writer) => {
                let spare = size_of::<i128>() - descriptor.type_length() as usize;
                write!(
                    writer,
                    values.values::<i128>().iter().map(|value| FixedLenByteArray::from(
                        value.to_be_bytes()[spare..].to_vec()
                    ))
                )
            }
        }
        .map(drop)
        .map_err(Error::invalid)
    }

    pub fn close(self) -> ParquetResult<(Bytes, ColumnCloseResult)> {
        let mut closed = self.writer.close()?;
        // The bounds leave NaN out, but to Spark it is the greatest value.
        if self.has_nan {
            closed.metadata = closed.metadata.into_builder().clear_statistics().build()?;
            closed.column_index = None;
        }
        let sink = self.pages.with(|sink| std::mem::replace(sink, TrackedWrite::new(Vec::new())));
        Ok((sink.into_inner()?.into(), closed))
    }
}

/// Whether the distinct values and an index for each row are smaller than the values.
fn dictionary_pays(sample: &Array) -> bool {
    let distinct =
        hash_rows::<Xx64>(&[sample.clone().into()], 0).into_iter().collect::<HashSet<_>>().len();
    let width = match sample.data_type().is_view() {
        true => 4 + sample.iter_bytes().map(<[u8]>::len).sum::<usize>() / sample.len().max(1),
        false => sample.data_type().width().max(4),
    };
    8 * width * distinct + sample.len() * distinct.next_power_of_two().ilog2() as usize
        <= 8 * width * sample.len()
}

fn check_calendar(values: &Array, is_int96: bool, options: &WriteOptions) -> Result<()> {
    let first = match values.data_type() {
        _ if !options.refuses_ancient[usize::from(is_int96)] => return Ok(()),
        DataType::Date => GREGORIAN_DAYS,
        DataType::Timestamp => GREGORIAN_MICROS,
        _ => return Ok(()),
    };
    match values.longs().into_iter().any(|value| i128::from(value) < first) {
        true => Err(Error::Spark(if is_int96 {
            "ancient date in Parquet INT96"
        } else {
            "ancient date in Parquet"
        })),
        false => Ok(()),
    }
}

fn int96(micros: i64) -> Int96 {
    let julian = micros.wrapping_add(JULIAN_EPOCH_DAY * MICROS_PER_DAY);
    let (nanos, mut value) = (julian % MICROS_PER_DAY * 1000, Int96::new());
    value.set_data(nanos as u32, (nanos >> 32) as u32, (julian / MICROS_PER_DAY) as u32);
    value
}
