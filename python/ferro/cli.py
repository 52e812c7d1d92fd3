"""The `ferro` command."""

import argparse
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from ferro import doctor
from ferro.arguments import comma_list, make_parser
from ferro.errors import FerroError
from ferro.installation import jar_path, spark_home, spark_submit
from ferro.plugin import with_flags


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    # Everything after `submit` is spark-submit's to read.
    ours = 1 if words[:1] == ["submit"] else len(words)
    arguments = make_parser().parse_args(words[:ours])
    # Unwind as on Ctrl-C, which stops the JVMs and writes the report.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return _COMMANDS[arguments.command](arguments, *words[ours:])
    except ModuleNotFoundError as error:
        print(f"ferro: {error}; install the extra `ferro-spark[bench]`", file=sys.stderr)
        return 2
    except (FerroError, OSError) as error:
        print(f"ferro: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("ferro: interrupted", file=sys.stderr)
        return 130


def _bench(arguments: argparse.Namespace) -> int:
    from ferro import bench

    given = {key: value for key, value in vars(arguments).items() if key != "command"}
    for key in ("conf", "tags", "jars"):
        given[key] = dict(given.get(key, ()))
    given["vary"] = {key: comma_list(values) for key, values in given.get("vary", ())}
    return 0 if bench.run(bench.Options(**given)).passed else 1


def _demo(arguments: argparse.Namespace) -> int:
    from ferro import demo

    return 0 if demo.run(arguments.out, arguments.scale) else 1


def _qualify(arguments: argparse.Namespace) -> int:
    mode = next(name for name in ("against", "fit", "out") if getattr(arguments, name))
    command: list[str | Path] = [spark_submit(), "--master", "local", "--driver-memory", "1g"]
    command += [f"--conf={key}={value}" for key, value in arguments.conf]
    command += [jar_path(), *arguments.logs, f"--{mode}", getattr(arguments, mode)]
    return subprocess.run(command, check=False).returncode


def _submit(_: argparse.Namespace, *words: str) -> int:
    environment = {"PYSPARK_DRIVER_PYTHON": os.environ.get("PYSPARK_PYTHON", sys.executable)}
    environment |= {"SPARK_HOME": str(spark_home()), **os.environ}
    os.execve(spark_submit(), [str(spark_submit()), *with_flags(words)], environment)


def _jar(arguments: argparse.Namespace) -> int:
    print(jar_path(arguments.spark))
    return 0


_COMMANDS: dict[str, Callable[..., int]] = {
    "submit": _submit,
    "doctor": lambda _: 0 if doctor.run() else 1,
    "demo": _demo,
    "bench": _bench,
    "qualify": _qualify,
    "jar": _jar,
}
