//! Picks the decoder for each relation, and holds those that take a few lines.

use ferro_exec::Node;
use ferro_exec::cache::Cache;
use ferro_exec::draw::Draw;
use ferro_exec::expand::Expand;
use ferro_exec::explode::Explode;
use ferro_exec::filter::Filter;
use ferro_exec::limit::Limit;
use ferro_exec::project::Project;
use ferro_exec::sample::Sample;
use ferro_exec::sort::Sort;
use ferro_exec::union::Union;
use ferro_exec::write::Write;
use ferro_expr::Expr;
use ferro_io::parquet::write::WriteOptions;
use ferro_vector::{DataType, Error, Result};

use crate::expression::sort_keys;
use crate::substrait::expand_rel::expand_field::FieldType;
use crate::substrait::rel::RelType;
use crate::substrait::rel_common::EmitKind;
use crate::substrait::*;
use crate::{Decoder, Kind, enhancement, extension, required, unsupported};

impl Decoder<'_> {
    pub fn relation(&self, relation: &Rel) -> Result<Node> {
        let (common, decode): (_, &dyn Fn() -> Result<Node>) = match required(&relation.rel_type)? {
            RelType::Read(read) => (&read.common, &|| self.read(read)),
            RelType::Filter(filter) => (&filter.common, &|| self.filter(filter)),
            RelType::Project(project) => (&project.common, &|| self.project(project)),
            RelType::Aggregate(aggregate) => (&aggregate.common, &|| self.aggregate(aggregate)),
            RelType::HashJoin(join) => (&join.common, &|| self.join(join)),
            RelType::Sort(sort) => (&sort.common, &|| self.sort(sort, usize::MAX)),
            RelType::Fetch(fetch) => (&fetch.common, &|| self.fetch(fetch)),
            RelType::Set(set) => (&set.common, &|| self.union(set)),
            RelType::Expand(expand) => (&expand.common, &|| self.expand(expand)),
            RelType::Window(window) => (&window.common, &|| self.window(window)),
            RelType::ExtensionSingle(single) => (&single.common, &|| self.extension(single)),
            _ => return unsupported("relation"),
        };
        let mut node = decode()?;
        node.slot = slot(common)?;
        Ok(node)
    }

    pub fn input(&self, input: &Option<Box<Rel>>) -> Result<Node> {
        self.relation(required(input)?)
    }

    fn filter(&self, filter: &FilterRel) -> Result<Node> {
        let input = self.input(&filter.input)?;
        let predicates = self.predicates(required(&filter.condition)?, &input.types)?;
        let types = input.types.clone();
        Ok(Node::new(Filter { input, predicates }, types))
    }

    fn project(&self, project: &ProjectRel) -> Result<Node> {
        let input = self.input(&project.input)?;
        let columns = input.types.iter().enumerate().map(|(column, &t)| Expr::column(column, t));
        let all = columns.chain(self.expressions(&project.expressions, &input.types)?).collect();
        Ok(Project::node(input, emit(&project.common, all)))
    }

    fn sort(&self, sort: &SortRel, limit: usize) -> Result<Node> {
        let input = self.input(&sort.input)?;
        let types = input.types.clone();
        Ok(Node::new(Sort { input, keys: sort_keys(&sort.sorts)?, limit }, types))
    }

    fn fetch(&self, fetch: &FetchRel) -> Result<Node> {
        let offset = self.count(fetch.offset_expr.as_deref())?.unwrap_or(0);
        let count = self.count(fetch.count_expr.as_deref())?.unwrap_or(usize::MAX);
        let input = match &required(&fetch.input)?.rel_type {
            Some(RelType::Sort(sort)) if slot(&sort.common)?.is_none() => {
                self.sort(sort, offset.saturating_add(count))?
            }
            _ => self.input(&fetch.input)?,
        };
        let types = input.types.clone();
        Ok(Node::new(Limit { input, offset, count }, types))
    }

    fn union(&self, set: &SetRel) -> Result<Node> {
        let Kind::Union(union) = enhancement(&set.advanced_extension)? else {
            return unsupported("union");
        };
        let inputs =
            set.inputs.iter().map(|input| self.relation(input)).collect::<Result<Vec<_>>>()?;
        let types = required(&inputs.first())?.types.clone();
        Ok(Node::new(Union { inputs, branches: union.branches }, types))
    }

    fn expand(&self, expand: &ExpandRel) -> Result<Node> {
        let input = self.input(&expand.input)?;
        let mut projections: Vec<Vec<Expr>> = Vec::new();
        for field in &expand.fields {
            let FieldType::SwitchingField(field) = required(&field.field_type)? else {
                return unsupported("field");
            };
            let values = self.expressions(&field.duplicates, &input.types)?;
            projections.resize(values.len(), Vec::new());
            projections
                .iter_mut()
                .zip(values)
                .for_each(|(projection, value)| projection.push(value));
        }
        let types = required(&projections.first())?.iter().map(Expr::data_type).collect();
        Ok(Node::new(Expand { input, projections }, types))
    }

    fn extension(&self, single: &ExtensionSingleRel) -> Result<Node> {
        let input = self.input(&single.input)?;
        let mut types = input.types.clone();
        match extension(&required(&single.detail)?.value)? {
            Kind::GroupLimit(limit) => {
                Ok(Node::new(crate::window::group_limit(input, limit)?, types))
            }
            Kind::Explode(explode) => {
                let parts = required(&types.pop())?.children();
                types.push(DataType::Int);
                types.extend(parts);
                Ok(Node::new(Explode { input, outer: explode.outer }, types))
            }
            Kind::Write(write) => Ok(Write {
                input,
                options: WriteOptions::new(
                    &write.footer,
                    &write.codec,
                    [write.refuses_ancient, write.refuses_ancient_int96],
                )?,
                row_group_bytes: write.row_group_bytes as usize,
                max_rows_per_file: write.max_rows_per_file as usize,
            }
            .node()),
            Kind::Cache(cache) => Ok(Cache::node(input, cache.rows as usize, cache.compress)),
            Kind::Pack(pack) => Ok(crate::exchange::pack(input, pack).node()),
            Kind::Draw(draw) => {
                types.push(if draw.random { DataType::Double } else { DataType::Long });
                Ok(Node::new(
                    Draw { input, parameters: draw.parameters, random: draw.random },
                    types,
                ))
            }
            Kind::Sample(sample) => {
                types.push(DataType::Long);
                Ok(Node::new(Sample { input, size: sample.size as usize }, types))
            }
            _ => unsupported("extension"),
        }
    }
}

/// Those of a relation's columns that it gives. Reads, projections, joins and exchanges choose.
pub fn emit<T: Clone>(common: &Option<RelCommon>, columns: Vec<T>) -> Vec<T> {
    match common.as_ref().and_then(|common| common.emit_kind.as_ref()) {
        Some(EmitKind::Emit(emit)) => {
            emit.output_mapping.iter().map(|&c| columns[c as usize].clone()).collect()
        }
        _ => columns,
    }
}

pub fn slot(common: &Option<RelCommon>) -> Result<Option<usize>> {
    let hint = common.as_ref().and_then(|common| common.hint.as_ref());
    hint.map(|hint| hint.alias.parse().map_err(Error::invalid)).transpose()
}
