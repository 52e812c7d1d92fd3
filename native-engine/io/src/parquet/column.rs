use std::sync::Arc;

use ferro_vector::{ArrayBuilder, Encoding as Mapping, Result, Vector};

use super::hybrid::HybridDecoder;
use super::page::DataPage;
use super::pages::Pages;

/// Reads a column chunk from front to back. A page with no wanted row is not even decompressed.
pub struct ColumnReader {
    pages: Pages,
    page: Option<DataPage>,
    /// The first row that the reader has not passed.
    row: usize,
}

impl ColumnReader {
    pub fn new(pages: Pages) -> Self {
        Self { pages, page: None, row: 0 }
    }

    /// As `FieldReader::read`.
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
                self.pages.dictionary.as_mut(),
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
            match self.pages.skip(wanted - self.row)? {
                Some(rows) => self.row += rows,
                None => self.load()?,
            }
        }
    }

    fn load(&mut self) -> Result<()> {
        let Some(page) = self.pages.next()? else { return Ok(()) };
        let (rows, optional) = (page.entries, self.pages.descriptor.max_def_level() > 0);
        let valid = if optional {
            HybridDecoder::new(page.definitions.clone(), 1)?.into_bits(rows)?
        } else {
            None
        };
        let count = valid.as_ref().map_or(rows, |valid| valid.count_set_bits());
        self.page = Some(DataPage::new(rows, valid, self.pages.values(page, count)?));
        Ok(())
    }
}

/// Joins what consecutive pages gave, and keeps their dictionary if they share it.
pub fn concat(mut parts: Vec<Vector>) -> Vector {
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
