"""Makes tables and queries from a seed. No query's answer depends on the order of rows."""

import random
import re
from dataclasses import dataclass

import edges

VALUES = {
    "INT": ["0", "1", "-1", "2", "7", "-300", "2147483647", "-2147483648"],
    "BIGINT": ["0", "1", "-1", "3", "5000000000", "9223372036854775807", "-9223372036854775808"],
    "TINYINT": ["0", "1", "-1", "5", "127", "-128"],
    "DOUBLE": ["0", "'-0.0'", "1", "-2.5", "0.125", "2.675", "1e300", "'NaN'", "'-Infinity'"],
    "DECIMAL(7,2)": ["0", "1", "-0.05", "2.5", "12.35", "99999.99", "-99999.99"],
    "DECIMAL(38,6)": ["0", "1", "-0.000005", "2.5", "1234567890123456789012.5", "9" * 32],
    "STRING": ["''", "'a'", "'A '", "'1'", "' 2'", "'2020-02-29'", "'ß日本'", "'thirteen bytes'"],
    "DATE": ["'1970-01-01'", "'1969-12-31'", "'2020-02-29'", "'2021-01-03'", "'9999-12-31'"],
    "TIMESTAMP": ["'1970-01-01'", "'1969-12-31 23:59:59.999999'", "'2024-03-10 02:30:00.5'"],
    "BOOLEAN": ["true", "false"],
}
TYPES = list(VALUES)
NUMBERS = TYPES[:6]

# For each type, its forms. `{T}` is an expression of that type, `{N}` any number, and each `{X}` in
# one form has the same type.
ANY_TYPE = [
    "CASE WHEN {BOOLEAN} THEN {T} ELSE {T} END",
    "IF({BOOLEAN}, {T}, NULL)",
    "coalesce({T}, {T})",
]
NUMERIC = [
    "{T} + {T}",
    "{T} - {N}",
    "{T} * {N}",
    "{T} / {N}",
    "{T} % {T}",
    "-({T})",
    "abs({T})",
    "{N}",
]
NUMERIC += ["round({T}, 1)", "try_add({T}, {T})", "try_divide({T}, {N})", "{STRING}"]
FORMS = {
    **dict.fromkeys(NUMBERS, NUMERIC),
    "INT": [
        *NUMERIC,
        "length({STRING})",
        "year({DATE})",
        "hash({X})",
        "pmod({T}, {T})",
        "{T} & {T}",
    ],
    "STRING": [
        "concat({T}, {T})",
        "substring({T}, {INT}, {TINYINT})",
        "upper({T})",
        "trim({T})",
        "{X}",
    ],
    "DATE": ["date_add({T}, CAST({TINYINT} AS INT))"],
    "TIMESTAMP": ["{DATE}"],
    "BOOLEAN": [
        *[
            "{X} = {X}",
            "{X} < {X}",
            "{X} <=> {X}",
            "{N} >= {N}",
            "{X} IS NULL",
            "{X} IN ({L}, {L})",
        ],
        *["{T} AND {T}", "{T} OR {T}", "NOT {T}", "{STRING} LIKE '%t%y%'"],
    ],
}

CALLS = []
# The examples of native functions whose arguments are all of the types above.
SLOTS = {"LONG": "BIGINT", "SMALL": "INT", "DECIMAL": "DECIMAL(7,2)", "WIDE": "DECIMAL(38,6)"}
SLOTS |= {"SHORT": "STRING", "NUMERAL": "STRING", "MOMENT": "STRING", "TIME": "TIMESTAMP"}
SLOTS |= {kind: kind for kind in TYPES}
for line in edges.lines():
    for example in (
        line.examples if line.family not in edges.QUERIES and not line.needs_spark_4 else []
    ):
        slots = re.findall(r"\{(\w+)\}", example)
        # These would make gigabytes of an extreme argument.
        if (
            slots
            and set(slots) <= SLOTS.keys()
            and not re.match(r"(.pad|repeat|space|array_repeat|sequence)", example)
        ):
            CALLS.append(example.format(**{slot: f"{{{SLOTS[slot]}}}" for slot in slots}))

