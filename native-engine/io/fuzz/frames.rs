//! Any bytes decode to rows that can be read, or give an error.
#![no_main]

use ferro_io::frame;
use ferro_vector::{BatchBuilder, DataType, rows};

const TYPES: [DataType; 7] = [
    DataType::Boolean,
    DataType::Short,
    DataType::Int,
    DataType::Double,
    DataType::Decimal { precision: 38, scale: 0 },
    DataType::String,
    DataType::Binary,
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((types, mut input)) = bytes.split_first_chunk::<2>() else { return };
    let mut builder = BatchBuilder::new(&types.map(|n| TYPES[n as usize % TYPES.len()]));
    if frame::decode(&mut input, &mut builder).is_ok() {
        rows::encode(&builder.finish());
    }
});
