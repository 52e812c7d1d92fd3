//! Turns an aggregate's logic for one state into a function over groups and over window frames.

use std::ops::Range;

use ferro_vector::{Array, ArrayRef, DataType, Native, Result, Value, Vector};

use crate::Context;

/// An aggregate function bound to its types.
pub trait Function: Send + Sync {
    /// The types of Spark's buffer for it.
    fn buffer_types(&self) -> Vec<DataType>;

    fn may_raise(&self) -> bool;

    fn accumulator(&self) -> Box<dyn Accumulator + '_>;

    /// The buffer for each frame of `input`. Neither end of a frame lies before that of the last.
    fn over_frames(&self, cx: Context, input: &Vector, frames: &[Range<u32>])
    -> Result<Vec<Array>>;
}

/// A state for each group. Where `groups` is `None`, every row belongs to the first.
pub trait Accumulator {
    fn resize(&mut self, groups: usize);
    fn update(&mut self, groups: Option<&[u32]>, input: &Vector);
    fn merge(&mut self, groups: Option<&[u32]>, buffers: &[ArrayRef]);
    fn buffers(&self, groups: Range<usize>) -> Result<Vec<Array>>;
    fn size(&self) -> usize;
}

/// What a fold takes from each row.
pub trait Element {
    type Ref<'a>;

    fn flatten(input: &Vector) -> ArrayRef {
        input.flatten()
    }

    fn reader<'a>(array: &'a Array) -> impl Fn(usize) -> Self::Ref<'a>;
}

impl<T: Native> Element for T {
    type Ref<'a> = T;

    fn reader<'a>(array: &'a Array) -> impl Fn(usize) -> Self::Ref<'a> {
        let values = array.values();
        |row| values[row]
    }
}

/// A byte string.
#[derive(Clone)]
pub struct Bytes(pub Vec<u8>);

impl Element for Bytes {
    type Ref<'a> = &'a [u8];

    fn reader<'a>(array: &'a Array) -> impl Fn(usize) -> &'a [u8] {
        |row| array.bytes(row)
    }
}

/// A value of any type.
pub struct Any;

impl Element for Any {
    type Ref<'a> = Value<'a>;

    fn reader<'a>(array: &'a Array) -> impl Fn(usize) -> Value<'a> {
        |row| array.value(row)
    }
}

/// Only that the row is not null, so no value is fetched.
pub struct Presence;

impl Element for Presence {
    type Ref<'a> = ();

    fn flatten(input: &Vector) -> ArrayRef {
        Array::new(DataType::Byte, vec![0i8; input.len()]).with_nulls(input.nulls()).into()
    }

    fn reader<'a>(_: &'a Array) -> impl Fn(usize) -> Self::Ref<'a> {
        |_| ()
    }
}

pub trait Fold: Send + Sync {
    type Input: Element;
    type State: Clone;

    fn initial(&self) -> Self::State;

    fn update(&self, state: &mut Self::State, value: <Self::Input as Element>::Ref<'_>);

    /// Whether a null counts too, through `update_null`.
    fn sees_nulls(&self) -> bool {
        false
    }

    fn update_null(&self, _: &mut Self::State) {}

    fn merge(&self, state: &mut Self::State, later: &Self::State);

    /// Whether merging the states of two runs of these rows gives exactly the state of both in turn.
    fn is_associative(&self, _: &Array) -> bool {
        true
    }

    fn may_raise(&self) -> bool {
        false
    }

    fn read<'a>(&'a self, buffers: &'a [ArrayRef]) -> impl Fn(usize) -> Self::State + 'a;

    fn write(&self, states: &[Self::State]) -> Result<Vec<Array>>;

    /// The bytes that a state holds outside itself.
    fn heap_size(&self, _: &Self::State) -> usize {
        0
    }
}

impl<F: Fold> Function for F {
    fn buffer_types(&self) -> Vec<DataType> {
        self.write(&[]).unwrap_or_default().iter().map(Array::data_type).collect()
    }

