//! Lists of row numbers.

use arrow_buffer::ScalarBuffer;

pub type Indices = ScalarBuffer<u32>;

#[inline]
pub fn gather<T: Copy>(values: &[T], indices: &[u32]) -> Vec<T> {
    // One check that vectorises is quicker than one for each value.
    let greatest = indices.iter().fold(0, |greatest, &index| index.max(greatest));
    assert!(indices.is_empty() || (greatest as usize) < values.len());
    // SAFETY: no index is greater than the one that was checked.
    indices.iter().map(|&index| unsafe { *values.get_unchecked(index as usize) }).collect()
}

/// The positions of the items that are true, without a branch on any of them.
#[inline]
pub fn positions(flags: impl ExactSizeIterator<Item = bool>) -> Vec<u32> {
    let mut selected = vec![0; flags.len()];
    let mut count = 0;
    for (position, flag) in flags.enumerate() {
        selected[count] = position as u32;
        count += flag as usize;
    }
    selected.truncate(count);
    selected
}

/// The positions of the bytes that are 1 among bytes that are 0 or 1, eight at a time.
pub fn true_positions(flags: &[i8]) -> Vec<u32> {
    /// For each mask of eight bits, the positions of those that are set.
    static SET_BITS: [[u32; 8]; 256] = {
        let mut table = [[0; 8]; 256];
        let mut entry = 0;
        while entry < 256 * 8 {
            let (mask, bit) = (entry / 8usize, entry % 8);
            if mask >> bit & 1 == 1 {
                table[mask][(mask & ((1 << bit) - 1)).count_ones() as usize] = bit as u32;
            }
            entry += 1;
        }
        table
    };
    let mut selected = vec![0; flags.len()];
    let mut count = 0;
    let (chunks, rest) = flags.as_chunks::<8>();
    for (number, chunk) in chunks.iter().enumerate() {
        let word = u64::from_le_bytes(chunk.map(|flag| flag as u8));
        let mask = (word.wrapping_mul(0x0102_0408_1020_4080) >> 56) as usize;
        let rows = SET_BITS[mask].map(|bit| bit + 8 * number as u32);
        selected[count..count + 8].copy_from_slice(&rows);
        count += mask.count_ones() as usize;
    }
    selected.truncate(count);
    let rest = (8 * chunks.len() as u32..).zip(rest);
    selected.extend(rest.filter(|(_, flag)| **flag != 0).map(|(row, _)| row));
    selected
}

/// Orders rows by their group, stably. Returns the rows, and where each group starts among them,
/// with the end of the last as a final entry. Rows whose group is `groups` or more are left out.
pub fn group_rows(group_of_row: &[u32], groups: usize) -> (Vec<u32>, Vec<u32>) {
    let mut starts = vec![0u32; groups + 2];
    for &group in group_of_row.iter().filter(|&&group| (group as usize) < groups) {
        starts[group as usize + 2] += 1;
    }
    for group in 2..starts.len() {
        starts[group] += starts[group - 1];
    }
    let mut rows = vec![0; starts[groups + 1] as usize];
    for (row, &group) in group_of_row.iter().enumerate() {
        if (group as usize) < groups {
            let next = &mut starts[group as usize + 1];
            rows[*next as usize] = row as u32;
            *next += 1;
        }
    }
    starts.pop();
    (rows, starts)
}
