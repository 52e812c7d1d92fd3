//! Maps. Most of Spark's functions on them are those on the arrays of their keys and values.

use ferro_vector::nested::{map_parts, write_map};
use ferro_vector::{DataType, Value};

use super::Call;
use super::array::{distinct, same};
use crate::Kernel;

pub fn bind(call: &Call) -> Option<Kernel> {
    let result = call.result;
    Some(match (call.name, result) {
        ("map_keys", _) => {
            Kernel::to_value(result, 1, |row| Some(map_parts(row.bytes(0)).0.into()))
        }
        ("map_values", _) => {
            Kernel::to_value(result, 1, |row| Some(map_parts(row.bytes(0)).1.into()))
        }
        ("map_get", _) => Kernel::to_value(result, 2, |row| {
            let ((keys, values), wanted) = (row.map(0), row.value(1));
            Some(
                keys.iter()
                    .position(|key| same(key, wanted, row.data_type(1)))
                    .map(|at| values.get(at))
                    .into(),
            )
        }),
        // The host raises for a null or a repeated key, or applies its policy.
        ("map_from_arrays", DataType::Map(&key, &value)) => {
            Kernel::to_bytes(result, move |row, out| {
                let (keys, values) = (row.list(0), row.list(1));
                let unique =
                    distinct(keys.iter().filter(|key| !Value::is_null(*key)).collect(), key)?.len();
                (unique == keys.len && unique == values.len)
                    .then(|| write_map(out, (key, value), keys.iter().zip(values.iter())))
            })
            .raising_if(true)
        }
        _ => return None,
    })
}
