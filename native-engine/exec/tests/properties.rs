//! Seeded comparisons of the engine's data structures with simple models.

use std::cmp::Ordering;
use std::collections::HashMap;

use ferro_exec::aggregate::{Aggregate, Measure, bind};
use ferro_exec::exchange::{Format, Output, Partitioning};
use ferro_exec::hash_table::{ABSENT, DictionaryCache, KeyTable, Nulls};
use ferro_exec::input::Input;
use ferro_exec::join::{Existence, Join, Kind, Side, Source};
use ferro_exec::ordering::{SortKey, compare, key_arrays};
use ferro_exec::sort::Sort;
use ferro_exec::{Node, Settings, Task};
use ferro_expr::{Expr, Mode};
use ferro_io::frame;
use ferro_memory::testing::TestHost;
use ferro_vector::{Array, ArrayBuilder, Batch, BatchBuilder, DataType, Vector, rows, with_slot};
use rand::prelude::*;

const TYPES: [DataType; 7] = [
    DataType::Byte,
    DataType::Short,
    DataType::Int,
    DataType::Long,
    DataType::Double,
    DataType::Decimal { precision: 38, scale: 0 },
    DataType::String,
];

fn types(rng: &mut StdRng) -> Vec<DataType> {
    (0..rng.random_range(1..4)).map(|_| *TYPES.choose(rng).unwrap()).collect()
}

/// Flat or a dictionary, with or without nulls, over a narrow or a wide range.
fn column(rng: &mut StdRng, data_type: DataType, len: usize) -> Vector {
    let (range, nulls) = (1i128 << rng.random_range(1..100), rng.random_bool(0.5));
    let values =
        (0..len).map(|_| (!nulls || rng.random_bool(0.9)).then(|| rng.random_range(-range..range)));
    let values: Vec<_> = values.collect();
    let array = if data_type.is_view() {
        let mut strings = ArrayBuilder::new(data_type);
        for value in values {
            let text = value.map(|value| "\0a".repeat(value as usize % 9) + &value.to_string());
            strings.push_option(text.as_ref().map(String::as_bytes));
        }
        strings.finish()
    } else {
        with_slot!(data_type, T => Array::from_options(data_type, values.iter().map(|v| v.map(|v| v as T))))
    };
    match rng.random_bool(0.5) {
        true => array.into(),
        false => Vector::dictionary(
            array.into(),
            (0..len).map(|_| rng.random_range(0..len as u32)).collect::<Vec<_>>(),
        ),
    }
}

fn batch(rng: &mut StdRng, types: &[DataType]) -> Batch {
    let len = 1 << rng.random_range(0..13);
    Batch::new(types.iter().map(|&data_type| column(rng, data_type, len)).collect(), len)
}

/// Each row as bytes that are equal exactly when the rows are.
fn row_bytes(batch: &Batch) -> Vec<Vec<u8>> {
    rows::split(&rows::encode(batch)).map(<[u8]>::to_vec).collect()
}

fn seeds(count: u64) -> impl Iterator<Item = StdRng> {
    (0..count).map(StdRng::seed_from_u64)
}

fn input(host: &TestHost, types: &[DataType], batches: &[Batch]) -> Node {
    let id = host.add_input(batches.iter().map(rows::encode).collect());
    Node::new(Input { id, frames: false, types: types.into() }, types.into())
}

fn assert_all_released(host: &TestHost) {
    assert_eq!(host.reserved.get(), 0);
    assert!(host.spills.borrow().iter().all(Option::is_none));
}

#[test]
fn the_key_table_numbers_keys_as_a_map_does() {
    for mut rng in seeds(150) {
        let types = types(&mut rng);
        let nulls = *[Nulls::Equal, Nulls::Distinct].choose(&mut rng).unwrap();
        let (mut table, mut model) = (KeyTable::new(&types, nulls), HashMap::new());
        let mut caches = vec![DictionaryCache::default(); types.len()];
        for _ in 0..6 {
            let batch = batch(&mut rng, &types);
            let keys = row_bytes(&batch);
            let expected: Vec<_> =
                keys.iter().map(|key| model.get(key).copied().unwrap_or(ABSENT)).collect();
            assert_eq!(table.find(&batch.columns, batch.len, &mut caches), expected);
            for (key, id) in keys.into_iter().zip(table.insert(&batch.columns, batch.len)) {
                assert_eq!(id == ABSENT, nulls == Nulls::Distinct && key[0] != 0);
                assert_eq!(*model.entry(key).or_insert(id), id);
            }
        }
        model.retain(|_, id| *id != ABSENT);
        assert_eq!(table.len(), model.len());
        let keys = row_bytes(&Batch::new(table.into_keys()(0..model.len()), model.len()));
        assert!(model.iter().all(|(key, &id)| keys[id as usize] == *key));
    }
}

