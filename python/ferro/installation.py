"""Finds the Spark that the user runs, and the Ferro jar for it."""

import os
import re
from importlib.util import find_spec
from pathlib import Path

from ferro.errors import FerroError
from ferro.version import __version__

# For each Spark line, its Scala and the oldest and newest Java that it supports.
LINES = {
    "3.5": ("2.12", 11, 17),
    "4.0": ("2.13", 17, 21),
    "4.1": ("2.13", 17, 21),
    "4.2": ("2.13", 17, 25),
    "4.3": ("2.13", 17, 25),
}

_PACKAGE = Path(__file__).resolve().parent
# Inside the wheel, then in a checkout.
_JAR_DIRECTORIES = (_PACKAGE / "jars", _PACKAGE.parent.parent / "dist")


def spark_home() -> Path:
    """`SPARK_HOME`, or else the installed PySpark. PySpark chooses its JVM in the same order."""
    if home := os.environ.get("SPARK_HOME"):
        return Path(home)
    if (pyspark := find_spec("pyspark")) and pyspark.origin:
        return Path(pyspark.origin).parent
    raise FerroError("Spark is not installed: run `pip install pyspark`, or set SPARK_HOME")


def spark_version() -> str:
    for jar in (spark_home() / "jars").glob("spark-core_*.jar"):
        if version := re.search(r"-(\d+\.\d+\.\d+)", jar.name):
            return version[1]
    raise FerroError(f"{spark_home()} has no Spark in it: correct or unset SPARK_HOME")


def spark_line(version: str) -> str:
    line = ".".join(version.split(".")[:2])
    if line not in LINES:
        raise FerroError(
            f"Ferro runs on Spark {', '.join(LINES)}, not on {version}: "
            f"run `pip install 'pyspark=={max(LINES)}.*'`"
        )
    return line


def jar_path(spark: str | None = None) -> Path:
    """The Ferro jar for that version of Spark, by default the installed one."""
    line = spark_line(spark or spark_version())
    name = f"ferro-spark-{line}_{LINES[line][0]}-{__version__}.jar"
    for directory in _JAR_DIRECTORIES:
        if (directory / name).is_file():
            return directory / name
    raise FerroError(f"{name} is missing: run `make dist` in a checkout, or reinstall ferro-spark")


def spark_submit() -> Path:
    return spark_home() / "bin" / "spark-submit"
