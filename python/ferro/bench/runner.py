"""Runs every contender over the queries, and records each result as it comes."""

import hashlib
import json
import platform
import sys
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import asdict, replace
from datetime import datetime, timezone
from pathlib import Path

import psutil
from tqdm import tqdm

from ferro.bench.answers import compare
from ferro.bench.datagen import ensure_data, warm_page_cache
from ferro.bench.engines import Contender, contenders
from ferro.bench.hardware import describe_hardware
from ferro.bench.options import Options
from ferro.bench.ordering import ordering_of
from ferro.bench.queries import select_queries
from ferro.bench.redaction import redacted
from ferro.bench.report import write_report
from ferro.bench.results import FORMAT, Result, Run
from ferro.bench.suites import SUITES
from ferro.bench.summary import Summary, describe_result
from ferro.bench.worker import Event, Worker, WorkerDied
from ferro.errors import FerroError
from ferro.version import __version__


def run(options: Options) -> Run:
    """Runs a benchmark into a new directory under `options.out`, and writes its report."""
    field = contenders(options)
    queries = select_queries(options)
    baseline = Run.load(options.baseline) if options.baseline else None
    if baseline:
        _check_comparable(baseline, options, queries)
    ensure_data(options)
    current = _start(options, field, queries)
    try:
        for contender in field:
            if options.local_directory:
                warm_page_cache(options.local_directory, psutil.virtual_memory().total)
            total = len(queries) * options.iterations
            hidden = options.quiet or not sys.stderr.isatty()
            with tqdm(desc=contender.label, total=total, unit="query", disable=hidden) as progress:
                for result, answer in _execute(contender, queries, options, current):
                    if answer:
                        _check_and_save(result, answer, queries[result.query], current, baseline)
                    current.append(result)
                    progress.update()
                    if not options.quiet:
                        progress.write(describe_result(result), sys.stderr)
        current.info["complete"] = True
    finally:
        current.save_info()
        summary = Summary(current, baseline)
        report = write_report(summary)
        if not options.quiet:
            print(f"\n{summary.as_text()}\n\nReport: {report}")
    return current


def _start(options: Options, field: list[Contender], queries: dict[str, str]) -> Run:
    while True:
        now = datetime.now(timezone.utc)
        directory = Path(options.out, now.strftime("%Y%m%d-%H%M%S"))
        try:
            directory.mkdir(parents=True)
            break
        except FileExistsError:
            time.sleep(0.2)
    (directory / "logs").mkdir()
    versions = {"ferro": __version__, "python": platform.python_version()}
    info = {
        "format": FORMAT,
        "run": directory.name,
        "started": now.isoformat(timespec="seconds"),
        "complete": False,
        "suite": options.suite or "custom",
        "scale": None if options.tables else options.scale,
        "data": options.location,
        "tags": dict(options.tags),
        "hardware": describe_hardware(),
        "options": asdict(replace(options, conf=redacted(options.conf))),
        "queries": {name: _checksum(text) for name, text in queries.items()},
        "contenders": {
            c.label: {
                "engine": c.engine,
                "settings": redacted(c.settings),
                "versions": {**versions},
            }
            for c in field
        },
    }
    current = Run(directory, info)
    current.save_info()
    return current


def _execute(
    contender: Contender, queries: dict[str, str], options: Options, current: Run
) -> Iterator[tuple[Result, Event | None]]:
    """Yields each execution's result and answer. A crash or the cap costs only that query.

    The cap ends the process, since a cancelled native task may keep a core from later queries.
    """
    pending = deque(
        Result(contender.label, contender.engine, name, iteration + 1)
        for iteration in range(options.iterations)
        for name in queries
    )
    module = "duckdb_queries" if contender.engine == "duckdb" else "spark_queries"
    while pending:
        job = asdict(contender) | {
            "suite": options.suite,
            "location": options.location,
            "renamed_columns": SUITES[options.suite].renamed_columns if options.suite else {},
            "queries": [(result.query, queries[result.query]) for result in pending],
            "breakdown": options.breakdown,
        }
        with Worker(module, job, current.log_path(contender.label)) as worker:
            try:
                versions = worker.receive()["versions"]
            except WorkerDied as error:
                for result in pending:
                    yield replace(result, status="failed", error=f"did not start: {error}"), None
                return
            current.info["contenders"][contender.label]["versions"] |= versions
            current.save_info()
            usable = True
            while pending and usable:
                result, answer, usable = _await(worker, pending.popleft(), options.timeout)
                yield result, answer


def _await(worker: Worker, result: Result, cap: float) -> tuple[Result, Event | None, bool]:
    """The next query's result, its answer, and whether the worker can go on."""
    try:
        times = worker.receive(cap)
        if "error" in times:
            return (
                replace(result, status="failed", error=times["error"]),
                None,
                not times["restart"],
            )
        answer = worker.receive()
    except TimeoutError:
        return replace(result, status="timeout", error=f"over the cap of {cap:g} s"), None, False
    except WorkerDied as error:
        return replace(result, status="failed", error=str(error)), None, False
    seconds = (times["planning_seconds"] or 0) + times["execution_seconds"]
    plan = answer.pop("plan")
    return replace(result, seconds=seconds, rows=len(answer["rows"]), **times, **plan), answer, True


def _check_and_save(
    result: Result, answer: Event, sql: str, current: Run, baseline: Run | None
) -> None:
    """Checks against Spark's answer or, where Spark has none, against the earliest."""
    saved = [
        (contender["engine"], label, path)
        for source in filter(None, (baseline, current))
        for label, contender in source.info["contenders"].items()
        if (path := source.answer_path(label, result.query)).exists()
    ]
    if saved:
        _, result.checked_against, path = min(saved, key=lambda entry: entry[0] != "spark")
        expected = json.loads(path.read_text())
        ordering = ordering_of(sql, expected["columns"])
        result.answer, result.difference = compare(expected["rows"], answer["rows"], ordering)
    path = current.answer_path(result.label, result.query)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".part").write_text(json.dumps(answer))
        path.with_suffix(".part").replace(path)


def _check_comparable(baseline: Run, options: Options, queries: dict[str, str]) -> None:
    theirs = (baseline.info["suite"], baseline.info["scale"])
    ours = (options.suite or "custom", None if options.tables else options.scale)
    if theirs != ours:
        raise FerroError(f"the baseline's suite and scale are {theirs}, but this run's are {ours}")
    for name, checksum in baseline.info["queries"].items():
        if name in queries and _checksum(queries[name]) != checksum:
            raise FerroError(f"the baseline ran another text as {name}")


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
