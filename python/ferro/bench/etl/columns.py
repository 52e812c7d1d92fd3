"""Random columns. An equal salt and key always give the same value."""

import zlib
from collections.abc import Sequence

from pyspark.sql import Column
from pyspark.sql import functions as F


def uniform(salt: str, bound: int, key: str = "id") -> Column:
    """A uniform long in [0, bound)."""
    return F.pmod(F.xxhash64(key, F.lit(zlib.crc32(salt.encode()))), F.lit(bound))


def skewed(salt: str, bound: int, key: str = "id") -> Column:
    """A long in [0, bound) with a heavy head and a long tail."""
    unit = uniform(salt, 1 << 30, key) / (1 << 30)
    return F.floor(unit * unit * bound)


def chance(salt: str, percent: float, key: str = "id") -> Column:
    return uniform(f"{salt}?", 10_000, key) < round(percent * 100)


def sparse(salt: str, percent_null: float, value: Column, key: str = "id") -> Column:
    return F.when(~chance(f"{salt} null", percent_null, key), value)


def at(values: Sequence[str] | Sequence[int], index: Column) -> Column:
    return F.array(*map(F.lit, values))[index.cast("int")]


def pick(salt: str, values: Sequence[str] | Sequence[int], key: str = "id") -> Column:
    """One of the values, the earlier ones more often."""
    return at(values, skewed(salt, len(values), key))


def text(*parts: str | Column) -> Column:
    """Concatenates literal strings and columns of any type."""
    return F.concat(*(F.lit(p) if isinstance(p, str) else p.cast("string") for p in parts))


def money(salt: str, max_cents: int) -> Column:
    return ((skewed(salt, max_cents) + 99) / 100).cast("decimal(12,2)")


def measure(salt: str, bound: int) -> Column:
    """A double in steps of 1/8, so that its sums are exact in any order."""
    return skewed(salt, bound * 8) / 8
