use std::sync::Arc;

use bytes::Bytes;
use ferro_vector::{ArrayBuilder, Encoding as Mapping, Error, Result, Vector};
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageReader};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::properties::ReaderProperties;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;

use super::hybrid::HybridDecoder;
use super::page::{DataPage, Dictionary, Values};
use super::plain::Format;
use super::source::Source;
use super::{damaged, transcode};

/// Reads a column chunk from front to back. A page with no wanted row is not even decompressed.
pub struct ColumnReader {
    pages: SerializedPageReader<Source>,
    descriptor: ColumnDescPtr,
    format: Format,
    dictionary: Option<Dictionary>,
    page: Option<DataPage>,
    /// The first row that the reader has not passed.
    row: usize,
    rows: usize,
}

impl ColumnReader {
    pub(super) fn new(
        source: Source,
        chunk: &ColumnChunkMetaData,
        rows: usize,
        format: Format,
    ) -> Result<Self> {
        // Spark reads LZ4 only in Hadoop's framing.
        let strict = ReaderProperties::builder().set_backward_compatible_lz4(false).build();
        let pages = SerializedPageReader::new_with_properties(
            source.into(),
            chunk,
            rows,
            None,
            strict.into(),
        )
        .map_err(Error::invalid)?;
        let descriptor = chunk.column_descr_ptr();
        Ok(Self { pages, descriptor, format, dictionary: None, page: None, row: 0, rows })
    }

    /// The `len` rows from `start` on, or the `selection` among them, which ascends and is not empty.
    pub fn read(
        &mut self,
        start: usize,
        len: usize,
        mut selection: Option<&[u32]>,
    ) -> Result<Vector> {
        let mut parts = Vec::with_capacity(2);
        let mut row = start;
        while row < start + len && selection.is_none_or(|rows| !rows.is_empty()) {
            // Straight to the page of the next wanted row, but within it to the start of the range.
            row = self.seek(row, selection.map_or(row, |rows| start + rows[0] as usize))?;
            let page = self.page.as_mut().expect("seek loads a page");
            let count = page.remaining().min(start + len - row);
            let offset = (row - start) as u32;
            let inside = selection.as_mut().and_then(|rows| {
                rows.split_off(..rows.partition_point(|&next| next < offset + count as u32))
            });
            let shifted: Option<Vec<u32>> = inside
                .filter(|_| offset > 0)
                .map(|rows| rows.iter().map(|row| row - offset).collect());
            parts.push(page.read(
                count,
                shifted.as_deref().or(inside),
                self.dictionary.as_mut(),
            )?);
            row += count;
            self.row = row;
        }
        Ok(concat(parts))
    }

    /// Loads the page that holds `wanted`, and moves to `start` or the page's first row, whichever
    /// is later. Returns that row.
    fn seek(&mut self, start: usize, wanted: usize) -> Result<usize> {
        loop {
            if let Some(page) = &mut self.page {
                if self.row + page.remaining() > wanted {
                    if start > self.row {
                        page.advance(start - self.row);
                        self.row = start;
                    }
                    return Ok(self.row);
                }
                self.row += page.remaining();
                self.page = None;
            }
            let next = self.pages.peek_next_page().map_err(Error::invalid)?;
            match next.ok_or_else(|| damaged("the column ends early"))?.num_levels {
                Some(rows) if self.row + rows <= wanted => {
                    self.pages.skip_next_page().map_err(Error::invalid)?;
                    self.row += rows;
                }
                _ => self.load()?,
            }
        }
    }

    fn load(&mut self) -> Result<()> {
        let page = self.pages.get_next_page().map_err(Error::invalid)?;
        let page = page.ok_or_else(|| damaged("the column ends early"))?;
        let (rows, mut data) = (page.num_values() as usize, page.buffer().clone());
        let optional = self.descriptor.max_def_level() > 0;
        let levels = match page {
            Page::DictionaryPage { .. } => {
                self.dictionary = Some(Dictionary::new(self.format.decode(data, rows)?));
                return Ok(());
            }
            _ if rows > self.rows - self.row => return Err(damaged("too many rows")),
            Page::DataPage { .. } if !optional => Bytes::new(),
            Page::DataPage { def_level_encoding: Encoding::RLE, .. } => {
                let len = take(&mut data, 4)?;
                take(&mut data, u32::from_le_bytes([len[0], len[1], len[2], len[3]]) as usize)?
            }
            Page::DataPage { .. } => return Err(Error::invalid("levels are bit-packed")),
            Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => {
                take(&mut data, rep_levels_byte_len as usize)?;
                take(&mut data, def_levels_byte_len as usize)?
            }
        };
        let valid = if optional { HybridDecoder::new(levels, 1)?.into_bits(rows)? } else { None };
        let count = valid.as_ref().map_or(rows, |valid| valid.count_set_bits());
        let values = match page.encoding() {
            _ if count == 0 => Values::Plain(self.format.decode(Bytes::new(), 0)?),
            Encoding::PLAIN => Values::Plain(self.format.decode(data, count)?),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
                let width = take(&mut data, 1)?[0];
                Values::Indices(HybridDecoder::new(data, width.into())?)
            }
            other => {
                let plain = transcode::to_plain(&self.descriptor, other, data, count);
                Values::Plain(self.format.decode(plain.map_err(Error::invalid)?, count)?)
            }
        };
        self.page = Some(DataPage::new(rows, valid, values));
        Ok(())
    }
}

fn take(data: &mut Bytes, len: usize) -> Result<Bytes> {
    if len <= data.len() { Ok(data.split_to(len)) } else { Err(damaged("it ends early")) }
}

/// Joins what consecutive pages gave, and keeps their dictionary if they share it.
fn concat(mut parts: Vec<Vector>) -> Vector {
    if parts.len() == 1 {
        return parts.remove(0);
    }
    let values = parts[0].array();
    let indices = parts.iter().map(|part| match part.encoding() {
        Mapping::Dictionary(indices) if Arc::ptr_eq(part.array(), values) => Some(&indices[..]),
        _ => None,
    });
    if let Some(indices) = indices.collect::<Option<Vec<_>>>() {
        return Vector::dictionary(values.clone(), indices.concat());
    }
    let mut builder = ArrayBuilder::new(values.data_type());
    parts.iter().for_each(|part| builder.append(&part.flatten()));
    builder.finish().into()
}
