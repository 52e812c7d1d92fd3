use ferro_vector::{Array, DataType, Result, Value};

use crate::substrait::Type;
use crate::substrait::expression::Literal;
use crate::substrait::expression::literal::LiteralType;
use crate::substrait::r#type::Kind;
use crate::{required, unsupported};

pub fn data_type(data_type: &Type) -> Result<DataType> {
    Ok(match required(&data_type.kind)? {
        Kind::Bool(_) => DataType::Boolean,
        Kind::I8(_) => DataType::Byte,
        Kind::I16(_) => DataType::Short,
        Kind::I32(_) => DataType::Int,
        Kind::I64(_) => DataType::Long,
        Kind::Fp32(_) => DataType::Float,
        Kind::Fp64(_) => DataType::Double,
        Kind::Decimal(d) => {
            DataType::Decimal { precision: d.precision as u8, scale: d.scale as u8 }
        }
        Kind::Date(_) => DataType::Date,
        Kind::PrecisionTimestampTz(_) => DataType::Timestamp,
        Kind::PrecisionTimestamp(_) => DataType::TimestampNtz,
        Kind::String(_) => DataType::String,
        Kind::Binary(_) => DataType::Binary,
        Kind::Struct(fields) => DataType::Struct(interned(fields.types.iter())?),
        Kind::List(list) => {
            DataType::Array(&interned([&**required(&list.r#type)?].into_iter())?[0])
        }
        Kind::Map(map) => {
            let parts = interned([&**required(&map.key)?, required(&map.value)?].into_iter())?;
            DataType::Map(&parts[0], &parts[1])
        }
        _ => return unsupported("type"),
    })
}

fn interned<'a>(types: impl Iterator<Item = &'a Type>) -> Result<&'static [DataType]> {
    Ok(DataType::intern(&types.map(data_type).collect::<Result<Vec<_>>>()?))
}

/// An array of one.
pub fn literal(literal: &Literal) -> Result<Array> {
    Ok(match required(&literal.literal_type)? {
        LiteralType::Null(null) => Array::null(data_type(null)?, 1),
        LiteralType::Boolean(value) => Array::new(DataType::Boolean, vec![*value as i8]),
        LiteralType::I8(value) => Array::new(DataType::Byte, vec![*value as i8]),
        LiteralType::I16(value) => Array::new(DataType::Short, vec![*value as i16]),
        LiteralType::I32(value) => Array::new(DataType::Int, vec![*value]),
        LiteralType::I64(value) => Array::new(DataType::Long, vec![*value]),
        LiteralType::Fp32(value) => Array::new(DataType::Float, vec![*value]),
        LiteralType::Fp64(value) => Array::new(DataType::Double, vec![*value]),
        LiteralType::Date(days) => Array::new(DataType::Date, vec![*days]),
        LiteralType::PrecisionTimestampTz(micros) => {
            Array::new(DataType::Timestamp, vec![micros.value])
        }
        LiteralType::PrecisionTimestamp(micros) => {
            Array::new(DataType::TimestampNtz, vec![micros.value])
        }
        LiteralType::String(value) => Array::of(DataType::String, value.as_bytes().into()),
        LiteralType::Binary(value) => Array::of(DataType::Binary, value[..].into()),
        LiteralType::Decimal(decimal) => {
            let data_type = DataType::Decimal {
                precision: decimal.precision as u8,
                scale: decimal.scale as u8,
            };
            let value = i128::from_le_bytes(*required(&decimal.value.as_array().copied())?);
            Array::of(data_type, Value::exact(data_type, value))
        }
        _ => return unsupported("literal"),
    })
}
