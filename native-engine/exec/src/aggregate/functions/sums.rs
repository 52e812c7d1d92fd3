//! Counts and sums.

use std::marker::PhantomData;

use ferro_vector::{Array, ArrayRef, DataType, Error, Native, Physical, Result};

use crate::aggregate::fold::{Element, Fold, Presence};

pub struct Count;

impl Fold for Count {
    type Input = Presence;
    type State = i64;

    fn initial(&self) -> i64 {
        0
    }

    fn update(&self, count: &mut i64, (): ()) {
        *count += 1;
    }

    fn merge(&self, count: &mut i64, later: &i64) {
        *count += later;
    }

    fn read<'a>(&'a self, buffers: &'a [ArrayRef]) -> impl Fn(usize) -> i64 + 'a {
        i64::reader(&buffers[0])
    }

    fn write(&self, counts: &[i64]) -> Result<Vec<Array>> {
        Ok(vec![Array::new(DataType::Long, counts.to_vec())])
    }
}

pub struct LongSum {
    pub checked: bool,
}

#[derive(Clone, Copy, Default)]
pub struct LongState {
    sum: i64,
    seen: bool,
    overflowed: bool,
}

impl Fold for LongSum {
    type Input = i64;
    type State = LongState;

    fn initial(&self) -> LongState {
        LongState::default()
    }

    fn update(&self, state: &mut LongState, value: i64) {
        let (sum, overflowed) = state.sum.overflowing_add(value);
        (state.sum, state.seen) = (sum, true);
        if overflowed {
            state.overflowed = true;
        }
    }

    fn merge(&self, state: &mut LongState, later: &LongState) {
        if later.seen {
            self.update(state, later.sum);
        }
    }

    /// Whether a sum overflows on the way depends on the order of its terms.
    fn is_associative(&self, terms: &Array) -> bool {
        let sizes = terms.values::<i64>().iter().map(|term| u128::from(term.unsigned_abs()));
        !self.checked || sizes.sum::<u128>() <= i64::MAX as u128
    }

    fn may_raise(&self) -> bool {
        self.checked
    }

    fn read<'a>(&'a self, buffers: &'a [ArrayRef]) -> impl Fn(usize) -> LongState + 'a {
        let sums = buffers[0].values::<i64>();
        |row| LongState { sum: sums[row], seen: buffers[0].is_valid(row), overflowed: false }
    }

    fn write(&self, states: &[LongState]) -> Result<Vec<Array>> {
        if self.checked && states.iter().any(|state| state.overflowed) {
            return Err(Error::Spark("long overflow"));
        }
        Ok(vec![Array::from_options(
            DataType::Long,
            states.iter().map(|s| s.seen.then_some(s.sum)),
        )])
    }
}

pub struct DoubleSum {
    pub nullable: bool,
}

impl Fold for DoubleSum {
    type Input = f64;
    type State = (f64, bool);

    fn initial(&self) -> Self::State {
        (0.0, !self.nullable)
    }

    fn update(&self, state: &mut Self::State, value: f64) {
        *state = (state.0 + value, true);
    }

    fn merge(&self, state: &mut Self::State, later: &Self::State) {
        if later.1 {
            self.update(state, later.0);
        }
    }

    /// Whole numbers add up exactly while their sum has room in a double.
    fn is_associative(&self, terms: &Array) -> bool {
        let terms = terms.values::<f64>().iter();
        terms.clone().all(|term| term.fract() == 0.0)
            && terms.map(|term| term.abs()).sum::<f64>() < (1u64 << 53) as f64
    }

    fn read<'a>(&'a self, buffers: &'a [ArrayRef]) -> impl Fn(usize) -> Self::State + 'a {
        let sums = buffers[0].values::<f64>();
        |row| (sums[row], buffers[0].is_valid(row))
    }

    fn write(&self, states: &[Self::State]) -> Result<Vec<Array>> {
        Ok(vec![Array::from_options(DataType::Double, states.iter().map(|s| s.1.then_some(s.0)))])
    }
}

/// The buffer's sum is null once it has overflowed.
pub struct DecimalSum {
    pub result: DataType,
    pub limit: u128,
    pub tracks_empty: bool,
    /// Spark keeps a group's sum in a row, where it must always fit. With no groups or in a window
    /// it has no bound on the way.
    pub checks_each_step: bool,
}

pub struct DecimalFold<T>(pub DecimalSum, pub PhantomData<T>);

#[derive(Clone, Copy, Default)]
#[repr(C, packed(8))]
pub struct DecimalState {
    sum: i128,
    /// How many times 2^128 the true sum lies above `sum`.
    wraps: i32,
    seen: bool,
    overflowed: bool,
}

impl DecimalSum {
    #[inline]
    fn add(&self, state: &mut DecimalState, value: i128) {
        let (sum, wrapped) = state.sum.overflowing_add(value);
        state.sum = sum;
        if wrapped || sum.unsigned_abs() >= self.limit {
            state.wraps += wrapped as i32 * value.signum() as i32;
            state.overflowed |= self.checks_each_step;
        }
    }
}

impl<T: Native + Into<i128>> Fold for DecimalFold<T> {
    type Input = T;
    type State = DecimalState;

    fn initial(&self) -> DecimalState {
        DecimalState::default()
    }

    #[inline]
    fn update(&self, state: &mut DecimalState, value: T) {
        state.seen = true;
        if size_of::<T>() == size_of::<i64>() {
            // The sum has ten digits to spare, and `write` checks it.
            state.sum = state.sum.wrapping_add(value.into());
        } else {
            self.0.add(state, value.into());
        }
    }

    fn merge(&self, state: &mut DecimalState, later: &DecimalState) {
        self.0.add(state, later.sum);
        state.wraps += later.wraps;
        state.seen |= later.seen;
        state.overflowed |= later.overflowed;
    }

    fn read<'a>(&'a self, buffers: &'a [ArrayRef]) -> impl Fn(usize) -> DecimalState + 'a {
        // The buffer may be wider than the values that this fold adds.
        let wide = self.0.result.physical() == Physical::I128;
        let sums: Vec<i128> = match wide {
            true => buffers[0].values().to_vec(),
            false => buffers[0].values::<i64>().iter().map(|&sum| sum.into()).collect(),
        };
        let empty = self.0.tracks_empty.then(|| buffers[1].values::<i8>());
        move |row| {
            let (seen, valid) =
                (empty.is_none_or(|empty| empty[row] == 0), buffers[0].is_valid(row));
            DecimalState {
                sum: if valid { sums[row] } else { 0 },
                wraps: 0,
                seen,
                overflowed: seen && !valid,
            }
        }
    }

    fn write(&self, states: &[DecimalState]) -> Result<Vec<Array>> {
        let DecimalSum { result, limit, tracks_empty, .. } = self.0;
        let sums = states.iter().map(|&DecimalState { sum, wraps, overflowed, .. }| {
            (!overflowed && wraps == 0 && sum.unsigned_abs() < limit).then_some(sum)
        });
        let sums = match result.physical() {
            Physical::I64 => Array::from_options(result, sums.map(|sum| sum.map(|sum| sum as i64))),
            _ => Array::from_options(result, sums),
        };
        let empty = tracks_empty.then(|| Array::booleans(states.iter().map(|state| !state.seen)));
        Ok([sums].into_iter().chain(empty).collect())
    }
}
