use ferro_expr::Expr;
use ferro_vector::Result;

use crate::node::flat_map;
use crate::{Context, KeyFilter, Node, Operator, Stream};

/// Gives each input batch once for each projection.
pub struct Expand {
    pub input: Node,
    pub projections: Vec<Vec<Expr>>,
}

impl Operator for Expand {
    fn open<'a>(&'a self, cx: Context<'a>, _: Vec<KeyFilter>) -> Result<Stream<'a>> {
        Ok(flat_map(self.input.stream(cx, Vec::new()), move |batch| {
            Ok(self.projections.iter().map(move |exprs| cx.evaluator.project(exprs, &batch)))
        }))
    }
}
