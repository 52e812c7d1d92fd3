use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use bytes::Bytes;
use ferro_expr::Statistics;
use ferro_memory::{Cache, FileSplit};
use ferro_vector::{Error, Field, Result, Vector};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader};

use super::column::ColumnReader;
use super::nested::{LeafReader, Tree};
use super::pages::Pages;
use super::schema::{FileColumn, ReadOptions, resolve};
use super::source::Source;

/// Footers by path, length and modification time.
static FOOTERS: Cache<(String, u64, i128), ParquetMetaData> = Cache::new(32 << 20);

/// How much of a remote file's end is fetched in the hope that it holds the footer.
const FOOTER_GUESS: u64 = 64 << 10;
/// Ranges of a remote file that lie closer than this are fetched in one request.
const MAX_GAP: u64 = 1 << 20;

/// Reads `len` bytes at an offset of a file that is not local.
pub type Fetch<'a> = Box<dyn Fn(u64, usize) -> Result<Vec<u8>> + 'a>;

/// A split of a Parquet file, with the requested fields matched to its columns.
pub struct ParquetFile<'a> {
    metadata: Arc<ParquetMetaData>,
    local: Option<Source>,
    fetch: Fetch<'a>,
    /// `None` for a field that the file lacks.
    columns: Vec<Option<Tree<FileColumn>>>,
    row_groups: Vec<usize>,
}

/// Readers for one row group. A field that the file lacks has none.
pub struct RowGroup {
    pub rows: usize,
    pub columns: Vec<Option<FieldReader>>,
    pub compressed_bytes: u64,
    pub uncompressed_bytes: u64,
}

pub struct FieldReader(Reader);

enum Reader {
    Flat(ColumnReader),
    /// With the first row that has not been read.
    Nested(Tree<LeafReader>, usize),
}

impl FieldReader {
    /// The `len` rows from `start` on, or the `selection` among them, which ascends and is not empty.
    pub fn read(&mut self, start: usize, len: usize, selection: Option<&[u32]>) -> Result<Vector> {
        let (tree, next) = match &mut self.0 {
            Reader::Flat(column) => return column.read(start, len, selection),
            Reader::Nested(tree, next) => (tree, next),
        };
        for skipped in (*next..start).step_by(len) {
            tree.skip(len.min(start - skipped))?;
        }
        *next = start + len;
        let array = tree.read(len)?;
        Ok(selection.map_or_else(|| array.clone(), |rows| array.take(rows)).into())
    }
}

impl<'a> ParquetFile<'a> {
    pub fn open(
        split: &FileSplit,
        fetch: Fetch<'a>,
        fields: &[Field],
        options: &ReadOptions,
    ) -> Result<Self> {
        let (mut local, mut len, mut time) =
            (None, split.file_size, split.modification_time.into());
        if split.local {
            let file = File::open(&split.path).map_err(Error::invalid)?;
            let status = file.metadata().map_err(Error::invalid)?;
            len = status.len();
            time = (status.ctime() as i128) << 32 | status.ctime_nsec() as i128;
            local = Some(Source::Local { file: file.into(), len });
        }
        let metadata = FOOTERS.get((split.path.clone(), len, time), || {
            let metadata = read_footer(local.as_ref(), &fetch, len)?;
            let size = metadata.memory_size();
            Ok((metadata, size))
        })?;
        let mut row_groups = Vec::new();
        for (number, group) in metadata.row_groups().iter().enumerate() {
            let first = group.columns().first().ok_or_else(|| Error::invalid("no columns"))?;
            let middle = byte_range(first)?.0 + group.compressed_size() as u64 / 2;
            if (split.start..split.start + split.length).contains(&middle) {
                row_groups.push(number);
            }
        }
        let columns = resolve(&metadata, &row_groups, fields, options)?;
        Ok(Self { metadata, local, fetch, columns, row_groups })
    }

    /// The numbers of the split's row groups.
    pub fn row_groups(&self) -> &[usize] {
        &self.row_groups
    }

