"""Runs a query on plain Spark and on Ferro, and compares the two."""

import json
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pyspark.errors import PySparkException

# Material that may lie beside the checkout. The tests that read it are skipped without it.
SHARED = Path(__file__).parents[2] / "shared"

PLAIN_SPARK = {"spark.ferro.runtime": "default"}

# Makes tiny tables look too large to broadcast, and large enough for every rewrite.
LARGE_TABLES = {
    "spark.sql.sources.fileCompressionFactor": "1e5",
    "spark.ferro.rewrites.minSize": "0",
}

# Settings that must not change an answer. Ferro runs each query under all of them.
ONCE = {"default": {}}
PROFILES = ONCE | {
    "no adaptive execution": {"spark.sql.adaptive.enabled": "false"},
    "tiny batches and spills": {"spark.ferro.batchSize": "7", "spark.ferro.memory.taskLimit": "6k"},
}

# Lets Parquet files hold dates from before the Gregorian calendar.
OLD_DATES = {
    f"spark.sql.parquet.{kind}RebaseModeIn{way}": "CORRECTED"
    for kind in ("datetime", "int96")
    for way in ("Read", "Write")
}


@dataclass
class Outcome:
    rows: list[str]
    error: str | None
    message: str
    nodes: list[dict]
    plan: str

    @property
    def fallbacks(self):
        return {node["name"]: node["reason"] for node in self.nodes if node["reason"]}

    @property
    def jvm_expressions(self):
        return {name for node in self.nodes for name in node["jvmExpressions"]}

    def metric(self, name):
        return sum(node["metrics"].get(name, 0) for node in self.nodes if node["native"])


@contextmanager
def settings(spark, values):
    before = {key: spark.conf.get(key, None) for key in values}
    try:
        for key, value in values.items():
            spark.conf.set(key, value)
        yield
    finally:
        for key, value in before.items():
            spark.conf.unset(key) if value is None else spark.conf.set(key, value)


def run(spark, query, conf=None, describe=True):
    """`query` is SQL, or a function that makes a DataFrame."""
    with settings(spark, conf or {}):
        try:
            frame = (spark.sql(query) if isinstance(query, str) else query())._jdf
        except PySparkException as error:
            return Outcome([], type(error).__name__, str(error), [], "")
        ferro = spark._jvm.dev.ferro
        text = ferro.testing.Probe.outcome(frame)
        if text.startswith("!"):
            error, _, message = text[1:].partition("\n")
            return Outcome([], error, message, [], "")
        rows = text.split("\n") if text else []
        if not describe:
            return Outcome(rows, None, "", [], "")
        plan = frame.queryExecution().executedPlan()
        return Outcome(
            rows,
            None,
            "",
            list(_flatten(json.loads(ferro.testing.Probe.nodes(plan)))),
            plan.toString(),
        )


def _flatten(node):
    verdict = node["verdict"] or {"reason": None, "jvmExpressions": []}
    metrics = {metric["key"]: metric["value"] for metric in node["metrics"]}
    yield {
        "name": node["name"],
        "native": node["name"].startswith("Ferro"),
        "metrics": metrics,
        **verdict,
    }
    for child in node["children"]:
        yield from _flatten(child)


def assert_same(actual, expected, ordered=False):
    assert actual.error == expected.error, actual.message or expected.message
    arrange = list if ordered else sorted
    assert arrange(actual.rows) == arrange(expected.rows), actual.plan


def assert_native(outcome, fallbacks=(), jvm_expressions=()):
    """Exactly the given operators and expressions ran on the JVM."""
    assert set(outcome.fallbacks) == set(fallbacks), f"{outcome.fallbacks}\n{outcome.plan}"
    assert outcome.jvm_expressions == set(jvm_expressions), outcome.plan
    assert fallbacks or any(node["native"] for node in outcome.nodes), outcome.plan


def compare(spark, query, ordered=False, profiles=None):
    """Ferro's outcome under each profile, all of which agree with Spark's."""
    if profiles is None:
        profiles = PROFILES | ({"rewrites": LARGE_TABLES} if "JOIN" in query else {})
    expected = run(spark, query, PLAIN_SPARK)
    assert not any(node["native"] for node in expected.nodes)
    outcomes = [run(spark, query, conf) for conf in profiles.values()]
    for name, outcome in zip(profiles, outcomes, strict=True):
        print("profile:", name)
        assert_same(outcome, expected, ordered)
    return outcomes
