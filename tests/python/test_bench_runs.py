"""Whole runs on tiny data. DuckDB stands in wherever the engine does not matter."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from sessions import JVM_OPTIONS

import ferro
from ferro import bench, demo
from ferro.bench import runner


@pytest.fixture
def own(tmp_path):
    """Makes the options for a user's own queries over a small table."""

    def options(queries, **more):
        for directory in ("queries", "tables"):
            (tmp_path / directory).mkdir(exist_ok=True)
        (tmp_path / "tables" / "t.csv").write_text("a,b\n1,x\n2,y\n")
        for name, text in queries.items():
            (tmp_path / "queries" / f"{name}.sql").write_text(text)
        places = {name: tmp_path / name for name in ("queries", "tables", "out")}
        return bench.Options(**{"engines": ["duckdb"], "memory": "2g", **places, **more})

    return options


def test_everyday_jobs_give_sparks_answers_natively(tmp_path):
    conf = {"spark.sql.shuffle.partitions": "4", "spark.driver.extraJavaOptions": JVM_OPTIONS}
    run = bench.run(bench.Options("etl", 0.001, memory="3g", conf=conf, out=tmp_path))
    ours = [result for result in run.results if result.engine == "ferro"]
    assert len(ours) == 24
    assert {r.query: (r.answer, r.jvm_operators) for r in ours} == {
        r.query: ("same", {}) for r in ours
    }


def test_spark_on_a_standard_suite(tmp_path):
    engines = ["spark", "duckdb"]
    run = bench.run(
        bench.Options(
            "tpch", 0.01, only=["q1", "q6"], engines=engines, out=tmp_path, breakdown=True
        )
    )
    assert [result.answer for result in run.results] == [None, None, "same", "same"]
    assert any(operator["rows"] for operator in run.results[0].operators)
    assert bench.Run.load(run.directory).results == run.results
    ElementTree.parse(run.directory / "chart.svg")

    # In a process of its own, so that no JVM outlives the test.
    script = f"""
from pyspark.sql import SparkSession
from ferro.bench import load_results
spark = SparkSession.builder.master("local").config("spark.driver.host", "127.0.0.1").getOrCreate()
assert load_results(spark, {str(tmp_path)!r}).where("seconds > 0 AND scale = 0.01").count() == 4
"""
    subprocess.run([sys.executable, "-c", script], cwd=Path(ferro.__file__).parents[1], check=True)


def test_the_run_goes_on_after_a_failure_and_the_cap(own):
    slow = "SELECT sum(hash(x.range + y.range)) FROM range(10000000) x, range(10000000) y"
    run = bench.run(own({"a": "SELECT no FROM t", "b": slow, "c": "SELECT a FROM t"}, timeout=2))
    assert [result.status for result in run.results] == ["failed", "timeout", "ok"]


def test_a_baseline_checks_answers(own):
    options = own({"q": "SELECT sum(a) FROM t"})
    options = replace(options, baseline=bench.run(options).directory)
    assert bench.run(options).results[0].answer == "same"
    (options.tables / "t.csv").write_text("a,b\n5,x\n")
    run = bench.run(options)
    assert run.results[0].answer == "different"
    assert "duckdb (baseline)" in (run.directory / "report.html").read_text()
    (options.queries / "q.sql").write_text("SELECT 1")
    with pytest.raises(ferro.FerroError, match="another text"):
        bench.run(options)


def test_an_interrupted_run_keeps_what_it_had(own, monkeypatch):
    def interrupt(result):
        raise KeyboardInterrupt

    monkeypatch.setattr(runner, "describe_result", interrupt)
    options = own({"a": "SELECT 1", "b": "SELECT 2"})
    with pytest.raises(KeyboardInterrupt):
        bench.run(options)
    (directory,) = options.out.iterdir()
    assert [result.query for result in bench.Run.load(directory).results] == ["a"]
    assert "interrupted" in (directory / "report.html").read_text()


def test_results_escape_text_and_hide_secrets(own):
    conf = {"spark.hadoop.fs.s3a.secret.key": "hunter2"}
    run = bench.run(own({"<script>": "SELECT 1"}, tags={"<script>": "<script>"}, conf=conf))
    assert "<script>" not in (run.directory / "report.html").read_text()
    assert "hunter2" not in (run.directory / "run.json").read_text()


def test_data_of_another_scale_is_refused(tmp_path):
    options = bench.Options(
        "tpch", 0.01, tmp_path / "data", only=["q6"], engines=["duckdb"], out=tmp_path
    )
    bench.run(options)
    with pytest.raises(ferro.FerroError, match="this run asks for"):
        bench.run(replace(options, scale=0.02))


def test_ferro_runs_natively_with_sparks_answers(tmp_path):
    run = bench.run(bench.Options("tpch", 0.01, only=["q6"], out=tmp_path))
    assert run.passed
    assert (run.results[-1].answer, run.results[-1].native_share) == ("same", 1)


def test_ferro_demo(tmp_path, capsys):
    assert demo.run(tmp_path, scale=0.01)
    assert "The answers agree." in capsys.readouterr().out
