use ferro_exec::window::{Bound, Frame, GroupLimit, Rank, Specification, Window, WindowFunction};
use ferro_exec::{Node, aggregate};
use ferro_expr::Expr;
use ferro_vector::{DataType, Error, Result};
use prost::Message;

use crate::expression::{column, integer, mode, sort_keys};
use crate::substrait::consistent_partition_window_rel::WindowRelFunction;
use crate::substrait::expression::window_function::{self, BoundsType, bound};
use crate::substrait::{ConsistentPartitionWindowRel, Type};
use crate::{Decoder, Kind, enhancement, proto, required, types, unsupported};

impl Decoder<'_> {
    pub fn window(&self, window: &ConsistentPartitionWindowRel) -> Result<Node> {
        let input = self.input(&window.input)?;
        let specification = Specification {
            partition: window.partition_expressions.iter().map(column).collect::<Result<_>>()?,
            order: sort_keys(&window.sorts)?,
        };
        let functions =
            window.window_functions.iter().map(|f| self.window_function(f, &input.types));
        let functions = functions.collect::<Result<_>>()?;
        let Kind::Window(spark) = enhancement(&window.advanced_extension)? else {
            return unsupported("window");
        };
        let results = spark
            .result_types
            .iter()
            .map(|bytes| types::data_type(&Type::decode(&bytes[..]).map_err(Error::invalid)?));
        let spark_results = results.collect::<Result<_>>()?;
        Ok(Window {
            input,
            specification,
            functions,
            spark_operator: spark.operator,
            spark_results,
        }
        .node())
    }

    fn window_function(
        &self,
        call: &WindowRelFunction,
        input: &[DataType],
    ) -> Result<WindowFunction> {
        let mut arguments = self.arguments(&call.arguments, input)?;
        let upper = frame_bound(call, &call.upper_bound, &mut arguments)?;
        let frame = Frame { lower: frame_bound(call, &call.lower_bound, &mut arguments)?, upper };
        let column = |argument: &Expr| required(&argument.as_column()).copied();
        Ok(match (self.name(call.function_reference)?, &arguments[..]) {
            ("percent_rank", _) => WindowFunction::PercentRank,
            ("cume_dist", _) => WindowFunction::CumeDist,
            (name, []) => WindowFunction::Rank(rank(name)?),
            ("ntile", [buckets]) => WindowFunction::NTile(integer(buckets)? as u32),
            ("offset", [input, default, offset, ignore_nulls]) => WindowFunction::Offset {
                input: column(input)?,
                offset: integer(offset)?,
                default: column(default)?,
                ignore_nulls: integer(ignore_nulls)? == 1,
            },
            ("nth_value", [input, n, ignore_nulls]) => WindowFunction::NthValue {
                input: column(input)?,
                n: integer(n)? as u32,
                ignore_nulls: integer(ignore_nulls)? == 1,
                frame,
            },
            (name, [input, ..]) => {
                let result = types::data_type(required(&call.output_type)?)?;
                let Some(function) =
                    aggregate::bind(name, &arguments, result, mode(&call.options), false)
                else {
                    return unsupported(name);
                };
                WindowFunction::Aggregate { function, input: column(input)?, frame }
            }
        })
    }
}

/// Takes the bound's column from the end of the arguments, if it has one.
#[allow(deprecated, reason = "Substrait's Java messages have no other offset yet")]
fn frame_bound(
    call: &WindowRelFunction,
    bound: &Option<window_function::Bound>,
    arguments: &mut Vec<Expr>,
) -> Result<Bound> {
    let rows = call.bounds_type() == BoundsType::Rows;
    Ok(match bound.as_ref().and_then(|bound| bound.kind.as_ref()) {
        None | Some(bound::Kind::Unbounded(_)) => Bound::Unbounded,
        Some(bound::Kind::CurrentRow(_)) if rows => Bound::Rows(0),
        Some(bound::Kind::CurrentRow(_)) => Bound::Peers,
        Some(bound::Kind::Preceding(preceding)) if rows => Bound::Rows(-preceding.offset),
        Some(bound::Kind::Following(following)) if rows => Bound::Rows(following.offset),
        Some(_) => Bound::Value(*required(&arguments.pop().and_then(|value| value.as_column()))?),
    })
}

fn rank(name: &str) -> Result<Rank> {
    match name {
        "row_number" => Ok(Rank::RowNumber),
        "rank" => Ok(Rank::Rank),
        "dense_rank" => Ok(Rank::Dense),
        _ => unsupported(name),
    }
}

pub fn group_limit(input: Node, limit: proto::GroupLimit) -> Result<GroupLimit> {
    let specification = Specification {
        partition: limit.partition.iter().map(|&column| column as usize).collect(),
        order: limit.order.into_iter().map(Into::into).collect(),
    };
    Ok(GroupLimit {
        input,
        specification,
        rank: rank(&limit.rank)?,
        limit: limit.limit,
        partial: limit.partial,
    })
}
