use ferro_expr::Expr;
use ferro_vector::Result;

use crate::key_filter::Wanted;
use crate::{Context, KeyFilter, Node, Operator, Stream};

pub struct Project {
    input: Node,
    expressions: Vec<Expr>,
}

impl Project {
    pub fn node(input: Node, expressions: Vec<Expr>) -> Node {
        let types = expressions.iter().map(Expr::data_type).collect();
        Node::new(Self { input, expressions }, types)
    }
}

impl Operator for Project {
    fn open<'a>(&'a self, cx: Context<'a>, mut filters: Vec<KeyFilter>) -> Result<Stream<'a>> {
        // The host's expressions may count the rows that they see.
        if self.expressions.iter().any(Expr::calls_host) {
            filters.clear();
        }
        if self.expressions.iter().any(Expr::may_raise) {
            filters.retain(|filter| matches!(filter.wanted, Wanted::Keys(_)));
        }
        let filters = KeyFilter::through(&filters, |column| self.expressions[column].as_column());
        let input = self.input.stream(cx, filters);
        Ok(Box::new(input.map(move |batch| cx.evaluator.project(&self.expressions, &batch?))))
    }

    fn may_raise(&self, column: usize) -> bool {
        let expression = &self.expressions[column];
        expression.may_raise() || expression.columns().iter().any(|&c| self.input.may_raise(c))
    }
}
