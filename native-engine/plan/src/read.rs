use ferro_exec::Node;
use ferro_exec::input::Input;
use ferro_exec::lines::Lines;
use ferro_exec::range::Range;
use ferro_exec::scan::Scan;
use ferro_io::parquet::ReadOptions;
use ferro_vector::{Field, Result, rows};

use crate::relation::emit;
use crate::substrait::ReadRel;
use crate::substrait::read_rel::ReadType;
use crate::{Decoder, Kind, extension, required, types, unsupported};

impl Decoder<'_> {
    pub fn read(&self, read: &ReadRel) -> Result<Node> {
        let schema = required(&read.base_schema)?;
        let types = required(&schema.r#struct)?
            .types
            .iter()
            .map(types::data_type)
            .collect::<Result<Vec<_>>>()?;
        let ReadType::ExtensionTable(table) = required(&read.read_type)? else {
            return unsupported("table");
        };
        Ok(match extension(&required(&table.detail)?.value)? {
            Kind::Input(input) => {
                Node::new(Input { id: input.id, frames: input.frames, types: types.clone() }, types)
            }
            Kind::Lines(lines) => Lines::node(lines.splits, lines.header, types),
            Kind::Range(range) => Node::new(Range { parameters: range.parameters }, types),
            Kind::Scan(scan) => {
                let mut names = schema.names.iter().cloned();
                let mut ids = scan.field_ids.iter().map(|&id| (id >= 0).then_some(id));
                let field_types = &types[..scan.fields as usize];
                let fields = field_types.iter().map(|&data_type| {
                    let mut field =
                        Field::new(names.next().unwrap_or_default(), data_type, &mut names);
                    field.number(true, &mut ids);
                    field
                });
                let fields = fields.collect();
                let defaults =
                    scan.defaults.as_ref().map(|row| rows::decode(row, field_types).flatten());
                let predicates = read.filter.as_ref().map(|filter| self.predicates(filter, &types));
                let output_types = emit(&read.common, types.clone());
                let scan = Scan {
                    splits: scan.splits,
                    slot: Some(scan.metric_slot as usize),
                    fields,
                    row_index: scan.row_index.map(|column| column as usize),
                    options: ReadOptions {
                        case_sensitive: scan.case_sensitive,
                        datetime_corrected: scan.datetime_corrected,
                        int96_corrected: scan.int96_corrected,
                        allows_missing: defaults.is_some(),
                    },
                    defaults: defaults.unwrap_or_default(),
                    predicates: predicates.transpose()?.unwrap_or_default(),
                    output: emit(&read.common, (0..types.len()).collect()),
                    types,
                };
                Node::new(scan, output_types)
            }
            _ => return unsupported("table"),
        })
    }
}
