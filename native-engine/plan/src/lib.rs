//! Turns a Substrait plan into operators. `extensions.proto` states the conventions.

mod aggregate;
mod exchange;
mod expression;
mod join;
mod read;
mod relation;
mod types;
mod window;

/// Ferro's own messages.
pub mod proto {
    include!(concat!(env!("OUT_DIR"), "/ferro.rs"));
}

use std::collections::HashMap;

use ferro_exec::Settings;
use ferro_exec::exchange::Output;
use ferro_vector::{Error, Result};
use prost::Message;
use substrait::extensions::AdvancedExtension;
use substrait::extensions::simple_extension_declaration::MappingType;
use substrait::plan_rel::RelType;
use substrait_prost as substrait;

use proto::extension::Kind;

/// Immutable, so one serves all of an executor's tasks.
pub struct Plan {
    pub output: Output,
    pub settings: Settings,
    pub metric_slots: usize,
}

impl Plan {
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let plan = substrait::Plan::decode(bytes).map_err(Error::invalid)?;
        let Kind::Plan(options) = enhancement(&plan.advanced_extensions)? else {
            return unsupported("options");
        };
        let functions =
            plan.extensions.iter().filter_map(|extension| match &extension.mapping_type {
                Some(MappingType::ExtensionFunction(f)) => {
                    Some((f.function_anchor, f.name.as_str()))
                }
                _ => None,
            });
        let Some(RelType::Rel(root)) = plan.relations.first().and_then(|r| r.rel_type.as_ref())
        else {
            return unsupported("root");
        };
        Ok(Self {
            output: Decoder { functions: functions.collect() }.output(root, &options)?,
            settings: Settings {
                batch_size: options.batch_size as usize,
                memory_floor: options.memory_floor as usize,
            },
            metric_slots: options.metric_slots as usize,
        })
    }
}

struct Decoder<'a> {
    functions: HashMap<u32, &'a str>,
}

fn unsupported<T>(what: &str) -> Result<T> {
    Err(Error::invalid(format!("the plan has an unsupported or missing {what}")))
}

fn required<T>(field: &Option<T>) -> Result<&T> {
    field.as_ref().map_or_else(|| unsupported(std::any::type_name::<T>()), Ok)
}

/// The extension in the value of an `Any`.
fn extension(value: &[u8]) -> Result<Kind> {
    required(&proto::Extension::decode(value).map_err(Error::invalid)?.kind).cloned()
}

fn enhancement(advanced: &Option<AdvancedExtension>) -> Result<Kind> {
    extension(&required(&required(advanced)?.enhancement)?.value)
}
