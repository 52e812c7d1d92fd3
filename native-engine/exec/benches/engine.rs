//! The scan, the hash table and the shuffle, without a JVM: `cargo bench`.

use std::fs::File;
use std::sync::{Arc, LazyLock};

use arrow_array::{ArrayRef, Int32Array, Int64Array, RecordBatch, StringArray};
use divan::Bencher;
use divan::counter::ItemsCount;
use ferro_exec::exchange::{Format, Output, Partitioning};
use ferro_exec::hash_table::{DictionaryCache, KeyTable, Nulls};
use ferro_exec::scan::Scan;
use ferro_exec::{Context, KeyFilter, Node, Operator, Settings, Stream, Task};
use ferro_expr::functions::Call;
use ferro_expr::{Expr, Mode};
use ferro_io::frame;
use ferro_io::parquet::ReadOptions;
use ferro_memory::FileSplit;
use ferro_memory::testing::TestHost;
use ferro_vector::{Array, Batch, DataType, Field, Result};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use rand::prelude::*;
use tempfile::NamedTempFile;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const ROWS: usize = 1 << 21;
const COLUMNS: [(&str, DataType); 4] = [
    ("key", DataType::Int),
    ("percent", DataType::Int),
    ("amount", DataType::Long),
    ("label", DataType::String),
];

static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| {
    let mut rng = StdRng::seed_from_u64(0);
    let mut draw = |range: i32| (0..ROWS).map(|_| rng.random_range(0..range)).collect::<Vec<_>>();
    let arrays: [ArrayRef; 4] = [
        Arc::new(Int32Array::from(draw(i32::MAX))),
        Arc::new(Int32Array::from(draw(100))),
        Arc::new(Int64Array::from_iter(
            draw(20_000).iter().map(|&n| (n % 25 > 0).then_some(n.into())),
        )),
        Arc::new(StringArray::from_iter_values(
            draw(1000).iter().map(|n| format!("label number {n}")),
        )),
    ];
    let batch =
        RecordBatch::try_from_iter(COLUMNS.map(|column| column.0).into_iter().zip(arrays)).unwrap();
    let file = NamedTempFile::new().unwrap();
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut writer =
        ArrowWriter::try_new(file.reopen().unwrap(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
    file
});

/// Reads `percent` of the rows.
fn scan_file(percent: i32) -> impl Iterator<Item = Batch> {
    let path = FILE.path().display().to_string();
    let splits = vec![FileSplit { path, local: true, length: u64::MAX, ..FileSplit::default() }];
    let host = TestHost { splits, ..TestHost::default() };
    let arguments = vec![
        Expr::column(1, DataType::Int),
        Expr::literal(Array::new(DataType::Int, vec![percent]).into()),
    ];
    let types = COLUMNS.map(|column| column.1).to_vec();
    let scan = Scan {
        splits: 0,
        slot: None,
        fields: COLUMNS
            .map(|(name, data_type)| Field::new(name.into(), data_type, &mut std::iter::empty()))
            .into(),
        types: types.clone(),
        defaults: Vec::new(),
        row_index: None,
        options: ReadOptions::default(),
        predicates: vec![
            Call { name: "lt", arguments, result: DataType::Boolean, mode: Mode::Legacy }
                .bind()
                .unwrap(),
        ],
        output: (0..COLUMNS.len()).collect(),
    };
    let task = Task::new(&host, Settings::default(), 0);
    Node::new(scan, types)
        .consume(task.context())
        .map(Result::unwrap)
        .collect::<Vec<_>>()
        .into_iter()
}

#[divan::bench(args = [100, 10, 1], counters = [ItemsCount::new(ROWS)], sample_count = 20)]
fn scan(percent: i32) -> usize {
    scan_file(percent).map(|batch| batch.flatten()[0].len()).sum()
}

/// parquet-rs's own reader on the same file, for comparison.
#[divan::bench(counters = [ItemsCount::new(ROWS)], sample_count = 20)]
fn scan_with_arrow_reader() -> usize {
    let reader =
        ParquetRecordBatchReaderBuilder::try_new(File::open(FILE.path()).unwrap()).unwrap();
    reader.with_batch_size(4096).build().unwrap().map(|batch| batch.unwrap().num_rows()).sum()
}

/// Keys for each of the table's forms.
const KEYS: [&str; 4] = ["percent", "key", "label", "amount label"];

fn keys(names: &str) -> (KeyTable, Vec<Batch>) {
    let columns: Vec<_> =
        names.split(' ').map(|name| COLUMNS.iter().position(|c| c.0 == name).unwrap()).collect();
    let types: Vec<_> = columns.iter().map(|&column| COLUMNS[column].1).collect();
    (
        KeyTable::new(&types, Nulls::Equal),
        scan_file(100).map(|batch| batch.project(&columns)).collect(),
    )
}

fn insert_all(table: &mut KeyTable, batches: &[Batch]) -> usize {
    batches.iter().map(|batch| table.insert(&batch.columns, batch.len).len()).sum()
}

#[divan::bench(args = KEYS, counters = [ItemsCount::new(ROWS)], sample_count = 10)]
fn hash_table_insert(bencher: Bencher, names: &str) {
    bencher
        .with_inputs(|| keys(names))
        .bench_local_refs(|(table, batches)| insert_all(table, batches));
}

#[divan::bench(args = KEYS, counters = [ItemsCount::new(ROWS)], sample_count = 10)]
fn hash_table_find(bencher: Bencher, names: &str) {
    let (mut table, batches) = keys(names);
    insert_all(&mut table, &batches);
    let mut caches = vec![DictionaryCache::default(); 2];
    bencher.bench_local(|| {
        batches.iter().map(|b| table.find(&b.columns, b.len, &mut caches).len()).sum::<usize>()
    });
}

struct Batches(Vec<Batch>);

impl Operator for Batches {
    fn open<'a>(&'a self, _: Context<'a>, _: Vec<KeyFilter>) -> Result<Stream<'a>> {
        Ok(Box::new(self.0.iter().cloned().map(Ok)))
    }
}

/// Partitions, encodes and decodes.
#[divan::bench(args = [200, 10_000], counters = [ItemsCount::new(ROWS)], sample_count = 10)]
fn shuffle(bencher: Bencher, partitions: usize) {
    let types = COLUMNS.map(|column| column.1);
    let output = Output {
        input: Node::new(Batches(scan_file(100).collect()), types.into()),
        columns: (0..types.len()).collect(),
        format: Format::Shuffle {
            partitioning: Partitioning::Hash(0),
            partitions,
            checksum: false,
        },
        compress: true,
        slot: None,
    };
    bencher.bench_local(|| {
        let host = TestHost::default();
        let task = Task::new(&host, Settings::default(), 0);
        let chunks = output.stream(task.context()).map(|chunk| chunk.unwrap().bytes).collect();
        frame::read(&host, host.add_input(chunks), &types, 4096)
            .map(|batch| batch.unwrap().len)
            .sum::<usize>()
    });
}

fn main() {
    LazyLock::force(&FILE);
    divan::main();
}
