use ferro_expr::Expr;
use ferro_vector::Result;

use crate::conjunction::Conjunction;
use crate::node::flat_map;
use crate::{Context, KeyFilter, Node, Operator, Stream};

pub struct Filter {
    pub input: Node,
    /// In Spark's order of evaluation.
    pub predicates: Vec<Expr>,
}

impl Operator for Filter {
    fn open<'a>(&'a self, cx: Context<'a>, mut filters: Vec<KeyFilter>) -> Result<Stream<'a>> {
        if self.predicates.iter().any(Expr::may_raise) {
            filters.clear();
        }
        Ok(apply(cx, self.input.stream(cx, filters), &self.predicates))
    }
}

pub(crate) fn apply<'a>(cx: Context<'a>, input: Stream<'a>, predicates: &[Expr]) -> Stream<'a> {
    let mut conjunction = Conjunction::new(predicates, Vec::new());
    flat_map(input, move |batch| {
        let passed =
            conjunction.apply(cx, batch.len, &vec![false; batch.columns.len()], |c, rows| {
                Ok(rows
                    .map_or_else(|| batch.columns[c].clone(), |rows| batch.columns[c].take(rows)))
            })?;
        let batch = passed.selection.map_or_else(|| batch.clone(), |rows| batch.take(&rows));
        Ok([Ok(batch)].into_iter().chain(passed.failure.map(Err)))
    })
}
