"""Query texts: a user's own, or the standard ones out of Spark's `spark-sql` tests jar."""

import hashlib
import inspect
import io
import os
import re
import tempfile
import urllib.request
import zipfile
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import platformdirs

from ferro.bench.options import Options
from ferro.bench.suites import SUITES
from ferro.errors import FerroError

_JAR = "org/apache/spark/spark-sql_2.12/3.5.5/spark-sql_2.12-3.5.5-tests.jar"
_SHA256 = "014bf2fdef89dcb16a855a081ed80b843a1e37639bf33b8a31089a76005bab38"


def select_queries(options: Options) -> dict[str, str]:
    """The chosen queries' texts by name, in the order to run them."""
    texts = _job_sources() if options.suite == "etl" else _texts(options)
    names = _matching(list(texts), options.only or ["*"]) - _matching(list(texts), options.skip)
    if not names:
        raise FerroError("--only and --skip leave no query to run")
    last = SUITES[options.suite].run_last if options.suite else ()
    ordered = sorted(names, key=lambda name: (name in last, _natural_order(name)))
    return {name: texts[name] for name in ordered}


def _texts(options: Options) -> dict[str, str]:
    directory = Path(options.queries or standard_queries(str(options.suite)))
    files = list(directory.glob("*.sql"))
    if not files:
        raise FerroError(f"there are no .sql files in {directory}")
    return {file.stem: file.read_text(encoding="utf-8-sig") for file in files}


def _job_sources() -> dict[str, str]:
    from ferro.bench.etl import JOBS

    return {name: inspect.getsource(job) for name, job in JOBS.items()}


def standard_queries(suite: str) -> Path:
    """The directory of a suite's .sql files, downloaded on first use."""
    cache = platformdirs.user_cache_path("ferro", ensure_exists=True) / f"queries-{_SHA256[:12]}"
    if not cache.is_dir():
        with (
            zipfile.ZipFile(io.BytesIO(_download())) as jar,
            tempfile.TemporaryDirectory(dir=cache.parent) as staging,
        ):
            texts = [name for name in jar.namelist() if name.split("/")[0] in SUITES]
            jar.extractall(Path(staging, "queries"), texts)
            if not cache.is_dir():
                Path(staging, "queries").rename(cache)
    return cache / suite


def _download() -> bytes:
    repository = os.environ.get("FERRO_MAVEN_REPOSITORY", "https://repo.maven.apache.org/maven2")
    url = f"{repository.rstrip('/')}/{_JAR}"
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            content: bytes = response.read()
    except OSError as error:
        raise FerroError(
            f"cannot fetch the query texts from {url} ({error}); "
            "set FERRO_MAVEN_REPOSITORY to another Maven repository, or give --queries"
        ) from error
    if hashlib.sha256(content).hexdigest() != _SHA256:
        raise FerroError(f"{url} does not have the expected checksum")
    return content


def _matching(names: list[str], patterns: Sequence[str]) -> set[str]:
    """The names that match a pattern, where `q14` also stands for `q14a` and `q14b`."""
    matches = set()
    for pattern in patterns:
        found = [name for name in names if fnmatchcase(name, pattern)]
        found = found or [name for name in names if fnmatchcase(name, f"{pattern}[a-z]")]
        if not found:
            raise FerroError(f"no query is named {pattern!r}")
        matches.update(found)
    return matches


def _natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)
