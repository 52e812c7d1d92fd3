use std::cmp::Ordering;
use std::sync::Arc;

use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, NullBuffer};

use crate::selection::gather;
use crate::{DataType, Native, view, with_integer, with_native, with_slot};

pub type ArrayRef = Arc<Array>;

/// Values in slots of one width. A null's slot holds any valid value; a null boolean's holds false.
#[derive(Clone, Debug)]
pub struct Array {
    data_type: DataType,
    len: usize,
    values: Buffer,
    nulls: Option<NullBuffer>,
    /// The buffers that views point into.
    data: Option<Arc<[Buffer]>>,
}

impl Array {
    pub fn new<T: ArrowNativeType>(data_type: DataType, values: Vec<T>) -> Self {
        assert_eq!(size_of::<T>(), data_type.width());
        Self::from_buffers(data_type, Buffer::from_vec(values), Vec::new())
    }

    pub fn from_buffers(data_type: DataType, values: Buffer, data: Vec<Buffer>) -> Self {
        let data = (!data.is_empty()).then(|| data.into());
        Self { data_type, len: values.len() / data_type.width(), values, nulls: None, data }
    }

    /// Byte strings that lie end to end, given where each ends.
    pub fn from_ends(data_type: DataType, bytes: Vec<u8>, ends: &[u32]) -> Self {
        let (mut start, mut long) = (0, false);
        let views = ends.iter().map(|&end| {
            let len = end as usize - std::mem::replace(&mut start, end as usize);
            long |= len > view::MAX_INLINE;
            view::new(&bytes, end as usize - len, len, 0)
        });
        let views = Buffer::from_vec(views.collect::<Vec<_>>());
        Self::from_buffers(
            data_type,
            views,
            long.then(|| Buffer::from_vec(bytes)).into_iter().collect(),
        )
    }

    pub fn from_options<T: ArrowNativeType>(
        data_type: DataType,
        values: impl Iterator<Item = Option<T>> + Clone,
    ) -> Self {
        let slots: Vec<T> = values.clone().map(Option::unwrap_or_default).collect();
        let mut valid = values.map(|value| value.is_some());
        let nulls = BooleanBuffer::collect_bool(slots.len(), |_| valid.next() == Some(true));
        Self::new(data_type, slots).with_nulls(Some(nulls.into()))
    }

    pub fn booleans(values: impl Iterator<Item = bool>) -> Self {
        Self::new(DataType::Boolean, values.map(i8::from).collect())
    }

    pub fn null(data_type: DataType, len: usize) -> Self {
        with_slot!(data_type, T => Self::new(data_type, vec![0 as T; len]))
            .with_nulls(Some(NullBuffer::new_null(len)))
    }

    /// Makes the rows that are null in `nulls` null too.
    pub fn with_nulls(mut self, nulls: Option<NullBuffer>) -> Self {
        let Some(nulls) = nulls.filter(|nulls| nulls.null_count() > 0) else { return self };
        assert_eq!(nulls.len(), self.len);
        if self.data_type == DataType::Boolean {
            let mut values = self.values::<i8>().to_vec();
            (!nulls.inner()).set_indices().for_each(|row| values[row] = 0);
            self.values = Buffer::from_vec(values);
        }
        self.nulls = NullBuffer::union(self.nulls.as_ref(), Some(&nulls));
        self
    }

    /// The same slots as another type that is stored alike.
    pub fn with_type(self, data_type: DataType) -> Self {
        assert_eq!(self.data_type.width(), data_type.width());
        Self { data_type, ..self }
    }

