use ferro_memory::InputId;
use ferro_vector::Result;

use crate::input::read_parameters;
use crate::{Context, KeyFilter, Node, Operator, Stream};

pub struct Union {
    pub inputs: Vec<Node>,
    /// The numbers of the inputs of which a task has a partition.
    pub branches: InputId,
}

impl Operator for Union {
    fn open<'a>(&'a self, cx: Context<'a>, filters: Vec<KeyFilter>) -> Result<Stream<'a>> {
        let branches = read_parameters(cx, self.branches)?.into_iter();
        Ok(Box::new(
            branches.flat_map(move |b| self.inputs[b as usize].stream(cx, filters.clone())),
        ))
    }
}
