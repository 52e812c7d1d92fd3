"""Ferro, a native engine for Apache Spark.

spark = ferro.enable(SparkSession.builder).getOrCreate()
"""

from ferro.errors import FerroError
from ferro.installation import jar_path
from ferro.plugin import enable
from ferro.report import explain
from ferro.version import __version__

__all__ = ["FerroError", "__version__", "enable", "explain", "jar_path"]
