//! Parquet's page index, by which the pages that hold no wanted row are never read.

use std::ops::Range;

use bytes::Bytes;
use ferro_expr::Statistics;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::page_index::index_reader::{decode_column_index, decode_offset_index};
use parquet::file::page_index::offset_index::PageLocation;
use parquet::file::reader::ChunkReader;

use super::schema::FileColumn;
use super::source::Source;

/// Rules rows out by what is known of their fields.
pub trait RowFilter {
    fn tests(&self, field: usize) -> bool;
    fn may_match(&self, statistics: &dyn Fn(usize) -> Statistics) -> bool;
}

/// A flat column's pages in one row group.
pub struct PageIndex {
    pub locations: Vec<PageLocation>,
    /// Each page's first row, and last the end of the row group.
    starts: Vec<usize>,
}

impl PageIndex {
    /// `None` if the file has no index for the column, or one that does not fit it.
    pub fn read(source: &Source, group: &RowGroupMetaData, column: &FileColumn) -> Option<Self> {
        let bytes = bytes(source, group.column(column.leaf).offset_index_range()?)?;
        let locations = decode_offset_index(&bytes).ok()?.page_locations().clone();
        let starts = locations.iter().map(|page| page.first_row_index).chain([group.num_rows()]);
        let starts: Vec<_> = starts.map(|row| row as usize).collect();
        let placed = locations.iter().all(|page| page.offset > 0 && page.compressed_page_size > 0);
        (placed && !locations.is_empty() && starts[0] == 0 && starts.is_sorted_by(|a, b| a < b))
            .then_some(Self { locations, starts })
    }

    /// For each page.
    pub fn statistics(
        &self,
        source: &Source,
        group: &RowGroupMetaData,
        column: &FileColumn,
    ) -> Option<Vec<Statistics>> {
        let chunk = group.column(column.leaf);
        let bytes = bytes(source, chunk.column_index_range()?)?;
        let index = decode_column_index(&bytes, chunk.column_type()).ok()?;
        let pages = self.starts.array_windows().enumerate();
        (index.num_pages() == self.locations.len() as u64).then(|| {
            pages
                .map(|(page, [start, end])| column.page_statistics(&index, page, end - start))
                .collect()
        })
    }

    fn page_of(&self, row: usize) -> usize {
        self.starts.partition_point(|&start| start <= row) - 1
    }

    /// Where the dictionary and the pages of these rows lie, in a chunk that begins at `start`.
    pub fn byte_ranges(&self, start: u64, rows: &[Range<usize>]) -> Vec<Range<u64>> {
        let pages = rows.iter().map(|rows| {
            let [first, last] =
                [rows.start, rows.end - 1].map(|row| &self.locations[self.page_of(row)]);
            first.offset as u64..last.offset as u64 + last.compressed_page_size as u64
        });
        std::iter::once(start..self.locations[0].offset as u64).chain(pages).collect()
    }
}

fn bytes(source: &Source, range: Range<u64>) -> Option<Bytes> {
    source.get_bytes(range.start, (range.end - range.start) as usize).ok()
}

/// The runs of rows that may match, given some fields' numbers, pages and the statistics of those.
pub fn candidates(
    fields: &[(usize, PageIndex, Vec<Statistics>)],
    rows: usize,
    filter: &dyn RowFilter,
) -> Vec<Range<usize>> {
    let starts = fields.iter().flat_map(|(_, pages, _)| &pages.starts);
    let mut cuts: Vec<usize> = starts.copied().chain([0, rows]).collect();
    cuts.sort_unstable();
    cuts.dedup();
    let mut runs: Vec<Range<usize>> = Vec::new();
    for &[start, end] in cuts.array_windows() {
        let statistics = |field: usize| match fields.iter().find(|known| known.0 == field) {
            Some((_, pages, statistics)) => statistics[pages.page_of(start)].clone(),
            None => Statistics::UNKNOWN,
        };
        if filter.may_match(&statistics) {
            let before = runs.pop_if(|run| run.end == start);
            runs.push(before.map_or(start, |run| run.start)..end);
        }
    }
    runs
}
