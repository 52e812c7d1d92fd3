"""Everyday PySpark jobs, and their data."""

from ferro.bench.etl import analyses, transforms
from ferro.bench.etl.registry import JOBS, Data
from ferro.bench.etl.tables import generate

__all__ = ["JOBS", "Data", "analyses", "generate", "transforms"]
