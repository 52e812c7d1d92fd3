"""The two flags on `spark-submit`, and what happens where the engine cannot run."""

import json
import os
import subprocess
import zipfile
from pathlib import Path

import pyspark
import pytest
from sessions import ENVIRONMENT, JVM_OPTIONS, SPARK_HOME

import ferro

ANSWER = [[digit, sum(2 * (n + 100) for n in range(digit, 10_000, 10))] for digit in (2, 1, 0)]


@pytest.fixture
def submit(tmp_path, probe_jar):
    def run(master="local[2]", jar=None, conf=None):
        command = [SPARK_HOME / "bin" / "spark-submit", "--master", master]
        command += ["--jars", f"{jar or ferro.jar_path()},{probe_jar}"]
        conf = {
            "spark.plugins": "dev.ferro.FerroPlugin",
            "spark.ui.enabled": "false",
            "spark.driver.extraJavaOptions": JVM_OPTIONS,
            "spark.executor.extraJavaOptions": JVM_OPTIONS,
            **(conf or {}),
        }
        command += [f"--conf={key}={value}" for key, value in conf.items()]

        done = subprocess.run(
            [*command, Path(__file__).with_name("job.py"), tmp_path / "numbers"],
            env=os.environ | ENVIRONMENT,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stdout + done.stderr[-5000:]
        report = json.loads(next(line for line in done.stdout.splitlines() if line.startswith("{")))
        assert report["rows"] == ANSWER
        return report, done.stdout + done.stderr

    return run


@pytest.mark.parametrize(
    ("master", "conf"),
    [
        ("local-cluster[2,1,2048]", {}),
        ("local[2]", {"spark.shuffle.manager": "dev.ferro.testing.OtherShuffleManager"}),
    ],
    ids=["cluster", "other shuffle manager"],
)
def test_two_flags(submit, master, conf):
    own = {"spark.sql.extensions": "dev.ferro.testing.OwnExtensions"}
    report, _ = submit(master, conf=own | conf)
    final = report["plan"].split("== Initial Plan ==")[0]
    for node in ["Scan", "HashJoin", "BroadcastHashJoin", "HashAggregate", "Exchange", "Sort"]:
        assert f"Ferro{node}" in final
    assert "FerroFromRow" not in final
    assert report["own extensions"] == "applied"


def repack(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(*change(name, old.read(name)))
    return target


@pytest.mark.parametrize("fault", ["other Spark", "other platform", "unloadable"])
def test_one_warning_names_the_cause_and_the_job_runs_on_spark(submit, tmp_path, fault):
    if fault == "other Spark":
        others = [jar for jar in ferro.jar_path().parent.glob("*.jar") if jar != ferro.jar_path()]
        if not others:
            pytest.skip("only one Spark line is built")
        jar, cause = others[0], f"but this is Spark {pyspark.__version__}"
    elif fault == "other platform":
        jar = repack(
            ferro.jar_path(),
            tmp_path / "f.jar",
            lambda name, data: (name.replace("Linux", "Plan9"), data),
        )
        cause = "no native library for Linux"
    else:
        jar = repack(
            ferro.jar_path(),
            tmp_path / "f.jar",
            lambda name, data: (name, data[:40] if name.endswith(".so") else data),
        )
        cause = "native library cannot be loaded"
    report, log = submit(jar=jar)
    [warning] = [line for line in log.splitlines() if "Ferro is off" in line]
    assert cause in warning
    assert "Ferro" not in report["plan"]
