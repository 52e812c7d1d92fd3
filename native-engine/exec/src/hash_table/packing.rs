//! Packs the columns of a key into words. Strings arrive as their numbers.

use ferro_vector::{Array, ArrayRef, DataType, NullBuffer, Physical, with_slot};

use super::Nulls;
use super::interner::null_numbers;

pub struct Layout {
    pub words: usize,
    fields: Vec<Field>,
    nulls: Nulls,
}

/// Positions are in bits from the start of the key.
struct Field {
    data_type: DataType,
    is_string: bool,
    position: usize,
    null_position: Option<usize>,
}

impl Layout {
    pub fn new(types: &[DataType], nulls: Nulls) -> Self {
        let field = |data_type: &DataType| Field {
            data_type: if data_type.is_view() { DataType::Int } else { *data_type },
            is_string: data_type.is_view(),
            position: 0,
            null_position: None,
        };
        let mut fields: Vec<Field> = types.iter().map(field).collect();
        // Widths are powers of two, so widest first leaves none across two words.
        let mut widest_first: Vec<_> = fields.iter_mut().collect();
        widest_first.sort_by_key(|field| std::cmp::Reverse(field.data_type.width()));
        let mut bits = 0;
        for field in widest_first {
            field.position = bits;
            bits += 8 * field.data_type.width();
        }
        if nulls == Nulls::Equal && types.len() > 1 {
            for field in fields.iter_mut().filter(|field| !field.is_string) {
                field.null_position = Some(bits);
                bits += 1;
            }
        }
        Self { words: bits.div_ceil(64).max(1), fields, nulls }
    }

    /// The packed keys, and as nulls, the rows that have no packed form.
    pub fn pack(&self, columns: &[ArrayRef], len: usize) -> (Vec<u64>, Option<NullBuffer>) {
        let mut unpacked = None;
        for (field, column) in self.fields.iter().zip(columns) {
            let nulls = match field.null_position {
                None if field.is_string && self.nulls == Nulls::Distinct => null_numbers(column),
                None => column.nulls().cloned(),
                Some(_) => None,
            };
            unpacked = NullBuffer::union(unpacked.as_ref(), nulls.as_ref());
        }
        if let [column] = columns
            && column.data_type().fits_long()
        {
            return (column.longs().into_iter().map(|key| key as u64).collect(), unpacked);
        }
        let mut keys = vec![0u64; len * self.words];
        for (field, column) in self.fields.iter().zip(columns) {
            let (word, shift, mask) = field.location();
            let rows = keys.chunks_exact_mut(self.words);
            let wide = field.data_type.physical() == Physical::I128;
            with_slot!(field.data_type, T => for (key, &value) in rows.zip(column.values::<T>()) {
                key[word] |= (value as u64 & mask) << shift;
                if size_of::<T>() > 8 {
                    key[word + 1] = (value as i128 >> 64) as u64;
                }
            });
            if let Some(position) = field.null_position {
                column.for_each_null(|row| {
                    let key = &mut keys[row * self.words..];
                    key[word..=word + wide as usize]
                        .iter_mut()
                        .for_each(|w| *w &= !(mask << shift));
                    key[position / 64] |= 1 << (position % 64);
                });
            }
        }
        (keys, unpacked)
    }

    pub fn unpack<'a>(&'a self, keys: &'a [u64]) -> impl Iterator<Item = Array> + 'a {
        self.fields.iter().map(|field| {
            let (word, shift, _) = field.location();
            let rows = keys.chunks_exact(self.words);
            let valid =
                |at: usize| rows.clone().map(|key| key[at / 64] >> (at % 64) & 1 == 0).collect();
            let nulls = field.null_position.map(valid);
            with_slot!(field.data_type, T => {
                let values = rows.map(|key| match size_of::<T>() {
                    16 => ((key[word + 1] as i128) << 64 | key[word] as i128) as T,
                    _ => (key[word] >> shift) as T,
                });
                Array::new(field.data_type, values.collect())
            })
            .with_nulls(nulls)
        })
    }
}

impl Field {
    /// The word, the shift within it, and the mask of the value's bits before that shift.
    fn location(&self) -> (usize, usize, u64) {
        (
            self.position / 64,
            self.position % 64,
            u64::MAX >> (64 - 8 * self.data_type.width().min(8)),
        )
    }
}
