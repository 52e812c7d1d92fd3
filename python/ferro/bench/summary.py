"""A run's figures: medians per query, and totals over the queries that all engines finished."""

from collections import Counter
from dataclasses import dataclass, replace
from statistics import fmean, geometric_mean, median
from typing import Any

from ferro.bench.results import Result, Run
from ferro.bench.suites import SUITES

_WORST_FIRST = ("different", "unverified", "ties", "same", None)


@dataclass
class Column:
    """A contender's results, with each query's iterations folded into one."""

    label: str
    info: dict[str, Any]
    results: dict[str, Result]

    def seconds(self, query: str) -> float | None:
        return self.results[query].seconds if query in self.results else None

    def outcomes(self) -> str:
        counts = Counter(
            result.status if result.status != "ok" else result.answer or "unchecked"
            for result in self.results.values()
        )
        text = ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
        return text.replace("unchecked", "reference") or "not run"

    def native_share(self) -> str:
        shares = [r.native_share for r in self.results.values() if r.native_share is not None]
        return f"{fmean(shares):.1%}" if shares else "-"

    def moved(self, queries: list[str]) -> list[str]:
        """The bytes shuffled and broadcast."""
        results = [self.results[query] for query in queries]
        sizes = [r.shuffled_bytes for r in results], [r.broadcast_bytes for r in results]
        return ["-" if None in s else f"{sum(filter(None, s)) / 1e6:,.0f} MB" for s in sizes]

    def operator_seconds(self) -> list[tuple[str, float]]:
        totals: dict[str, float] = {}
        for result in self.results.values():
            for operator in result.operators:
                kind = operator["name"].split(" ")[0]
                totals[kind] = totals.get(kind, 0) + (operator["seconds"] or 0)
        return sorted(((k, s) for k, s in totals.items() if s), key=lambda item: -item[1])


class Summary:
    def __init__(self, run: Run, baseline: Run | None = None) -> None:
        self.run, self.baseline = run, baseline
        self.queries: list[str] = list(run.info["queries"])
        self.columns: list[Column] = []
        for source in filter(None, (baseline, run)):
            for label, info in source.info["contenders"].items():
                results = [result for result in source.results if result.label == label]
                groups = {q: [r for r in results if r.query == q] for q in self.queries}
                folded = {query: _fold(group) for query, group in groups.items() if group}
                clashes = source is baseline and label in run.info["contenders"]
                self.columns.append(
                    Column(f"{label} (baseline)" if clashes else label, info, folded)
                )
        self.columns.sort(key=lambda column: column.info["engine"] != "spark")
        #: The contenders that finished anything. One that did not would leave nothing to compare.
        self.ranked = [c for c in self.columns if any(map(c.seconds, self.queries))]
        self.compared = [q for q in self.queries if all(c.seconds(q) for c in self.ranked)]
        if not self.compared or not self.ranked:
            self.ranked, self.compared = [], []

    @property
    def title(self) -> str:
        info = self.run.info
        suite = SUITES.get(info["suite"])
        return suite.title.format(info["scale"]) if suite and info["scale"] else "Your queries"

    def total(self, column: Column) -> float:
        return sum(column.seconds(query) or 0 for query in self.compared)

    def speedup(self, column: Column) -> float:
        return self.total(self.ranked[0]) / self.total(column)

    def table(self) -> list[list[str]]:
        rows = [
            ["engine", "total", "geomean", "speed-up", "shuffled", "broadcast", "native", "answers"]
        ]
        for column in self.columns:
            figures = ["-"] * 5
            if column in self.ranked:
                mean = geometric_mean(column.seconds(query) or 0 for query in self.compared)
                figures = [
                    f"{self.total(column):.2f} s",
                    f"{mean:.2f} s",
                    f"{self.speedup(column):.2f}x",
                    *column.moved(self.compared),
                ]
            rows.append([column.label, *figures, column.native_share(), column.outcomes()])
        return rows

    def notes(self) -> list[str]:
        """Whatever a reader must know before trusting the totals."""
        notes = [] if self.run.info["complete"] else ["The run was interrupted."]
        if left_out := [query for query in self.queries if query not in self.compared]:
            notes.append(
                f"The totals leave out what an engine did not finish: {', '.join(left_out)}."
            )
        if self.baseline:
            theirs, ours = _conditions(self.baseline), _conditions(self.run)
            notes += [
                f"The baseline's {key} was {theirs[key]}, not {ours[key]}."
                for key in ours
                if theirs[key] != ours[key]
            ]
        for column in self.columns:
            results = column.results.values()
            if column.info["engine"] == "ferro" and {r.native_share for r in results} == {0}:
                notes.append(f"{column.label} ran nothing natively; its log may say why.")
            notes += [
                describe_result(r)
                for r in results
                if r.error or r.answer in ("different", "unverified")
            ]
        return notes

    def as_text(self) -> str:
        table = self.table()
        widths = [max(map(len, cells)) for cells in zip(*table, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
        return "\n".join([f"{self.title}, {len(self.compared)} queries", *lines, *self.notes()])


def describe_result(result: Result) -> str:
    name = f"{result.label} {result.query:<5}"
    if result.status != "ok":
        return f"{name} {result.status}: {result.error}"[:400]
    parts = [f"{name} {result.seconds:7.2f} s"]
    if result.engine != "spark" and result.native_share is not None:
        parts.append(f"{result.native_share:4.0%} native")
    if result.difference:
        parts.append(f"DIFFERS from {result.checked_against}: {result.difference}")
    elif result.answer:
        parts.append(f"answer: {result.answer}")
    return "  ".join(parts)[:400]


def _fold(iterations: list[Result]) -> Result:
    """The first iteration that did not finish, or else the worst answer with the median times."""
    for result in iterations:
        if result.status != "ok":
            return result
    worst = min(iterations, key=lambda result: _WORST_FIRST.index(result.answer))
    planning = [r.planning_seconds for r in iterations if r.planning_seconds is not None]
    return replace(
        worst,
        seconds=median(result.seconds or 0 for result in iterations),
        planning_seconds=median(planning) if planning else None,
    )


def _conditions(run: Run) -> dict[str, Any]:
    info = run.info
    spark = {contender["versions"].get("spark") for contender in info["contenders"].values()}
    return {key: info["options"][key] for key in ("master", "memory", "conf")} | {
        "data": info["data"],
        "hardware": info["hardware"],
        "Spark version": ", ".join(sorted(filter(None, spark))) or "none",
    }
