use arrow_buffer::{ArrowNativeType, Buffer, MutableBuffer, NullBufferBuilder};

use crate::{Array, Batch, DataType, NullBuffer, view};

/// A data buffer is closed at this size, far below the limit of a view's offset.
pub(crate) const DATA_BUFFER_BYTES: usize = 16 << 20;

/// Collects values into one array that owns all of its bytes.
#[derive(Debug)]
pub struct ArrayBuilder {
    data_type: DataType,
    values: MutableBuffer,
    nulls: NullBufferBuilder,
    closed_data: Vec<Buffer>,
    data: Vec<u8>,
}

impl ArrayBuilder {
    pub fn new(data_type: DataType) -> Self {
        Self {
            data_type,
            values: MutableBuffer::new(0),
            nulls: NullBufferBuilder::new(0),
            closed_data: Vec::new(),
            data: Vec::new(),
        }
    }

    pub fn data_type(&self) -> DataType {
        self.data_type
    }

    pub fn len(&self) -> usize {
        self.nulls.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes of memory held.
    pub fn size(&self) -> usize {
        let closed: usize = self.closed_data.iter().map(Buffer::capacity).sum();
        self.values.capacity() + self.len() / 8 + closed + self.data.capacity()
    }

    pub fn push_null(&mut self) {
        self.values.extend_zeros(self.data_type.width());
        self.nulls.append_null();
    }

    #[inline]
    pub fn push<T: ArrowNativeType>(&mut self, value: T) {
        self.values.push(value);
        self.nulls.append_non_null();
    }

    pub fn push_option(&mut self, bytes: Option<&[u8]>) {
        match bytes {
            Some(bytes) => self.push_bytes(bytes),
            None => self.push_null(),
        }
    }

    #[inline]
    pub fn push_bytes(&mut self, bytes: &[u8]) {
        let mut view = view::new(bytes, 0, bytes.len(), 0);
        if bytes.len() > view::MAX_INLINE {
            view = self.copy(view, bytes);
        }
        self.push(view);
    }

    #[inline]
    pub fn view(&self, row: usize) -> &u128 {
        &self.values.typed_data()[row]
    }

    #[inline]
    pub fn bytes(&self, row: usize) -> &[u8] {
        view::bytes(self.view(row), |buffer| self.closed_data.get(buffer).map_or(&self.data, |b| b))
    }

    /// Adds `len` zeroed slots for the caller to fill.
    pub fn extend<T: ArrowNativeType>(
        &mut self,
        len: usize,
        nulls: Option<&NullBuffer>,
    ) -> &mut [T] {
        let start = self.len();
        self.append_nulls(len, nulls);
        self.values.extend_zeros(len * self.data_type.width());
        &mut self.values.typed_data_mut()[start..]
    }

    /// Adds strings of the given lengths, which lie end to end in `bytes`.
    pub fn extend_strings(&mut self, lengths: &[i32], bytes: &[u8], nulls: Option<&NullBuffer>) {
        let mut base = 0;
        if lengths.iter().any(|&len| len as usize > view::MAX_INLINE) {
            base = view::location(self.copy(0, bytes)).1;
        }
        let buffer = self.closed_data.len();
        let mut start = 0;
        for (slot, &len) in self.extend::<u128>(lengths.len(), nulls).iter_mut().zip(lengths) {
            let len = len as usize;
            *slot = view::new(bytes, start, len, buffer);
            if len > view::MAX_INLINE {
                *slot = view::relocate(*slot, buffer, base + start);
            }
            start += len;
        }
    }

    pub fn append(&mut self, array: &Array) {
        self.append_nulls(array.len(), array.nulls());
        if !array.has_data() {
            return self.values.extend_from_slice(array.values::<u8>());
        }
        self.values.reserve(array.len() * size_of::<u128>());
        for view in array.values::<u128>() {
            let long = view::len(*view) > view::MAX_INLINE;
            let view = if long { self.copy(*view, array.resolve(view)) } else { *view };
            self.values.push(view);
        }
    }

    /// Takes the values, and leaves the builder empty.
    pub fn finish(&mut self) -> Array {
        let mut built = std::mem::replace(self, Self::new(self.data_type));
        if !built.data.is_empty() {
            built.closed_data.push(Buffer::from_vec(built.data));
        }
        Array::from_buffers(built.data_type, built.values.into(), built.closed_data)
            .with_nulls(built.nulls.finish())
    }

    fn append_nulls(&mut self, len: usize, nulls: Option<&NullBuffer>) {
        match nulls {
            Some(nulls) => self.nulls.append_buffer(nulls),
            None => self.nulls.append_n_non_nulls(len),
        }
    }

    /// Copies `bytes` in, and points `view` at the copy.
    #[inline]
    fn copy(&mut self, view: u128, bytes: &[u8]) -> u128 {
        if self.data.len() + bytes.len() > DATA_BUFFER_BYTES && !self.data.is_empty() {
            self.closed_data.push(Buffer::from_vec(std::mem::take(&mut self.data)));
        }
        let offset = self.data.len();
        self.data.extend_from_slice(bytes);
        view::relocate(view, self.closed_data.len(), offset)
    }
}

/// Concatenates batches, ignoring any failures in them.
#[derive(Debug)]
pub struct BatchBuilder {
    pub columns: Vec<ArrayBuilder>,
    pub len: usize,
}

impl BatchBuilder {
    pub fn new(types: &[DataType]) -> Self {
        Self { columns: types.iter().copied().map(ArrayBuilder::new).collect(), len: 0 }
    }

    pub fn append(&mut self, batch: &Batch) {
        for (builder, column) in self.columns.iter_mut().zip(&batch.columns) {
            builder.append(&column.flatten());
        }
        self.len += batch.len;
    }

    pub fn size(&self) -> usize {
        self.columns.iter().map(ArrayBuilder::size).sum()
    }

    /// Takes the rows as flat columns, and leaves the builder empty.
    pub fn finish(&mut self) -> Batch {
        let columns = self.columns.iter_mut().map(|builder| builder.finish().into());
        Batch::new(columns.collect(), std::mem::take(&mut self.len))
    }
}
