import subprocess
from pathlib import Path

import pyspark
import pytest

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
