//! Matches the requested fields to a file's columns, where Spark's reader is known to agree.

use std::collections::HashMap;

use ferro_expr::Scalar;
use ferro_vector::{DataType, Error, Field, Result};
use parquet::basic::{ConvertedType as C, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::file::metadata::ParquetMetaData;
use parquet::schema::types::{ColumnDescriptor, Type};

use super::nested::Tree;
use super::plain::{Format, Layout};

#[derive(Clone, Copy, Default)]
pub struct ReadOptions {
    pub case_sensitive: bool,
    /// Whether dates and timestamps of writers other than Spark are in the proleptic calendar.
    pub datetime_corrected: bool,
    pub int96_corrected: bool,
    /// Whether a file may lack a field.
    pub allows_missing: bool,
}

pub struct FileColumn {
    pub leaf: usize,
    pub format: Format,
}

/// From these values on, the hybrid calendar and the proleptic one agree in every zone.
pub const GREGORIAN_DAYS: i128 = -141_427;
pub const GREGORIAN_MICROS: i128 = -2_208_988_800_000_000;

pub fn resolve(
    metadata: &ParquetMetaData,
    row_groups: &[usize],
    fields: &[Field],
    options: &ReadOptions,
) -> Result<Vec<Option<Tree<FileColumn>>>> {
    let resolver = Resolver {
        metadata,
        row_groups,
        case_sensitive: options.case_sensitive,
        allows_missing: options.allows_missing,
        datetime_corrected: is_corrected(metadata, "3.0.0", "legacyDateTime")
            .unwrap_or(options.datetime_corrected),
        int96_corrected: is_corrected(metadata, "3.1.0", "legacyINT96")
            .unwrap_or(options.int96_corrected),
    };
    let root = Place { node: metadata.file_metadata().schema(), leaf: 0, defined: 0 };
    resolver.fields(root, fields).ok_or_else(|| Error::invalid("a column needs Spark's reader"))
}

struct Resolver<'a> {
    metadata: &'a ParquetMetaData,
    row_groups: &'a [usize],
    case_sensitive: bool,
    allows_missing: bool,
    datetime_corrected: bool,
    int96_corrected: bool,
}

/// A node of the file's schema, with the number of its first leaf and its definition level.
#[derive(Clone, Copy)]
struct Place<'a> {
    node: &'a Type,
    leaf: usize,
    defined: u8,
}

impl<'a> Place<'a> {
    fn children(self) -> Vec<Self> {
        fn leaves(node: &Type) -> usize {
            if node.is_primitive() {
                1
            } else {
                node.get_fields().iter().map(|child| leaves(child)).sum()
            }
        }
        let mut next = self.leaf;
        let nodes = if self.node.is_group() { self.node.get_fields() } else { &[] };
        let children = nodes.iter().map(|node| {
            let defined = self.defined.saturating_add(
                (node.get_basic_info().repetition() != Repetition::REQUIRED).into(),
            );
            let leaf = next;
            next += leaves(node);
            Self { node, leaf, defined }
        });
        children.collect()
    }

    fn is_repeated(self) -> bool {
        self.node.get_basic_info().repetition() == Repetition::REPEATED
    }
}

impl Resolver<'_> {
    fn fields(&self, group: Place, fields: &[Field]) -> Option<Vec<Option<Tree<FileColumn>>>> {
        let fold = |name: &str| if self.case_sensitive { name.into() } else { name.to_lowercase() };
        let mut named: HashMap<String, Vec<Place>> = HashMap::new();
        let mut numbered: HashMap<i32, Vec<Place>> = HashMap::new();
        for child in group.children() {
            named.entry(fold(child.node.name())).or_default().push(child);
            let info = child.node.get_basic_info();
            if info.has_id() {
                numbered.entry(info.id()).or_default().push(child);
            }
        }
        let resolved = fields.iter().map(|field| {
            let found = match field.id {
                Some(_) if numbered.is_empty() => return None,
                Some(id) => numbered.get(&id),
                None => named.get(&fold(&field.name)),
            };
            match found.map(Vec::as_slice) {
                None if self.allows_missing => Some(None),
                Some(&[place]) => self.field(place, field).map(Some),
                _ => None,
            }
        });
        resolved.collect()
    }

    /// Takes lists and maps only in their standard form of three levels.
    fn field(&self, place: Place, field: &Field) -> Option<Tree<FileColumn>> {
        let tree = |leaf, children| Tree {
            data_type: field.data_type,
            defined: place.defined,
            leaf,
            children,
        };
        let (annotation, parts) = (place.node.get_basic_info().converted_type(), place.children());
        match (field.data_type, annotation, &parts[..]) {
            _ if place.is_repeated() || place.defined > 100 => None,
            (DataType::Struct(_), C::NONE, [_, ..]) => {
                let found = self
                    .fields(place, &field.children)
                    .filter(|found| found.iter().any(Option::is_some))?;
                let missing = |field: &Field| Tree {
                    data_type: field.data_type,
                    defined: 0,
                    leaf: None,
                    children: Vec::new(),
                };
                Some(tree(
                    None,
                    found
                        .into_iter()
                        .zip(&field.children)
                        .map(|(found, field)| found.unwrap_or_else(|| missing(field)))
                        .collect(),
                ))
            }
            (DataType::Array(_), C::LIST, &[entry])
            | (DataType::Map(..), C::MAP | C::MAP_KEY_VALUE, &[entry]) => {
                let (name, parts) = (entry.node.name(), entry.children());
                let standard = entry.is_repeated()
                    && parts.len() == field.children.len()
                    && name != "array"
                    && !name.ends_with("_tuple");
                let children = parts
                    .into_iter()
                    .zip(&field.children)
                    .map(|(part, child)| self.field(part, child));
                Some(tree(None, children.collect::<Option<_>>().filter(|_| standard)?))
            }
            _ if place.node.is_primitive() => {
                Some(tree(Some(self.leaf(place.leaf, field.data_type)?), Vec::new()))
            }
            _ => None,
        }
    }

    fn leaf(&self, leaf: usize, data_type: DataType) -> Option<FileColumn> {
        let layout =
            layout(self.metadata.file_metadata().schema_descr().columns().get(leaf)?, data_type)?;
        let column = FileColumn { leaf, format: Format { layout, data_type } };
        let all_since = |cutoff| {
            self.row_groups.iter().all(|&group| {
                let known = column.statistics(self.metadata.row_group(group));
                !known.may_have_values || known.min >= Some(Scalar::Integer(cutoff))
            })
        };
        let same_calendar = match data_type {
            DataType::Timestamp if layout == Layout::Int96 => self.int96_corrected,
            DataType::Timestamp => self.datetime_corrected || all_since(GREGORIAN_MICROS),
            DataType::Date => self.datetime_corrected || all_since(GREGORIAN_DAYS),
            _ => true,
        };
        same_calendar.then_some(column)
    }
}

