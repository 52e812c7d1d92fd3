use std::collections::VecDeque;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use bytes::Bytes;
use ferro_expr::Statistics;
use ferro_memory::{Cache, FileSplit};
use ferro_vector::{Error, Field, Result, Vector};
use parquet::errors::ParquetError;
use parquet::file::metadata::{
    ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData,
};

use super::column::ColumnReader;
use super::index::{PageIndex, RowFilter, candidates};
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
/// The page index is consulted where there is this much to read. A remote file's costs a request.
const INDEXED_LOCAL_BYTES: u64 = 64 << 10;
const INDEXED_REMOTE_BYTES: u64 = 8 << 20;
/// A nested column skips at least this many rows at a time.
const SKIPPED_ROWS: usize = 1024;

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
    /// The rows that may match. No others can be read.
    pub rows: VecDeque<Range<usize>>,
    pub columns: Vec<Option<FieldReader>>,
    pub compressed_bytes: u64,
    /// The mean, before compression.
    pub row_bytes: usize,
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
        let step = len.max(SKIPPED_ROWS);
        for skipped in (*next..start).step_by(step) {
            tree.skip(step.min(start - skipped))?;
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
            let middle = byte_range(first)?.start + group.compressed_size() as u64 / 2;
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

    pub fn read(&self, row_group: usize, filter: &dyn RowFilter) -> Result<RowGroup> {
        let group = self.metadata.row_group(row_group);
        let count = usize::try_from(group.num_rows()).map_err(Error::invalid)?;
        let (rows, indexes) = self.narrow(group, count, filter)?;
        let mut ranges = Vec::new();
        for (field, tree) in self.trees().filter(|_| !rows.is_empty()) {
            for column in tree.leaves() {
                let whole = byte_range(group.column(column.leaf))?;
                match &indexes[field] {
                    Some(index) => ranges.extend(index.byte_ranges(whole.start, &rows)),
                    None => ranges.push(whole),
                }
            }
        }
        ranges.retain(|range| !range.is_empty());
        let compressed_bytes = ranges.iter().map(|range| range.end - range.start).sum();
        let source = self.source(ranges)?;
        let pages = |column: &FileColumn, index: Option<PageIndex>| {
            let (chunk, locations) =
                (group.column(column.leaf), index.map(|index| index.locations));
            Pages::new(source.clone(), chunk, count, locations, column.format)
        };
        let reader = |tree: &Tree<FileColumn>, index| -> Result<_> {
            Ok(FieldReader(match &tree.leaf {
                Some(column) => Reader::Flat(ColumnReader::new(pages(column, index)?)),
                None => Reader::Nested(
                    tree.try_map(&|column| pages(column, None).map(LeafReader::new))?,
                    0,
                ),
            }))
        };
        let columns = self.columns.iter().zip(indexes);
        let columns =
            columns.map(|(tree, index)| tree.as_ref().map(|tree| reader(tree, index)).transpose());
        let uncompressed: i64 = self.chunks(group).map(|chunk| chunk.uncompressed_size()).sum();
        Ok(RowGroup {
            rows: rows.into_iter().filter(|run| !run.is_empty()).collect(),
            columns: columns.collect::<Result<_>>()?,
            compressed_bytes,
            row_bytes: uncompressed as usize / count.max(1),
        })
    }

    /// The fields that the file has, with their numbers.
    fn trees(&self) -> impl Iterator<Item = (usize, &Tree<FileColumn>)> + Clone {
        self.columns.iter().enumerate().filter_map(|(field, tree)| Some((field, tree.as_ref()?)))
    }

    fn chunks<'g>(
        &self,
        group: &'g RowGroupMetaData,
    ) -> impl Iterator<Item = &'g ColumnChunkMetaData> {
        self.trees().flat_map(|(_, tree)| tree.leaves()).map(|column| group.column(column.leaf))
    }

    /// The rows that the page index does not rule out. If it rules any out, each flat field's pages.
    fn narrow(
        &self,
        group: &RowGroupMetaData,
        count: usize,
        filter: &dyn RowFilter,
    ) -> Result<Narrowed> {
        let (all, mut indexes) = (0..count, Vec::from_iter(self.columns.iter().map(|_| None)));
        let flat = self.trees().filter_map(|(field, tree)| Some((field, tree.leaf.as_ref()?)));
        let tested = flat.clone().filter(|&(field, _)| filter.tests(field));
        let bytes: i64 = self.chunks(group).map(|chunk| chunk.compressed_size()).sum();
        let least = if self.local.is_some() { INDEXED_LOCAL_BYTES } else { INDEXED_REMOTE_BYTES };
        let place = |column: &FileColumn| group.column(column.leaf).column_index_range();
        let mut places: Vec<_> = tested.clone().filter_map(|(_, column)| place(column)).collect();
        if places.is_empty() || (bytes as u64) < least {
            return Ok((vec![all], indexes));
        }
        places.extend(
            flat.clone().filter_map(|(_, column)| group.column(column.leaf).offset_index_range()),
        );
        let source = self.source(places)?;
        let known = tested.filter_map(|(field, column)| {
            let pages = PageIndex::read(&source, group, column)?;
            let statistics = pages.statistics(&source, group, column)?;
            Some((field, pages, statistics))
        });
        let rows = candidates(&known.collect::<Vec<_>>(), count, filter);
        if rows != [all] {
            flat.for_each(|(field, column)| {
                indexes[field] = PageIndex::read(&source, group, column)
            });
        }
        Ok((rows, indexes))
    }

    /// A source that covers the ranges.
    fn source(&self, mut ranges: Vec<Range<u64>>) -> Result<Source> {
        if let Some(local) = &self.local {
            return Ok(local.clone());
        }
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, joined| {
            let near = next.start <= joined.end + MAX_GAP;
            if near {
                joined.end = joined.end.max(next.end);
            }
            near
        });
        let fetched = ranges.into_iter().map(|Range { start, end }| {
            Ok((start, (self.fetch)(start, (end - start) as usize)?.into()))
        });
        fetched.collect::<Result<_>>().map(Source::Fetched)
    }
}

type Narrowed = (Vec<Range<usize>>, Vec<Option<PageIndex>>);

fn byte_range(chunk: &ColumnChunkMetaData) -> Result<Range<u64>> {
    let data = chunk.data_page_offset();
    let start = chunk.dictionary_page_offset().unwrap_or(data);
    if start <= 0 || start > data || chunk.compressed_size() < 0 {
        return Err(Error::invalid("a column chunk has no valid offset"));
    }
    Ok(start as u64..start as u64 + chunk.compressed_size() as u64)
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
