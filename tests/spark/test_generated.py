"""Generated queries over generated tables of awkward values."""

import itertools

import pytest
from differential import LARGE_TABLES, PLAIN_SPARK, PROFILES, run, settings
from generator import Generator

QUERIES_PER_WORLD = 200


@pytest.fixture(scope="module")
def store(spark, tmp_path_factory):
    """Has plain Spark write each table that differs from the one last written under its name."""
    folder, written, numbers = tmp_path_factory.mktemp("generated"), {}, itertools.count()

    def write(tables):
        for name, table in tables.items():
            if written.get(name) != table.sql():
                path, written[name] = str(folder / str(next(numbers))), table.sql()
                with settings(spark, PLAIN_SPARK):
                    spark.sql(table.sql()).write.options(**table.options).parquet(path)
                spark.read.parquet(path).createOrReplaceTempView(name)

    return write


def difference(spark, query, profile):
    # Adaptive execution drops the other side of an empty join, and with it that side's errors.
    alike = {key: value for key, value in profile.items() if key == "spark.sql.adaptive.enabled"}
    expected, actual = (
        run(spark, query, conf, describe=False) for conf in (PLAIN_SPARK | alike, profile)
    )
    assert expected.error not in ("AnalysisException", "ParseException"), expected.message
    arrange = list if "LIMIT" in query else sorted
    # Which of several bad rows is met first is a race between tasks.
    both_raise = expected.error and actual.error and "Ferro" not in actual.error
    if both_raise or (expected.error, arrange(expected.rows)) == (
        actual.error,
        arrange(actual.rows),
    ):
        return None
    return f"Spark: {expected.message or expected.rows}\nFerro: {actual.message or actual.rows}"


def shrink(tables, differs):
    """Takes rows away, in ever smaller runs, for as long as the two engines still differ."""
    for table in tables.values():
        step = len(table.rows)
        while (step := step // 2) > 0:
            for start in reversed(range(0, len(table.rows), step)):
                rows = table.rows
                table.rows = rows[:start] + rows[start + step :]
                if not (table.rows and differs()):
                    table.rows = rows


def test_query(spark, store, seed):
    generator = Generator(seed // QUERIES_PER_WORLD, seed)
    query = generator.query()
    conf = {"spark.sql.ansi.enabled": seed % 4 == 0, **generator.pick([{}, LARGE_TABLES])}
    profile = generator.pick(list(PROFILES.values()))
    tables = {name: table for name, table in generator.tables.items() if f"{name} " in query}

    def differs():
        store(tables)
        with settings(spark, conf):
            return difference(spark, query, profile)

    if first := differs():
        shrink(tables, differs)
        made = [
            f"CREATE TABLE {name} USING parquet AS {table.sql()};" for name, table in tables.items()
        ]
        changed = [f"SET {key} = {value};" for key, value in (conf | profile).items()]
        pytest.fail("\n".join([*made, *changed, f"{query};", differs() or first]), pytrace=False)
