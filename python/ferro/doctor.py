"""`ferro doctor`: whether Ferro can run here, and how to mend what keeps it from running."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from ferro.errors import FerroError
from ferro.installation import LINES, jar_path, spark_home, spark_line, spark_version


def run() -> bool:
    """Stops at the first failure, since each check needs those before it."""
    checks = {"Spark": _spark, "Java": _java, "Jar": _jar, "CPU and library": _library}
    for name, check in checks.items():
        try:
            print(f"ok    {name}: {check()}")
        except FerroError as error:
            print(f"FAIL  {name}: {error}")
            return False
    return True


def _spark() -> str:
    spark_line(spark_version())
    return f"{spark_version()} in {spark_home()}"


def _jar() -> str:
    return str(jar_path())


def _java_command() -> str:
    home = os.environ.get("JAVA_HOME")
    if command := shutil.which(Path(home, "bin", "java") if home else "java"):
        return command
    raise FerroError(
        f"JAVA_HOME is {home}, which has no bin/java: correct or unset it"
        if home
        else "there is no `java` on the PATH: install JDK 17, or set JAVA_HOME"
    )


def _java() -> str:
    command = _java_command()
    said = subprocess.run([command, "-version"], capture_output=True, text=True).stderr
    version = re.search(r'version "(?:1\.)?(\d+)', said)
    if not version:
        raise FerroError(f"{command} does not start: set JAVA_HOME to a JDK 17\n{said.strip()}")
    _, oldest, newest = LINES[spark_line(spark_version())]
    if not oldest <= int(version[1]) <= newest:
        raise FerroError(
            f"{command} is Java {version[1]}, and Ferro on Spark {spark_version()} needs "
            f"{oldest} to {newest}: set JAVA_HOME to one of those"
        )
    return f"{version[1]} at {command}"


def _library() -> str:
    """The plugin's own check, which loads the library."""
    class_path = f"{jar_path()}{os.pathsep}{spark_home() / 'jars' / '*'}"
    command = [_java_command(), "-cp", class_path, "dev.ferro.Availability"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise FerroError(done.stdout.strip() or done.stderr.strip())
    return "the engine loads"
