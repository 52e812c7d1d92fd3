"""The examples in `functions.txt`, and awkward values for each kind of their arguments."""

import itertools
import random
import re
from dataclasses import dataclass
from pathlib import Path

CATALOG = (
    Path(__file__).parents[1] / "jvm-plugin/src/main/resources/dev/ferro/translate/functions.txt"
)
COPIES = 3


# The families that are no function of one row, each with the query that takes its examples.
QUERIES = {
    "Generators": "SELECT id, {} FROM edges",
    "Draws": "SELECT id, {} FROM edges",
    "Aggregates": "SELECT kind, {} FROM edges GROUP BY kind",
    "Windows": "SELECT id, {} FROM edges WINDOW w AS (PARTITION BY kind ORDER BY id)",
    "Grouping": "SELECT kind, {} FROM edges GROUP BY ROLLUP (kind)",
}


def texts(*values):
    return ["'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'" for value in values]


SHORT = texts("", " ", "a", "e", "aa", ",", "b", "ß", "日本", "a ")
MOMENTS = texts(
    *["1970-01-01", "1969-12-31 23:59:59.999999", "2024-03-10 02:30:00", "2024-11-03 01:30:00"],
    *["2020-02-29T12:00:00.123+05:30", "2018-11-04 00:00:00", "1582-10-10", "0001-01-01"],
    *["9999-12-31 23:59:59", "2023-01-31 08:05:09.5", "2021-01-03T00:00:00.000Z", "2023-02-28"],
    *["1955-11-05 06:15:07.25", "1900-02-28 23:59:59.000001"],
)
DOUBLES = texts(
    *["0", "-0.0", "1", "-1", "0.5", "2.5", "-2.675", "1e-5", "1e7", "123456789.125", "1e23"],
    *["1e300", "4.9e-324", "NaN", "Infinity", "-Infinity", "0.1", "710", "3"],
)
ITEM = "named_struct('name', {}, 'price', {})"

# For each kind, its type and its values.
KINDS = {
    "BOOLEAN": ("BOOLEAN", ["true", "false"]),
    "SMALL": ("INT", [*map(str, range(-3, 8)), "0", "1", "2", "12", "20", "31", "36"]),
    "INT": ("INT", ["0", "1", "-1", "7", "250", "-15", "1700000000", "2147483647", "-2147483648"]),
    "LONG": (
        "BIGINT",
        ["0", "-1", "97", "250", "32768", "5000000000", str(2**63 - 1), str(-(2**63))],
    ),
    "FLOAT": ("FLOAT", DOUBLES),
    "DOUBLE": ("DOUBLE", DOUBLES),
    "DECIMAL": ("DECIMAL(7,2)", ["0", "1", "-0.05", "2.5", "12.35", "-15", "60", "99999.99"]),
    "WIDE": (
        "DECIMAL(38,10)",
        ["0", "1", "-0.0000000005", "2.5", "-1500", "1" * 22 + ".5", "9" * 28],
    ),
    "SHORT": ("STRING", SHORT),
    "STRING": (
        "STRING",
        SHORT
        + texts(
            "Apple pie, a la mode", "  both ends ", "a,b,,ß", "ΟΔΟΣ İı", "éÀ ж", "😀a😀", "ab\n"
        )
        + texts('say "a\\b"\t', "aaaa", "Tymczak", "1a%b", "thirteen bytes " * 9)
        + ["X'61FF62'"],
    ),
    "BINARY": ("BINARY", ["X''", "X'00'", "X'61'", "X'FF00FE'", "X'E697A5'", "X'6100616263'"]),
    "NUMERAL": (
        "STRING",
        texts("0", "-0", "+7", " 42 ", "007", "128", "-2147483649", "1.5", "-.5", "5.", "1e3", "1d")
        + texts(
            "", "n/a", "NaN", "inf", "true", " N", "yes", "ff", "QUJD", "79927398713", "\t1", "٣"
        )
        + texts("12.34567", "9" * 40, "1_000", "--1", "-0.00004"),
    ),
    "MOMENT": (
        "STRING",
        MOMENTS
        + texts("2023-02-30", "2023-1-2", " 2023-01-02 ", "2023", "", "soon", "T10:00:00", "3/4/21")
        + texts("20230102", "05 Mar 2021 07:08", "2023-01-02 24:00:00", "2023-01-02 junk"),
    ),
    "DATE": ("DATE", MOMENTS),
    "TIME": ("TIMESTAMP", MOMENTS),
    "NTZ": ("TIMESTAMP_NTZ", MOMENTS),
    "DURATION": ("INTERVAL DAY TO SECOND", texts("0 0:0:0", "1 0:0:0", "-3 04:05:06.7", "0 1:0:0")),
    "MONTHS": ("INTERVAL YEAR TO MONTH", texts("0-0", "0-1", "-1-11", "100-0", "178956970-7")),
    "URL": (
        "STRING",
        texts("https://a.example.com/x/y?p=1&q=caf%C3%A9+x#top", "http://h:8080", "ftp://u@h/?q")
        + texts("http://a_b/", "http://1.2.3.4/p?q=&q=2", "mailto:a@b", "http://h/a b", "%zz", "")
        + texts("HTTP://H?qq=1&q=2", "http://h/%FF#", "http://h./", "http://h//a?"),
    ),
    "JSON": (
        "STRING",
        texts('{"a": 1, "b": [1, null, 3], "c": {"d": "x\\n\\u00e9", "e": "2020-02-29"}}', "{}", "")
        + texts('{"c":{"d":{"k":[1.50,"😀",true]}},"a":-2.5e-1,"f":true}', '{"a":null,"b":[]}', "7")
        + texts('{"a":1,"a":2}', "{'a': 1}", '{"a":1,"b":[1,', '{"a":1} x', '["x", null, "\\""]')
        + texts('{"a":"1","t":"2024-03-10T02:30:00"}', '{"b":[1,2.5]}', '{"a":01}', "null", '"s"')
        + texts('{"a":12345678901234567890,"z":{"a":[]}}', '{"a":3,"b":4}', '{"a":-0,"c":[]}'),
    ),
    "CSV": (
        "STRING",
        texts(
            "1,a,2.5", ",,", '1,"a,b",3', '2,"say \\"x\\" now",1', '3,"a""b",4', '4,"",5', "x,y,z"
        )
        + texts("1,a", "1,a,2,b", " 1, a ,2", '5,a"b,6', '6,"a" ,7', "", '7,"a\\b",8', '8,"a""",9')
        + texts("2020-02-29||1.25||TRUE", "NA||NA||", '9,"""a",1', "#1,é,1e3", '1,"open,2'),
    ),
    "INTS": (
        "ARRAY<INT>",
        ["array()", "array(1)", "array(3, NULL, 1, 3)", "array(0, 2)", "sequence(70, 1)"],
    ),
    "DOUBLES": (
        "ARRAY<DOUBLE>",
        ["array()", "array(2.5, NULL, 1, 1)", "array('NaN', '-0.0', '0', 'NaN')"],
    ),
    "WORDS": (
        "ARRAY<STRING>",
        ["array()", "array('a')", "array('e', NULL, '', 'e')", "array('ß', repeat('a', 30))"],
    ),
    "MAP": ("MAP<STRING, INT>", ["map()", "map('a', 1)", "map('e', NULL, '', 3, 'a', 2)"]),
    "STRUCT": (
        "STRUCT<a: INT, b: STRING>",
        ["(1, 'a')", "(1, 'ab')", "(-1, '')", "(NULL, 'a')", "(1, NULL)", "(2, repeat('ß', 9))"],
    ),
    "ITEMS": (
        "ARRAY<STRUCT<name: STRING, price: DECIMAL(20,2)>>",
        [
            "array()",
            "array(NULL)",
            f"array({ITEM.format(SHORT[2], 2.5)}, NULL, {ITEM.format(SHORT[2], 'NULL')})",
        ],
    ),
}


