//! Any file gives values or an error. The scan contains a panic in parquet-rs, so only one in our
//! own decoder counts.
#![no_main]

use std::panic::{catch_unwind, set_hook};

use ferro_expr::Statistics;
use ferro_io::parquet::{ParquetFile, ReadOptions, RowFilter};
use ferro_memory::FileSplit;
use ferro_vector::{DataType, Error, Field, Result};

const ROWS: usize = 100;

/// Files whose columns have these names make a good corpus.
const FIELDS: [(&str, DataType); 9] = [
    ("boolean", DataType::Boolean),
    ("int", DataType::Int),
    ("long", DataType::Long),
    ("double", DataType::Double),
    ("decimal", DataType::Decimal { precision: 30, scale: 2 }),
    ("timestamp", DataType::Timestamp),
    ("string", DataType::String),
    ("list", DataType::Array(&DataType::Struct(&[DataType::Int, DataType::String]))),
    ("map", DataType::Map(&DataType::String, &DataType::Long)),
];

struct WithNulls;

impl RowFilter for WithNulls {
    fn tests(&self, _: usize) -> bool {
        true
    }

    fn may_match(&self, statistics: &dyn Fn(usize) -> Statistics) -> bool {
        statistics(1).may_have_nulls
    }
}

fn read(bytes: &[u8]) -> Result<()> {
    let len = bytes.len() as u64;
    // Footers are cached by path.
    let path = format!("{:?}", std::time::Instant::now());
    let split = FileSplit { path, length: len, file_size: len, ..FileSplit::default() };
    let fetch = Box::new(|offset: u64, len| {
        let part = bytes.get(offset as usize..).and_then(|rest| rest.get(..len));
        part.map(<[u8]>::to_vec).ok_or_else(|| Error::invalid("past the end"))
    });
    let fields = FIELDS.map(|(name, data_type)| {
        Field::new(name.into(), data_type, &mut ["int", "string"].map(String::from).into_iter())
    });
    let options = ReadOptions {
        case_sensitive: true,
        datetime_corrected: true,
        int96_corrected: true,
        allows_missing: true,
    };
    let file = ParquetFile::open(&split, fetch, &fields, &options)?;
    for &number in file.row_groups() {
        (0..fields.len()).for_each(|field| drop(file.statistics(number, field)));
        let group = file.read(number, &WithNulls)?;
        for mut column in group.columns.into_iter().flatten() {
            for run in &group.rows {
                for start in run.clone().step_by(ROWS).take(50) {
                    let len = ROWS.min(run.end - start);
                    let every: Vec<u32> = (0..len as u32).step_by(1 + start % 7 * 5).collect();
                    column.read(start, len, (every.len() < len).then_some(&every))?.flatten();
                }
            }
        }
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(
    init: set_hook(Box::new(|panic| {
        if panic.location().is_some_and(|place| place.file().contains("native-engine")) {
            eprintln!("{panic}");
            std::process::abort();
        }
    })),
    |bytes: &[u8]| drop(catch_unwind(|| read(bytes)))
);
