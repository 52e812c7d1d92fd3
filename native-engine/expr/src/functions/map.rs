//! Maps. Most of Spark's functions on them are those on the arrays of their keys and values.

use ferro_vector::nested::{map_parts, write_parts};

use super::Call;
use super::set::Set;
use crate::Kernel;

pub fn bind(call: &Call) -> Option<Kernel> {
    let result = call.result;
    Some(match call.name {
        "map_keys" => Kernel::to_value(result, 1, |row| Some(map_parts(row.bytes(0)).0.into())),
        "map_values" => Kernel::to_value(result, 1, |row| Some(map_parts(row.bytes(0)).1.into())),
        "map_get" => Kernel::to_value(result, 2, |row| {
            let (keys, values) = row.map(0);
            Some(keys.position(row.value(1), row.data_type(1)).map(|at| values.get(at)).into())
        }),
        // The host raises for a null or a repeated key, or applies its policy.
        "map_from_arrays" => Kernel::to_bytes(result, |row, out| {
            let keys = row.list(0);
            let sound =
                keys.len == row.list(1).len && !keys.has_nulls() && !Set::of(row, 0)?.has_repeats();
            sound.then(|| {
                write_parts(out, |out| out.extend(row.bytes(0)), |out| out.extend(row.bytes(1)))
            })
        })
        .raising_if(true),
        _ => return None,
    })
}
