//! Functions whose state is one value of the input's type.

use std::cmp::Ordering;
use std::marker::PhantomData;

use ferro_vector::nested::{field, write_struct};
use ferro_vector::{Array, ArrayBuilder, ArrayRef, DataType, Native, Result};

use crate::aggregate::fold::{Bytes, Element, Fold};

/// An element that a state can keep.
pub trait Kept: Element + Clone + Send + Sync + 'static {
    fn keep(value: Self::Ref<'_>) -> Self;
    fn lend(&self) -> Self::Ref<'_>;
    fn order(value: &Self::Ref<'_>, kept: &Self) -> Ordering;
    fn array<'a>(
        data_type: DataType,
        values: impl Iterator<Item = Option<&'a Self>> + Clone,
    ) -> Array;

    fn heap_size(&self) -> usize {
        0
    }

    fn optional<'a>(array: &'a Array) -> impl Fn(usize) -> Option<Self> + 'a {
        let value = Self::reader(array);
        move |row| array.is_valid(row).then(|| Self::keep(value(row)))
    }
}

impl<T: Native> Kept for T {
    fn keep(value: T) -> T {
        value
    }

    fn lend(&self) -> T {
        *self
    }

    fn order(value: &T, kept: &T) -> Ordering {
        value.compare(*kept)
    }

    fn array<'a>(
        data_type: DataType,
        values: impl Iterator<Item = Option<&'a T>> + Clone,
    ) -> Array {
        Array::from_options(data_type, values.map(Option::<&T>::copied))
    }
}

impl Kept for Bytes {
    fn keep(value: &[u8]) -> Self {
        Self(value.into())
    }

    fn lend(&self) -> &[u8] {
        &self.0
    }

    fn order(value: &&[u8], kept: &Self) -> Ordering {
        (*value).cmp(&kept.0[..])
    }

    fn array<'a>(data_type: DataType, values: impl Iterator<Item = Option<&'a Self>>) -> Array {
        let mut builder = ArrayBuilder::new(data_type);
        values.for_each(|value| builder.push_option(value.map(Self::lend)));
        builder.finish()
    }

    fn heap_size(&self) -> usize {
        self.0.capacity()
    }
}

/// `min` or `max`. Of equal values the first stays.
pub struct Extreme<T> {
    pub result: DataType,
    pub wins: Ordering,
    pub value: PhantomData<T>,
}

impl<T: Kept> Fold for Extreme<T> {
    type Input = T;
    type State = Option<T>;

    fn initial(&self) -> Option<T> {
        None
    }

    #[inline]
    fn update(&self, best: &mut Option<T>, value: T::Ref<'_>) {
        if best.as_ref().is_none_or(|best| T::order(&value, best) == self.wins) {
            *best = Some(T::keep(value));
        }
    }

    fn merge(&self, best: &mut Option<T>, later: &Option<T>) {
        if let Some(later) = later {
            self.update(best, later.lend());
        }
    }

    fn read<'a>(&'a self, buffers: &'a [ArrayRef]) -> impl Fn(usize) -> Option<T> + 'a {
        T::optional(&buffers[0])
    }

    fn write(&self, states: &[Option<T>]) -> Result<Vec<Array>> {
        Ok(vec![T::array(self.result, states.iter().map(Option::as_ref))])
    }

    fn heap_size(&self, state: &Option<T>) -> usize {
        state.as_ref().map_or(0, T::heap_size)
    }
}

/// `first` or `last`. The buffer is the value, and whether it has been set.
pub struct Edge<T> {
    pub result: DataType,
    pub last: bool,
    pub sees_nulls: bool,
    pub value: PhantomData<T>,
}

impl<T: Kept> Fold for Edge<T> {
    type Input = T;
    type State = Option<Option<T>>;

    fn initial(&self) -> Self::State {
        None
    }

    fn update(&self, state: &mut Self::State, value: T::Ref<'_>) {
        if self.last || state.is_none() {
            *state = Some(Some(T::keep(value)));
        }
    }

    fn sees_nulls(&self) -> bool {
        self.sees_nulls
    }

    fn update_null(&self, state: &mut Self::State) {
        self.merge(state, &self.sees_nulls.then_some(None));
    }

    fn merge(&self, state: &mut Self::State, later: &Self::State) {
        if later.is_some() && (self.last || state.is_none()) {
            state.clone_from(later);
        }
    }

    fn read<'a>(&'a self, buffers: &'a [ArrayRef]) -> impl Fn(usize) -> Self::State + 'a {
        let (value, set) = (T::optional(&buffers[0]), buffers[1].values::<i8>());
        move |row| (set[row] == 1).then(|| value(row))
    }

    fn write(&self, states: &[Self::State]) -> Result<Vec<Array>> {
        let values = states.iter().map(|state| state.as_ref()?.as_ref());
        Ok(vec![T::array(self.result, values), Array::booleans(states.iter().map(Option::is_some))])
    }

    fn heap_size(&self, state: &Self::State) -> usize {
        state.iter().flatten().map(T::heap_size).sum()
    }
}

pub struct Bitwise<T> {
    pub result: DataType,
    pub combine: fn(T, T) -> T,
}

impl<T: Native> Fold for Bitwise<T> {
    type Input = T;
    type State = Option<T>;

    fn initial(&self) -> Option<T> {
        None
    }

    fn update(&self, bits: &mut Option<T>, value: T) {
        *bits = Some(bits.map_or(value, |bits| (self.combine)(bits, value)));
    }

    fn merge(&self, bits: &mut Option<T>, later: &Option<T>) {
        later.iter().for_each(|&later| self.update(bits, later));
    }

    fn read<'a>(&'a self, buffers: &'a [ArrayRef]) -> impl Fn(usize) -> Option<T> + 'a {
        T::optional(&buffers[0])
    }

    fn write(&self, states: &[Option<T>]) -> Result<Vec<Array>> {
        Ok(vec![Array::from_options(self.result, states.iter().copied())])
    }
}

/// `max_by` or `min_by`, over structs of the value and what it is ordered by. Of equals the last stays.
pub struct ExtremeBy {
    pub types: &'static [DataType],
    pub loses: Ordering,
}

impl Fold for ExtremeBy {
    type Input = Bytes;
    /// Empty before the first row whose order is not null.
    type State = Vec<u8>;

    fn initial(&self) -> Vec<u8> {
        Vec::new()
    }

    fn update(&self, best: &mut Vec<u8>, pair: &[u8]) {
        let order = field(self.types, pair, 1);
        if !order.is_null()
            && (best.is_empty()
                || order.compare(field(self.types, best, 1), self.types[1]) != self.loses)
        {
            pair.clone_into(best);
        }
    }

    fn merge(&self, best: &mut Vec<u8>, later: &Vec<u8>) {
        if !later.is_empty() {
            self.update(best, later);
        }
    }

    fn read<'a>(&'a self, buffers: &'a [ArrayRef]) -> impl Fn(usize) -> Vec<u8> + 'a {
        |row| {
            let mut pair = Vec::new();
            write_struct(&mut pair, self.types, buffers.iter().map(|buffer| buffer.value(row)));
            pair
        }
    }

    fn write(&self, states: &[Vec<u8>]) -> Result<Vec<Array>> {
        let column = |number: usize| {
            let values = states
                .iter()
                .map(|pair| (!pair.is_empty()).then(|| field(self.types, pair, number)).into());
            Array::from_values(self.types[number], values)
        };
        Ok(vec![column(0), column(1)])
    }

    fn heap_size(&self, state: &Vec<u8>) -> usize {
        state.capacity()
    }
}
