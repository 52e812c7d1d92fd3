"""What a benchmark run is asked to do."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlparse

from ferro.bench.suites import SUITES
from ferro.errors import FerroError


@dataclass(frozen=True)
class Options:
    """The options of `ferro bench`, whose `--help` describes each."""

    suite: str | None = None
    scale: float = 1
    data: str | Path | None = None
    partitioned: bool = False
    queries: str | Path | None = None
    tables: str | Path | None = None
    only: Sequence[str] = ()
    skip: Sequence[str] = ()
    engines: Sequence[str] = ("spark", "ferro")
    jars: Mapping[str, str | Path] = field(default_factory=dict)
    master: str = "local[2]"
    memory: str = "12g"
    conf: Mapping[str, str] = field(default_factory=dict)
    vary: Mapping[str, Sequence[str]] = field(default_factory=dict)
    iterations: int = 1
    timeout: float = 600
    out: str | Path = "ferro-bench"
    baseline: str | Path | None = None
    breakdown: bool = False
    tags: Mapping[str, str] = field(default_factory=dict)
    quiet: bool = False

    def __post_init__(self) -> None:
        if self.suite is None and not (self.queries and self.tables):
            raise FerroError(
                "name a suite (tpcds, tpch or etl), or give both --queries and --tables"
            )
        if self.suite is not None and self.suite not in SUITES:
            raise FerroError(f"unknown suite {self.suite!r}; choose from {', '.join(SUITES)}")
        if self.tables and (self.data or self.partitioned):
            raise FerroError("--tables is read as it is, so --data and --partitioned do not apply")
        if self.suite == "etl" and (
            self.queries or self.tables or self.partitioned or "duckdb" in self.engines
        ):
            raise FerroError(
                "etl is PySpark jobs: --queries, --tables, --partitioned and duckdb do not apply"
            )
        for name in ("scale", "iterations", "timeout"):
            if not getattr(self, name) > 0:
                raise FerroError(f"--{name} must be positive")
        if not self.engines or not all(self.vary.values()):
            raise FerroError("--engines and --vary need at least one value")
        if self.memory_mb < 1024:
            raise FerroError("--memory must be at least 1g")

    @property
    def memory_mb(self) -> int:
        size = re.fullmatch(r"(\d+(?:\.\d+)?)([mgt])b?", self.memory.lower())
        if not size:
            raise FerroError(f"--memory takes a size such as 12g or 4096m, not {self.memory!r}")
        return int(float(size[1]) * 1024 ** "mgt".index(size[2]))

    @property
    def in_one_jvm(self) -> bool:
        return re.fullmatch(r"local(\[.*\])?", self.master) is not None

    @property
    def location(self) -> str:
        """Where the tables are: a URI, or an absolute path on this machine."""
        name = f"{self.suite}-{self.scale:g}{'-partitioned' if self.partitioned else ''}"
        place = str(self.tables or self.data or Path(self.out, "data", name))
        uri = urlparse(place)
        if uri.scheme not in ("", "file"):
            return place.rstrip("/")
        return str(Path(uri.path if uri.scheme else place).resolve())

    @property
    def local_directory(self) -> Path | None:
        return Path(self.location) if self.location.startswith("/") else None
