//! Turns values in the delta, byte-stream-split and run-length encodings into plain ones.

use std::sync::Arc;

use arrow_buffer::BooleanBuffer;
use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::{AsBytes, DataType};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::ColumnDescriptor;

pub fn to_plain(
    column: &ColumnDescriptor,
    encoding: Encoding,
    data: Bytes,
    count: usize,
) -> Result<Bytes> {
    // The nulls have been taken out, so the values pass for a page of a required column.
    let required = ColumnDescriptor::new(column.self_type_ptr(), 0, 0, column.path().clone());
    let page = OnePage(Some(Page::DataPage {
        buf: data,
        num_values: count as u32,
        encoding,
        def_level_encoding: Encoding::RLE,
        rep_level_encoding: Encoding::RLE,
        statistics: None,
    }));
    let plain = match get_column_reader(Arc::new(required), Box::new(page)) {
        ColumnReader::BoolColumnReader(reader) => {
            BooleanBuffer::from(read(reader, count)?).values().to_vec()
        }
        ColumnReader::Int32ColumnReader(reader) => concat(read(reader, count)?),
        ColumnReader::Int64ColumnReader(reader) => concat(read(reader, count)?),
        ColumnReader::FloatColumnReader(reader) => concat(read(reader, count)?),
        ColumnReader::DoubleColumnReader(reader) => concat(read(reader, count)?),
        ColumnReader::FixedLenByteArrayColumnReader(reader) => concat(read(reader, count)?),
        ColumnReader::ByteArrayColumnReader(reader) => {
            let mut plain = Vec::new();
            for value in read(reader, count)? {
                plain.extend((value.len() as u32).to_le_bytes());
                plain.extend(value.data());
            }
            plain
        }
        ColumnReader::Int96ColumnReader(_) => return Err(ParquetError::NYI(encoding.to_string())),
    };
    Ok(plain.into())
}

fn read<T: DataType>(mut reader: ColumnReaderImpl<T>, count: usize) -> Result<Vec<T::T>> {
    let mut values = Vec::new();
    reader.read_records(count, None, None, &mut values)?;
    Ok(values)
}

fn concat(values: Vec<impl AsBytes>) -> Vec<u8> {
    let mut plain = Vec::new();
    values.iter().for_each(|value| plain.extend(value.as_bytes()));
    plain
}

struct OnePage(Option<Page>);

impl Iterator for OnePage {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageReader for OnePage {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        Ok(self.0.take())
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        Ok(self.0.as_ref().map(|_| PageMetadata {
            num_rows: None,
            num_levels: None,
            is_dict: false,
        }))
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.0 = None;
        Ok(())
    }
}
