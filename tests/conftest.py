import subprocess
from pathlib import Path

import pyspark
import pytest
from pyspark.sql import SparkSession
from pyspark.sql.types import IntegerType

import ferro

pytest.register_assert_rewrite("differential")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked full")
    parser.addoption("--seeds", default="0:40", help="FIRST:END of the generated queries")


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(*map(int, metafunc.config.option.seeds.split(":"))))


def pytest_collection_modifyitems(config, items):
    items[:] = [item for item in items if config.option.full or not item.get_closest_marker("full")]


@pytest.fixture(scope="session")
def probe_jar(tmp_path_factory):
    """The classes in `tests/java`, compiled for the installed Spark."""
    classes = tmp_path_factory.mktemp("classes")
    sources = list((Path(__file__).parent / "java").rglob("*.java"))
    class_path = f"{Path(pyspark.__file__).parent}/jars/*:{ferro.jar_path()}"
    subprocess.run(["javac", "-proc:none", "-cp", class_path, "-d", classes, *sources], check=True)
    jar = classes.parent / "probe.jar"
    subprocess.run(["jar", "--create", "--file", jar, "-C", classes, "."], check=True)
    return jar


@pytest.fixture(scope="session")
def spark(tmp_path_factory, probe_jar):
    """One session, made by a builder. With the switch off it is the oracle too."""
    builder = SparkSession.builder.master("local[2]").config(
        map={
            "spark.jars": str(probe_jar),
            "spark.driver.host": "127.0.0.1",
            "spark.driver.memory": "2g",
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.hadoop.fs.remote.impl": "dev.ferro.testing.RemoteFileSystem",
            "spark.sql.ansi.enabled": "false",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.shuffle.partitions": "4",
            "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        }
    )
    session = ferro.enable(builder).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    session.udf.registerJavaFunction("twice", "dev.ferro.testing.Probe$Twice", IntegerType())
    yield session
    session.stop()
