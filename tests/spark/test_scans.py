"""What a Parquet scan skips, and files that cannot be read."""

import pytest
from differential import ONCE, assert_native, compare, run, settings
from pyspark.sql.types import ArrayType, LongType, StructField, StructType

PAGED_ROWS = 300_000


@pytest.fixture(scope="module", params=["default", "native"])
def paged(spark, tmp_path_factory, request):
    """One row group of over 8 MB from either writer, whose columns end their pages apart."""
    path = tmp_path_factory.mktemp("paged") / "t"
    rows = spark.range(0, PAGED_ROWS, 1, 1).selectExpr(
        "id",
        "IF(id BETWEEN 100000 AND 170000, NULL, int(id div 1000)) AS gaps",
        "CAST(id - 150000 AS DECIMAL(30, 2)) AS wide",
        "concat(repeat('x', 70), lpad(id, 6, '0')) AS long_text",
        "lpad(id, 6, '0') AS text",
        "sha2(string(id), 256) AS noise",
        "sequence(id, id + id % 3) AS list",
    )
    with settings(spark, {"spark.ferro.runtime": request.param}):
        rows.write.parquet(str(path))
    return path


@pytest.mark.parametrize("scheme", ["file", "remote"])
@pytest.mark.parametrize(
    ("condition", "skips"),
    [
        ("id = 123456", True),
        ("id < 5 OR id > 299990", True),
        ("text BETWEEN '039990' AND '040010' OR wide = 99999", True),
        ("wide < -149990 AND id > 290000", True),
        ("gaps IS NULL AND id % 5000 = 0", True),
        ("gaps IN (99, 171)", True),
        ("long_text = concat(repeat('x', 70), '200000')", False),
        ("id = 7 OR noise LIKE 'abc%'", False),
    ],
)
def test_the_page_index_skips_pages(spark, paged, scheme, condition, skips):
    query = f"SELECT *, _metadata.row_index FROM parquet.`{scheme}://{paged}` WHERE {condition}"
    whole = {"spark.sql.files.minPartitionNum": "1"}
    [outcome] = compare(spark, query, profiles={"default": whole})
    assert_native(outcome)
    assert outcome.metric("splitsReadBySpark") == 0
    [scan] = [node["metrics"] for node in outcome.nodes if node["name"] == "FerroScan"]
    assert (scan["numOutputRows"] < PAGED_ROWS / 2) == skips
    assert (scan["dataSize"] < next(paged.glob("*.parquet")).stat().st_size / 2) == skips


def test_statistics_and_a_joins_keys_skip_row_groups(spark, folder):
    [filtered] = compare(spark, "SELECT * FROM t WHERE id IN (5, 7)", profiles=ONCE)
    assert filtered.metric("prunedRowGroups") == 19
    query = "SELECT text FROM t JOIN range(2100, 2900, 100) USING (id)"
    [joined] = compare(spark, query, profiles=ONCE)
    rows = {node["name"]: node["metrics"].get("numOutputRows") for node in joined.nodes}
    assert (rows["FerroScan"], rows["FerroFilter"]) == (1000, 8)
    assert joined.metric("rowsDroppedEarly") == 992


@pytest.mark.parametrize("adaptive", ["true", "false"])
def test_dynamic_pruning_reads_fewer_partitions(spark, tmp_path, folder, adaptive):
    spark.sql("SELECT id, id % 10 AS p FROM t").write.partitionBy("p").parquet(str(tmp_path / "p"))
    query = f"""SELECT /*+ BROADCAST(t) */ f.id FROM parquet.`{tmp_path}/p` f
        JOIN t ON f.p = t.id WHERE t.text < '5'"""
    [outcome] = compare(spark, query, profiles={"one": {"spark.sql.adaptive.enabled": adaptive}})
    assert_native(outcome)
    assert 0 < outcome.metric("numPartitions") < 10
    assert "ReusedExchange" in outcome.plan


def test_other_file_systems_are_read_through_hadoop(spark, folder):
    [outcome] = compare(spark, f"SELECT * FROM parquet.`remote://{folder}`", profiles=ONCE)
    assert_native(outcome)
    assert len(outcome.rows) == 20_000
    assert outcome.metric("splitsReadBySpark") == 0


