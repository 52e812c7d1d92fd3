use ferro_exec::ordering::SortKey;
use ferro_expr::functions::Call;
use ferro_expr::{Expr, Mode};
use ferro_vector::{DataType, Result};

use crate::substrait::expression::field_reference::ReferenceType;
use crate::substrait::expression::{FieldReference, RexType, ScalarFunction, reference_segment};
use crate::substrait::function_argument::ArgType;
use crate::substrait::sort_field::{SortDirection, SortKind};
use crate::substrait::{Expression, FunctionArgument, FunctionOption, SortField};
use crate::{Decoder, proto, required, types, unsupported};

impl Decoder<'_> {
    pub fn expression(&self, expression: &Expression, input: &[DataType]) -> Result<Expr> {
        Ok(match required(&expression.rex_type)? {
            RexType::Literal(literal) => Expr::literal(types::literal(literal)?.into()),
            RexType::Selection(reference) => {
                let column = field(reference)?;
                Expr::column(column, *required(&input.get(column).copied())?)
            }
            RexType::ScalarFunction(function) => self.function(function, input)?,
            RexType::IfThen(case) => {
                let part = |part: &Option<Expression>| self.expression(required(part)?, input);
                let branches =
                    case.ifs.iter().map(|branch| Ok([part(&branch.r#if)?, part(&branch.then)?]));
                Expr::case(
                    branches.collect::<Result<_>>()?,
                    self.expression(required(&case.r#else)?, input)?,
                )
            }
            _ => return unsupported("expression"),
        })
    }

    pub fn expressions(&self, expressions: &[Expression], input: &[DataType]) -> Result<Vec<Expr>> {
        expressions.iter().map(|expression| self.expression(expression, input)).collect()
    }

    /// The operands of an outermost `and`, each of which sees only the rows that those before it kept.
    pub fn predicates(&self, condition: &Expression, input: &[DataType]) -> Result<Vec<Expr>> {
        match required(&condition.rex_type)? {
            RexType::ScalarFunction(and) if self.name(and.function_reference)? == "and" => {
                self.arguments(&and.arguments, input)
            }
            _ => Ok(vec![self.expression(condition, input)?]),
        }
    }

    pub fn arguments(
        &self,
        arguments: &[FunctionArgument],
        input: &[DataType],
    ) -> Result<Vec<Expr>> {
        let argument = |argument: &FunctionArgument| match required(&argument.arg_type)? {
            ArgType::Value(value) => self.expression(value, input),
            _ => unsupported("argument"),
        };
        arguments.iter().map(argument).collect()
    }

    pub fn name(&self, function: u32) -> Result<&str> {
        required(&self.functions.get(&function).copied()).copied()
    }

    fn function(&self, function: &ScalarFunction, input: &[DataType]) -> Result<Expr> {
        let result = types::data_type(required(&function.output_type)?)?;
        if let name @ ("transform" | "fold") = self.name(function.function_reference)? {
            return self.higher_order(name, &function.arguments, input, result);
        }
        let arguments = self.arguments(&function.arguments, input)?;
        match (self.name(function.function_reference)?, &arguments[..]) {
            ("jvm", [number, columns @ ..]) => {
                Ok(Expr::host(integer(number)? as u32, columns.into(), result))
            }
            ("guarded", [native, twin]) => Ok(Expr::guarded(native.clone(), twin.clone())),

            (name, _) => Call { name, arguments, result, mode: mode(&function.options) }.bind(),
        }
    }

    /// The arguments are the body, the number of arrays, and the children.
    fn higher_order(
        &self,
        name: &str,
        arguments: &[FunctionArgument],
        input: &[DataType],
        result: DataType,
    ) -> Result<Expr> {
        let mut children = self.arguments(&arguments[1..], input)?;
        let arrays = integer(&children.remove(0))? as usize;
        let mut parameters: Vec<_> = children.iter().map(Expr::data_type).collect();
        parameters[..arrays].iter_mut().for_each(|array| *array = array.children()[0]);
        if name == "fold" {
            parameters.swap(0, 1)
        } else {
            parameters.insert(arrays, DataType::Int)
        }
        let body = self.arguments(&arguments[..1], &parameters)?.remove(0);
        Ok(if name == "fold" {
            Expr::fold(body, children, result)
        } else {
            Expr::transform(body, arrays, children, result)
        })
    }

    pub fn count(&self, count: Option<&Expression>) -> Result<Option<usize>> {
        count.map(|count| Ok(integer(&self.expression(count, &[])?)? as usize)).transpose()
    }
}

pub fn mode(options: &[FunctionOption]) -> Mode {
    let mode = options.iter().find(|option| option.name == "mode");
    match mode.and_then(|mode| mode.preference.first()).map(String::as_str) {
        Some("ANSI") => Mode::Ansi,
        Some("TRY") => Mode::Try,
        _ => Mode::Legacy,
    }
}

/// The value of an integer or boolean literal.
pub fn integer(literal: &Expr) -> Result<i64> {
    Ok(required(&literal.as_literal())?.longs()[0])
}

pub fn field(reference: &FieldReference) -> Result<usize> {
    if let ReferenceType::DirectReference(segment) = required(&reference.reference_type)?
        && let reference_segment::ReferenceType::StructField(field) =
            required(&segment.reference_type)?
    {
        return Ok(field.field as usize);
    }
    unsupported("field reference")
}

pub fn column(expression: &Expression) -> Result<usize> {
    match required(&expression.rex_type)? {
        RexType::Selection(reference) => field(reference),
        _ => unsupported("key"),
    }
}

pub fn sort_keys(fields: &[SortField]) -> Result<Vec<SortKey>> {
    use SortDirection::*;
    let key = |field: &SortField| {
        let &SortKind::Direction(direction) = required(&field.sort_kind)? else {
            return unsupported("order");
        };
        let among = |directions: [SortDirection; 2]| directions.map(i32::from).contains(&direction);
        Ok(SortKey {
            column: column(required(&field.expr)?)?,
            descending: among([DescNullsFirst, DescNullsLast]),
            nulls_first: among([AscNullsFirst, DescNullsFirst]),
        })
    };
    fields.iter().map(key).collect()
}

impl From<proto::SortKey> for SortKey {
    fn from(proto::SortKey { column, descending, nulls_first }: proto::SortKey) -> Self {
        Self { column: column as usize, descending, nulls_first }
    }
}
