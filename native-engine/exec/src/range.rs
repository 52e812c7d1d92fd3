use ferro_memory::InputId;
use ferro_vector::{Array, Batch, DataType, Result};

use crate::input::read_exactly;
use crate::{Context, KeyFilter, Operator, Stream};

/// Evenly spaced longs.
pub struct Range {
    /// A task's first value, the step, and how many values it makes.
    pub parameters: InputId,
}

impl Operator for Range {
    fn open<'a>(&'a self, cx: Context<'a>, _: Vec<KeyFilter>) -> Result<Stream<'a>> {
        let [first, step, count] = read_exactly(cx, self.parameters)?;
        let count = count as u64;
        Ok(Box::new((0..count).step_by(cx.batch_size).map(move |start| {
            let rows = start..count.min(start + cx.batch_size as u64);
            let values = rows.map(|row| first.wrapping_add(step.wrapping_mul(row as i64)));
            let values = Array::new(DataType::Long, values.collect());
            let len = values.len();
            Ok(Batch::new(vec![values.into()], len))
        })))
    }
}