    fn may_raise(&self) -> bool {
        Fold::may_raise(self)
    }

    fn accumulator(&self) -> Box<dyn Accumulator + '_> {
        Box::new(States { fold: self, states: Vec::new() })
    }

    /// A frame is a `back` part that grows a row at a time, after a front part whose every suffix
    /// has its state ready. So an associative fold sees each row at most twice.
    fn over_frames(
        &self,
        cx: Context,
        input: &Vector,
        frames: &[Range<u32>],
    ) -> Result<Vec<Array>> {
        let input = F::Input::flatten(input);
        let value = F::Input::reader(&input);
        let add = |state: &mut F::State, row: u32| match input.is_valid(row as usize) {
            true => self.update(state, value(row as usize)),
            false => self.update_null(state),
        };
        let associative = self.is_associative(&input);
        let mut suffixes: Vec<F::State> = Vec::new();
        let (mut back, mut back_rows) = (self.initial(), 0..0);
        let states = frames.iter().map(|frame| {
            if frame.start > back_rows.start {
                let split = if associative { back_rows.end.max(frame.start) } else { frame.start };
                suffixes.clear();
                for row in (frame.start..split).rev() {
                    let mut state = self.initial();
                    add(&mut state, row);
                    suffixes.last().inspect(|later| self.merge(&mut state, later));
                    suffixes.push(state);
                }
                (back, back_rows) = (self.initial(), split..split);
            }
            if frame.end.saturating_sub(back_rows.end) > 256 {
                cx.poll()?;
            }
            (back_rows.end..frame.end).for_each(|row| add(&mut back, row));
            back_rows.end = back_rows.end.max(frame.end);
            let Some(front) = (back_rows.start - frame.start).checked_sub(1) else {
                return Ok(back.clone());
            };
            let mut state = suffixes[front as usize].clone();
            self.merge(&mut state, &back);
            Ok(state)
        });
        self.write(&states.collect::<Result<Vec<_>>>()?)
    }
}

struct States<'a, F: Fold> {
    fold: &'a F,
    states: Vec<F::State>,
}

impl<F: Fold> Accumulator for States<'_, F> {
    fn resize(&mut self, groups: usize) {
        self.states.resize_with(groups, || self.fold.initial());
    }

    fn update(&mut self, groups: Option<&[u32]>, input: &Vector) {
        let (fold, states) = (self.fold, &mut self.states[..]);
        let input = F::Input::flatten(input);
        let value = F::Input::reader(&input);
        match groups {
            _ if fold.sees_nulls() => (0..input.len()).for_each(|row| {
                let state = &mut states[groups.map_or(0, |groups| groups[row] as usize)];
                if input.is_valid(row) {
                    fold.update(state, value(row))
                } else {
                    fold.update_null(state)
                }
            }),
            Some(groups) => input
                .for_each_valid(|row| fold.update(&mut states[groups[row] as usize], value(row))),
            None => {
                // A local stays in registers.
                let mut state = std::mem::replace(&mut states[0], fold.initial());
                input.for_each_valid(|row| fold.update(&mut state, value(row)));
                states[0] = state;
            }
        }
    }

    fn merge(&mut self, groups: Option<&[u32]>, buffers: &[ArrayRef]) {
        let buffer = self.fold.read(buffers);
        for row in 0..buffers[0].len() {
            self.fold.merge(
                &mut self.states[groups.map_or(0, |groups| groups[row] as usize)],
                &buffer(row),
            );
        }
    }

    fn buffers(&self, groups: Range<usize>) -> Result<Vec<Array>> {
        self.fold.write(&self.states[groups])
    }

    /// What the states hold outside themselves is estimated from a few of them.
    fn size(&self) -> usize {
        let step = self.states.len() / 32 + 1;
        let sampled: usize =
            self.states.iter().step_by(step).map(|state| self.fold.heap_size(state)).sum();
        self.states.capacity() * size_of::<F::State>() + step * sampled
    }
}
