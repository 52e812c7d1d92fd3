//! Puts structs, arrays and maps together from the levels of their leaves.

use std::borrow::Cow;

use bytes::Bytes;
use ferro_vector::nested::{build, structs, write_elements, write_parts};
use ferro_vector::selection::{gather, positions};
use ferro_vector::{Array, Batch, DataType, Result, Vector};

use super::column::concat;
use super::damaged;
use super::hybrid::HybridDecoder;
use super::page::DataPage;
use super::pages::Pages;

/// How a requested type is stored. `L` stands for a leaf column.
pub struct Tree<L> {
    pub data_type: DataType,
    /// The definition level from which a value is not null.
    pub defined: u8,
    pub leaf: Option<L>,
    /// As in `Field`. One with no leaf and no children is missing from the file.
    pub children: Vec<Tree<L>>,
}

impl<L> Tree<L> {
    pub fn leaves(&self) -> Vec<&L> {
        self.leaf.iter().chain(self.children.iter().flat_map(Self::leaves)).collect()
    }

    pub fn try_map<M>(&self, convert: &impl Fn(&L) -> Result<M>) -> Result<Tree<M>> {
        Ok(Tree {
            data_type: self.data_type,
            defined: self.defined,
            leaf: self.leaf.as_ref().map(convert).transpose()?,
            children: self
                .children
                .iter()
                .map(|child| child.try_map(convert))
                .collect::<Result<_>>()?,
        })
    }
}

/// Entries of a leaf column.
#[derive(Default)]
struct Levels {
    repetitions: Vec<u8>,
    definitions: Vec<u8>,
}

pub struct LeafReader {
    pages: Pages,
    /// The current page's levels and values, and how many of its entries have been read.
    levels: Levels,
    values: Option<DataPage>,
    position: usize,
}

impl LeafReader {
    pub fn new(pages: Pages) -> Self {
        Self { pages, levels: Levels::default(), values: None, position: 0 }
    }

    fn load(&mut self) -> Result<()> {
        let Some(page) = self.pages.next()? else { return Ok(()) };
        let decode = |bytes: &Bytes, most: i16| -> Result<Vec<u8>> {
            let Some(bits) = most.checked_ilog2() else { return Ok(vec![0; page.entries]) };
            let levels =
                HybridDecoder::new(bytes.clone(), bits as usize + 1)?.read(0, page.entries)?;
            Ok(levels[..page.entries].iter().map(|&level| level as u8).collect())
        };
        let descriptor = &self.pages.descriptor;
        self.levels = Levels {
            repetitions: decode(&page.repetitions, descriptor.max_rep_level())?,
            definitions: decode(&page.definitions, descriptor.max_def_level())?,
        };
        let count = self.count(&self.levels.definitions);
        (self.values, self.position) =
            (Some(DataPage::new(count, None, self.pages.values(page, count)?)), 0);
        Ok(())
    }

    fn count(&self, definitions: &[u8]) -> usize {
        count(definitions, self.pages.descriptor.max_def_level() as u8)
    }

    /// The entries of the next rows, and their values that are not null. A row may span pages.
    fn read(&mut self, mut rows: usize) -> Result<(Levels, Vec<Vector>)> {
        let (mut levels, mut parts) = (Levels::default(), Vec::new());
        loop {
            let rest = &self.levels.repetitions[self.position..];
            let end = end_of_rows(rest, &mut rows);
            let entries = self.position..self.position + end.unwrap_or(rest.len());
            self.position = entries.end;
            levels.repetitions.extend_from_slice(&self.levels.repetitions[entries.clone()]);
            levels.definitions.extend_from_slice(&self.levels.definitions[entries.clone()]);
            let count = self.count(&self.levels.definitions[entries]);
            if let Some(page) = self.values.as_mut().filter(|_| count > 0) {
                parts.push(page.read(count, None, self.pages.dictionary.as_mut())?);
            }
            if end.is_some() || self.pages.has_ended() {
                return if rows == 0 {
                    Ok((levels, parts))
                } else {
                    Err(damaged("the column ends early"))
                };
            }
            self.load()?;
        }
    }
}

fn count(levels: &[u8], wanted: u8) -> usize {
    memchr::memchr_iter(wanted, levels).count()
}

/// Where the row after the next `rows` begins, if any does. Counts those that begin before it off.
fn end_of_rows(repetitions: &[u8], rows: &mut usize) -> Option<usize> {
    const BLOCK: usize = 256;
    repetitions.chunks(BLOCK).enumerate().find_map(|(number, block)| {
        let beginning = count(block, 0);
        let wanted = std::mem::replace(rows, rows.saturating_sub(beginning));
        let end = (wanted < beginning).then(|| memchr::memchr_iter(0, block).nth(wanted))??;
        Some(number * BLOCK + end)
    })
}

/// Which entries begin a value of some node: those that repeat no deeper than the arrays around it,
/// and in which those arrays have an element.
#[derive(Clone, Copy, Default)]
struct Slots {
    repetition: u8,
    definition: u8,
}

