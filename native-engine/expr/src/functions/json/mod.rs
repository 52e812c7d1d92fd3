//! JSON. Spark accepts more than the standard does, so any document that is not strictly valid is
//! declined, unless it is only cut short.

mod path;
mod read;
mod write;

use ferro_vector::nested::write_array;
use ferro_vector::{DataType, Value};
use jiter::{Jiter, Peek};

use super::Call;
use super::pattern::Formats;
use crate::Kernel;

pub fn bind(call: &Call) -> Option<Kernel> {
    let result = call.result;
    let kernel = match call.name {
        "get_json_object" | "get_json_object_several" => path::kernel(call)?,
        // The formats and the names of the fields follow.
        "from_json" => read::kernel(call.field(result, 4), Formats::of(call)?).raising_if(true),
        "to_json" => write::kernel(call.field(call.input(0), 2), call.zone(1)?),
        "json_array_length" => Kernel::to_value(result, 1, |row| {
            let mut json = Jiter::new(row.text(0)?.as_bytes());
            if json.peek().ok()? != Peek::Array {
                return json.next_skip().ok().map(|()| Value::Null);
            }
            let (mut next, mut len) = (json.known_array().ok()?, 0);
            while let Some(peek) = next {
                json.known_skip(peek).ok()?;
                (next, len) = (json.array_step().ok()?, len + 1);
            }
            Some(Value::Integer(len))
        }),
        "json_object_keys" => Kernel::to_optional_bytes(result, 1, |row, out| {
            let mut json = Jiter::new(row.text(0)?.as_bytes());
            if json.peek().ok()? != Peek::Object {
                return json.next_skip().ok().map(|()| false);
            }
            let (mut next, mut keys) = (json.known_object().ok()?.map(String::from), Vec::new());
            while let Some(key) = next {
                keys.push(key);
                json.next_skip().ok()?;
                next = json.next_key().ok()?.map(String::from);
            }
            write_array(out, DataType::String, keys.iter().map(|key| Value::Bytes(key.as_bytes())));
            Some(true)
        }),
        _ => return None,
    };
    Some(kernel.taking(1))
}
