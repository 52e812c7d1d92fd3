"""What each release stored still opens whole. The files in `tests/stored` never change."""

import json
from pathlib import Path

import pytest

from ferro import bench
from ferro.bench.summary import Summary

RELEASES = sorted((Path(__file__).parents[1] / "stored").iterdir())

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


def test_a_benchmark_run(spark, release):
    [directory] = (release / "runs").iterdir()
    stored = [json.loads(line) for line in (directory / "results.jsonl").read_text().splitlines()]
    summary = Summary(bench.Run.load(directory))
    assert [summary.total(column) for column in summary.columns] == [r["seconds"] for r in stored]
    rows = bench.load_results(spark, release / "runs").collect()
    assert [{key: row[key] for key in stored[0]} for row in rows] == stored


def test_an_event(spark, release):
    text, protocol = (
        (release / "query_end.json").read_text(),
        spark._jvm.org.apache.spark.util.JsonProtocol,
    )
    written = protocol.sparkEventToJsonString(protocol.sparkEventFromJson(text))
    assert json.loads(text).items() <= json.loads(written).items()
