//! What a file's metadata tells of a column's values, in a row group and in each page.

use ferro_expr::{Scalar, Statistics};
use ferro_vector::DataType;
use ferro_vector::rows::from_big_endian;
use parquet::data_type::AsBytes;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::page_index::column_index::ColumnIndexMetaData as Index;

use super::plain::Layout;
use super::schema::FileColumn;

impl FileColumn {
    pub fn statistics(&self, group: &RowGroupMetaData) -> Statistics {
        let chunk = group.column(self.leaf);
        let Some(stored) = chunk.statistics() else { return Statistics::UNKNOWN };
        // Old writers ordered bytes as signed.
        let ordered = !stored.is_min_max_deprecated()
            || !matches!(self.format.layout, Layout::Bytes | Layout::Fixed(_));
        let bound = |bytes: Option<&[u8]>| self.scalar(bytes.filter(|_| ordered)?);
        Statistics {
            min: bound(stored.min_bytes_opt()),
            max: bound(stored.max_bytes_opt()),
            may_have_nulls: stored.null_count_opt() != Some(0),
            may_have_values: stored.null_count_opt() != Some(chunk.num_values() as u64),
        }
    }

    /// Of a page that has this many rows.
    pub fn page_statistics(&self, index: &Index, page: usize, rows: usize) -> Statistics {
        let bounds = match index {
            Index::INT32(index) => {
                [index.min_value(page), index.max_value(page)].map(|end| end.map(i32::as_bytes))
            }
            Index::INT64(index) => {
                [index.min_value(page), index.max_value(page)].map(|end| end.map(i64::as_bytes))
            }
            Index::BYTE_ARRAY(index) | Index::FIXED_LEN_BYTE_ARRAY(index) => {
                [index.min_value(page), index.max_value(page)]
            }
            _ => [None, None],
        };
        let [min, max] = bounds.map(|bytes| self.scalar(bytes?));
        let nulls = index.null_count(page);
        Statistics {
            min,
            max,
            may_have_nulls: nulls != Some(0),
            may_have_values: nulls != Some(rows as i64),
        }
    }

    fn scalar(&self, bytes: &[u8]) -> Option<Scalar> {
        let long = || Some(i128::from(i64::from_le_bytes(*bytes.as_array()?)));
        Some(match (self.format.layout, self.format.data_type) {
            (_, DataType::Float | DataType::Double) => return None,
            (Layout::Int32, _) => Scalar::Integer(i32::from_le_bytes(*bytes.as_array()?).into()),
            (Layout::Int64, _) => Scalar::Integer(long()?),
            (Layout::Millis, _) => Scalar::Integer(long()? * 1000),
            (Layout::Fixed(_), DataType::Decimal { .. }) => Scalar::Integer(from_big_endian(bytes)),
            (Layout::Bytes | Layout::Fixed(_), _) => Scalar::Bytes(bytes.into()),
            _ => return None,
        })
    }
}
