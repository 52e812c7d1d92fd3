use ferro_exec::Node;
use ferro_exec::input::Input;
use ferro_exec::lines::Lines;
use ferro_exec::range::Range;
use ferro_exec::scan::Scan;
use ferro_io::parquet::ReadOptions;
use ferro_vector::{Field, Result};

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
                let fields = types[..scan.fields as usize].iter().map(|&data_type| {
                    Field::new(names.next().unwrap_or_default(), data_type, &mut names)
                });
                let fields = fields.collect();
                let predicates = read.filter.as_ref().map(|filter| self.predicates(filter, &types));
                let output_types = emit(&read.common, types.clone());
                let scan = Scan {
                    splits: scan.splits,
                    slot: Some(scan.metric_slot as usize),
                    fields,
                    options: ReadOptions {
                        case_sensitive: scan.case_sensitive,
                        datetime_corrected: scan.datetime_corrected,
                        int96_corrected: scan.int96_corrected,
                    },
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
