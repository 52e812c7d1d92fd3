"""The engines under test, and the settings that give each the same cores and memory."""

import itertools
import os
import re
from dataclasses import dataclass
from pathlib import Path

from ferro.bench.options import Options
from ferro.errors import FerroError
from ferro.installation import jar_path
from ferro.plugin import PLUGIN_CLASS, appended

ENGINES = ("spark", "ferro", "gluten", "comet", "duckdb")

_LEAST_HEAP_MB = 640  # Spark sets 300 MB of a heap aside.
_NETTY_REFLECTION = "-Dio.netty.tryReflectionSetAccessible=true"
_PLUGIN_SETTINGS = {
    "ferro": {"spark.plugins": PLUGIN_CLASS},
    "gluten": {
        "spark.plugins": "org.apache.gluten.GlutenPlugin",
        "spark.shuffle.manager": "org.apache.spark.shuffle.sort.ColumnarShuffleManager",
        "spark.driver.extraJavaOptions": _NETTY_REFLECTION,
        "spark.executor.extraJavaOptions": _NETTY_REFLECTION,
    },
    "comet": {
        "spark.plugins": "org.apache.spark.CometPlugin",
        "spark.shuffle.manager": "org.apache.spark.sql.comet.execution.shuffle.CometShuffleManager",
    },
}


@dataclass(frozen=True)
class Contender:
    """An engine with one variation of the settings: a column of the report."""

    label: str
    engine: str
    settings: dict[str, str]


def contenders(options: Options) -> list[Contender]:
    """Everything to run. Spark comes first, since its answers are the reference."""
    for engine in (*options.engines, *options.jars):
        if engine not in ENGINES:
            raise FerroError(f"unknown engine {engine!r}; choose from {', '.join(ENGINES)}")
    result = []
    for engine in sorted(set(options.engines), key=ENGINES.index):
        if engine == "duckdb":
            result.append(Contender(engine, engine, _duckdb_settings(options)))
            continue
        for values in itertools.product(*options.vary.values()):
            variation = dict(zip(options.vary, values, strict=True))
            label = " ".join([engine, *(f"{key}={value}" for key, value in variation.items())])
            result.append(Contender(label, engine, spark_settings(engine, options, variation)))
    return result


def spark_settings(engine: str, options: Options, variation: dict[str, str]) -> dict[str, str]:
    heap = "spark.driver.memory" if options.in_one_jvm else "spark.executor.memory"
    settings = {
        "spark.master": options.master,
        "spark.sql.ansi.enabled": "false",  # Gluten has no ANSI mode.
        "spark.ui.showConsoleProgress": "false",
        heap: f"{options.memory_mb}m",
    }
    if options.master.startswith("local"):
        settings["spark.driver.host"] = "127.0.0.1"
    if engine != "spark":
        settings |= _PLUGIN_SETTINGS[engine]
        heap_mb = max(options.memory_mb // 3, _LEAST_HEAP_MB)
        settings[heap] = f"{heap_mb}m"
        settings["spark.memory.offHeap.enabled"] = "true"
        settings["spark.memory.offHeap.size"] = f"{options.memory_mb - heap_mb}m"
        jar = _jar(engine, options)
        if engine == "ferro":
            settings["spark.jars"] = jar
        else:  # A shuffle manager is loaded before spark.jars are.
            settings["spark.driver.extraClassPath"] = jar
            settings["spark.executor.extraClassPath"] = jar
    for key, value in {**options.conf, **variation}.items():
        settings[key] = _merged(key, settings.get(key), str(value))
    return settings


def _merged(key: str, ours: str | None, theirs: str) -> str:
    """A user's setting replaces the engine's, unless it is a list, which it extends."""
    if ours is None:
        return theirs
    if key in ("spark.jars", "spark.plugins"):
        return appended(theirs, ours)
    if key.endswith(".extraClassPath"):
        return f"{ours}{os.pathsep}{theirs}"
    return f"{ours} {theirs}" if key.endswith(".extraJavaOptions") else theirs


def _jar(engine: str, options: Options) -> str:
    if engine not in options.jars:
        if engine == "ferro":
            return str(jar_path())
        raise FerroError(f"{engine} needs its jar: --jar {engine}=PATH")
    jar = Path(options.jars[engine]).expanduser().resolve()
    if not jar.is_file():
        raise FerroError(f"the jar for {engine} does not exist: {jar}")
    return str(jar)


def _duckdb_settings(options: Options) -> dict[str, str]:
    if not options.in_one_jvm or options.local_directory is None:
        raise FerroError("duckdb needs a local master and local data")
    threads = re.match(r"local\[(\d+|\*)", options.master)
    cores = threads[1].replace("*", str(os.cpu_count())) if threads else "1"
    return {"threads": cores, "memory_limit": f"{options.memory_mb}MiB"}
