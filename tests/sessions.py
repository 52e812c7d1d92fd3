"""Starts Spark for the tests. All sessions of one run share a JVM, one after another."""

import os
import sys
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession
from pyspark.sql.types import IntegerType

import ferro

SPARK_HOME = Path(pyspark.__file__).parent

# What `local-cluster` needs to launch executors, all on the loopback address.
ENVIRONMENT = {
    "SPARK_HOME": str(SPARK_HOME),
    "SPARK_LOCAL_IP": "127.0.0.1",
    "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
    "SPARK_SCALA_VERSION": "2.12" if pyspark.__version__ < "4" else "2.13",
    "PYSPARK_PYTHON": sys.executable,
}

# Short runs of much code: the optimising compiler and concurrent collection would not pay.
JVM_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC"


def end_jvm():
    """The next session starts another JVM, which can have other jars."""
    if gateway := pyspark.SparkContext._gateway:
        gateway.shutdown()
        gateway.proc.stdin.close()
        gateway.proc.wait()
        pyspark.SparkContext._gateway = pyspark.SparkContext._jvm = None


def start(probe_jar, folder, master="local[2]", conf=None, jars=()):
    os.environ.update(ENVIRONMENT)
    settings = {
        "spark.jars": ",".join([str(probe_jar), *jars]),
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "2g",
        "spark.driver.extraJavaOptions": JVM_OPTIONS,
        "spark.executor.extraJavaOptions": JVM_OPTIONS,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.hadoop.fs.remote.impl": "dev.ferro.testing.RemoteFileSystem",
        "spark.local.dir": str(folder / "local"),
        "spark.sql.ansi.enabled": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "4",
        "spark.sql.ui.explainMode": "simple",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    }
    builder = ferro.enable(SparkSession.builder.master(master).config(map=settings))
    # The first session's settings become the JVM's properties, so these must not be among them.
    pyspark.SparkContext._ensure_initialized(
        conf=pyspark.SparkConf().setAll(builder._options.items())
    )
    session = builder.config(map=conf or {}).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    session.udf.registerJavaFunction("twice", "dev.ferro.testing.Probe$Twice", IntegerType())
    session.udf.registerJavaFunction("fault", "dev.ferro.testing.Fault", "long")
    return session
