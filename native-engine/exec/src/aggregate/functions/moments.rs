//! The state behind variance, skewness and kurtosis.

use ferro_vector::{Array, ArrayRef, DataType, Result};

use crate::aggregate::fold::Fold;

/// The count, the mean, and the sums of the higher powers of the distance from it, in Welford's
/// and Chan's running forms. The operations come in Spark's order, so that they round alike.
pub struct Moments<const N: usize>;

fn widen<const N: usize>(state: &[f64; N]) -> [f64; 5] {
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
        let columns: [&[f64]; N] = std::array::from_fn(|moment| buffers[moment].values());
        move |row| columns.map(|column| column[row])
    }

    fn write(&self, states: &[[f64; N]]) -> Result<Vec<Array>> {
        let column = |moment| {
            Array::new(DataType::Double, states.iter().map(|s: &[f64; N]| s[moment]).collect())
        };
        Ok((0..N).map(column).collect())
    }
}
