"""The table and the queries that every interface is timed on."""

import statistics
from collections.abc import Sequence

# The rows, and the rounds that are timed. A round runs both engines, which take turns to lead.
SIZES = {1000: 12, 20_000_000: 2}
COLUMNS = [
    "id",
    "pmod(xxhash64(id), 50000) AS sensor",
    "timestamp_seconds(1700000000 + id % 9999999) AS time",
    "pmod(xxhash64(id, 1), 99999) / 128 AS reading",
    "concat('site-', id % 97, '/bay-', id % 1013) AS place",
]
QUERIES = {
    "SELECT 1": "SELECT 1",
    "lookup": "SELECT * FROM t WHERE id = 777",
    "count": "SELECT count(*) FROM t",
    "aggregate": "SELECT hour(time), avg(reading) FROM t GROUP BY 1 ORDER BY 1",
    "join": "SELECT max(a.place) FROM t a JOIN t b ON a.id = b.id + b.sensor WHERE a.id % 4 = 0",
}


def runtimes(rows: int) -> list[str]:
    """The first two runs are a warm-up."""
    return ["default", "native", *["native", "default", "default", "native"] * (SIZES[rows] // 2)]


def report(name: str, rows: int, seconds: Sequence[float]) -> None:
    timed = list(zip(runtimes(rows), seconds, strict=True))[2:]
    theirs, ours = (
        statistics.median(time for runtime, time in timed if runtime == wanted)
        for wanted in ("default", "native")
    )
    print(
        f"{rows:>10,} {name:28}{theirs * 1000:8.0f} ms{ours * 1000:8.0f} ms{theirs / ours:6.2f}x",
        flush=True,
    )
