"""`ferro.explain`, the trial mode, and the settings that keep or forbid work on the JVM."""

import pytest
from differential import LARGE_TABLES, ONCE, assert_native, compare, run, settings

import ferro

QUERY = """SELECT upper(a.text), count(*) AS n FROM t a JOIN t b USING (id)
    WHERE twice(CAST(a.id AS INT) + 20) > (SELECT min(id) FROM t) GROUP BY 1 ORDER BY n"""
UNSUPPORTED = "SELECT histogram_numeric(id, 2) FROM t"


@pytest.fixture(scope="module", autouse=True)
def table(spark, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("explain") / "t")
    spark.sql("SELECT id, concat('x', id % 3) AS text FROM range(50)").write.parquet(path)
    spark.read.parquet(path).createOrReplaceTempView("t")


@pytest.mark.parametrize("adaptive", ["true", "false"])
def test_explain_runs_nothing_and_names_what_stays_on_the_jvm(spark, adaptive):
    last_job = spark._jsc.sc().dagScheduler().numTotalJobs()
    with settings(spark, {"spark.sql.adaptive.enabled": adaptive, **LARGE_TABLES}):
        mixed, partly = ferro.explain(spark.sql(QUERY)), ferro.explain(spark.sql(UNSUPPORTED))
        joined = ferro.explain(spark.sql(QUERY.replace("twice", "abs")))
    assert spark._jsc.sc().dagScheduler().numTotalJobs() == last_job
    assert "[Spark]" not in mixed
    assert "Filter [native with JVM expressions]" in mixed
    assert "It calls twice on the JVM" in mixed
    assert ("measured first" if adaptive == "true" else "in place of sort-merge") in joined
    assert "The aggregate histogram_numeric(BIGINT, INT) has no native form" in partly
    assert partly.startswith("2 of 4 operators run natively.")


def test_a_notebook_gets_a_table_in_which_text_stays_text(spark):
    html = ferro.explain(spark.sql("SELECT id + 1 AS `<script>` FROM t"))._repr_html_()
    assert "<table" in html
    assert "&lt;script&gt;" in html
    assert "<script>" not in html


def test_a_trial_runs_on_spark_and_tells_what_would_be_native(spark):
    with settings(spark, {"spark.ferro.runtime": "explain", **LARGE_TABLES}):
        frame = spark.sql(
            UNSUPPORTED.replace("SELECT", "SELECT /*+ MERGE(b) */") + " JOIN t b USING (id)"
        )
        frame.collect()
        report = ferro.explain(frame)
    assert "Ferro" not in frame._jdf.queryExecution().executedPlan().toString()
    assert "would run natively" in report
    assert "SortMergeJoin [native]" in report
    assert report.count("[Spark]") == 2


@pytest.mark.parametrize(
    ("names", "operators", "functions"),
    [
        ("ucase", [], ["upper"]),
        (" FerroSort , UPPER", ["Sort"], ["upper"]),
        ("SortMergeJoin", ["SortMergeJoin", "Project"], []),
    ],
)
def test_named_operators_and_functions_stay_on_the_jvm(spark, names, operators, functions):
    query = "SELECT /*+ MERGE(a) */ upper(a.text) FROM t a JOIN t b USING (id) ORDER BY 1"
    with settings(spark, {"spark.ferro.keepOnJvm": names}):
        [outcome] = compare(spark, query, True, ONCE)
    assert_native(outcome, operators, functions)
    assert (outcome.metric("jvmRows") > 0) == bool(functions)


def test_a_fallback_can_be_made_an_error(spark):
    strict = {"spark.ferro.failOnFallback": "true"}
    assert "histogram_numeric" in run(spark, UNSUPPORTED, strict).message
    assert "It calls twice on the JVM" in run(spark, QUERY, strict).message
    assert run(spark, "SELECT count(*) FROM t", strict).rows == ["(50)"]
    assert run(spark, "SHOW TABLES", strict).error is None
