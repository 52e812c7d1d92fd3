//! The hash join, of every type and with either side built. With no keys it is a nested-loop join.
//! Probe rows keep their order, unless the join spills.

mod band;
mod probe;
mod spill;
mod table;

use std::iter;

use ferro_expr::Expr;
use ferro_memory::Cache;
use ferro_vector::{Array, BatchBuilder, DataType, Result, Vector};

use crate::held::try_hold;
use crate::key_filter::Wanted;
use crate::{Context, KeyFilter, Node, Operator, Stream};
pub use band::Ends;
use spill::Build;
use table::JoinTable;

/// Broadcast tables, each built once for all of an executor's tasks.
static SHARED: Cache<String, JoinTable> = Cache::new(128 << 20);

pub(crate) fn shared_bytes() -> usize {
    SHARED.weight()
}

/// Returns whether there was a broadcast table that no task was using.
pub(crate) fn drop_idle_tables() -> bool {
    SHARED.drop_idle()
}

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
    /// In place of keys, an interval that must overlap the other side's.
    pub band: Option<Ends>,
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
        let rows = Box::new(self.build.input.consume(cx).map(|batch| {
            let mut batch = batch?;
            batch.columns.push(Vector::constant(
                Array::of(DataType::Boolean, false.into()).into(),
                batch.len,
            ));
            Ok(batch)
        }));
        let build = match &self.shared {
            Some(name) => {
                Build::Table(SHARED.get(name.clone(), || self.share(cx, rows))?, cx.reservation())
            }
            None => self.build(cx, rows)?,
        };
        if let Build::Table(table, _) = &build
            && self.drops_unmatched_probe()
        {
            // Spark's broadcast join still reads its other side, and raises that side's errors.
            if table.is_empty() && self.shared.is_none() {
                return Ok(Box::new(iter::empty()));
            }
            let own = self.probe.keys.iter().enumerate();
            filters.extend(own.filter_map(|(key, &column)| {
                Some(KeyFilter { column, wanted: Wanted::Keys(table.key_set(key)?) })
            }));
        }
        // Spark computes all keys of every row.
        if self.probe.keys.iter().any(|&key| self.probe.input.may_raise(key)) {
            filters.clear();
        }
        self.run(cx, build, self.probe.input.stream(cx, filters), 0)
    }
}

impl Join {
    pub fn node(self) -> Node {
        let types = self.types();
        Node::new(self, types)
    }

    fn types(&self) -> Vec<DataType> {
        self.output.iter().map(|&source| self.data_type(source)).collect()
    }

    /// The build side's, and last whether a row had found a match before its table was spilled.
    fn table_types(&self) -> Vec<DataType> {
        [&self.build.input.types[..], &[DataType::Boolean]].concat()
    }

    /// A broadcast table and its size. It cannot spill, so it only has others make room for it.
    fn share(&self, cx: Context, build: Stream) -> Result<(JoinTable, usize)> {
        let (mut rows, mut reservation) =
            (BatchBuilder::new(&self.table_types()), cx.reservation());
        for batch in build {
            rows.append(&batch?);
            try_hold(cx, &mut reservation, JoinTable::size_for(&rows))?;
        }
        let table = JoinTable::new(cx, rows, &self.build)?;
        let size = table.size();
        Ok((table, size))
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
