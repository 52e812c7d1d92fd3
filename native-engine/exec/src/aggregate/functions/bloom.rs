//! Builds the Bloom filter for one of Spark's runtime filters.

use ferro_expr::functions::bloom::BloomLayout;
use ferro_vector::{Array, ArrayRef, DataType, Result};

use super::kept::Kept;
use crate::aggregate::fold::{Bytes, Fold};

pub struct Bloom {
    pub header: Vec<u8>,
    pub layout: BloomLayout,
}

impl Fold for Bloom {
    type Input = i64;
    type State = Bytes;

    fn initial(&self) -> Bytes {
        let mut filter = self.header.clone();
        filter.resize(self.layout.len(), 0);
        Bytes(filter)
    }

    fn update(&self, filter: &mut Bytes, item: i64) {
        self.layout.bits(item).for_each(|(byte, mask)| filter.0[byte] |= mask);
    }

    fn merge(&self, filter: &mut Bytes, later: &Bytes) {
        filter.0.iter_mut().zip(&later.0).for_each(|(byte, later)| *byte |= later);
    }

    fn read<'a>(&'a self, buffers: &'a [ArrayRef]) -> impl Fn(usize) -> Bytes + 'a {
        |row| Bytes::keep(buffers[0].bytes(row))
    }

    fn write(&self, filters: &[Bytes]) -> Result<Vec<Array>> {
        Ok(vec![Bytes::array(DataType::Binary, filters.iter().map(Some))])
    }

    fn heap_size(&self, filter: &Bytes) -> usize {
        filter.0.len()
    }
}
