import subprocess
import sys

import pytest
from pyspark.sql import SparkSession

import ferro
from ferro import plugin


@pytest.fixture
def jars(tmp_path, monkeypatch):
    for line in ("3.5_2.12", "4.1_2.13"):
        (tmp_path / f"ferro-spark-{line}-{ferro.__version__}.jar").touch()
    monkeypatch.setattr(plugin, "_JAR_DIRECTORIES", [tmp_path])


def test_the_jar_follows_the_spark_version(jars):
    assert "3.5_2.12" in ferro.jar_path("3.5.7").name
    assert "4.1_2.13" in ferro.jar_path("4.1.0").name
    with pytest.raises(ferro.FerroError, match=r"3\.5 and 4\.1, not on 4\.0\.1"):
        ferro.jar_path("4.0.1")


def test_a_missing_jar_says_how_to_build_it(monkeypatch):
    monkeypatch.setattr(plugin, "_JAR_DIRECTORIES", [])
    with pytest.raises(ferro.FerroError, match="make dist"):
        ferro.jar_path()


@pytest.mark.filterwarnings("ignore:Spark is already running")
def test_enable_keeps_the_users_jars_and_plugins(jars):
    builder = SparkSession.Builder().config("spark.jars", "a.jar").config("spark.plugins", "b.C")
    options = ferro.enable(ferro.enable(builder))._options
    assert options["spark.jars"] == f"a.jar,{ferro.jar_path()}"
    assert options["spark.plugins"] == "b.C,dev.ferro.FerroPlugin"


def test_the_package_imports_without_its_extras():
    root = str(plugin._PACKAGE.parent)
    subprocess.run([sys.executable, "-S", "-c", "import ferro.cli"], cwd=root, check=True)