JOINS = ["JOIN", "JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "SEMI JOIN", "ANTI JOIN"]
FRAMES = ["", "RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING"]
TABLES = {"g0": 8, "g1": 40, "g2": 160}


@dataclass
class Table:
    kinds: list[str]
    rows: list[list[str]]
    options: dict[str, str]

    def sql(self):
        """A query for the rows, whose columns are `c0` and on."""
        lines = ", ".join(f"({', '.join(row)})" for row in self.rows)
        names = ", ".join(f"c{number}" for number in range(len(self.kinds)))
        return f"SELECT * FROM VALUES {lines} AS v({names})"


class Generator:
    """`world` decides the tables, and `seed` the query."""

    def __init__(self, world, seed):
        self.random = random.Random(f"world {world}")
        self.pick = self.random.choice
        self.tables = {name: self.table(rows) for name, rows in TABLES.items()}
        self.random.seed(seed)

    def literal(self, kind):
        return f"CAST({self.pick([*VALUES[kind], 'NULL'])} AS {kind})"

    def table(self, most_rows):
        """Every type at least once, in any order. A column may be skewed, or hold one value."""
        kinds = TYPES + self.random.choices(TYPES, k=self.pick([0, 2, 5]))
        self.random.shuffle(kinds)
        pools = [
            [self.literal(kind) for _ in range(self.pick([1, 4, 40, 40, 40]))] for kind in kinds
        ]
        pools = [pool + pool[:1] * self.pick([0, 0, 2 * len(pool)]) for pool in pools]
        rows = [
            [self.pick(pool) for pool in pools] for _ in range(self.random.randint(1, most_rows))
        ]
        options = {
            "parquet.enable.dictionary": self.pick(["true", "false"]),
            "parquet.page.row.count.limit": self.pick(["7", "20000"]),
            "parquet.page.size.row.check.min": "1",
            "parquet.writer.version": self.pick(["v1", "v2"]),
        }
        return Table(kinds, rows, options)

    def column(self, kind, aliases):
        alias = self.pick(aliases)
        kinds = self.tables[self.sources[alias]].kinds
        return f"{alias}.c{self.pick([n for n, other in enumerate(kinds) if other == kind])}"

    def expression(self, kind, aliases, depth=2):
        if depth == 0 or self.random.random() < 0.25:
            return self.literal(kind) if self.random.random() < 0.15 else self.column(kind, aliases)
        shared = self.pick(TYPES)
        forms = (
            CALLS if kind == "STRING" and self.random.random() < 0.6 else FORMS[kind] * 2 + ANY_TYPE
        )
        head, *parts = self.pick(forms).split("{")
        for slot, text in (part.split("}") for part in parts):
            inner = {"T": kind, "X": shared, "N": self.pick(NUMBERS)}.get(slot, slot)
            head += (
                self.literal(shared) if slot == "L" else self.expression(inner, aliases, depth - 1)
            )
            head += text
        return f"CAST({head} AS {kind})"

    def source(self):
        """A FROM clause, and the aliases whose columns it gives."""
        self.sources = {alias: self.pick(list(TABLES)) for alias in "abc"}
        text, aliases = f"{self.sources['a']} a", ["a"]
        for alias in "bc"[: self.pick([0, 0, 1, 1, 2])]:
            join, kinds = self.pick(JOINS), self.random.sample(TYPES[:-1], self.pick([1, 1, 2]))
            equal = self.pick(["=", "=", "<=>"])
            terms = [f"{self.column(k, aliases)} {equal} {self.column(k, [alias])}" for k in kinds]
            if self.random.random() < 0.3:
                terms.append(self.expression("BOOLEAN", [*aliases, alias], 1))
            text += f" {join} {self.sources[alias]} {alias} ON {' AND '.join(terms)}"
            aliases += [] if join[:4] in ("SEMI", "ANTI") else [alias]
        if self.random.random() < 0.5:
            text += f" WHERE {self.expression('BOOLEAN', aliases)}"
        return text, aliases

    def aggregate(self, aliases):
        # A sum of doubles, and which of two zeros is least, depend on the order of rows.
        exact = self.expression(self.pick(["TINYINT", "INT", "DECIMAL(7,2)"]), aliases, 1)
        ordered = self.expression(
            self.pick([kind for kind in TYPES if kind != "DOUBLE"]), aliases, 1
        )
        return self.pick([f"sum({exact})", f"avg({exact})", f"max({ordered})", f"count({ordered})"])

    def with_subquery(self):
        """The shapes that the rewrites look for."""
        self.sources["c"] = self.sources["b"]
        a, b, c = (f"{self.sources[alias]} {alias}" for alias in "abc")
        key, other = self.random.sample(TYPES, 2)
        mine, theirs, third = (self.column(key, [alias]) for alias in "abc")
        order = self.pick([" <> ", " < ", " >= "]).join(self.column(other, [each]) for each in "ab")
        negated, few = (
            self.pick(["", "NOT"]),
            f"{self.column(other, ['a'])} = {self.literal(other)}",
        )
        joined = f" JOIN {c} ON {mine} = {third}"
        totals = [
            f"(SELECT {self.aggregate([alias])} AS {alias} FROM {table} "
            f"WHERE {self.expression('BOOLEAN', [alias], 1)})"
            for alias, table in [("b", b), ("c", c)]
        ]
        return self.pick(
            [
                f"SELECT {mine} FROM {a}{self.pick(['', joined])} WHERE {negated} EXISTS "
                f"(SELECT * FROM {b} WHERE {mine} = {theirs} AND {order})",
                f"SELECT {mine} FROM {a} WHERE {mine} {negated} IN "
                f"(SELECT {theirs} FROM {b}, {c} WHERE {theirs} = {third})",
                f"SELECT {mine} FROM {a} {self.pick(['INTERSECT', 'EXCEPT'])} "
                f"SELECT {theirs} FROM {b}",
                f"SELECT {mine}, (SELECT {self.aggregate(['b'])} FROM {b} WHERE {mine} = {theirs}) "
                f"FROM {a} WHERE {few}",
                f"SELECT {', '.join(totals)}",
                f"SELECT * FROM {', '.join(totals)}",
            ]
        )

    def query(self):
        source, aliases = self.source()
        values = [self.expression(self.pick(TYPES), aliases) for _ in range(3)]
        keys = [self.column(kind, aliases) for kind in self.random.sample(TYPES, 2)]
        order = f"{keys[1]} {self.pick(['', 'DESC', 'NULLS LAST'])}"
        match self.pick(["project", "project", "group", "group", "window", "top", "subquery"]):
            case "subquery":
                return self.with_subquery()
            case "group":
                measures = [self.aggregate(aliases), self.aggregate(aliases)]
                measures.append(self.pick(["count(*)", f"count(DISTINCT {values[0]})"]))
                grouping = ", ".join(keys) + self.pick(["", " WITH ROLLUP", " WITH CUBE"])
                return f"SELECT {', '.join(keys + measures)} FROM {source} GROUP BY {grouping}"
            case "window":
                window = f"PARTITION BY {keys[0]} ORDER BY {order}"
                running = f"{self.aggregate(aliases)} OVER ({window} {self.pick(FRAMES)})"
                return f"SELECT {values[0]}, rank() OVER ({window}), {running} FROM {source}"
            case "top":
                strings = [f"CAST({value} AS STRING)" for value in values[:2]]
                return f"SELECT {', '.join(strings)} FROM {source} ORDER BY 1 DESC, 2 LIMIT 20"
        return f"SELECT {', '.join(values)} FROM {source}"