@pytest.mark.parametrize("damage", ["truncated", "garbled", "deleted"])
def test_a_bad_file_gives_sparks_error(spark, folder, damage):
    victim = sorted(folder.glob("*.parquet"))[3]
    content = victim.read_bytes()
    victim.with_name(f".{victim.name}.crc").unlink()
    if damage == "deleted":
        victim.unlink()
    else:
        victim.write_bytes(
            content[:500] if damage == "truncated" else b"PAR1" + b"\xff" * 60 + content[64:]
        )
    [outcome] = compare(spark, "SELECT * FROM t", profiles=ONCE)
    assert outcome.error
    assert victim.name in outcome.message


def test_a_subclass_of_the_parquet_format_stays_on_spark(spark, folder):
    outcome = run(spark, lambda: spark.read.load(str(folder), "dev.ferro.testing.TableFormat"))
    assert len(outcome.rows) == 20_000
    assert "this is TableFormat" in outcome.fallbacks["Scan parquet"]


def test_a_schema_that_differs_from_the_files(spark, folder):
    def read(schema):
        return lambda: spark.read.schema(schema).parquet(str(folder))

    [outcome] = compare(spark, read("ID long, added string"), profiles=ONCE)
    assert (len(outcome.rows), outcome.metric("splitsReadBySpark")) == (20_000, 0)
    [outcome] = compare(spark, read("id string"), profiles=ONCE)
    assert outcome.error


def test_fields_are_matched_by_id(spark, tmp_path):
    if spark.version.startswith("4.0"):
        pytest.skip("Spark 4.0's own reader fails on nested fields that have changed places")

    def numbered(**ids):
        return StructType(
            [
                StructField(name, LongType(), True, {"parquet.field.id": id})
                for name, id in ids.items()
            ]
        )

    def read(folder):
        inner = StructField("renamed", ArrayType(numbered(y=4, x=5)), True, {"parquet.field.id": 3})
        return lambda: spark.read.schema(numbered(b=1, a=2, c=9).add(inner)).parquet(
            str(tmp_path / folder)
        )

    inner = StructField("s", ArrayType(numbered(x=4, y=5)), True, {"parquet.field.id": 3})
    spark.createDataFrame([(1, 2, 3, [(4, 5)])], numbered(a=1, b=2, c=6).add(inner)).write.parquet(
        str(tmp_path / "ids")
    )
    spark.range(3).toDF("a").write.parquet(str(tmp_path / "names"))
    with settings(spark, {"spark.sql.parquet.fieldId.read.enabled": "true"}):
        [outcome] = compare(spark, read("ids"), profiles=ONCE)
        assert (outcome.rows, outcome.metric("splitsReadBySpark")) == (
            ["(1, 2, null, [(4, 5)])"],
            0,
        )
        assert_native(outcome)
        assert compare(spark, read("names"), profiles=ONCE)[0].error


def test_a_count_reads_only_footers(spark, folder):
    outcome = run(spark, "SELECT count(*) FROM t")
    [scan] = [node for node in outcome.nodes if node["name"] == "FerroScan"]
    assert (outcome.rows, scan["metrics"]["dataSize"]) == (["(20000)"], 0)


@pytest.mark.parametrize("option", ["ignoreMissingFiles", "ignoreCorruptFiles"])
@pytest.mark.parametrize("source", ["parquet", "json"])
def test_a_remote_file_that_has_gone_is_ignored_on_request(spark, tmp_path, option, source):
    spark.range(0, 90, 1, 9).write.save(str(tmp_path / "t"), source)
    frame = spark.read.option(option, True).load(f"remote://{tmp_path}/t", source)
    sorted((tmp_path / "t").glob("part*"))[4].unlink()
    [outcome] = compare(spark, lambda: frame.select("id"), profiles=ONCE)
    assert option == "ignoreCorruptFiles" or len(outcome.rows) == 80


def test_files_are_chosen_by_sparks_options(spark, tmp_path):
    for number, folder in enumerate(["a", "a/b c", "d"]):
        spark.range(number, number + 1).write.parquet(str(tmp_path / folder), "append")
    reader = spark.read.options(recursiveFileLookup=True, pathGlobFilter="*.parquet")
    [outcome] = compare(
        spark,
        lambda: reader.parquet(str(tmp_path)).selectExpr("id", "input_file_name()", "_metadata.*"),
        profiles=ONCE,
    )
    assert len(outcome.rows) == 3
    assert_native(outcome)
