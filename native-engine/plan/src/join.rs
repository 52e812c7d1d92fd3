use ferro_exec::Node;
use ferro_exec::join::{Existence, Join, Kind as JoinKind, Side, Source};
use ferro_vector::Result;

use crate::expression::field;
use crate::relation::emit;
use crate::substrait::expression::FieldReference;
use crate::substrait::hash_join_rel::{BuildInput, JoinType};
use crate::substrait::{ComparisonJoinKey, HashJoinRel};
use crate::{Decoder, Kind, enhancement, required, unsupported};

impl Decoder<'_> {
    pub fn join(&self, join: &HashJoinRel) -> Result<Node> {
        let Kind::Join(options) = enhancement(&join.advanced_extension)? else {
            return unsupported("join");
        };
        let side = |input, band: &[u32], key: fn(&ComparisonJoinKey) -> &Option<FieldReference>| {
            let keys = join.keys.iter().map(|pair| field(required(key(pair))?));
            let band = band.as_array().map(|ends| ends.map(|end| end as usize));
            Result::Ok(Side { input: self.input(input)?, keys: keys.collect::<Result<_>>()?, band })
        };
        let left = side(&join.left, &options.left_band, |pair| &pair.left)?;
        let right = side(&join.right, &options.right_band, |pair| &pair.right)?;
        let build_left = join.build_input() == BuildInput::Left;
        let sources = |side: &Side, built: bool| {
            (0..side.input.types.len())
                .map(if built { Source::Build } else { Source::Probe })
                .collect::<Vec<_>>()
        };
        let mut columns = sources(&left, build_left);
        let both = [columns.clone(), sources(&right, !build_left)].concat();
        let both_types = [&left.input.types[..], &right.input.types[..]].concat();

        let pairs = |left: bool, right: bool| match build_left {
            true => JoinKind::Pairs { outer_probe: right, outer_build: left },
            false => JoinKind::Pairs { outer_probe: left, outer_build: right },
        };
        let of_left = if build_left { JoinKind::Build } else { JoinKind::Probe };
        let kind = match join.r#type() {
            JoinType::Inner => pairs(false, false),
            JoinType::Left => pairs(true, false),
            JoinType::Right => pairs(false, true),
            JoinType::Outer => pairs(true, true),
            JoinType::LeftSemi => of_left(Existence::Semi),
            JoinType::LeftAnti if options.null_aware => of_left(Existence::NullAwareAnti),
            JoinType::LeftAnti => of_left(Existence::Anti),
            JoinType::LeftMark => {
                columns.push(Source::Mark);
                of_left(Existence::Mark)
            }
            _ => return unsupported("join type"),
        };
        if let JoinKind::Pairs { .. } = kind {
            columns = both.clone();
        }
        let residual =
            join.post_join_filter.as_ref().map(|residual| self.expression(residual, &both_types));
        let (build, probe) = if build_left { (left, right) } else { (right, left) };
        let residual = residual.transpose()?.map(|residual| (residual, both));
        Ok(Join {
            probe,
            build,
            kind,
            residual,
            output: emit(&join.common, columns),
            shared: options.shared,
        }
        .node())
    }
}
