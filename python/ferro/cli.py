"""The `ferro` command."""

import argparse
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from ferro import doctor
from ferro.errors import FerroError
from ferro.installation import jar_path, spark_home, spark_submit
from ferro.plugin import with_flags
from ferro.version import __version__


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    # Everything after `submit` is spark-submit's to read.
    ours = 1 if words[:1] == ["submit"] else len(words)
    arguments = _parser().parse_args(words[:ours])
    # Unwind as on Ctrl-C, which stops the JVMs and writes the report.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return int(arguments.command(arguments, *words[ours:]))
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
    given["vary"] = {key: _items(values) for key, values in given.get("vary", ())}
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


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    return key, value


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("ferro", description="A native engine for Apache Spark.")
    parser.add_argument("--version", action="version", version=f"ferro {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    submit = commands.add_parser("submit", help="spark-submit, with Ferro's two flags added")
    submit.set_defaults(command=_submit)

    check = commands.add_parser("doctor", help="check Spark, Java, the CPU and the library")
    check.set_defaults(command=lambda _: 0 if doctor.run() else 1)

    demo = commands.add_parser("demo", help="run an example job on Spark and then on Ferro")
    demo.add_argument(
        "--out",
        type=Path,
        default=Path("ferro-demo"),
        metavar="DIR",
        help="where data and logs go (default: ferro-demo)",
    )
    demo.add_argument("--scale", type=float, default=1, metavar="GB", help="(default: 1)")
    demo.set_defaults(command=_demo)

    bench = commands.add_parser(
        "bench",
        help="compare engines on TPC-DS, TPC-H, everyday jobs or your own queries",
        epilog="Exits with 1 if Spark or Ferro fails a query, or if Ferro's answer differs.",
        argument_default=argparse.SUPPRESS,  # The defaults are those of bench.Options.
    )
    _add_bench_arguments(bench)
    bench.set_defaults(command=_bench)

    qualify = commands.add_parser("qualify", help="tell from event logs what jobs would gain")
    _add_qualify_arguments(qualify)
    qualify.set_defaults(command=_qualify)

    jar = commands.add_parser("jar", help="print the path of the jar, for --jars")
    jar.add_argument("--spark", metavar="VERSION", help="(default: the installed Spark's)")
    jar.set_defaults(command=_jar)
    return parser


def _add_qualify_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("logs", nargs="+", metavar="LOGS", help="a file or folder; any Hadoop URI")
    parser.add_argument(
        "--conf",
        type=_pair,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a Spark setting, such as spark.hadoop.fs.s3a.endpoint",
    )
    add = parser.add_mutually_exclusive_group().add_argument
    add("--out", default="ferro-qualify", metavar="DIR", help="(default: ferro-qualify)")
    add("--against", metavar="FERRO_LOGS", help="print the error of the estimates instead")
    add("--fit", metavar="FERRO_LOGS", help="print gains fitted to the same queries on Ferro")


def _add_bench_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to run").add_argument
    add("suite", nargs="?", choices=["tpcds", "tpch", "etl"], default=None, help="a standard suite")
    add(
        "--scale",
        type=float,
        metavar="GB",
        help="the suite's size; in etl, of 10M events (default: 1)",
    )
    add("--data", metavar="PATH", help="the suite's data, generated if missing; any Spark URI")
    add("--partitioned", action="store_true", help="generate fact tables partitioned by date")
    add("--queries", type=Path, metavar="DIR", help="your own queries, one per .sql file")
    add("--tables", metavar="PATH", help="your own tables, a file or directory each")
    add("--only", type=_items, metavar="q1,q2*", help="run only these queries")
    add("--skip", type=_items, metavar="q1,q2*", help="leave these queries out")

    add = parser.add_argument_group("how to run it").add_argument
    add(
        "--engines",
        type=_items,
        metavar="A,B",
        help="of spark, ferro, gluten, comet, duckdb (default: spark,ferro)",
    )
    add(
        "--jar",
        dest="jars",
        type=_pair,
        action="append",
        metavar="ENGINE=PATH",
        help="an engine's jar; gluten and comet need one",
    )
    add("--master", metavar="URL", help="(default: local[2])")
    add(
        "--memory",
        metavar="SIZE",
        help="in all, or per executor on a cluster; "
        "plugins get a third as heap, at least 640m, and the rest off-heap (default: 12g)",
    )
    add(
        "--conf",
        type=_pair,
        action="append",
        metavar="KEY=VALUE",
        help="a Spark setting; ANSI mode is off unless set here",
    )
    add(
        "--vary",
        type=_pair,
        action="append",
        metavar="KEY=A,B",
        help="run once for each value of a Spark setting",
    )
    add("--iterations", type=int, metavar="N", help="passes; medians are reported (default: 1)")
    add(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help="the cap per query, after which the engine is restarted (default: 600)",
    )

    add = parser.add_argument_group("results").add_argument
    add("--out", type=Path, metavar="DIR", help="where runs go (default: ferro-bench)")
    add(
        "--baseline",
        type=Path,
        metavar="RUN_DIR",
        help="check against, and report beside, an earlier run",
    )
    add("--breakdown", action="store_true", help="record each operator's rows and time")
    add(
        "--tag",
        dest="tags",
        type=_pair,
        action="append",
        metavar="KEY=VALUE",
        help="a label kept with the results",
    )
    add("--quiet", action="store_true", help="print no progress and no summary")
