//! The decoder's two inner loops, each with an AVX2 form and a portable one.

#[cfg(target_feature = "avx2")]
use std::arch::x86_64::*;

/// The value of `width` bits, at most 32, that starts at a bit of `data`. Zeros follow the data.
#[inline]
pub fn extract(data: &[u8], bit: usize, width: usize) -> u32 {
    let rest = data.get(bit / 8..).unwrap_or_default();
    let word = rest.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; 8];
        padded[..rest.len()].copy_from_slice(rest);
        padded
    });
    (u64::from_le_bytes(word) >> (bit % 8) & ((1 << width) - 1)) as u32
}

/// Unpacks groups of eight values of one width.
pub struct Unpacker {
    width: usize,
    /// For each value, the four bytes that hold it, within its half of the group.
    #[cfg(target_feature = "avx2")]
    bytes: [u8; 32],
    #[cfg(target_feature = "avx2")]
    shifts: [u32; 8],
}

impl Unpacker {
    pub fn new(width: usize) -> Self {
        #[cfg(target_feature = "avx2")]
        let first_bit = |value: usize| value * width - if value < 4 { 0 } else { width / 2 * 8 };
        Self {
            width,
            #[cfg(target_feature = "avx2")]
            bytes: std::array::from_fn(|byte| (first_bit(byte / 4) / 8 + byte % 4) as u8),
            #[cfg(target_feature = "avx2")]
            shifts: std::array::from_fn(|value| (first_bit(value) % 8) as u32),
        }
    }

    #[inline]
    pub fn unpack(&self, data: &[u8], groups: &mut [[u32; 8]]) {
        let width = self.width;
        for (number, group) in groups.iter_mut().enumerate() {
            let start = number * width;
            #[cfg(target_feature = "avx2")]
            if let Some(window) = data.get(start..start + 32).filter(|_| width <= 25) {
                // SAFETY: the two loads end at most 12 + 16 bytes into the window of 32, and the
                // tables and the group are 32 bytes each.
                unsafe {
                    let (low, high) = (window.as_ptr(), window.as_ptr().add(width / 2));
                    let packed = _mm256_loadu2_m128i(high.cast(), low.cast());
                    let spread =
                        _mm256_shuffle_epi8(packed, _mm256_loadu_si256(self.bytes.as_ptr().cast()));
                    let values =
                        _mm256_srlv_epi32(spread, _mm256_loadu_si256(self.shifts.as_ptr().cast()));
                    let values = _mm256_and_si256(values, _mm256_set1_epi32((1 << width) - 1));
                    _mm256_storeu_si256(group.as_mut_ptr().cast(), values);
                }
                continue;
            }
            *group = std::array::from_fn(|value| extract(data, 8 * start + value * width, width));
        }
    }
}

/// Spreads `dense` over the rows whose bit is set, and gives `filler` to the others.
/// `dense` has eight more entries than there are such rows.
pub fn spread(dense: &[u32], valid: &[u8], filler: u32) -> Vec<u32> {
    /// For each mask, each row's position among the set bits, or -1.
    static SOURCES: [[i32; 8]; 256] = {
        let mut table = [[-1; 8]; 256];
        let mut entry = 0;
        while entry < 256 * 8 {
            let (mask, bit) = (entry / 8usize, entry % 8);
            if mask >> bit & 1 == 1 {
                table[mask][bit] = (mask & ((1 << bit) - 1)).count_ones() as i32;
            }
            entry += 1;
        }
        table
    };
    let mut next = 0;
    let groups = valid.iter().map(|&mask| -> [u32; 8] {
        let (window, sources) = (&dense[next..next + 8], &SOURCES[mask as usize]);
        next += mask.count_ones() as usize;
        #[cfg(target_feature = "avx2")]
        // SAFETY: the window and the table's row are 32 bytes each, as is the result.
        unsafe {
            let sources = _mm256_loadu_si256(sources.as_ptr().cast());
            let values =
                _mm256_permutevar8x32_epi32(_mm256_loadu_si256(window.as_ptr().cast()), sources);
            std::mem::transmute(_mm256_blendv_epi8(
                values,
                _mm256_set1_epi32(filler as i32),
                sources,
            ))
        }
        #[cfg(not(target_feature = "avx2"))]
        sources.map(|source| window.get(source as usize).copied().unwrap_or(filler))
    });
    groups.collect::<Vec<_>>().into_flattened()
}
