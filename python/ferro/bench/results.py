"""A run's directory.

run.json                        options, hardware, query checksums, each contender's settings
results.jsonl                   a line per execution, appended as it ends
answers/<label>/<query>.json    {"columns": [...], "rows": [...]}, as `answers` describes
logs/<label>.log
report.html, chart.svg
"""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import quote

from ferro.errors import FerroError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

FORMAT = 1

_SCHEMA = """run STRING, suite STRING, scale DOUBLE, tags MAP<STRING, STRING>,
    settings MAP<STRING, STRING>, versions MAP<STRING, STRING>, hardware MAP<STRING, STRING>,
    label STRING, engine STRING, query STRING, iteration INT, status STRING, error STRING,
    seconds DOUBLE, planning_seconds DOUBLE, execution_seconds DOUBLE, rows BIGINT,
    answer STRING, checked_against STRING, difference STRING,
    native_share DOUBLE, jvm_operators MAP<STRING, INT>,
    shuffled_bytes BIGINT, broadcast_bytes BIGINT,
    operators ARRAY<STRUCT<name: STRING, rows: BIGINT, seconds: DOUBLE,
                           metrics: MAP<STRING, STRING>>>"""


@dataclass
class Result:
    """One execution of one query."""

    label: str
    engine: str
    query: str
    iteration: int
    status: Literal["ok", "failed", "timeout"] = "ok"
    error: str | None = None
    seconds: float | None = None
    planning_seconds: float | None = None
    execution_seconds: float | None = None
    rows: int | None = None
    #: An `answers.Verdict`, or None where there was no earlier answer to check against.
    answer: str | None = None
    checked_against: str | None = None
    difference: str | None = None
    native_share: float | None = None
    jvm_operators: dict[str, int] = field(default_factory=dict)
    #: As written to disk.
    shuffled_bytes: int | None = None
    #: As the engine's own "data size" has it.
    broadcast_bytes: int | None = None
    operators: list[dict[str, Any]] = field(default_factory=list)


@dataclass
class Run:
    directory: Path
    info: dict[str, Any]
    results: list[Result] = field(default_factory=list)

    @staticmethod
    def load(directory: str | Path) -> Run:
        path = Path(directory)
        if not (path / "run.json").is_file():
            raise FerroError(f"{path} is not a run's directory: it has no run.json")
        info = json.loads((path / "run.json").read_text())
        if info.get("format") != FORMAT:
            raise FerroError(f"{path} has format {info.get('format')}; this Ferro reads {FORMAT}")
        names = {column.name for column in fields(Result)}
        # What follows the last newline is empty, or a line that a crash cut short.
        lines = map(json.loads, (path / "results.jsonl").read_text().split("\n")[:-1])
        results = [Result(**{key: line[key] for key in names & line.keys()}) for line in lines]
        return Run(path, info, results)

    @property
    def passed(self) -> bool:
        """Whether Spark and Ferro ran without a failure, and Ferro without a wrong answer."""
        return not any(
            (result.engine in ("spark", "ferro") and result.status == "failed")
            or (result.engine == "ferro" and result.answer == "different")
            for result in self.results
        )

    def save_info(self) -> None:
        (self.directory / "results.jsonl").touch()
        staging = self.directory / ".run.json"
        staging.write_text(json.dumps(self.info, indent=2, default=str) + "\n")
        staging.replace(self.directory / "run.json")

    def append(self, result: Result) -> None:
        """Records a result, with enough of the run's description to stand alone as a row."""
        self.results.append(result)
        contender = self.info["contenders"][result.label]
        line = {key: self.info[key] for key in ("run", "suite", "scale", "tags", "hardware")}
        line |= {key: contender[key] for key in ("settings", "versions")} | asdict(result)
        with (self.directory / "results.jsonl").open("a") as file:
            file.write(json.dumps(line) + "\n")

    def answer_path(self, label: str, query: str) -> Path:
        return self.directory / "answers" / quote(label, safe="=") / f"{query}.json"

    def log_path(self, label: str) -> Path:
        return self.directory / "logs" / f"{quote(label, safe='=')}.log"


def load_results(spark: SparkSession, directory: str | Path) -> DataFrame:
    """All runs under `directory` as one DataFrame, with a row per execution of a query."""
    return spark.read.schema(_SCHEMA).json(f"{directory}/*/results.jsonl")
