//! Narrows a join without keys whose condition implies that two intervals overlap, as with
//! `point BETWEEN low AND high`. The condition still decides each candidate.

use std::ops::Range;

use ferro_vector::{Array, Native, with_float};

/// The columns at the ends of one side's interval. They are integers or floats.
pub type Ends = [usize; 2];

/// Build rows in the order of their low ends.
pub struct BandIndex {
    pub rows: Vec<u32>,
    lows: Vec<i64>,
    /// The greatest high end so far.
    reach: Vec<i64>,
}

impl BandIndex {
    pub fn new(low: &Array, high: &Array) -> Self {
        let (lows, highs) = (keys(low), keys(high));
        let rows = (0..low.len()).filter(|&row| low.is_valid(row) && high.is_valid(row));
        let mut rows: Vec<u32> = rows.map(|row| row as u32).collect();
        rows.sort_by_key(|&row| lows[row as usize]);
        let reach = rows.iter().scan(i64::MIN, |reach, &row| {
            *reach = highs[row as usize].max(*reach);
            Some(*reach)
        });
        let lows = rows.iter().map(|&row| lows[row as usize]).collect();
        Self { lows, reach: reach.collect(), rows }
    }

    /// For each probe row, the positions in `rows` of all that may overlap it.
    pub fn candidates(&self, low: &Array, high: &Array) -> Vec<Range<u32>> {
        let ranges = keys(low).into_iter().zip(keys(high)).map(|(low, high)| {
            let start = self.reach.partition_point(|&reach| reach < low);
            start as u32..self.lows.partition_point(|&own| own <= high).max(start) as u32
        });
        let mut ranges: Vec<_> = ranges.collect();
        [low, high].iter().for_each(|end| end.for_each_null(|row| ranges[row] = 0..0));
        ranges
    }
}

fn keys(array: &Array) -> Vec<i64> {
    with_float!(array.data_type(),
        T => array.values::<T>().iter().map(|value| value.key() as i64).collect(),
        _ => array.longs())
}
