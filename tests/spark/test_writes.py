"""Parquet that Ferro writes, beside what Spark writes."""

import re

import duckdb
import edges
import pyarrow.parquet as pq
import pytest
from differential import OLD_DATES, PLAIN_SPARK, run, settings
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

NUMBERS = """SELECT id, id % 3 AS p, IF(id % 5 = 0, NULL, concat('é/', id % 2)) AS q
    FROM range(0, 90000, 1, 2)"""


@pytest.fixture
def both(spark, tmp_path):
    """Writes with each engine, and checks that plain Spark reads the same from the same files."""

    def write(query, conf=None, **options):
        folders = tmp_path / "spark", tmp_path / "ferro"
        for folder, engine in zip(folders, [PLAIN_SPARK, {}], strict=True):
            with settings(spark, OLD_DATES | (conf or {}) | engine):
                spark.sql(query).write.save(str(folder), "parquet", **options)
        expected, actual = (
            run(spark, f"SELECT * FROM parquet.`{f}`", PLAIN_SPARK) for f in folders
        )
        assert expected.error is None, expected.message
        assert sorted(actual.rows) == sorted(expected.rows)
        assert names(folders[1]) == names(folders[0])
        return folders

    return write


def files(folder):
    return sorted(folder.rglob("part*.parquet"))


def names(folder):
    return sorted(
        re.sub(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "", str(file.relative_to(folder)))
        for file in files(folder)
    )


def is_native(folder):
    return all("parquet-rs" in pq.read_metadata(file).created_by for file in files(folder))


@pytest.mark.parametrize("timestamps", ["INT96", "TIMESTAMP_MILLIS"])
def test_every_type_reads_back_in_spark_duckdb_and_pyarrow(spark, both, tmp_path, timestamps):
    with settings(spark, OLD_DATES | PLAIN_SPARK | {"spark.sql.codegen.wholeStage": "false"}):
        table = spark.sql(edges.table(200)).where("string0 IS NULL OR hex(string0) != '61FF62'")
        table.select([name for name in table.columns if name.endswith("0")]).write.parquet(
            str(tmp_path / "t")
        )
    deep = "named_struct('a', array(array(1), array()), 'm', map(1, map0))"
    query = f"SELECT *, {deep} AS deep FROM parquet.`{tmp_path}/t`"
    folders = both(query, {"spark.sql.parquet.outputTimestampType": timestamps})
    assert is_native(folders[1])
    expected, actual = (
        pq.read_table(files(f)[0], coerce_int96_timestamp_unit="us") for f in folders
    )
    assert actual.schema.equals(expected.schema, check_metadata=True)
    assert str(actual.to_pylist()) == str(expected.to_pylist())
    expected, actual = (
        duckdb.sql(f"SELECT t::VARCHAR FROM '{files(f)[0]}' t").fetchall() for f in folders
    )
    assert actual == expected
    assert (
        len(
            run(
                spark,
                f"SELECT * FROM parquet.`{folders[1]}` WHERE double0 > double('inf')",
                PLAIN_SPARK,
            ).rows
        )
        > 0
    )


@pytest.mark.parametrize("codec", ["snappy", "zstd", "gzip", "none"])
def test_codecs_statistics_and_size(both, codec):
    query = f"SELECT *, md5(string(id)) AS h, id * 0.25 AS d FROM ({NUMBERS})"
    spark_folder, folder = both(query, compression=codec)
    sizes = [sum(file.stat().st_size for file in files(each)) for each in (spark_folder, folder)]
    assert is_native(folder)
    assert sizes[1] < 1.1 * sizes[0]
    statistics = pq.read_metadata(files(folder)[0]).row_group(0).column(0).statistics
    assert (statistics.min, statistics.max, statistics.null_count) == (0, 44_999, 0)


def test_partitions_row_groups_and_the_limit_on_records(both):
    options = {"partitionBy": ["p", "q"], "maxRecordsPerFile": 5000}
    assert is_native(both(NUMBERS, **options)[1])
    folder = both(NUMBERS, mode="overwrite", **{"parquet.block.size": 1000})[1]
    assert pq.read_metadata(files(folder)[0]).num_row_groups > 1


def test_dynamic_overwrite_and_no_rows(both):
    both(NUMBERS, partitionBy="p")
    both(
        f"{NUMBERS} WHERE id = 1",
        partitionBy="p",
        mode="overwrite",
        partitionOverwriteMode="dynamic",
    )
    both(f"{NUMBERS} WHERE id < 0", mode="overwrite")


def test_tables_and_their_row_count(spark):
    spark.sql(f"CREATE TABLE written USING parquet PARTITIONED BY (p) AS {NUMBERS}")
    insert = spark.sql(
        "INSERT INTO written PARTITION (p = 7) SELECT id, '' FROM range(0, 10, 1, 1)"
    )
    command = insert._jdf.queryExecution().executedPlan().commandPhysicalPlan()
    assert "FerroWrite" in command.toString()
    assert command.metrics().apply("numOutputRows").value() == 10
    assert run(spark, "SELECT count(*), count(DISTINCT p) FROM written").rows == ["(90010, 4)"]
    spark.sql("DROP TABLE written")


@pytest.mark.parametrize(
    ("value", "error"),
    [
        ("twice(int(id) - 60000)", "thirteen"),
        ("date_add(DATE'1970-01-01', -9 * int(id))", "WRITE_ANCIENT"),
    ],
)
def test_a_failed_write_leaves_no_file(spark, tmp_path, value, error):
    conf = {"spark.sql.parquet.datetimeRebaseModeInWrite": "EXCEPTION"}
    rows = spark.sql(f"SELECT {value} AS v FROM range(0, 90000, 1, 1)")
    with settings(spark, conf), pytest.raises((PySparkException, Py4JJavaError), match=error):
        rows.write.option("maxRecordsPerFile", 1000).parquet(str(tmp_path / "t"))
    assert not files(tmp_path)
