use ferro_exec::Node;
use ferro_exec::exchange::{Format, Output, Partitioning};
use ferro_exec::ordering::SortKey;
use ferro_exec::pack::{BatchLimit, Pack, Packing};
use ferro_exec::window::Specification;
use ferro_vector::{Result, rows};

use crate::expression::column;
use crate::relation::{emit, slot};
use crate::substrait::Rel;
use crate::substrait::exchange_rel::ExchangeKind;
use crate::substrait::rel::RelType;
use crate::{Decoder, Kind, enhancement, proto, required, unsupported};

impl Decoder<'_> {
    /// A plan that ends in an exchange gives frames, and any other gives rows.
    pub fn output(&self, root: &Rel, options: &proto::PlanOptions) -> Result<Output> {
        let &proto::PlanOptions { compress, checksum, .. } = options;
        let Some(RelType::Exchange(exchange)) = &root.rel_type else {
            let input = self.relation(root)?;
            let columns = (0..input.types.len()).collect();
            return Ok(Output { input, columns, format: Format::Rows, compress, slot: None });
        };
        let input = self.input(&exchange.input)?;
        let partitioning = match &exchange.exchange_kind {
            Some(ExchangeKind::Broadcast(_)) => None,
            Some(ExchangeKind::SingleTarget(hash)) => {
                Some(Partitioning::Hash(column(required(&hash.expression)?)?))
            }
            _ => Some(match enhancement(&exchange.advanced_extension)? {
                Kind::RoundRobin(round_robin) => Partitioning::RoundRobin(round_robin.start),
                Kind::RangeBounds(bounds) => {
                    let keys: Vec<SortKey> = bounds.keys.into_iter().map(Into::into).collect();
                    let types: Vec<_> = keys.iter().map(|key| input.types[key.column]).collect();
                    Partitioning::Range {
                        keys,
                        bounds: rows::decode(&bounds.rows, &types).flatten(),
                    }
                }
                _ => return unsupported("partitioning"),
            }),
        };
        let partitions = exchange.partition_count as usize;
        Ok(Output {
            columns: emit(&exchange.common, (0..input.types.len()).collect()),
            input,
            format: partitioning.map_or(Format::Frames, |partitioning| Format::Shuffle {
                partitioning,
                partitions,
                checksum,
            }),
            compress,
            slot: slot(&exchange.common)?,
        })
    }
}

pub fn pack(input: Node, pack: proto::Pack) -> Pack {
    let columns = |list: &proto::Columns| list.columns.iter().map(|&c| c as usize).collect();
    let keys = pack.group_keys.as_ref().map(columns);
    Pack {
        input,
        kept: pack.kept.as_ref().map(columns),
        sent: pack.sent.as_ref().map(columns).unwrap_or_default(),
        packing: match pack.packing() {
            proto::pack::Packing::Rows => Packing::Rows,
            proto::pack::Packing::Arrow => Packing::Arrow,
            proto::pack::Packing::ArrowStruct => Packing::ArrowStruct,
        },
        limit: BatchLimit { rows: pack.rows as usize, bytes: pack.bytes as usize },
        piece_bytes: pack.piece_bytes as usize,
        groups: keys.map(|partition| Specification { partition, order: Vec::new() }),
    }
}
