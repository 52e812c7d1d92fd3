"""CSV, JSON and text files as users save them."""

import gzip
import random

import edges
import pytest
from differential import ONCE, PLAIN_SPARK, assert_native, compare, settings

PROFILES = ONCE | {"tiny splits": {"spark.sql.files.maxPartitionBytes": "211"}}
CSV = "a INT, b STRING, c DOUBLE"
JSON = "a DOUBLE, b ARRAY<INT>, c STRUCT<d: STRING, e: DATE>"


def samples(spark, kind):
    with settings(spark, PLAIN_SPARK):
        return list(spark.sql(f"SELECT {', '.join(edges.KINDS[kind][1])}").first())


def check(spark, read, *columns):
    """In one task, or else the tasks would race to the first bad line."""
    [outcome, _] = compare(
        spark, lambda: read().selectExpr(*columns or "*").coalesce(1), profiles=PROFILES
    )
    if outcome.error is None:
        assert_native(outcome)
    return outcome


@pytest.mark.parametrize("mode", ["PERMISSIVE", "DROPMALFORMED", "FAILFAST"])
@pytest.mark.parametrize(("source", "schema"), [("csv", CSV), ("json", JSON)])
def test_malformed_records(spark, tmp_path, source, schema, mode):
    lines = [
        *samples(spark, source.upper()),
        '[{"a": 1}, {"a": 2}]',
        " ",
        '{"_corrupt_record": "x"}',
    ]
    (tmp_path / "f").write_bytes("\n".join(lines).encode() + b"\n\xff,\xff,1\n")

    def read():
        return spark.read.load(
            str(tmp_path), source, f"{schema}, _corrupt_record STRING", mode=mode
        )

    outcome = check(spark, read)
    assert (outcome.error is not None) == (mode == "FAILFAST")
    assert outcome.error or 0 < outcome.metric("jvmRows") < len(lines)
    check(spark, read, "c")
    check(spark, read, "count(*)")
    check(spark, lambda: read().where("a = 1"))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("name", ["f.csv", "f.csv.gz"])
def test_line_ends_marks_headers_and_compression(spark, tmp_path, end, name):
    rows = [f"{n};Zoë {'x' * (n % 7)};{n % 28 + 1}.02.2024" for n in range(90)]
    for part, text in enumerate(
        ["\ufeff" + end.join(["", "Id;Name;Day", *rows, ""]), "Id;Name;Day" + end + rows[5], ""]
    ):
        (tmp_path / f"p={part}").mkdir()
        pack = gzip.compress if name.endswith("gz") else bytes
        (tmp_path / f"p={part}" / name).write_bytes(pack(text.encode()))
    options = {"header": True, "sep": ";", "dateFormat": "d.MM.yyyy"}
    outcome = check(
        spark, lambda: spark.read.csv(str(tmp_path), "id INT, name STRING, day DATE", **options)
    )
    assert (len(outcome.rows), outcome.metric("jvmRows")) == (91, 0)
    assert (outcome.metric("splitsReadBySpark") > 0) == name.endswith("gz")
    check(spark, lambda: spark.read.text(str(tmp_path)))


@pytest.mark.parametrize("escape", ["\\", '"'])
def test_random_quotes(spark, tmp_path, escape):
    pick = random.Random(1).choices
    tokens = [
        "".join(pick(['"', "a", "b", ",", " ", "\\", escape + '"'], k=n % 6)) for n in range(9000)
    ]
    lines = [
        f'{n},"{token}",{"z" * (n % 2)}' if n % 5 else f"{n},{token},z"
        for n, token in enumerate(tokens)
    ]
    (tmp_path / "f").write_text("\n".join(lines))
    schema = "n INT, a STRING, b STRING, _corrupt_record STRING"
    [outcome] = compare(
        spark,
        lambda: spark.read.csv(str(tmp_path), schema, escape=escape),
        profiles=ONCE,
    )
    assert 0 < outcome.metric("jvmRows") < len(lines) * 0.7


def test_a_line_longer_than_a_block_and_another_file_system(spark, tmp_path):
    (tmp_path / "f").write_text("a\r\n" + "b" * 3_000_000 + "\r\nc")
    query = f"SELECT length(value) FROM text.`remote://{tmp_path}`"
    for outcome in compare(
        spark, query, profiles={"split": {"spark.sql.files.maxPartitionBytes": "1m"}}
    ):
        assert_native(outcome)
        assert sorted(outcome.rows) == ["(1)", "(1)", "(3000000)"]


def test_an_option_that_cannot_be_matched_is_named(spark, tmp_path):
    (tmp_path / "f").write_text('1,"a\nb",2\n')
    [outcome] = compare(
        spark, lambda: spark.read.csv(str(tmp_path), CSV, multiLine=True), profiles=ONCE
    )
    assert "The option multiline" in outcome.fallbacks["Scan csv"]
