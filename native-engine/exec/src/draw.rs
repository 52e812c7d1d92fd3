use ferro_memory::InputId;
use ferro_vector::{Array, DataType, Result};

use crate::input::read_exactly;
use crate::{Context, KeyFilter, Node, Operator, Stream};

/// Adds a column whose values depend on how many rows the task has seen.
pub struct Draw {
    pub input: Node,
    /// The first value and the step, or the state of Spark's generator.
    pub parameters: InputId,
    pub random: bool,
}

impl Operator for Draw {
    fn open<'a>(&'a self, cx: Context<'a>, _: Vec<KeyFilter>) -> Result<Stream<'a>> {
        let [mut state, step] = read_exactly(cx, self.parameters)?;
        Ok(Box::new(self.input.stream(cx, Vec::new()).map(move |batch| {
            let mut batch = batch?;
            let rows = 0..batch.len;
            let column = if self.random {
                Array::new(DataType::Double, rows.map(|_| uniform(&mut state)).collect())
            } else {
                let first = state;
                state += step * batch.len as i64;
                Array::new(DataType::Long, rows.map(|row| first + step * row as i64).collect())
            };
            batch.columns.push(column.into());
            Ok(batch)
        })))
    }
}

/// Java's `nextDouble` over Spark's xorshift generator.
fn uniform(state: &mut i64) -> f64 {
    let mut bits = |count: u32| {
        *state ^= *state << 21;
        *state ^= (*state as u64 >> 35) as i64;
        *state ^= *state << 4;
        *state & ((1 << count) - 1)
    };
    ((bits(26) << 27) + bits(27)) as f64 / (1u64 << 53) as f64
}
