//! The hash aggregate. It always gives Spark's own buffers, so either half of an aggregation may
//! run on the JVM; a final result is an ordinary projection of them.

mod fold;
mod functions;
mod groups;

use ferro_expr::Expr;
use ferro_io::SpillFile;
use ferro_vector::{DataType, Result};

use crate::held::{Held, Spillable, emit, spill_all, unspill};
use crate::node::{chain, flat_map, from_fn};
use crate::partitioner::{MAX_LEVEL, Partitioner};
use crate::{Context, KeyFilter, Node, Operator, Stream};
pub use fold::Function;
pub use functions::bind;
use groups::Groups;

/// A partial aggregate gives up if, after so many rows, its groups are above this share of them.
/// Keys that are still nearly all new at the first check number in the millions.
const GIVE_UP: [(usize, f64); 2] = [(1 << 17, 0.985), (1 << 20, 0.8)];

pub struct Aggregate {
    input: Node,
    keys: Vec<Expr>,
    measures: Vec<Measure>,
    /// Whether a later stage merges the output, so that a key may be given more than once.
    partial: bool,
    /// The output's types, and the positions of its keys.
    types: Vec<DataType>,
    key_columns: Vec<usize>,
}

pub struct Measure {
    pub function: Box<dyn Function>,
    /// One value to add, or the columns of a buffer to merge.
    pub arguments: Vec<Expr>,
    pub merges: bool,
    pub filter: Option<Expr>,
}

impl Aggregate {
    pub fn node(input: Node, keys: Vec<Expr>, measures: Vec<Measure>, partial: bool) -> Node {
        let buffers = measures.iter().flat_map(|measure| measure.function.buffer_types());
        let types: Vec<_> = keys.iter().map(Expr::data_type).chain(buffers).collect();
        let key_columns = (0..keys.len()).collect();
        Node::new(Self { input, keys, measures, partial, types: types.clone(), key_columns }, types)
    }

    /// Emits what it has when memory runs out, and passes rows through once grouping does not pay.
    fn streaming<'a>(&'a self, cx: Context<'a>, mut input: Stream<'a>) -> Stream<'a> {
        let mut grouping = true;
        let rounds = from_fn(move || {
            if !grouping {
                let passed = |batch| Groups::new(self).pass_through(cx, &batch);
                let batch = input.next().map(|batch| batch.and_then(passed));
                return Ok(batch.map(|batch| Box::new([batch].into_iter()) as Stream));
            }
            let held = Held::new(cx, Partial { cx, groups: Groups::new(self), spilled: None });
            let mut rows = 0;
            while let Some(batch) = input.next().transpose()? {
                let (size, groups, spilled) =
                    held.with(|Partial { groups, spilled, .. }| {
                        groups.add(cx, &batch)?;
                        Ok((groups.size(), groups.table.len(), spilled.is_some()))
                    })?;
                rows += batch.len;
                let full = spilled || !held.try_hold(size)?;
                let share = groups as f64 / rows as f64;
                let due = |check: usize| (rows - batch.len..rows).contains(&check);
                grouping =
                    !GIVE_UP.iter().any(|&(check, most)| (full || due(check)) && share > most);
                if full || !grouping {
                    break;
                }
            }
            let (Partial { groups, spilled, .. }, reservation) = held.into_parts()?;
            let latest = emit(cx, reservation, &self.types, groups.into_batches(cx));
            let output = chain([unspill(cx, spilled, &self.types)?, latest]);
            Ok((rows > 0).then_some(output))
        });
        flat_map(rounds, Ok)
    }

    /// Spills buffers by the hash of their keys when memory runs out, and merges each file alone.
    fn complete<'a>(
        &'a self,
        cx: Context<'a>,
        input: Stream<'a>,
        level: usize,
    ) -> Result<Stream<'a>> {
        let held = Held::new(cx, Complete { cx, level, groups: Groups::new(self), files: None });
        for batch in input {
            let size = held.with(|Complete { groups, .. }| {
                if level == 0 {
                    groups.add(cx, &batch?)?
                } else {
                    groups.merge(&batch?)
                }
                Ok(groups.size())
            })?;
            held.hold_or_spill(size)?;
        }
        let (Complete { groups, files, .. }, reservation) = held.into_parts()?;
        let Some(mut files) = files else {
            return Ok(emit(cx, reservation, &self.types, groups.into_batches(cx)));
        };
        groups.into_batches(cx).try_for_each(|batch| files.write(&batch?))?;
        Ok(flat_map(files.finish().into_iter().flatten().map(Ok), move |file| {
            self.complete(cx, Box::new(file.into_batches(&self.types, cx.batch_size)?), level + 1)
        }))
    }
}

impl Operator for Aggregate {
    fn open<'a>(&'a self, cx: Context<'a>, filters: Vec<KeyFilter>) -> Result<Stream<'a>> {
        // Dropping whole groups early is safe unless one of them would have raised.
        let mut arguments = self.measures.iter().flat_map(|m| m.arguments.iter().chain(&m.filter));
        let may_raise = arguments.any(Expr::may_raise)
            || self.keys.iter().any(Expr::may_raise)
            || self.measures.iter().any(|measure| measure.function.may_raise());
        let key = |column: usize| self.keys.get(column).filter(|_| !may_raise)?.as_column();
        let input = self.input.stream(cx, KeyFilter::through(&filters, key));
        if self.partial && !self.keys.is_empty() {
            Ok(self.streaming(cx, input))
        } else {
            self.complete(cx, input, 0)
        }
    }
}

struct Partial<'a> {
    cx: Context<'a>,
    groups: Groups<'a>,
    spilled: Option<SpillFile<'a>>,
}

impl Spillable for Partial<'_> {
    fn spill(&mut self) -> Result<()> {
        self.spilled = Some(spill_all(self.cx, self.groups.drain(self.cx))?);
        Ok(())
    }
}

struct Complete<'a> {
    cx: Context<'a>,
    level: usize,
    groups: Groups<'a>,
    files: Option<Partitioner<'a>>,
}

impl Spillable for Complete<'_> {
    fn spill(&mut self) -> Result<()> {
        let Self { cx, level, groups, files } = self;
        if groups.table.len() <= 1 || *level >= MAX_LEVEL {
            return Ok(());
        }
        let keys = &groups.aggregate.key_columns;
        let files = files.get_or_insert_with(|| Partitioner::new(*cx, keys, *level));
        groups.drain(*cx).try_for_each(|batch| files.write(&batch?))
    }
}
