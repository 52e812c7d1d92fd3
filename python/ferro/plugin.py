"""Finds the jar for a Spark version and adds it to a session."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from ferro.errors import FerroError
from ferro.version import __version__

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

PLUGIN_CLASS = "dev.ferro.FerroPlugin"

_SCALA_BY_SPARK = {"3.5": "2.12", "4.1": "2.13"}
_PACKAGE = Path(__file__).resolve().parent
# Inside the wheel, then in a checkout.
_JAR_DIRECTORIES = (_PACKAGE / "jars", _PACKAGE.parent.parent / "dist")


def jar_path(spark_version: str | None = None) -> Path:
    """The Ferro jar for `spark_version`, by default that of the installed PySpark."""
    version = spark_version or pyspark_version()
    line = ".".join(version.split(".")[:2])
    if line not in _SCALA_BY_SPARK:
        raise FerroError(f"Ferro runs on Spark {' and '.join(_SCALA_BY_SPARK)}, not on {version}")
    name = f"ferro-spark-{line}_{_SCALA_BY_SPARK[line]}-{__version__}.jar"
    for directory in _JAR_DIRECTORIES:
        if (directory / name).is_file():
            return directory / name
    raise FerroError(f"{name} is missing: run `make dist` in a checkout, or reinstall ferro-spark")


def enable(builder: SparkSession.Builder) -> SparkSession.Builder:
    """Adds Ferro to the jars and plugins that `builder` has so far, and returns the builder."""
    from pyspark import SparkConf, SparkContext

    if SparkContext._active_spark_context is not None:
        running = SparkContext._active_spark_context.getConf().get("spark.plugins") or ""
        if PLUGIN_CLASS not in running:
            warnings.warn("Spark is already running, so Ferro cannot be added to it", stacklevel=2)
    submitted = SparkConf()  # Under spark-submit, this has the command line's settings.
    for key, item in (("spark.jars", str(jar_path())), ("spark.plugins", PLUGIN_CLASS)):
        builder = builder.config(key, appended(builder._options.get(key, submitted.get(key)), item))
    return builder


def appended(items: str | None, more: str) -> str:
    """Joins two of Spark's comma-separated lists, without duplicates."""
    parts = (part.strip() for part in f"{items or ''},{more}".split(","))
    return ",".join(dict.fromkeys(part for part in parts if part))


def pyspark_version() -> str:
    try:
        import pyspark
    except ImportError as error:
        raise FerroError("PySpark is not installed: pip install 'pyspark==4.1.*'") from error
    return str(pyspark.__version__)


def spark_submit() -> Path:
    """That of `SPARK_HOME`, or else of the installed PySpark."""
    pyspark_version()
    from pyspark.find_spark_home import _find_spark_home

    return Path(_find_spark_home(), "bin", "spark-submit")  # type: ignore[no-untyped-call, unused-ignore]
