//! `percentile_approx`, with the very states that Spark would reach.

use ferro_vector::nested::build;
use ferro_vector::{Array, ArrayRef, DataType, Result};

use crate::aggregate::fold::Fold;

/// Greenwald and Khanna's summary of quantiles. Its contents depend on when values are sorted in and
/// compressed, so both happen when they do in Spark.
pub struct Quantiles {
    pub error: f64,
}

const MOST_PENDING: usize = 50_000;
const COMPRESS_FROM: usize = 10_000;

#[derive(Clone, Copy)]
struct Sample {
    value: f64,
    /// The least rank that it can have, less that of the sample before it.
    gap: i64,
    /// How much greater its rank can be.
    doubt: i64,
}

#[derive(Clone, Default)]
pub struct Summary {
    samples: Vec<Sample>,
    count: i64,
    pending: Vec<f64>,
    /// Whether values were added after the last compression.
    loose: bool,
}

impl Quantiles {
    fn tolerance(&self, count: i64) -> f64 {
        2.0 * self.error * count as f64
    }

    fn sort_in(&self, summary: &mut Summary) {
        let mut pending = std::mem::take(&mut summary.pending);
        pending.sort_unstable_by(f64::total_cmp);
        let mut old = std::mem::take(&mut summary.samples).into_iter().peekable();
        for (number, &value) in pending.iter().enumerate() {
            summary
                .samples
                .extend(std::iter::from_fn(|| old.next_if(|sample| sample.value <= value)));
            summary.count += 1;
            let is_end =
                summary.samples.is_empty() || old.peek().is_none() && number + 1 == pending.len();
            summary.samples.push(Sample {
                value,
                gap: 1,
                doubt: if is_end { 0 } else { self.tolerance(summary.count) as i64 },
            });
        }
        summary.samples.extend(old);
    }

    fn compress(&self, summary: &mut Summary) {
        self.sort_in(summary);
        summary.loose = false;
        let [first, middle @ .., last] = &summary.samples[..] else { return };
        let mut kept = vec![*last];
        for sample in middle.iter().rev() {
            let head = kept.last_mut().expect("never empty");
            if ((sample.gap + head.gap + head.doubt) as f64) < self.tolerance(summary.count) {
                head.gap += sample.gap
            } else {
                kept.push(*sample)
            }
        }
        kept.extend((first.value <= kept[kept.len() - 1].value).then_some(*first));
        kept.reverse();
        summary.samples = kept;
    }

    fn compressed(&self, summary: &Summary) -> Summary {
        let mut summary = summary.clone();
        if summary.loose {
            self.compress(&mut summary);
        }
        summary
    }
}

impl Fold for Quantiles {
    type Input = f64;
    type State = Summary;

    fn initial(&self) -> Summary {
        Summary::default()
    }

    fn update(&self, summary: &mut Summary, value: f64) {
        summary.pending.push(if value.is_nan() { f64::NAN } else { value });
        summary.loose = true;
        if summary.pending.len() >= MOST_PENDING {
            self.sort_in(summary);
            if summary.samples.len() >= COMPRESS_FROM {
                self.compress(summary);
            }
        }
    }

    fn merge(&self, summary: &mut Summary, later: &Summary) {
        let (a, b) = (self.compressed(summary), self.compressed(later));
        if a.count == 0 || b.count == 0 {
            *summary = if b.count == 0 { a } else { b };
            return;
        }
        let (mut samples, mut taken) = (Vec::new(), [0, 0]);
        while let (Some(own), Some(other)) = (a.samples.get(taken[0]), b.samples.get(taken[1])) {
            let (side, sample, across) =
                if own.value < other.value { (0, own, b.count) } else { (1, other, a.count) };
            let doubt =
                sample.doubt + if taken[1 - side] > 0 { self.tolerance(across) as i64 } else { 0 };
            samples.push(Sample { doubt, ..*sample });
            taken[side] += 1;
        }
        samples.extend(a.samples[taken[0]..].iter().chain(&b.samples[taken[1]..]));
        *summary = Summary { samples, count: a.count + b.count, ..Summary::default() };
        self.compress(summary);
    }

    fn is_associative(&self, _: &Array) -> bool {
        false
    }

    /// Big-endian: an int, the error, the count, the number of samples, and three words for each.
    fn read<'a>(&'a self, buffers: &'a [ArrayRef]) -> impl Fn(usize) -> Summary + 'a {
        |row| {
            let bytes = buffers[0].bytes(row);
            let long = |at: usize| {
                i64::from_be_bytes(*bytes[at..].first_chunk().expect("a whole summary"))
            };
            let sample = |at: usize| Sample {
                value: f64::from_bits(long(at) as u64),
                gap: long(at + 8),
                doubt: long(at + 16),
            };
            Summary {
                samples: (24..bytes.len()).step_by(24).map(sample).collect(),
                count: long(12),
                ..Summary::default()
            }
        }
    }

    fn write(&self, states: &[Summary]) -> Result<Vec<Array>> {
        Ok(vec![build(DataType::Binary, states.iter().map(|_| true), |row, out| {
            let Summary { samples, count, .. } = self.compressed(&states[row]);
            out.extend((COMPRESS_FROM as u32).to_be_bytes());
            out.extend([self.error.to_be_bytes(), count.to_be_bytes()].as_flattened());
            out.extend((samples.len() as u32).to_be_bytes());
            for Sample { value, gap, doubt } in samples {
                out.extend(
                    [value.to_be_bytes(), gap.to_be_bytes(), doubt.to_be_bytes()].as_flattened(),
                );
            }
        })])
    }

    fn heap_size(&self, summary: &Summary) -> usize {
        summary.samples.capacity() * size_of::<Sample>()
            + summary.pending.capacity() * size_of::<f64>()
    }
}
