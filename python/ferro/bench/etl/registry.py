"""What a job is: a function from the data to a small result, whose rows come in any order."""

from collections.abc import Callable
from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F


@dataclass(frozen=True)
class Data:
    spark: SparkSession
    root: str

    @property
    def scratch(self) -> str:
        return f"{self.root}/_scratch"

    def read(self, table: str) -> DataFrame:
        return self.spark.read.parquet(f"{self.root}/{table}")


Job = Callable[[Data], DataFrame]

#: A job that writes or caches does so when it is called.
JOBS: dict[str, Job] = {}


def job(function: Job) -> Job:
    JOBS[function.__name__] = function
    return function


def checksum(df: DataFrame, *by: str) -> DataFrame:
    """Reduces rows to a count and an order-independent digest of every column."""
    digest = F.sum(F.xxhash64(*df.columns).cast("decimal(38,0)"))
    return df.groupBy(*by).agg(F.count("*").alias("rows"), digest.alias("checksum"))
