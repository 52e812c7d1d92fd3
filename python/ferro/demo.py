"""`ferro demo`: one unchanged job, submitted without Ferro's two flags and then with them."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

from ferro.bench.answers import rows_match
from ferro.bench.datagen import generate_locally
from ferro.bench.suites import SUITES
from ferro.errors import FerroError
from ferro.installation import spark_home, spark_submit
from ferro.plugin import with_flags

_EXAMPLE = Path(__file__).with_name("example.py")


def run(out: Path, scale: float = 1) -> bool:
    """Runs the demo, and tells whether Ferro ran the job and gave Spark's answers."""
    flags = with_flags([])
    data = out.resolve() / f"tpcds-{scale:g}"
    generate_locally(SUITES["tpcds"], scale, data)
    spark = submit("Spark", [], data, out)
    ferro = submit("Ferro", flags, data, out)

    times = {name: (spark[name]["seconds"], ferro[name]["seconds"]) for name in spark}
    times["total"] = (sum(t[0] for t in times.values()), sum(t[1] for t in times.values()))
    print(f"\n{'':<26}{'Spark':>9}{'Ferro':>9}{'speed-up':>10}")
    for name, (before, after) in times.items():
        print(f"  {name:<24}{before:7.2f} s{after:7.2f} s{before / after:9.2f}x")

    if not any("Ferro" in report["plan"].replace(str(data), "") for report in ferro.values()):
        print(f"\nFerro did not run any of the job; see {out / 'ferro.log'}")
        return False
    differing = [name for name in spark if not rows_match(spark[name]["rows"], ferro[name]["rows"])]
    print(f"\nThe answers DIFFER: {', '.join(differing)}" if differing else "\nThe answers agree.")
    return not differing


def submit(engine: str, flags: list[str], data: Path, out: Path) -> dict[str, Any]:
    """Runs the example through spark-submit, and returns what it wrote."""
    result, log = out / f"{engine.lower()}.json", out / f"{engine.lower()}.log"
    print(f"\nOn {engine}: {shlex.join(['spark-submit', *flags, _EXAMPLE.name])}", flush=True)
    command = [str(spark_submit()), "--master", "local[*]", "--driver-memory", "4g"]
    command += [*flags, str(_EXAMPLE), str(data), str(result)]
    environment = {"SPARK_LOCAL_IP": "127.0.0.1", **os.environ}
    environment |= {"SPARK_HOME": str(spark_home()), "PYSPARK_PYTHON": sys.executable}
    with log.open("w") as stderr:
        if subprocess.run(command, env=environment, stderr=stderr).returncode != 0:
            raise FerroError(f"the example failed on {engine}; see {log}")
    return dict(json.loads(result.read_text()))
