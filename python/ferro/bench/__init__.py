"""Benchmarks, as `ferro bench` runs them.

from ferro import bench

run = bench.run(bench.Options("tpch", scale=10, out="runs"))
bench.load_results(spark, "runs").groupBy("run", "label").sum("seconds").show()
"""

from ferro.bench.options import Options
from ferro.bench.results import Result, Run, load_results
from ferro.bench.runner import run

__all__ = ["Options", "Result", "Run", "load_results", "run"]
