import subprocess
import zlib
from pathlib import Path

import pyspark
import pytest

import ferro

pytest.register_assert_rewrite("differential")

# Slow modules that hardly depend on Spark's version. Under `--share`, Spark 3 and Spark 4 each
# run some of them whole, and half of the others.
ONLY_ON = {"test_bench_runs": 3, "test_qualify": 3, "test_submit": 3}
ONLY_ON |= {"test_executors": 4, "test_ways_in": 4}
HALVED = {"test_generated", "test_shared_cases", "test_streaming", "test_tpc"}


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked full")
    parser.addoption("--share", action="store_true", help="leave the other line its slow tests")
    parser.addoption("--seeds", default="0:40", help="FIRST:END of the generated queries")


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(*map(int, metafunc.config.option.seeds.split(":"))))


def pytest_collection_modifyitems(config, items):
    items[:] = [item for item in items if config.option.full or not item.get_closest_marker("full")]
    major = int(pyspark.__version__[0])
    if config.option.share:
        items[:] = [
            item
            for item in items
            if ONLY_ON.get(item.path.stem, major) == major
            and (item.path.stem not in HALVED or zlib.crc32(item.name.encode()) % 2 == major % 2)
        ]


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
