"""Adds Ferro's jar and plugin to those that a user has, in a session or on a command line."""

from __future__ import annotations

import os
import shlex
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import javaproperties

from ferro.installation import jar_path, spark_home

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

PLUGIN_CLASS = "dev.ferro.FerroPlugin"

# The options of spark-submit that take no value.
_SWITCHES = {
    *("-h", "--help", "-v", "--verbose", "--version"),
    *("--load-spark-defaults", "--supervise", "--usage-error"),
}
# Those that stand for the setting of the same name.
_SETTINGS = {"--jars", "--remote"}


def enable(builder: SparkSession.Builder) -> SparkSession.Builder:
    """Adds Ferro to the jars and plugins that `builder` has so far, and returns the builder."""
    from pyspark import SparkConf, SparkContext

    if SparkContext._active_spark_context is not None:
        running = SparkContext._active_spark_context.getConf().get("spark.plugins") or ""
        if PLUGIN_CLASS not in running:
            warnings.warn("Spark is already running, so Ferro cannot be added to it", stacklevel=2)
    if "PYSPARK_GATEWAY_PORT" in os.environ or SparkContext._jvm is not None:
        # Under spark-submit the JVM runs already, and its class path is made.
        SparkContext._ensure_initialized()
        jvm: Any = SparkContext._jvm
        loader = jvm.Thread.currentThread().getContextClassLoader()
        loader.addURL(jvm.java.net.URL(jar_path().as_uri()))
        given = dict(SparkConf().getAll())
    else:
        arguments = shlex.split(os.environ.get("PYSPARK_SUBMIT_ARGS", ""))
        options = _split(arguments)[0]
        given = _settings(options)
        if "--jars" in dict(options):  # It would take the place of `spark.jars`.
            os.environ["PYSPARK_SUBMIT_ARGS"] = shlex.join(with_flags(arguments))
    return builder.config(map={**_with_ferro(given | builder._options)})


def with_flags(arguments: Sequence[str]) -> list[str]:
    """The arguments of spark-submit, with Ferro's two flags after the user's own options."""
    options, application = _split(arguments)
    ours = _with_ferro(_settings(options))
    flags = ["--jars", ours.pop("spark.jars"), "--conf", "=".join(ours.popitem())]
    return [*arguments[: len(arguments) - len(application)], *flags, *application]


def appended(items: str | None, more: str) -> str:
    """Joins two of Spark's comma-separated lists, without duplicates."""
    parts = (part.strip() for part in f"{items or ''},{more}".split(","))
    return ",".join(dict.fromkeys(part for part in parts if part))


def _with_ferro(settings: dict[str, str]) -> dict[str, str]:
    # PySpark overwrites `spark.plugins` when it starts a Connect server of its own.
    plugins = "spark.plugins.defaultList" if _uses_connect(settings) else "spark.plugins"
    ours = {"spark.jars": str(jar_path()), plugins: PLUGIN_CLASS}
    return {key: appended(settings.get(key), item) for key, item in ours.items()}


def _uses_connect(settings: dict[str, str]) -> bool:
    default = "connect" if os.environ.get("SPARK_CONNECT_MODE") == "1" else "classic"
    mode = settings.get("spark.api.mode", default).lower()
    return mode == "connect" or "spark.remote" in settings or "SPARK_REMOTE" in os.environ


def _split(arguments: Sequence[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """Spark's options with their values, and the application with its own arguments."""
    options, rest = [], list(arguments)
    while rest and rest[0].startswith("-"):
        name, equals, value = rest.pop(0).partition("=")
        if not equals and name not in _SWITCHES and rest:
            value = rest.pop(0)
        options.append((name, value))
    return options, rest


def _settings(options: list[tuple[str, str]]) -> dict[str, str]:
    """What spark-submit would make of these options and of its properties files."""
    last = dict(options)
    defaults = Path(os.environ.get("SPARK_CONF_DIR", spark_home() / "conf"), "spark-defaults.conf")
    files = [Path(last["--properties-file"])] if "--properties-file" in last else []
    if defaults.is_file() and (not files or "--load-spark-defaults" in last):
        files.insert(0, defaults)
    files += [Path(value) for name, value in options if name == "--extra-properties-file"]
    settings: dict[str, str] = {}
    for file in files:
        settings |= javaproperties.loads(file.read_text("utf-8", errors="replace"))
    for name, value in options:
        if name in ("--conf", "-c"):
            key, _, settings[key] = value.partition("=")
    return settings | {f"spark.{name[2:]}": last[name] for name in last.keys() & _SETTINGS}
