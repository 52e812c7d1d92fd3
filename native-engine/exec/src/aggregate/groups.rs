use ferro_expr::Expr;
use ferro_vector::selection::gather;
use ferro_vector::{Batch, Result, Vector};

use super::Aggregate;
use super::fold::Accumulator;
use crate::hash_table::{KeyTable, Nulls};
use crate::{Context, Stream};

/// The groups met so far, and their buffers.
pub struct Groups<'a> {
    pub aggregate: &'a Aggregate,
    pub table: KeyTable,
    accumulators: Vec<Box<dyn Accumulator + 'a>>,
}

impl<'a> Groups<'a> {
    pub fn new(aggregate: &'a Aggregate) -> Self {
        let mut table = KeyTable::new(&aggregate.types[..aggregate.keys.len()], Nulls::Equal);
        let mut accumulators: Vec<_> =
            aggregate.measures.iter().map(|m| m.function.accumulator()).collect();
        if aggregate.keys.is_empty() {
            table.insert(&[], 1);
            accumulators.iter_mut().for_each(|accumulator| accumulator.resize(1));
        }
        Self { aggregate, table, accumulators }
    }

    pub fn size(&self) -> usize {
        self.table.size() + self.accumulators.iter().map(|a| a.size()).sum::<usize>()
    }

    /// Each row's group, or `None` where there is only one.
    fn assign(&mut self, keys: &[Vector], len: usize) -> Option<Vec<u32>> {
        let ids = (!keys.is_empty()).then(|| self.table.insert(keys, len))?;
        self.accumulators.iter_mut().for_each(|accumulator| accumulator.resize(self.table.len()));
        Some(ids)
    }

    pub fn add(&mut self, cx: Context, batch: &Batch) -> Result<()> {
        let ids = self.assign(&evaluate(cx, &self.aggregate.keys, batch)?.columns, batch.len);
        self.accumulate(cx, batch, ids.as_deref())
    }

    fn accumulate(&mut self, cx: Context, batch: &Batch, ids: Option<&[u32]>) -> Result<()> {
        for (measure, accumulator) in self.aggregate.measures.iter().zip(&mut self.accumulators) {
            let mut apply = |batch: &Batch, ids: Option<&[u32]>| {
                let arguments = evaluate(cx, &measure.arguments, batch)?;
                match measure.merges {
                    true => accumulator.merge(ids, &arguments.flatten()),
                    false => accumulator.update(ids, &arguments.columns[0]),
                }
                Ok(())
            };
            let Some(filter) = &measure.filter else {
                apply(batch, ids)?;
                continue;
            };
            let selected = cx.evaluator.select(filter, batch)?;
            selected.failure.map_or(Ok(()), Err)?;
            if !selected.rows.is_empty() {
                let ids = ids.map(|ids| gather(ids, &selected.rows));
                apply(&batch.clone().select(selected.rows), ids.as_deref())?;
            }
        }
        Ok(())
    }

    /// Merges a batch of this operator's own output.
    pub fn merge(&mut self, batch: &Batch) {
        let mut column = self.aggregate.keys.len();
        let ids = self.assign(&batch.columns[..column], batch.len);
        let arrays = batch.flatten();
        for (measure, accumulator) in self.aggregate.measures.iter().zip(&mut self.accumulators) {
            accumulator.merge(ids.as_deref(), &arrays[column..]);
            column += measure.function.buffer_types().len();
        }
    }

    /// Makes each row a group of its own.
    pub fn pass_through(mut self, cx: Context, batch: &Batch) -> Result<Batch> {
        let mut output = evaluate(cx, &self.aggregate.keys, batch)?;
        self.accumulators.iter_mut().for_each(|accumulator| accumulator.resize(batch.len));
        self.accumulate(cx, batch, Some(&(0..batch.len as u32).collect::<Vec<_>>()))?;
        for accumulator in &self.accumulators {
            output.columns.extend(accumulator.buffers(0..batch.len)?.into_iter().map(Vector::from));
        }
        Ok(output)
    }

    pub fn drain(&mut self, cx: Context<'a>) -> Stream<'a> {
        std::mem::replace(self, Self::new(self.aggregate)).into_batches(cx)
    }

    pub fn into_batches(self, cx: Context<'a>) -> Stream<'a> {
        let len = self.table.len();
        let keys = self.table.into_keys();
        Box::new((0..len).step_by(cx.batch_size).map(move |start| {
            let ids = start..len.min(start + cx.batch_size);
            let mut columns = keys(ids.clone());
            for accumulator in &self.accumulators {
                columns.extend(accumulator.buffers(ids.clone())?.into_iter().map(Vector::from));
            }
            Ok(Batch::new(columns, ids.len()))
        }))
    }
}

/// Evaluates expressions whose every value is consumed.
fn evaluate(cx: Context, expressions: &[Expr], batch: &Batch) -> Result<Batch> {
    let values = cx.evaluator.project(expressions, batch)?;
    values.first_failure().map_or(Ok(values), |(_, error)| Err(error))
}
