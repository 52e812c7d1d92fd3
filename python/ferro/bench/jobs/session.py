"""A Spark session, and the tables that it can see in a directory."""

from typing import Any

from pyspark.sql import SparkSession

_FORMATS = ("parquet", "orc", "csv", "json")


def start_session(name: str, settings: dict[str, str]) -> SparkSession:
    builder = SparkSession.builder.appName(name)
    for key, value in settings.items():
        builder = builder.config(key, value)
    return builder.getOrCreate()


def as_uri(location: str) -> str:
    """A bare path is on this machine, whatever Hadoop's default file system is."""
    return location if "://" in location else f"file://{location}"


def find_tables(spark: SparkSession, location: str) -> dict[str, tuple[str, str]]:
    """Each table's format and path. `name.csv` is CSV, and so on; a bare `name/` is Parquet."""
    context: Any = spark.sparkContext
    hadoop_path = context._jvm.org.apache.hadoop.fs.Path
    root = hadoop_path(as_uri(location))
    files = root.getFileSystem(context._jsc.hadoopConfiguration())
    tables = {}
    for status in files.listStatus(root) if files.exists(root) else ():
        path = status.getPath()
        name, _, extension = path.getName().partition(".")
        if not name or name.startswith("_"):
            continue
        if extension in _FORMATS:
            tables[name] = (extension, path.toString())
        elif status.isDirectory() and not files.exists(hadoop_path(path, "_temporary")):
            is_delta = files.exists(hadoop_path(path, "_delta_log"))
            tables[name] = ("delta" if is_delta else "parquet", path.toString())
    return tables
