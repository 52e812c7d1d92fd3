//! The hash join, of every type and with either side built. With no keys it is a nested-loop join.
//! Probe rows keep their order, unless the join spills.

mod probe;
mod spill;
mod table;

use std::iter;
use std::sync::Arc;

use ferro_expr::Expr;
use ferro_memory::Cache;
use ferro_vector::{BatchBuilder, DataType, Result};

use crate::node::holding;
use crate::{Context, KeyFilter, Node, Operator, Stream};
use probe::Prober;
use table::JoinTable;

/// Broadcast tables, each built once for all of an executor's tasks.
static SHARED: Cache<String, JoinTable> = Cache::new(128 << 20);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The matching pairs, and the rows without a match of either side.
    Pairs { outer_probe: bool, outer_build: bool },
    /// The probe rows, by whether they have a match.
    Probe(Existence),
    /// The build rows, likewise.
    Build(Existence),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Existence {
    Semi,
    Anti,
    /// `NOT IN`, to which a null on either side is a match.
    NullAwareAnti,
    /// All rows, with a column that tells.
    Mark,
}

pub struct Side {
    pub input: Node,
    pub keys: Vec<usize>,
}

/// Where one of a join's columns comes from.
#[derive(Clone, Copy)]
pub enum Source {
    Probe(usize),
    Build(usize),
    Mark,
}

pub struct Join {
    pub probe: Side,
    pub build: Side,
    pub kind: Kind,
    /// What a pair with equal keys must also satisfy, and the source of each column that it may read.
    pub residual: Option<(Expr, Vec<Source>)>,
    pub output: Vec<Source>,
    /// Names a broadcast build side's rows and keys.
    pub shared: Option<String>,
}

impl Operator for Join {
    fn open<'a>(&'a self, cx: Context<'a>, filters: Vec<KeyFilter>) -> Result<Stream<'a>> {
        let undisturbed = !matches!(self.kind, Kind::Pairs { outer_build: true, .. })
            && !self.residual.as_ref().is_some_and(|(residual, _)| residual.may_raise());
        let mut filters = KeyFilter::through(&filters, |column| match self.output[column] {
            Source::Probe(column) if undisturbed => Some(column),
            _ => None,
        });
        let mut build = self.build.input.consume(cx);
        let mut reservation = cx.reservation();
        let table = if let Some(name) = &self.shared {
            SHARED.get(name.clone(), || {
                let mut rows = BatchBuilder::new(&self.build.input.types);
                build.try_for_each(|batch| batch.map(|batch| rows.append(&batch)))?;
                let table = JoinTable::new(rows, &self.build.keys);
                let size = table.size();
                Ok((table, size))
            })?
        } else {
            let (rows, complete) = self.fill(&mut build, &mut reservation)?;
            if !complete {
                let probe = crate::node::consume(self.probe.input.stream(cx, filters));
                return self.spill(cx, (rows, reservation), build, probe, 0);
            }
            Arc::new(JoinTable::new(rows, &self.build.keys))
        };
        if self.drops_unmatched_probe() {
            if table.is_empty() {
                return Ok(Box::new(iter::empty()));
            }
            let own = self.probe.keys.iter().enumerate();
            filters.extend(own.filter_map(|(key, &column)| {
                Some(KeyFilter { column, keys: table.key_set(key)? })
            }));
        }
        let probe = self.probe.input.stream(cx, filters);
        Ok(holding(reservation, Prober::new(self, cx, table, None).stream(probe)))
    }
}

impl Join {
    pub fn node(self) -> Node {
        let types = self.output.iter().map(|&source| self.data_type(source)).collect();
        Node::new(self, types)
    }

    pub fn data_type(&self, source: Source) -> DataType {
        match source {
            Source::Probe(column) => self.probe.input.types[column],
            Source::Build(column) => self.build.input.types[column],
            Source::Mark => DataType::Boolean,
        }
    }

    fn drops_unmatched_probe(&self) -> bool {
        matches!(
            self.kind,
            Kind::Pairs { outer_probe: false, .. } | Kind::Probe(Existence::Semi) | Kind::Build(_)
        )
    }
}
