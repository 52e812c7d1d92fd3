use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ferro_vector::{ArrayRef, DataType};

use crate::{Accepts, Kernel};

/// An immutable expression tree. Cheap to clone.
#[derive(Clone)]
pub struct Expr(pub(crate) Arc<Node>);

pub(crate) struct Node {
    /// Unique in the process; the key of a task's results for a dictionary.
    pub id: u64,
    pub kind: Kind,
    pub children: Vec<Expr>,
    pub data_type: DataType,
    pub columns: Vec<usize>,
    pub may_raise: bool,
    pub calls_host: bool,
}

pub(crate) enum Kind {
    Column(usize),
    Literal(ArrayRef),
    Call(Kernel),
    And,
    Or,
    /// Conditions and their values in turn, then the value for all other rows.
    Case,
    Coalesce,
    /// An array of the body's values. Its columns are an element of each of the first children,
    /// which are arrays, then the element's position, then the other children.
    Transform {
        body: Expr,
        arrays: usize,
    },
    /// Folds the first child, an array, into the second. The body's columns are the value so far,
    /// an element, and the other children.
    Fold(Expr),
    /// One of the host's expressions, over the children.
    Host(u32),
    /// The child, or where it declines, this expression, which the host evaluates.
    Guarded(Expr),
}

impl Expr {
    fn new(kind: Kind, children: Vec<Self>, data_type: DataType) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let mut columns: Vec<_> = children.iter().flat_map(Self::columns).copied().collect();
        let mut may_raise = children.iter().any(Self::may_raise);
        let mut calls_host = children.iter().any(Self::calls_host);
        match &kind {
            Kind::Column(column) => columns.push(*column),
            Kind::Call(kernel) => may_raise |= kernel.may_raise,
            Kind::Host(_) => (may_raise, calls_host) = (true, true),
            Kind::Transform { body, .. } | Kind::Fold(body) => {
                may_raise |= body.may_raise();
                calls_host |= body.calls_host();
            }
            Kind::Guarded(twin) => columns.extend(twin.columns()),
            _ => {}
        }
        columns.sort_unstable();
        columns.dedup();
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self(Arc::new(Node { id, kind, children, data_type, columns, may_raise, calls_host }))
    }

    pub fn column(column: usize, data_type: DataType) -> Self {
        Self::new(Kind::Column(column), Vec::new(), data_type)
    }

    /// `value` is an array of one.
    pub fn literal(value: ArrayRef) -> Self {
        let data_type = value.data_type();
        Self::new(Kind::Literal(value), Vec::new(), data_type)
    }

    pub fn call(kernel: Kernel, mut arguments: Vec<Self>, data_type: DataType) -> Self {
        arguments.truncate(kernel.arity);
        Self::new(Kind::Call(kernel), arguments, data_type)
    }

    pub fn and(operands: Vec<Self>) -> Self {
        Self::new(Kind::And, operands, DataType::Boolean)
    }

    pub fn or(operands: Vec<Self>) -> Self {
        Self::new(Kind::Or, operands, DataType::Boolean)
    }

    pub fn case(branches: Vec<[Self; 2]>, otherwise: Self) -> Self {
        let data_type = otherwise.data_type();
        Self::new(
            Kind::Case,
            branches.into_iter().flatten().chain([otherwise]).collect(),
            data_type,
        )
    }

    pub fn coalesce(operands: Vec<Self>, data_type: DataType) -> Self {
        Self::new(Kind::Coalesce, operands, data_type)
    }

    pub fn transform(body: Self, arrays: usize, children: Vec<Self>, data_type: DataType) -> Self {
        Self::new(Kind::Transform { body, arrays }, children, data_type)
    }

    pub fn fold(body: Self, children: Vec<Self>, data_type: DataType) -> Self {
        Self::new(Kind::Fold(body), children, data_type)
    }

    pub fn host(expression: u32, arguments: Vec<Self>, data_type: DataType) -> Self {
        Self::new(Kind::Host(expression), arguments, data_type)
    }

    /// `native`, with `twin` as the host's form of it for the rows that it declines.
    pub fn guarded(native: Self, twin: Self) -> Self {
        let data_type = native.data_type();
        Self::new(Kind::Guarded(twin), vec![native], data_type)
    }

    pub fn data_type(&self) -> DataType {
        self.0.data_type
    }

    /// The columns read, in ascending order.
    pub fn columns(&self) -> &[usize] {
        &self.0.columns
    }

    /// Whether it matters on which rows this is evaluated: it may raise, or have state or effects.
    pub fn may_raise(&self) -> bool {
        self.0.may_raise
    }

    pub fn calls_host(&self) -> bool {
        self.0.calls_host
    }

    pub fn as_column(&self) -> Option<usize> {
        if let Kind::Column(column) = self.0.kind { Some(column) } else { None }
    }

    pub fn as_literal(&self) -> Option<&ArrayRef> {
        if let Kind::Literal(value) = &self.0.kind { Some(value) } else { None }
    }

    /// The column that this predicate tests directly, and the values for which it may be true.
    pub fn as_column_test(&self) -> Option<(usize, &Accepts)> {
        match &self.0.kind {
            Kind::Guarded(_) => self.0.children[0].as_column_test(),
            Kind::Call(kernel) => self.0.children.first()?.as_column().zip(kernel.accepts.as_ref()),
            _ => None,
        }
    }
}
