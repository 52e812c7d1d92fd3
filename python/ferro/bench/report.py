"""`report.html`, which needs no other file, and its headline chart as `chart.svg`."""

from dataclasses import dataclass
from pathlib import Path

import jinja2
from markupsafe import Markup

from ferro.bench.summary import Column, Summary

_COLOURS = {
    "spark": "#8a94a0",
    "ferro": "#d9541e",
    "gluten": "#3b7dd8",
    "comet": "#8a5cc7",
    "duckdb": "#c9a400",
}
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("ferro.bench"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class _Bar:
    label: str
    value: float
    caption: str
    colour: str


def write_report(summary: Summary) -> Path:
    directory = summary.run.directory
    headline = _totals_chart(summary)
    if headline:
        (directory / "chart.svg").write_text(headline, encoding="utf-8")
    page = _TEMPLATES.get_template("report.html").render(
        summary=summary,
        info=summary.run.info,
        headline=headline,
        per_query=_queries_chart(summary),
        breakdowns=[_operators_chart(column) for column in summary.columns],
    )
    (directory / "report.html").write_text(page, encoding="utf-8")
    return directory / "report.html"


def _totals_chart(summary: Summary) -> Markup:
    bars = [
        _Bar(
            c.label,
            summary.total(c),
            f"{summary.total(c):,.1f} s ({summary.speedup(c):.2f}x)",
            _colour(c),
        )
        for c in summary.ranked
    ]
    return _chart(
        f"{summary.title}: total of {len(summary.compared)} queries, lower is better", bars, 34
    )


def _queries_chart(summary: Summary) -> Markup:
    bars = []
    for query in summary.queries:
        for index, column in enumerate(summary.columns):
            seconds = column.seconds(query)
            missing = column.results[query].status if query in column.results else "not run"
            caption = f"{column.label} {f'{seconds:.2f} s' if seconds else missing}"
            bars.append(_Bar("" if index else query, seconds or 0, caption, _colour(column)))
        bars.append(_Bar("", 0, "", "none"))
    return _chart("Time per query", bars, 14)


def _operators_chart(column: Column) -> Markup:
    bars = [
        _Bar(name, seconds, f"{seconds:,.2f} s", _colour(column))
        for name, seconds in column.operator_seconds()[:15]
    ]
    return _chart(f"{column.label}: time by operator, summed over tasks", bars, 22)


def _colour(column: Column) -> str:
    return _COLOURS[column.info["engine"]]


def _chart(title: str, bars: list[_Bar], pitch: int) -> Markup:
    if not any(bar.value for bar in bars):
        return Markup()
    return Markup(_TEMPLATES.get_template("bars.svg").render(title=title, bars=bars, pitch=pitch))
