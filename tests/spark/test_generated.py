"""Generated queries over awkward values."""

import pytest
from differential import LARGE_TABLES, PLAIN_SPARK, PROFILES, assert_same, run, settings
from generator import TABLES, Generator


@pytest.fixture(scope="module", autouse=True)
def tables(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    for seed, (name, rows) in enumerate(zip(TABLES, [6, 30, 120], strict=True)):
        spark.sql(Generator(seed).table(rows)).write.parquet(str(folder / name))
        spark.read.parquet(str(folder / name)).createOrReplaceTempView(name)


def test_query(spark, seed):
    generator = Generator(seed)
    query = generator.query()
    conf = {"spark.sql.ansi.enabled": seed % 4 == 0, **generator.pick([{}, LARGE_TABLES])}
    profile = generator.pick(list(PROFILES.values()))
    print(query, conf, profile)
    with settings(spark, conf):
        expected, actual = run(spark, query, PLAIN_SPARK), run(spark, query, profile)
    assert expected.error not in ("AnalysisException", "ParseException"), expected.message
    # Which of several bad rows is met first is a race between tasks.
    if not (expected.error and actual.error and "Ferro" not in actual.error):
        assert_same(actual, expected, ordered="LIMIT" in query)
