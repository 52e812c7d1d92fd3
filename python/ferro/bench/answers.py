"""Answers as JSON, and whether two of them agree.

A row is a list. A decimal is `{"decimal": "1.50"}`, a struct or map is `{"entries": [[k, v]]}`,
binary is hexadecimal, and any other value that JSON lacks is its text.
"""

import math
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, Literal

from ferro.bench.ordering import Ordering

Row = list[Any]
#: `ties`: the same but for which tied rows a LIMIT kept. `unverified`: the rows differ only
#: where a LIMIT might allow it, but the sort keys that would tell are not in the output.
Verdict = Literal["same", "ties", "unverified", "different"]

# Sums of doubles depend on the order of addition.
_RELATIVE_TOLERANCE = 1e-9
_ABSOLUTE_TOLERANCE = 1e-12


def encode_rows(rows: Iterable[Iterable[Any]]) -> list[Row]:
    return [[_encode(value) for value in row] for row in rows]


def _encode(value: Any) -> Any:
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Decimal):
        return {"decimal": str(value)}
    if isinstance(value, bytes | bytearray):
        return value.hex()
    if hasattr(value, "asDict"):
        return _encode(value.asDict())
    if isinstance(value, dict):
        return {"entries": sorted(encode_rows(value.items()), key=repr)}
    if isinstance(value, list | tuple):
        return [_encode(item) for item in value]
    return str(value)


def compare(expected: list[Row], actual: list[Row], order: Ordering) -> tuple[Verdict, str | None]:
    """Whether both can be right answers to a query with this ordering, and if not, why."""
    if len(expected) != len(actual):
        return "different", f"{len(actual)} rows, expected {len(expected)}"
    if rows_match(expected, actual):
        return "same", None
    if len(expected[0]) != len(actual[0]):
        return "different", f"{len(actual[0])} columns, expected {len(expected[0])}"

    def key(row: Row) -> Row:
        return [row[position] for position in order.keys]

    for number, (ours, theirs) in enumerate(zip(expected, actual, strict=True), 1):
        if not _equal(key(ours), key(theirs)):
            return "different", f"row {number} is {theirs}, expected {ours}"
    if (stray := _unmatched(expected, actual)) is None:
        return "same", None
    if order.limit == len(expected):
        # Any of the rows that tie with the last one may have made the cut.
        certain = sum(not _equal(key(row), key(expected[-1])) for row in expected)
        stray = _unmatched(expected[:certain], actual[:certain])
        if stray is None and order.hidden_keys:
            # The tie cannot be seen. One that spans over half of the answer is less likely
            # than a wrong answer, so it is reported as one.
            stray = _unmatched(expected, actual[: (len(actual) + 1) // 2])
        if stray is None:
            return ("ties" if order.keys and not order.hidden_keys else "unverified"), None
    return "different", f"unexpected row {stray}"


def rows_match(expected: list[Row], actual: list[Row]) -> bool:
    """Whether the rows are equal and in the same order."""
    return _equal(expected, actual)


def _unmatched(expected: list[Row], actual: list[Row]) -> Row | None:
    """A row of `actual` with no partner in `expected`, in any order."""
    # Sorting nearly always lines partners up, so the search ends at its first candidate.
    candidates = sorted(expected, key=_rough_key, reverse=True)
    for row in sorted(actual, key=_rough_key):
        for index in reversed(range(len(candidates))):
            if _equal(candidates[index], row):
                del candidates[index]
                break
        else:
            return row
    return None


def _rough_key(row: Row) -> list[tuple[float, str]]:
    numbers = (float(n) if (n := _number(value)) is not None else math.nan for value in row)
    return [
        (math.inf, repr(value)) if math.isnan(number) else (round(number, 4), "")
        for value, number in zip(row, numbers, strict=True)
    ]


def _number(value: Any) -> Decimal | float | None:
    if isinstance(value, dict):
        return Decimal(value["decimal"]) if "decimal" in value else None
    return value if isinstance(value, int | float) else None


def _equal(left: Any, right: Any) -> bool:
    if left == right:
        return True
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_equal, left, right))
    a, b = _number(left), _number(right)
    if a is None or b is None:
        nested = all(isinstance(side, dict) and "entries" in side for side in (left, right))
        return nested and _equal(left["entries"], right["entries"])
    if not isinstance(a, float) and not isinstance(b, float):
        return a == b
    if math.isnan(a) or math.isnan(b):
        return math.isnan(a) and math.isnan(b)
    # DuckDB divides decimals as doubles, where Spark rounds to the result's scale.
    places = [10.0 ** int(n.as_tuple().exponent) for n in (a, b) if isinstance(n, Decimal)]
    tolerance = max([_ABSOLUTE_TOLERANCE, *places])
    return math.isclose(a, b, rel_tol=_RELATIVE_TOLERANCE, abs_tol=tolerance)
