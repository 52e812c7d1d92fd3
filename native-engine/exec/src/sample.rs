use ferro_vector::selection::positions;
use ferro_vector::{Array, BatchBuilder, DataType, Result, Vector};

use crate::hash_table::mix;
use crate::{Context, KeyFilter, Node, Operator, Stream};

/// A uniform sample of about `size` to twice `size` rows, from which range bounds are chosen.
/// A last column tells how many rows each stands for.
pub struct Sample {
    pub input: Node,
    pub size: usize,
}

impl Operator for Sample {
    fn open<'a>(&'a self, cx: Context<'a>, _: Vec<KeyFilter>) -> Result<Stream<'a>> {
        let mut sample = BatchBuilder::new(&self.input.types);
        let (mut weight, mut draws) = (1i64, 0);
        let mut draw = |len: usize, one_in: i64| {
            let kept =
                (draws..draws + len).map(|n| mix(mix(0, n as u64), 1) & (one_in as u64 - 1) == 0);
            draws += len;
            positions(kept)
        };
        for batch in self.input.consume(cx) {
            let batch = batch?;
            let rows = draw(batch.len, weight);
            sample.append(&batch.select(rows));
            while sample.len > 2 * self.size {
                let rows = draw(sample.len, 2);
                let half = sample.finish().select(rows);
                sample.append(&half);
                weight *= 2;
            }
        }
        let mut batch = sample.finish();
        batch
            .columns
            .push(Vector::constant(Array::new(DataType::Long, vec![weight]).into(), batch.len));
        Ok(Box::new(batch.chunks(cx.batch_size).map(Ok)))
    }
}