    /// `None` if the file lacks the field.
    pub fn statistics(&self, row_group: usize, field: usize) -> Option<Statistics> {
        let leaf = self.columns.get(field)?.as_ref()?.leaf.as_ref();
        let group = self.metadata.row_group(row_group);
        Some(leaf.map_or(Statistics::UNKNOWN, |column| column.statistics(group)))
    }

    /// The position in the file of a row group's first row.
    pub fn first_row(&self, row_group: usize) -> i64 {
        self.metadata.row_groups()[..row_group].iter().map(|group| group.num_rows()).sum()
    }

    pub fn read(&self, row_group: usize) -> Result<RowGroup> {
        let group = self.metadata.row_group(row_group);
        let rows = usize::try_from(group.num_rows()).map_err(Error::invalid)?;
        let chunks = || {
            self.columns
                .iter()
                .flatten()
                .flat_map(Tree::leaves)
                .map(|column| group.column(column.leaf))
        };
        let sources = self.sources(chunks().map(byte_range).collect::<Result<_>>()?)?;
        let pages = |column: &FileColumn| {
            let chunk = group.column(column.leaf);
            let start = byte_range(chunk)?.0;
            let (_, source) = &sources[sources.partition_point(|source| source.0 <= start) - 1];
            Pages::new(source.clone(), chunk, rows, column.format)
        };
        let reader = |tree: &Tree<FileColumn>| -> Result<_> {
            Ok(FieldReader(match &tree.leaf {
                Some(column) => Reader::Flat(ColumnReader::new(pages(column)?)),
                None => {
                    Reader::Nested(tree.try_map(&|column| pages(column).map(LeafReader::new))?, 0)
                }
            }))
        };
        let columns = self.columns.iter().map(|column| column.as_ref().map(reader).transpose());
        Ok(RowGroup {
            rows,
            columns: columns.collect::<Result<_>>()?,
            compressed_bytes: chunks().map(|chunk| chunk.compressed_size() as u64).sum(),
            uncompressed_bytes: chunks().map(|chunk| chunk.uncompressed_size() as u64).sum(),
        })
    }

    /// Sources that cover the ranges, each with its offset, in ascending order.
    fn sources(&self, mut ranges: Vec<(u64, u64)>) -> Result<Vec<(u64, Source)>> {
        if let Some(local) = &self.local {
            return Ok(vec![(0, local.clone())]);
        }
        ranges.sort_unstable();
        ranges.dedup_by(|next, joined| {
            let near = next.0 <= joined.1 + MAX_GAP;
            if near {
                joined.1 = joined.1.max(next.1);
            }
            near
        });
        let fetched = ranges.into_iter().map(|(offset, end)| {
            let bytes = (self.fetch)(offset, (end - offset) as usize)?.into();
            Ok((offset, Source::Fetched { offset, bytes }))
        });
        fetched.collect()
    }
}

/// Where a column chunk starts and ends.
fn byte_range(chunk: &ColumnChunkMetaData) -> Result<(u64, u64)> {
    let data = chunk.data_page_offset();
    let start = chunk.dictionary_page_offset().unwrap_or(data);
    if start <= 0 || start > data || chunk.compressed_size() < 0 {
        return Err(Error::invalid("a column chunk has no valid offset"));
    }
    Ok((start as u64, start as u64 + chunk.compressed_size() as u64))
}

fn read_footer(local: Option<&Source>, fetch: &Fetch, len: u64) -> Result<ParquetMetaData> {
    let mut reader = ParquetMetaDataReader::new();
    if let Some(local) = local {
        return reader.parse_and_finish(local).map_err(Error::invalid);
    }
    let tail = |bytes: u64| fetch(len - bytes.min(len), bytes.min(len) as usize).map(Bytes::from);
    match reader.try_parse_sized(&tail(FOOTER_GUESS)?, len) {
        Err(ParquetError::NeedMoreData(bytes)) => reader.try_parse_sized(&tail(bytes as u64)?, len),
        parsed => parsed,
    }
    .and_then(|()| reader.finish())
    .map_err(Error::invalid)
}
