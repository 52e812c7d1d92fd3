"""The `ferro` command's arguments, and their help."""

import argparse
from pathlib import Path

from ferro.version import __version__


def comma_list(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    return key, value


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("ferro", description="A native engine for Apache Spark.")
    parser.add_argument("--version", action="version", version=f"ferro {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    commands.add_parser("submit", help="spark-submit, with Ferro's two flags added")

    commands.add_parser("doctor", help="check Spark, Java, the CPU and the library")

    demo = commands.add_parser("demo", help="run an example job on Spark and then on Ferro")
    demo.add_argument(
        "--out",
        type=Path,
        default=Path("ferro-demo"),
        metavar="DIR",
        help="where data and logs go (default: ferro-demo)",
    )
    demo.add_argument("--scale", type=float, default=1, metavar="GB", help="(default: 1)")

    bench = commands.add_parser(
        "bench",
        help="compare engines on TPC-DS, TPC-H, everyday jobs or your own queries",
        epilog="Exits with 1 if Spark or Ferro fails a query, or if Ferro's answer differs.",
        argument_default=argparse.SUPPRESS,  # The defaults are those of bench.Options.
    )
    _add_bench_arguments(bench)

    qualify = commands.add_parser("qualify", help="tell from event logs what jobs would gain")
    _add_qualify_arguments(qualify)

    jar = commands.add_parser("jar", help="print the path of the jar, for --jars")
    jar.add_argument("--spark", metavar="VERSION", help="(default: the installed Spark's)")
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
    add("--only", type=comma_list, metavar="q1,q2*", help="run only these queries")
    add("--skip", type=comma_list, metavar="q1,q2*", help="leave these queries out")

    add = parser.add_argument_group("how to run it").add_argument
    add(
        "--engines",
        type=comma_list,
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
