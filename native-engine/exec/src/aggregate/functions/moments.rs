//! The states behind variance, skewness and kurtosis, and behind covariance and correlation.

use ferro_vector::nested::field;
use ferro_vector::{Array, ArrayRef, DataType, Result, Value};

use crate::aggregate::fold::{Bytes, Fold};

/// The count, the mean, and the sums of the higher powers of the distance from it, in Welford's
/// and Chan's running forms. The operations come in Spark's order, so that they round alike.
pub struct Moments<const N: usize>(pub Merging);

#[derive(Clone, Copy)]
pub struct Merging {
    /// From Spark 4.3 on, a state that is merged with an empty one stays exactly as it is.
    pub skips_empty: bool,
}

impl Merging {
    /// Whether nothing is left to compute.
    fn settles<const N: usize>(self, state: &mut [f64; N], later: &[f64; N]) -> bool {
        let settled = self.skips_empty && (state[0] == 0.0 || later[0] == 0.0);
        if settled && state[0] == 0.0 {
            *state = *later;
        }
        settled
    }
}

fn widen<const N: usize, const M: usize>(state: &[f64; N]) -> [f64; M] {
    std::array::from_fn(|moment| state.get(moment).copied().unwrap_or_default())
}

impl<const N: usize> Fold for Moments<N> {
    type Input = f64;
    type State = [f64; N];

    fn initial(&self) -> [f64; N] {
        [0.0; N]
    }

    fn update(&self, state: &mut [f64; N], value: f64) {
        let [n, mean, m2, m3, m4] = widen(state);
        let delta = value - mean;
        let step = delta / (n + 1.0);
        let m2 = m2 + delta * (delta - step);
        let m3 = m3 - 3.0 * step * m2 + delta * (delta * delta - step * step);
        let m4 = m4 - 4.0 * step * m3 - 6.0 * (step * step) * m2
            + delta * (delta * (delta * delta) - step * (step * step));
        state.copy_from_slice(&[n + 1.0, mean + step, m2, m3, m4][..N]);
    }

    fn merge(&self, state: &mut [f64; N], later: &[f64; N]) {
        if self.0.settles(state, later) {
            return;
        }
        let ([a, a_mean, a2, a3, a4], [b, b_mean, b2, b3, b4]) = (widen(state), widen(later));
        let delta = b_mean - a_mean;
        let step = if a + b == 0.0 { 0.0 } else { delta / (a + b) };
        let m2 = a2 + b2 + delta * step * a * b;
        let m3 = a3 + b3 + step * step * delta * a * b * (a - b) + 3.0 * step * (a * b2 - b * a2);
        let m4 = a4
            + b4
            + step * step * step * delta * a * b * (a * a - a * b + b * b)
            + 6.0 * step * step * (a * a * b2 + b * b * a2)
            + 4.0 * step * (a * b3 - b * a3);
        state.copy_from_slice(&[a + b, a_mean + step * b, m2, m3, m4][..N]);
    }

    fn is_associative(&self, _: &Array) -> bool {
        false
    }

    fn read<'a>(&'a self, buffers: &'a [ArrayRef]) -> impl Fn(usize) -> [f64; N] + 'a {
        read(buffers)
    }

    fn write(&self, states: &[[f64; N]]) -> Result<Vec<Array>> {
        Ok(write(states))
    }
}

/// Over structs of two doubles: the count, both means, the sum of the products of their distances
/// from those, and for a correlation the sums of their squares.
pub struct Comoments<const N: usize>(pub Merging);

impl<const N: usize> Fold for Comoments<N> {
    type Input = Bytes;
    type State = [f64; N];

    fn initial(&self) -> [f64; N] {
        [0.0; N]
    }

    fn update(&self, state: &mut [f64; N], pair: &[u8]) {
        let [Value::Float(x), Value::Float(y)] =
            [0, 1].map(|n| field(&[DataType::Double; 2], pair, n))
        else {
            return;
        };
        let [n, x_mean, y_mean, xy, xx, yy] = widen(state);
        let (dx, dy) = (x - x_mean, y - y_mean);
        let (x_mean, y_mean) = (x_mean + dx / (n + 1.0), y_mean + dy / (n + 1.0));
        let sums = [
            n + 1.0,
            x_mean,
            y_mean,
            xy + dx * (y - y_mean),
            xx + dx * (x - x_mean),
            yy + dy * (y - y_mean),
        ];
        state.copy_from_slice(&sums[..N]);
    }

    fn merge(&self, state: &mut [f64; N], later: &[f64; N]) {
        if self.0.settles(state, later) {
            return;
        }
        let ([a, ax, ay, axy, axx, ayy], [b, bx, by, bxy, bxx, byy]) = (widen(state), widen(later));
        let (dx, dy) = (bx - ax, by - ay);
        let [x_step, y_step] =
            [dx, dy].map(|delta| if a + b == 0.0 { 0.0 } else { delta / (a + b) });
        let (xy, xx, yy) = (
            axy + bxy + dx * y_step * a * b,
            axx + bxx + dx * x_step * a * b,
            ayy + byy + dy * y_step * a * b,
        );
        state.copy_from_slice(&[a + b, ax + x_step * b, ay + y_step * b, xy, xx, yy][..N]);
    }

    fn is_associative(&self, _: &Array) -> bool {
        false
    }

    fn read<'a>(&'a self, buffers: &'a [ArrayRef]) -> impl Fn(usize) -> [f64; N] + 'a {
        read(buffers)
    }

    fn write(&self, states: &[[f64; N]]) -> Result<Vec<Array>> {
        Ok(write(states))
    }
}

fn read<const N: usize>(buffers: &[ArrayRef]) -> impl Fn(usize) -> [f64; N] {
    let columns: [&[f64]; N] = std::array::from_fn(|moment| buffers[moment].values());
    move |row| columns.map(|column| column[row])
}

fn write<const N: usize>(states: &[[f64; N]]) -> Vec<Array> {
    (0..N)
        .map(|moment| {
            Array::new(DataType::Double, states.iter().map(|state| state[moment]).collect())
        })
        .collect()
}