    pub fn data_type(&self) -> DataType {
        self.data_type
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// `None` unless some row is null.
    pub fn nulls(&self) -> Option<&NullBuffer> {
        self.nulls.as_ref()
    }

    #[inline]
    pub fn is_valid(&self, row: usize) -> bool {
        self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row))
    }

    /// Calls `visit` with each row that is not null.
    #[inline]
    pub fn for_each_valid(&self, visit: impl FnMut(usize)) {
        match &self.nulls {
            None => (0..self.len).for_each(visit),
            Some(nulls) => nulls.valid_indices().for_each(visit),
        }
    }

    /// Calls `visit` with each row that is null.
    #[inline]
    pub fn for_each_null(&self, visit: impl FnMut(usize)) {
        if let Some(nulls) = &self.nulls {
            (!nulls.inner()).set_indices().for_each(visit);
        }
    }

    #[inline]
    pub fn values<T: ArrowNativeType>(&self) -> &[T] {
        self.values.typed_data()
    }

    /// The slots of a type that fits a long, as longs.
    pub fn longs(&self) -> Vec<i64> {
        with_integer!(self.data_type,
            T => self.values::<T>().iter().map(|&value| value as i64).collect(),
            _ => unreachable!("{:?} does not fit a long", self.data_type))
    }

    /// Whether any view may point outside itself.
    pub fn has_data(&self) -> bool {
        self.data.is_some()
    }

    /// The bytes of one of this array's views.
    #[inline]
    pub fn resolve<'a>(&'a self, view: &'a u128) -> &'a [u8] {
        view::bytes(view, |buffer| &self.data.as_deref().unwrap_or_default()[buffer])
    }

    #[inline]
    pub fn bytes(&self, row: usize) -> &[u8] {
        self.resolve(&self.values::<u128>()[row])
    }

    pub fn iter_bytes(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        self.values::<u128>().iter().map(|view| self.resolve(view))
    }

    /// Compares two values that are not null, as Spark does.
    pub fn compare(&self, row: usize, other: &Self, other_row: usize) -> Ordering {
        with_native!(self.data_type,
            T => self.values::<T>()[row].compare(other.values::<T>()[other_row]),
            view => self.bytes(row).cmp(other.bytes(other_row)))
    }

    pub fn slice(&self, offset: usize, len: usize) -> Self {
        let width = self.data_type.width();
        let nulls = self.nulls.as_ref().map(|nulls| nulls.slice(offset, len));
        self.rearranged(self.values.slice_with_length(offset * width, len * width), nulls)
    }

    pub fn take(&self, indices: &[u32]) -> Self {
        let values =
            with_slot!(self.data_type, T => Buffer::from_vec(gather(self.values::<T>(), indices)));
        self.rearranged(values, self.take_nulls(indices))
    }

    /// The nulls of `self.take(indices)`.
    pub fn take_nulls(&self, indices: &[u32]) -> Option<NullBuffer> {
        let nulls = self.nulls.as_ref()?;
        let last = self.len - 1;
        // Dictionaries keep their one null at the end, and this loop vectorises.
        let valid = if nulls.null_count() == 1 && nulls.is_null(last) {
            pack_bits(indices, |index| index != last as u32)
        } else {
            let (bits, offset) = (nulls.validity(), nulls.offset());
            pack_bits(indices, |index| {
                let bit = index as usize + offset;
                bits[bit / 8] >> (bit % 8) & 1 == 1
            })
        };
        Some(NullBuffer::new(valid)).filter(|nulls| nulls.null_count() > 0)
    }

    /// The first value, `len` times.
    pub fn repeat(&self, len: usize) -> Self {
        let values =
            with_slot!(self.data_type, T => Buffer::from_vec(vec![self.values::<T>()[0]; len]));
        self.rearranged(values, (!self.is_valid(0)).then(|| NullBuffer::new_null(len)))
    }

    /// The bytes of memory that the array keeps alive.
    pub fn size(&self) -> usize {
        let data = self.data.iter().flat_map(|data| data.iter());
        self.values.len() + self.len / 8 + data.map(Buffer::len).sum::<usize>()
    }

    /// Whether the two are one array, or have their strings in one buffer.
    pub(crate) fn shares_data(&self, other: &Self) -> bool {
        let last = |array: &Self| array.data.as_ref()?.last().map(Buffer::as_ptr);
        std::ptr::eq(self, other) || last(self).is_some() && last(self) == last(other)
    }

    /// Other views into this array's buffers.
    pub(crate) fn with_views(&self, data_type: DataType, views: Vec<u128>) -> Self {
        let long = views.iter().any(|&view| view::len(view) > view::MAX_INLINE);
        Self { data: self.data.clone().filter(|_| long), ..Self::new(data_type, views) }
    }

    fn rearranged(&self, values: Buffer, nulls: Option<NullBuffer>) -> Self {
        Self {
            data_type: self.data_type,
            len: values.len() / self.data_type.width(),
            values,
            nulls: nulls.filter(|nulls| nulls.null_count() > 0),
            data: self.data.clone(),
        }
    }
}

#[inline]
fn pack_bits(indices: &[u32], test: impl Fn(u32) -> bool) -> BooleanBuffer {
    let pack = |chunk: &[u32]| {
        let bits = chunk.iter().enumerate().map(|(bit, &index)| (test(index) as u32) << bit);
        bits.fold(0, |word, bit| word | bit)
    };
    let (chunks, rest) = indices.as_chunks::<32>();
    let words: Vec<u32> = chunks.iter().map(|chunk| pack(chunk)).chain([pack(rest)]).collect();
    BooleanBuffer::new(Buffer::from_vec(words), 0, indices.len())
}
