//! A column chunk's pages, taken apart into their levels and their values.

use bytes::Bytes;
use ferro_vector::{Error, Result};
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageReader};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::page_index::offset_index::PageLocation;
use parquet::file::properties::ReaderProperties;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;

use super::hybrid::HybridDecoder;
use super::page::{Dictionary, Values};
use super::plain::Format;
use super::source::Source;
use super::{damaged, transcode};

pub struct Pages {
    reader: SerializedPageReader<Source>,
    pub descriptor: ColumnDescPtr,
    pub format: Format,
    pub dictionary: Option<Dictionary>,
    /// The entries of the pages that have not been passed. An entry is a value or a null.
    entries: usize,
}

pub struct Encoded {
    pub entries: usize,
    pub repetitions: Bytes,
    pub definitions: Bytes,
    encoding: Encoding,
    values: Bytes,
}

impl Pages {
    pub fn new(
        source: Source,
        chunk: &ColumnChunkMetaData,
        rows: usize,
        locations: Option<Vec<PageLocation>>,
        format: Format,
    ) -> Result<Self> {
        // Spark reads LZ4 only in Hadoop's framing.
        let strict = ReaderProperties::builder().set_backward_compatible_lz4(false).build();
        let reader = SerializedPageReader::new_with_properties(
            source.into(),
            chunk,
            rows,
            locations,
            strict.into(),
        )
        .map_err(Error::invalid)?;
        let descriptor = chunk.column_descr_ptr();
        let entries = if descriptor.max_rep_level() == 0 {
            rows
        } else {
            chunk.num_values().try_into().map_err(Error::invalid)?
        };
        Ok(Self { reader, descriptor, format, dictionary: None, entries })
    }

    pub fn has_ended(&self) -> bool {
        self.entries == 0
    }

    /// Passes a flat column's next page without decompressing it, if it has at most `most` rows.
    pub fn skip(&mut self, most: usize) -> Result<Option<usize>> {
        let next = self.reader.peek_next_page().map_err(Error::invalid)?;
        let next = next.ok_or_else(|| damaged("the column ends early"))?;
        let entries = next.num_levels.or(next.num_rows).filter(|&entries| entries <= most);
        if let Some(entries) = entries {
            self.reader.skip_next_page().map_err(Error::invalid)?;
            self.entries = self.entries.saturating_sub(entries);
        }
        Ok(entries)
    }

    /// The next page, or `None` if that was the dictionary.
    pub fn next(&mut self) -> Result<Option<Encoded>> {
        let page = self.reader.get_next_page().map_err(Error::invalid)?;
        let page = page.ok_or_else(|| damaged("the column ends early"))?;
        let (entries, mut values) = (page.num_values() as usize, page.buffer().clone());
        let mut prefixed = |most: i16, encoding: Encoding| match encoding {
            _ if most == 0 => Ok(Bytes::new()),
            Encoding::RLE => {
                let len = take(&mut values, 4)?;
                take(&mut values, u32::from_le_bytes([len[0], len[1], len[2], len[3]]) as usize)
            }
            _ => Err(Error::invalid("levels are bit-packed")),
        };
        let (repetitions, definitions) = match page {
            Page::DictionaryPage { .. } => {
                self.dictionary = Some(Dictionary::new(self.format.decode(values, entries)?));
                return Ok(None);
            }
            Page::DataPage { rep_level_encoding, def_level_encoding, .. } => (
                prefixed(self.descriptor.max_rep_level(), rep_level_encoding)?,
                prefixed(self.descriptor.max_def_level(), def_level_encoding)?,
            ),
            Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => (
                take(&mut values, rep_levels_byte_len as usize)?,
                take(&mut values, def_levels_byte_len as usize)?,
            ),
        };
        self.entries = self
            .entries
            .checked_sub(entries)
            .filter(|_| entries <= MAX_ENTRIES)
            .ok_or_else(|| damaged("too many values"))?;
        Ok(Some(Encoded { entries, repetitions, definitions, encoding: page.encoding(), values }))
    }

    /// A page's `count` values that are not null.
    pub fn values(
        &self,
        Encoded { encoding, mut values, .. }: Encoded,
        count: usize,
    ) -> Result<Values> {
        Ok(match encoding {
            _ if count == 0 => Values::Plain(self.format.decode(Bytes::new(), 0)?),
            Encoding::PLAIN => Values::Plain(self.format.decode(values, count)?),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
                let width = take(&mut values, 1)?[0];
                Values::Indices(HybridDecoder::new(values, width.into())?)
            }
            other => {
                let plain = transcode::to_plain(&self.descriptor, other, values, count);
                Values::Plain(self.format.decode(plain.map_err(Error::invalid)?, count)?)
            }
        })
    }
}

/// Bounds what a damaged count can make a reader allocate. Spark reads a page that has more.
const MAX_ENTRIES: usize = 1 << 24;

fn take(data: &mut Bytes, len: usize) -> Result<Bytes> {
    if len <= data.len() { Ok(data.split_to(len)) } else { Err(damaged("it ends early")) }
}
