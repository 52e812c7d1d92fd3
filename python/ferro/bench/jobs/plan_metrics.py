"""What ran natively and where the time went, from the store behind Spark's SQL page."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pyspark.sql import SparkSession

# Nodes that hold a plan together or stand for a known result, and do no work on rows.
_STRUCTURAL = re.compile(
    r"AdaptiveSparkPlan|AQEShuffleRead|\w*QueryStage|WholeStageCodegen|(Columnar)?Subquery"
    r"|Reused|InputAdapter|InputIteratorTransformer|LocalTableScan|EmptyRelation"
)
_NATIVE = {
    "ferro": re.compile(r"Ferro"),
    "comet": re.compile(r"Comet"),
    "gluten": re.compile(r"\w*Transformer|(RowTo)?Velox|Columnar(?!ToRow)"),
}
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def last_execution(spark: SparkSession, engine: str, breakdown: bool) -> dict[str, Any]:
    """The plan's fields of a `Result`, for the query that has just ended."""
    context: Any = spark.sparkContext
    context._jsc.sc().listenerBus().waitUntilEmpty(60_000)
    store = spark._jsparkSession.sharedState().statusStore()
    execution = store.executionsList(store.executionsCount() - 1, 1).head().executionId()
    values = {pair._1(): pair._2() for pair in _each(store.executionMetrics(execution))}
    named = _nodes(store.planGraph(execution))
    exchanges = [(name, _metrics(node, values)) for name, node in named if "Exchange" in name]
    fields = native_share([name for name, _ in named], engine) | {
        "shuffled_bytes": sum(_bytes(m.get("shuffle bytes written")) for _, m in exchanges),
        "broadcast_bytes": sum(_bytes(m.get("data size")) for n, m in exchanges if "Broadc" in n),
    }
    if breakdown:
        fields["operators"] = [
            _operator(name, _metrics(node, values))
            for name, node in named
            # Spark reports the time of generated code for the whole stage only.
            if not _STRUCTURAL.match(name) or name.startswith("WholeStageCodegen ")
        ]
    return fields


def _nodes(graph: Any) -> list[tuple[str, Any]]:
    """Names and nodes, root first, without the plan that Spark 4 shows under an empty result."""
    nodes = {node.id(): (node.name().strip(), node) for node in _each(graph.allNodes())}
    edges = sorted((edge.fromId(), edge.toId()) for edge in _each(graph.edges()))
    replaced: set[int] = set()
    for child, parent in edges:
        if parent in replaced or nodes[parent][0].endswith("EmptyRelation"):
            replaced.add(child)
    return [nodes[number] for number in sorted(nodes.keys() - replaced)]


def native_share(names: list[str], engine: str) -> dict[str, Any]:
    """The share of native operators among a plan's nodes (root first), and the others' names."""
    operators = [name for name in names if not _STRUCTURAL.match(name)]
    if operators and "ToRow" in operators[0]:
        del operators[0]  # Every engine must hand rows to the caller.
    if engine not in _NATIVE:
        return {"native_share": 0.0}
    on_jvm = Counter(name for name in operators if not _NATIVE[engine].match(name))
    share = 1 - on_jvm.total() / len(operators) if operators else 1.0
    return {"native_share": share, "jvm_operators": dict(on_jvm)}


def _metrics(node: Any, values: dict[int, str]) -> dict[str, str]:
    # Over several tasks, the text is "total (min, med, max ...)\n1.2 s (...)".
    return {
        metric.name(): text.splitlines()[-1].split(" (")[0]
        for metric in _each(node.metrics())
        if (text := values.get(metric.accumulatorId()))
    }


def _bytes(size: str | None) -> int:
    number, unit = (size or "0 B").replace(",", "").split(" ")
    return round(float(number) * (1 << 10 * "BKMGT".index(unit[0])))


def _operator(name: str, metrics: dict[str, str]) -> dict[str, Any]:
    durations = (re.fullmatch(r"([\d,.]+) (ms|s|m|h)", total) for total in metrics.values())
    times = [float(time[1].replace(",", "")) * _SECONDS[time[2]] for time in durations if time]
    count = metrics.get("number of output rows")
    rows = int(count.replace(",", "")) if count else None
    # An operator's timers may contain one another, so the longest stands for it.
    return {"name": name, "rows": rows, "seconds": max(times, default=None), "metrics": metrics}


def _each(scala_collection: Any) -> Iterator[Any]:
    iterator = scala_collection.iterator()
    while iterator.hasNext():
        yield iterator.next()
