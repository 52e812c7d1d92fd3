use ferro_vector::Result;

use crate::node::from_fn;
use crate::{Context, KeyFilter, Node, Operator, Stream};

pub struct Limit {
    pub input: Node,
    pub offset: usize,
    pub count: usize,
}

impl Operator for Limit {
    fn open<'a>(&'a self, cx: Context<'a>, _: Vec<KeyFilter>) -> Result<Stream<'a>> {
        Ok(apply(self.input.stream(cx, Vec::new()), self.offset, self.count))
    }
}

/// Pulls nothing once it has its rows, so an error in a later row never surfaces.
pub(crate) fn apply(mut input: Stream, mut offset: usize, mut count: usize) -> Stream {
    from_fn(move || {
        let next = if count > 0 { input.next().transpose()? } else { None };
        Ok(next.map(|batch| {
            let skipped = offset.min(batch.len);
            let taken = count.min(batch.len - skipped);
            (offset, count) = (offset - skipped, count - taken);
            batch.slice(skipped, taken)
        }))
    })
}