/// Whether Spark wrote the file in the proleptic calendar, or `None` if Spark did not write it.
fn is_corrected(metadata: &ParquetMetaData, since: &str, legacy_key: &str) -> Option<bool> {
    let entries = metadata.file_metadata().key_value_metadata()?;
    let find = |key| entries.iter().find(|e| e.key.strip_prefix("org.apache.spark.") == Some(key));
    Some(find("version")?.value.as_deref()? >= since && find(legacy_key).is_none())
}

fn layout(column: &ColumnDescriptor, wanted: DataType) -> Option<Layout> {
    use {DataType as T, Physical as P};
    let (physical, converted) = (column.physical_type(), column.converted_type());
    let logical = column.logical_type_ref();
    if converted == C::NONE
        && logical.is_some()
        && !matches!(logical, Some(LogicalType::Timestamp(_)))
    {
        return None;
    }
    let fixed = usize::try_from(column.type_length()).ok().filter(|&len| len > 0);
    let timestamp = match (logical, converted) {
        (Some(LogicalType::Timestamp(t)), _) => Some((t.unit, t.is_adjusted_to_u_t_c)),
        (_, C::TIMESTAMP_MICROS) => Some((TimeUnit::MICROS, true)),
        (_, C::TIMESTAMP_MILLIS) => Some((TimeUnit::MILLIS, true)),
        _ => None,
    };
    if let Some((unit, adjusted)) = timestamp {
        return match unit {
            _ if wanted != if adjusted { T::Timestamp } else { T::TimestampNtz } => None,
            TimeUnit::MICROS => Some(Layout::Int64),
            TimeUnit::MILLIS => Some(Layout::Millis),
            TimeUnit::NANOS => None,
        };
    }
    Some(match (physical, converted, wanted) {
        (P::BOOLEAN, _, T::Boolean) => Layout::Bits,
        (P::INT32, C::INT_8, T::Byte)
        | (P::INT32, C::INT_16 | C::UINT_8, T::Short)
        | (P::INT32, C::NONE | C::INT_32 | C::UINT_16, T::Int)
        | (P::INT32, C::DATE, T::Date)
        | (P::FLOAT, _, T::Float) => Layout::Int32,
        (P::INT32, C::UINT_32, T::Long) => Layout::Unsigned32,
        (P::INT64, C::NONE | C::INT_64, T::Long) | (P::DOUBLE, _, T::Double) => Layout::Int64,
        (P::INT64, C::UINT_64, T::Decimal { precision: 20, scale: 0 }) => Layout::Unsigned64,
        (P::INT96, _, T::Timestamp) => Layout::Int96,
        (_, C::DECIMAL, T::Decimal { precision, scale })
            if (column.type_precision(), column.type_scale())
                == (precision.into(), scale.into()) =>
        {
            match physical {
                P::INT32 => Layout::Int32,
                P::INT64 => Layout::Int64,
                P::BYTE_ARRAY => return None,
                _ => Layout::Fixed(fixed?),
            }
        }
        (P::BYTE_ARRAY, C::NONE | C::UTF8 | C::ENUM | C::JSON | C::BSON, T::String | T::Binary) => {
            Layout::Bytes
        }
        (P::FIXED_LEN_BYTE_ARRAY, C::NONE, T::Binary) => Layout::Fixed(fixed?),
        _ => return None,
    })
}