#[test]
fn a_sort_is_ordered_and_stable_whether_or_not_it_spills() {
    for mut rng in seeds(80) {
        let types = types(&mut rng);
        let batches: Vec<_> =
            (0..rng.random_range(1..50)).map(|_| batch(&mut rng, &types)).collect();
        let keys = (0..types.len().min(2)).map(|column| SortKey {
            column,
            descending: rng.random(),
            nulls_first: rng.random(),
        });
        let keys: Vec<_> = keys.collect();
        let limit = *[usize::MAX, 1, 700].choose(&mut rng).unwrap();
        let mut all = BatchBuilder::new(&types);
        batches.iter().for_each(|batch| all.append(batch));
        let all = all.finish();
        let arrays = key_arrays(&keys, &all);
        let mut order: Vec<u32> = (0..all.len as u32).collect();
        order.sort_by(|&a, &b| -> Ordering {
            compare(&keys, &arrays, a as usize, &arrays, b as usize)
        });
        order.truncate(limit);

        let host =
            TestHost { memory_limit: rng.random_bool(0.5).then_some(0), ..TestHost::default() };
        let sort = Node::new(Sort { input: input(&host, &types, &batches), keys, limit }, types);
        let task = Task::new(&host, Settings { batch_size: 256, memory_floor: 0 }, 0);
        let sorted: Vec<_> =
            sort.consume(task.context()).flat_map(|batch| row_bytes(&batch.unwrap())).collect();
        assert!(sorted == row_bytes(&all.take(&order.into())));
        assert_all_released(&host);
    }
}

#[test]
fn a_shuffle_keeps_each_partitions_rows_in_order() {
    for mut rng in seeds(40) {
        let types = [vec![DataType::Int], types(&mut rng)].concat();
        let batches: Vec<_> = (0..9).map(|_| batch(&mut rng, &types)).collect();
        let partitions = *[2, 7, 200, 10_000].choose(&mut rng).unwrap();
        let mut expected = vec![Vec::new(); partitions];
        for batch in &batches {
            // A null's slot comes back from rows as zero.
            let hashes = rows::decode(&rows::encode(batch), &types).columns[0].flatten().longs();
            for (hash, row) in hashes.into_iter().zip(row_bytes(batch)) {
                expected[hash.rem_euclid(partitions as i64) as usize].push(row);
            }
        }

        let host =
            TestHost { memory_limit: rng.random_bool(0.5).then_some(0), ..TestHost::default() };
        let output = Output {
            input: input(&host, &types, &batches),
            columns: (0..types.len()).collect(),
            format: Format::Shuffle {
                partitioning: Partitioning::Hash(0),
                partitions,
                checksum: false,
            },
            compress: rng.random(),
            slot: None,
        };
        let task = Task::new(&host, Settings { memory_floor: 0, ..Settings::default() }, 0);
        let chunks: Vec<_> = output.stream(task.context()).map(Result::unwrap).collect();
        assert!(chunks.is_sorted_by_key(|chunk| chunk.partition));
        let mut actual = vec![Vec::new(); partitions];
        for chunk in chunks {
            let batches = frame::read(&host, host.add_input(vec![chunk.bytes]), &types, 4096);
            actual[chunk.partition as usize]
                .extend(batches.flat_map(|batch| row_bytes(&batch.unwrap())));
        }
        assert!(actual == expected);
        assert_all_released(&host);
    }
}

#[test]
fn an_aggregate_that_spills_merges_its_own_buffers() {
    let (narrow, wide) = (
        DataType::Decimal { precision: 12, scale: 0 },
        DataType::Decimal { precision: 22, scale: 0 },
    );
    let types = [DataType::Long, narrow];
    let columns =
        [Array::new(types[0], (0..500i64).collect()), Array::new(narrow, (-500..0i64).collect())];
    let batches = vec![Batch::new(columns.map(Vector::from).into(), 500); 3];
    let host = TestHost { memory_limit: Some(0), ..TestHost::default() };
    let arguments = vec![Expr::column(1, narrow)];
    let function = bind("sum", &arguments, wide, Mode::Legacy, true).unwrap();
    let measures = vec![Measure { function, arguments, merges: false, filter: None }];
    let sums = Aggregate::node(
        input(&host, &types, &batches),
        vec![Expr::column(0, types[0])],
        measures,
        false,
    );
    let task = Task::new(&host, Settings { memory_floor: 8 << 10, ..Settings::default() }, 0);
    let mut actual = Vec::new();
    for columns in sums.consume(task.context()).map(|batch| batch.unwrap().flatten()) {
        actual.extend(columns[0].longs().into_iter().zip(columns[1].values::<i128>().to_vec()));
    }
    actual.sort_unstable();
    assert_eq!(actual, (0..500).map(|key| (key, 3 * (key as i128 - 500))).collect::<Vec<_>>());
    assert!(!host.spills.borrow().is_empty());
    assert_all_released(&host);
}

