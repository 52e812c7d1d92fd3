import os
import subprocess
import sys
from pathlib import Path

import pytest

import ferro
from ferro import cli, installation
from ferro.plugin import PLUGIN_CLASS, with_flags


def python(code, **environment):
    """In a process of its own, which has no JVM."""
    folder = Path(ferro.__file__).parents[1]
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, cwd=folder, env=os.environ | environment, text=True)


def test_the_jar_follows_the_spark_version(tmp_path, monkeypatch):
    for line in ("3.5_2.12", "4.3_2.13"):
        (tmp_path / f"ferro-spark-{line}-{ferro.__version__}.jar").touch()
    monkeypatch.setattr(installation, "_JAR_DIRECTORIES", [tmp_path])
    assert "3.5_2.12" in ferro.jar_path("3.5.7").name
    assert "4.3_2.13" in ferro.jar_path("4.3.0").name
    with pytest.raises(ferro.FerroError, match=r"4\.3, not on 3\.4\.1"):
        ferro.jar_path("3.4.1")
    with pytest.raises(ferro.FerroError, match="make dist"):
        ferro.jar_path("4.0.1")


def test_enable_keeps_the_users_jars_and_plugins():
    code = """import ferro, os, pyspark.sql
builder = pyspark.sql.SparkSession.builder.config("spark.plugins", "b.C")
print(*ferro.enable(ferro.enable(builder))._options.values(), os.environ["PYSPARK_SUBMIT_ARGS"])"""
    plugins, jars, *arguments = python(
        code, PYSPARK_SUBMIT_ARGS="--jars a.jar pyspark-shell"
    ).split()
    assert plugins == f"b.C,{PLUGIN_CLASS}"
    assert jars == arguments[-4] == f"a.jar,{ferro.jar_path()}"


@pytest.mark.parametrize(
    ("options", "jars", "plugins"),
    [
        ("", "", ""),
        ("-v --jars a.jar,b.jar --name --jars -c spark.plugins=p.Q", "a.jar,b.jar,", "p.Q,"),
        ("--jars=a.jar --conf=spark.jars=b.jar", "a.jar,", ""),
        ("--properties-file own.conf", "é.jar,", "p.Q,r.S,"),
        ("--conf spark.jars=b.jar --properties-file own.conf", "b.jar,", "p.Q,r.S,"),
    ],
)
def test_submit_adds_to_the_users_flags(tmp_path, monkeypatch, options, jars, plugins):
    monkeypatch.chdir(tmp_path)
    Path("own.conf").write_text(
        "# spark.jars x\r\nspark.jars\té.jar \r\nspark.plugins = p.Q,\\\n  r.S"
    )
    ours = [
        "--jars",
        f"{jars}{ferro.jar_path()}",
        "--conf",
        f"spark.plugins={plugins}{PLUGIN_CLASS}",
    ]
    job = ["job.py", "--jars", "the job's own"]
    assert with_flags([*options.split(), *job]) == [*options.split(), *ours, *job]


def test_the_doctor_loads_the_library(capsys):
    assert cli.main(["doctor"]) == 0
    assert "the engine loads" in capsys.readouterr().out


@pytest.mark.parametrize("variable", ["JAVA_HOME", "SPARK_HOME"])
def test_the_doctor_names_a_wrong_home(capsys, monkeypatch, tmp_path, variable):
    monkeypatch.setenv(variable, str(tmp_path))
    assert cli.main(["doctor"]) == 1
    assert variable in capsys.readouterr().out.splitlines()[-1]


def test_the_doctor_names_the_java_that_spark_needs(capsys, monkeypatch, tmp_path):
    java = tmp_path / "bin" / "java"
    java.parent.mkdir()
    java.write_text("#!/bin/sh\necho 'openjdk version \"1.8.0_402\"' >&2")
    java.chmod(0o755)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    assert cli.main(["doctor"]) == 1
    assert "is Java 8" in capsys.readouterr().out


def test_the_command_imports_none_of_the_extras():
    loaded = python("import ferro.cli, sys; print(*sys.modules)").split()
    assert not {"duckdb", "pandas", "psutil", "pyspark"} & set(loaded)