def literal(kind, value):
    return f"CAST({value} AS {KINDS[kind][0]})"


def table(rows):
    """A query for `id`, `kind`, and some columns of each kind. Many doubles are random."""

    def column(kind, copy):
        values = [literal(kind, value) for value in [*KINDS[kind][1], "NULL"]]
        draw = f"xxhash64(id, '{kind}', {copy})"
        value = f"array({', '.join(values)})[int(pmod({draw}, {len(values)}))]"
        if kind in ("DOUBLE", "FLOAT"):
            any_size = (
                f"{draw} / 1e18 * pow(3, pmod(hash({draw}), 9) - 6 + pmod(id, 2) * (id % 47 - 23))"
            )
            value = f"IF(id % 3 = 0, {value}, CAST({any_size} AS {kind}))"
        return f"{value} AS {kind.lower()}{copy}"

    columns = ", ".join(column(kind, copy) for kind in KINDS for copy in range(COPIES))
    return f"SELECT id, id % 7 AS kind, {columns} FROM range(0, {rows}, 1, 1)"


@dataclass
class Line:
    family: str
    examples: list[str]
    note: str
    needs_spark_4: bool


def lines():
    family, found = "", []
    for line in filter(None, CATALOG.read_text().splitlines()):
        if line.startswith("# "):
            family = line[2:]
            continue
        examples, _, note = line.removeprefix("[4] ").partition(" -- ")
        found.append(Line(family, examples.split("; "), note, line.startswith("[4]")))
    return found


def filled(example, constants=(), seed=0):
    """An example with a column in each slot, or a literal in those of the given numbers."""
    numbers, pick = itertools.count(), random.Random(seed).choice

    def fill(slot):
        kind, number = slot[1], next(numbers)
        is_constant = number in constants
        return (
            literal(kind, pick(KINDS[kind][1]))
            if is_constant
            else f"{kind.lower()}{number % COPIES}"
        )

    return re.sub(r"\{([A-Z]+)\}", fill, example)
