use ferro_exec::Node;
use ferro_exec::aggregate::{Aggregate, Measure, bind};
use ferro_vector::Result;

use crate::expression::mode;
use crate::substrait::{AggregateRel, AggregationPhase, aggregate_rel};
use crate::{Decoder, Kind, enhancement, required, types, unsupported};

impl Decoder<'_> {
    pub fn aggregate(&self, aggregate: &AggregateRel) -> Result<Node> {
        let Kind::Aggregate(options) = enhancement(&aggregate.advanced_extension)? else {
            return unsupported("aggregate");
        };
        let input = self.input(&aggregate.input)?;
        let keys = self.expressions(&aggregate.grouping_expressions, &input.types)?;
        let measure = |measure: &aggregate_rel::Measure| {
            let call = required(&measure.measure)?;
            let name = self.name(call.function_reference)?;
            let arguments = self.arguments(&call.arguments, &input.types)?;
            let result = types::data_type(required(&call.output_type)?)?;
            let Some(function) =
                bind(name, &arguments, result, mode(&call.options), !keys.is_empty())
            else {
                return unsupported(name);
            };
            Ok(Measure {
                function,
                arguments,
                merges: call.phase() == AggregationPhase::IntermediateToIntermediate,
                filter: measure
                    .filter
                    .as_ref()
                    .map(|f| self.expression(f, &input.types))
                    .transpose()?,
            })
        };
        let measures = aggregate.measures.iter().map(measure).collect::<Result<_>>()?;
        Ok(Aggregate::node(input, keys, measures, options.partial))
    }
}
