"""Times one IBAN check as three kinds of UDF and as built-in functions, on Spark and on Ferro."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import pyspark
from pyspark.sql import SparkSession
from pyspark.sql.functions import pandas_udf
from pyspark.sql.types import BooleanType

import ferro

ROWS = 3_000_000

SCALA = """
class IsValid extends org.apache.spark.sql.api.java.UDF1[String, Boolean] {
  def call(iban: String): Boolean = (iban.drop(4) + iban.take(4)).map(Character.digit(_, 36))
    .foldLeft(0)((rest, digit) => (rest * (if (digit < 10) 10 else 100) + digit) % 97) == 1
}
"""

# For the countries whose account numbers are all digits.
BUILT_IN = """CAST(concat(substr(iban, 5), ascii(iban) - 55, ascii(substr(iban, 2)) - 55,
    substr(iban, 3, 2)) AS DECIMAL(38)) % 97 = 1"""


def is_valid(iban: str) -> bool:
    return int("".join(str(int(c, 36)) for c in iban[4:] + iban[:4])) % 97 == 1


def are_valid(ibans: pd.Series) -> pd.Series:
    return ibans.map(is_valid)


def compile_scala(folder: Path) -> Path:
    """Uses the compiler that comes with Spark."""
    source, jar = folder / "IsValid.scala", folder / "udf.jar"
    source.write_text(SCALA)
    libraries = Path(pyspark.__file__).parent / "jars" / "*"
    subprocess.run(
        ["java", "-cp", libraries, "scala.tools.nsc.Main", "-usejavacp", "-d", jar, source],
        check=True,
    )
    return jar


def main(folder: Path) -> None:
    os.environ["PYSPARK_PYTHON"] = sys.executable
    builder = SparkSession.builder.master("local[2]").config("spark.driver.host", "127.0.0.1")
    spark = ferro.enable(builder.config("spark.jars", str(compile_scala(folder)))).getOrCreate()
    spark.udf.register("in_python", is_valid, BooleanType())
    spark.udf.register("in_pandas", pandas_udf(are_valid, BooleanType()))
    spark.udf.registerJavaFunction("in_scala", "IsValid", BooleanType())
    spark.range(ROWS).selectExpr(
        "concat('DE', 10 + id % 89, lpad(pmod(xxhash64(id), 999999999999), 18, '0')) AS iban",
        "CAST(id % 500 AS DECIMAL(9, 2)) AS amount",
        "id % 1000 AS branch",
    ).write.parquet(str(folder / "transfers"))

    checks = {name: f"in_{name}(iban)" for name in ("python", "pandas", "scala")}
    for name, check in (checks | {"built-in": BUILT_IN}).items():
        query = (
            f"SELECT branch, sum(amount) FROM parquet.`{folder}/transfers` WHERE {check} GROUP BY 1"
        )
        seconds, answers = {}, []
        for runtime in ["default", "native"] * 2:  # The first round warms both up.
            spark.conf.set("spark.ferro.runtime", runtime)
            start = time.perf_counter()
            answers.append(set(spark.sql(query).collect()))
            seconds[runtime] = time.perf_counter() - start
        assert answers[0] and all(answer == answers[0] for answer in answers)
        print(f"{name:9} Spark {seconds['default']:.2f} s, Ferro {seconds['native']:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(Path(directory))
