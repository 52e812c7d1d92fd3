"""Times each example in `functions.txt` on Spark and on Ferro. Arguments choose some by text.

The time is the CPU time of the tasks, which also read the columns and hash the results.
"""

import re
import statistics
import sys
import tempfile

import edges
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

import ferro

ROWS = 1_000_000
WARM_UP_ROWS = 40_000

# For each input, a word of text, how often it is repeated, and the rows.
TEXTS = {
    "short ASCII": ("' a,Be '", 1, ROWS),
    "short other": ("' é,Bж '", 1, ROWS),
    "long ASCII": ("' Apple pie, a la mode '", 5, ROWS // 4),
    "long other": ("' Äpfel und 日本, a la ß '", 5, ROWS // 4),
}

TEXT_KINDS = ["STRING", "BINARY", "SHORT", "SMALL"]

MOMENT = "timestamp_seconds(1500000000 + n % 200000000)"
LETTER = "char(97 + n % 26)"

# An ordinary value of each kind, from a random number `n` and the input's text.
VALUES = {
    "BOOLEAN": "n % 2 = 0",
    "SMALL": "1 + n % 7",
    "INT": "n % 100000",
    "LONG": "n",
    "FLOAT": "n % 100000 / 128",
    "DOUBLE": "n % 1000000 / 1000003",
    "DECIMAL": "n % 6000 / 100",
    "WIDE": "n / 1000",
    "SHORT": LETTER,
    "STRING": "text",
    "BINARY": "text",
    "NUMERAL": "n % 100000000",
    "MOMENT": MOMENT,
    "DATE": MOMENT,
    "TIME": MOMENT,
    "NTZ": MOMENT,
    "DURATION": "make_dt_interval(0, 0, n % 100000)",
    "MONTHS": "make_ym_interval(0, n % 100)",
    "URL": "concat('https://shop.example.com/item/', n, '?p=1&q=', n % 999, '#top')",
    "JSON": """concat('{"a":', n % 9999, ',"b":[1,', n % 99, '],"c":{"d":"x', n, '"}}')""",
    "CSV": "concat(n % 9999, ',name ', n, ',', n % 999 / 8)",
    "INTS": "array(n % 9 + 1, n % 99 + 1, n % 999 + 1, 7)",
    "DOUBLES": "array(n % 9 / 8, n % 99 / 8, n % 999 / 8)",
    "WORDS": f"array({LETTER}, hex(n), 'word', concat('w', n % 99))",
    "MAP": f"map({LETTER}, n % 9, 'key', n % 99)",
    "STRUCT": "(n % 999, hex(n))",
    "ITEMS": f"array(({LETTER}, n % 999), (hex(n), n % 99))",
}


def write_table(
    spark: SparkSession, path: str, word: str, repeats: int, rows: int, kinds: list[str]
) -> None:
    def column(kind: str, copy: int) -> str:
        value = VALUES[kind].replace(
            "text", f"concat(repeat({word}, {repeats}), hex(n % 99999999))"
        )
        value = re.sub(r"\bn\b", f"n{copy}", value)
        return f"{edges.literal(kind, value)} AS {kind.lower()}{copy}"

    copies = range(edges.COPIES)
    draws = spark.range(0, rows, 1, 2).selectExpr(
        "id", *(f"pmod(xxhash64(id, {copy}), 1000000000000) AS n{copy}" for copy in copies)
    )
    columns = (column(kind, copy) for kind in kinds for copy in copies)
    draws.selectExpr("id", "id div 100 AS kind", *columns).write.parquet(path)


def seconds(spark: SparkSession, query: str, table: str, runtime: str) -> float:
    """The warm-up reads a small table of the same schema, so Spark reuses the code it compiled."""
    spark.conf.set("spark.ferro.runtime", runtime)
    scheduler = spark._jsc.sc()
    for name in ("warm_up", table):
        first = scheduler.dagScheduler().nextStageId()
        spark.sql(f"SELECT bit_xor(hash(*)) FROM ({query.replace('edges', name)})").collect()
    scheduler.listenerBus().waitUntilEmpty()
    stages = range(first, scheduler.dagScheduler().nextStageId())
    return sum(scheduler.statusStore().lastStageAttempt(n).executorCpuTime() for n in stages) / 1e9


def main(folder: str, wanted: list[str]) -> None:
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "6g",
        "spark.sql.ansi.enabled": "false",
        "spark.sql.legacy.allowHashOnMapType": "true",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.files.maxPartitionBytes": "2g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    builder = SparkSession.builder.master("local[2]").config(map={**settings})
    spark = ferro.enable(builder).getOrCreate()
    tables = {name: name.replace(" ", "_") for name in TEXTS}
    for name, (word, repeats, rows) in (TEXTS | {"warm up": ("'a é'", 2, WARM_UP_ROWS)}).items():
        kinds = [*VALUES] if name in ("short ASCII", "warm up") else TEXT_KINDS
        view = name.replace(" ", "_")
        write_table(spark, f"{folder}/{view}", word, repeats, rows, kinds)
        spark.read.parquet(f"{folder}/{view}").createOrReplaceTempView(view)

    ratios = {}
    for line in edges.lines():
        for example in line.examples if spark.version >= "4" or not line.needs_spark_4 else []:
            kinds = set(re.findall(r"\{([A-Z]+)\}", example))
            if not kinds or (wanted and not any(text in example for text in wanted)):
                continue
            query = edges.QUERIES.get(line.family, "SELECT {} FROM edges").format(
                edges.filled(example)
            )
            on_text = kinds & {"STRING", "BINARY"} and kinds <= set(TEXT_KINDS)
            for name in TEXTS if on_text else ["short ASCII"]:
                try:
                    theirs = seconds(spark, query, tables[name], "default")
                except (PySparkException, Py4JJavaError):
                    print(f"Spark raises on ordinary values: {example}")
                    continue
                ours = seconds(spark, query, tables[name], "native")
                ratios[f"{example}, {name}"] = theirs / ours
                print(
                    f"{theirs / ours:5.1f}x {theirs:6.3f} s {ours:6.3f} s  {example}, {name}",
                    flush=True,
                )

    print(f"\nThe median of {len(ratios)} is {statistics.median(ratios.values()):.1f}x. The least:")
    for name in sorted(ratios, key=ratios.__getitem__)[:10]:
        print(f"{ratios[name]:5.1f}x {name}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(directory, sys.argv[1:])