impl Levels {
    fn are(&self, slots: Slots) -> impl ExactSizeIterator<Item = bool> {
        let entries = self.repetitions.iter().zip(&self.definitions);
        entries.map(move |(&r, &d)| (r <= slots.repetition) & (d >= slots.definition))
    }

    /// The entries that begin a value, unless all do.
    fn starts(&self, slots: Slots) -> Option<Vec<u32>> {
        (!self.are(slots).fold(true, |all, is| all & is)).then(|| positions(self.are(slots)))
    }

    /// The definition levels of those entries.
    fn at(&self, starts: Option<&[u32]>) -> Cow<'_, [u8]> {
        starts.map_or((&self.definitions[..]).into(), |starts| {
            gather(&self.definitions, starts).into()
        })
    }
}

impl Tree<LeafReader> {
    pub fn skip(&mut self, rows: usize) -> Result<()> {
        self.leaf.as_mut().map(|leaf| leaf.read(rows)).transpose()?;
        self.children.iter_mut().try_for_each(|child| child.skip(rows))
    }

    pub fn read(&mut self, rows: usize) -> Result<Array> {
        let (array, _) =
            self.assemble(rows, Slots::default())?.ok_or_else(|| damaged("no leaf"))?;
        if array.len() == rows { Ok(array) } else { Err(damaged("levels disagree")) }
    }

    /// The node's values and the levels of its first leaf, or `None` if the file lacks it.
    fn assemble(&mut self, rows: usize, slots: Slots) -> Result<Option<(Array, Levels)>> {
        let (data_type, defined) = (self.data_type, self.defined);
        if let Some(leaf) = &mut self.leaf {
            let (levels, parts) = leaf.read(rows)?;
            let values = (!parts.is_empty()).then(|| concat(parts).flatten());
            let definitions = levels.at(levels.starts(slots).as_deref());
            let array = spread(data_type, values.as_deref(), &definitions, defined)?;
            return Ok(Some((array, levels)));
        }
        let inner = match data_type {
            DataType::Struct(_) => slots,
            _ => Slots { repetition: slots.repetition + 1, definition: defined + 1 },
        };
        let children = self.children.iter_mut().map(|child| child.assemble(rows, inner));
        let (children, levels): (Vec<_>, Vec<_>) =
            children.map(|child| child.map(Option::unzip)).collect::<Result<_>>()?;
        let Some(levels) = levels.into_iter().flatten().next() else { return Ok(None) };
        let (starts, elements) = (levels.starts(slots), levels.starts(inner));
        let len = elements.as_ref().map_or(levels.definitions.len(), Vec::len);
        if children.iter().flatten().any(|child| child.len() != len) {
            return Err(damaged("levels disagree"));
        }
        let children = children.into_iter().zip(&self.children);
        let children =
            children.map(|(child, tree)| child.unwrap_or_else(|| Array::null(tree.data_type, len)));
        let definitions = levels.at(starts.as_deref());
        let valid = definitions.iter().map(|&level| level >= defined);
        if let DataType::Struct(_) = data_type {
            let fields = Batch::new(children.map(Vector::from).collect(), len);
            let nulls = valid.collect::<Vec<_>>().into();
            return Ok(Some((structs(data_type, fields).with_nulls(Some(nulls)), levels)));
        }
        let (children, offsets): (Vec<_>, _) =
            (children.collect(), offsets(&levels, starts, elements));
        let array = build(data_type, valid, |row, out| {
            let write = |out: &mut _, child| {
                write_elements(out, child, offsets[row] as usize..offsets[row + 1] as usize)
            };
            match &children[..] {
                [keys, values] => {
                    write_parts(out, |out| write(out, keys), |out| write(out, values))
                }
                elements => write(out, &elements[0]),
            }
        });
        Ok(Some((array, levels)))
    }
}

/// Where each array's elements begin, and last where they all end.
fn offsets(levels: &Levels, arrays: Option<Vec<u32>>, elements: Option<Vec<u32>>) -> Vec<u32> {
    let entries = levels.definitions.len() as u32;
    let mut starts = arrays.unwrap_or_else(|| (0..entries).collect());
    starts.push(entries);
    let Some(elements) = elements else { return starts };
    let mut before = vec![0; entries as usize + 1];
    elements.iter().for_each(|&entry| before[entry as usize + 1] = 1);
    (1..before.len()).for_each(|entry| before[entry] += before[entry - 1]);
    gather(&before, &starts)
}

/// Puts the values in the rows that are defined.
fn spread(
    data_type: DataType,
    values: Option<&Array>,
    definitions: &[u8],
    defined: u8,
) -> Result<Array> {
    let count = count(definitions, defined);
    match values {
        None if count == 0 => Ok(Array::null(data_type, definitions.len())),
        Some(values) if values.len() == count && count == definitions.len() => Ok(values.clone()),
        Some(values) if values.len() == count => {
            let (mut seen, valid) = (0, definitions.iter().map(|&level| level == defined));
            let indices = valid.clone().map(|valid| {
                seen += u32::from(valid);
                seen.max(1) - 1
            });
            Ok(values.take(&indices.collect::<Vec<_>>()).with_nulls(Some(valid.collect())))
        }
        _ => Err(damaged("levels disagree")),
    }
}