/// Asks the task for its memory after some of the batches.
fn rows_under_pressure(rng: &mut StdRng, node: &Node, host: &TestHost, share: f64) -> Vec<Vec<u8>> {
    let task = Task::new(host, Settings { batch_size: 64, memory_floor: 0 }, 0);
    let mut rows = Vec::new();
    for batch in node.consume(task.context()) {
        rows.extend(row_bytes(&batch.unwrap()));
        if rng.random_bool(share) {
            while task.reclaim() {}
            assert!(host.reserved.get() < 1 << 16, "at most a pass over one key holds on");
        }
    }
    assert_all_released(host);
    rows
}

#[test]
fn operators_give_memory_back_at_any_moment_and_keep_their_answer() {
    let pairs = |outer_probe, outer_build| Kind::Pairs { outer_probe, outer_build };
    let both = vec![Source::Probe(1), Source::Build(1)];
    let joins = [
        (pairs(false, false), both.clone()),
        (pairs(true, true), both),
        (Kind::Probe(Existence::Anti), vec![Source::Probe(1)]),
        (Kind::Build(Existence::Mark), vec![Source::Build(1), Source::Mark]),
    ];
    for (seed, mut rng) in seeds(36).enumerate() {
        let types = [DataType::Short, DataType::Long];
        let mut side = || -> Vec<_> {
            let mut batch = |start: i64| {
                let keys = (0..200).map(|_| rng.random_range(0..900i16)).collect();
                let columns = [
                    Array::new(types[0], keys),
                    Array::new(types[1], (start..start + 200).collect()),
                ];
                Batch::new(columns.map(Vector::from).into(), 200)
            };
            (0..9).map(|number| batch(200 * number)).collect()
        };
        let (left, right) = (side(), side());
        let [calm, pressed] = [0.0, 0.3].map(|share| {
            let host = TestHost::default();
            let side =
                |batches| Side { input: input(&host, &types, batches), keys: vec![0], band: None };
            let node = match joins.get(seed % 6).cloned() {
                Some((kind, output)) => {
                    let (probe, build) = (side(&left), side(&right));
                    Join { probe, build, kind, residual: None, output, shared: None }.node()
                }
                None if seed % 6 == 4 => {
                    let keys = vec![SortKey { column: 0, descending: false, nulls_first: true }];
                    Node::new(
                        Sort { input: side(&left).input, keys, limit: usize::MAX },
                        types.into(),
                    )
                }
                None => {
                    let keys = vec![Expr::column(0, types[0])];
                    Aggregate::node(side(&left).input, keys, Vec::new(), seed < 18)
                }
            };
            let mut rows = rows_under_pressure(&mut rng, &node, &host, share);
            rows.sort_unstable();
            rows
        });
        assert!(!calm.is_empty() && calm == pressed, "seed {seed}");
    }
}

#[test]
fn a_sort_of_millions_is_ordered() {
    let (mut rng, len) = (StdRng::seed_from_u64(1), 3 << 20);
    let values: Vec<i64> =
        (0..len).map(|_| rng.random::<i64>() >> rng.random_range(0..64)).collect();
    let (host, keys) =
        (TestHost::default(), [SortKey { column: 0, descending: false, nulls_first: true }]);
    let task = Task::new(&host, Settings::default(), 0);
    let array = Array::new(DataType::Long, values.clone());
    let order = ferro_exec::ordering::sort(task.context(), &keys, &[array.into()], len).unwrap();
    assert!(order.iter().map(|&row| (values[row as usize], row)).is_sorted_by(|a, b| a < b));
}

#[test]
fn a_damaged_frame_never_panics_and_a_cut_one_is_an_error() {
    for mut rng in seeds(400) {
        let types = types(&mut rng);
        let mut bytes = Vec::new();
        frame::encode(&batch(&mut rng, &types), true, &mut bytes);
        let cut = rng.random_range(0..bytes.len());
        assert!(frame::decode(&mut &bytes[..cut], &mut BatchBuilder::new(&types)).is_err());
        bytes[cut.min(rng.random_range(0..40))] = rng.random();
        let _ = frame::decode(&mut &bytes[..], &mut BatchBuilder::new(&types));
    }
}
