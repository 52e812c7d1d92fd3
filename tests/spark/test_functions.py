"""Every example in `functions.txt` runs natively, and gives Spark's values and errors."""

import random
import re
from pathlib import Path

import edges
import pytest
from differential import OLD_DATES, ONCE, PLAIN_SPARK, assert_native, compare, run, settings
from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException

ZONE = {"spark.sql.session.timeZone": "America/New_York"}


def lines(*, scalar):
    chosen = [line for line in edges.lines() if (line.family not in edges.QUERIES) == scalar]
    return pytest.mark.parametrize("line", chosen, ids=lambda line: line.examples[0][:30])


@pytest.fixture(scope="module")
def table(spark, request, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("edges") / "t")
    with settings(spark, PLAIN_SPARK | ZONE | {"spark.sql.codegen.wholeStage": "false"}):
        query = spark.sql(edges.table(10_000 if request.config.option.full else 500))
        query.write.option("parquet.page.row.count.limit", 100).parquet(path)
        spark.read.parquet(path).createOrReplaceTempView("edges")
        return spark._jvm.dev.ferro.testing.Differ(spark.table("edges")._jdf)


@pytest.fixture(scope="module", autouse=True)
def old_dates(spark):
    with settings(spark, OLD_DATES):
        yield


@lines(scalar=True)
def test_scalar(spark, table, line):
    if line.needs_spark_4 and spark.version < "4":
        pytest.skip("needs Spark 4")
    java = int(spark._jvm.System.getProperty("java.specification.version"))
    is_native = line.note != "Java before 24" or java < 24
    problems = []
    for example in line.examples:
        slots = len(re.findall(r"\{[A-Z]+\}", example))
        variants = [("false", ()), ("true", ())]
        variants += [("false", range(1, slots)), ("true", [0])] if slots > 1 else []
        for seed, (ansi, constants) in enumerate(variants):
            expression = edges.filled(example, constants, seed)
            try:
                with settings(spark, ZONE | {"spark.sql.ansi.enabled": ansi}):
                    native_share = table.check(expression)
                if seed == 0 and is_native and native_share <= 0:
                    problems.append(f"{expression}: no row ran natively")
            except Py4JJavaError as error:
                if seed == 0 or error.java_exception.getClass().getName().startswith(
                    ("java.lang.A", "dev.ferro", "scala")
                ):
                    problems.append(
                        f"{expression}, ANSI {ansi}: {error.java_exception.toString()[:400]}"
                    )
            except AnalysisException:
                if seed == 0:
                    raise
    assert not problems, "\n".join(problems)


def test_random_regular_expressions(spark, table):
    pick = random.Random(1).choice
    atoms = ["a", "e", ",", ".", "ß", r"\w", r"\S", r"\d", r"\W", r"\b"]
    atoms += ["[a-e]", "[^a]", r"[\w,]", r"[^\s,]", r"[\W]", r"[\D-]", r"[^\Sa]"]
    repeats = ["", "", "", "?", "*", "+", "*?", "+?", "{2}", "{1,2}"]

    def sequence():
        parts = [pick(atoms) for _ in range(pick([1, 2, 3]))]
        return "".join(part + ("" if part == r"\b" else pick(repeats)) for part in parts)

    native = 0
    for _ in range(120):
        groups = f"({sequence()}{pick(['', '|' + sequence()])}){pick(['', '?', '+'])}({sequence()})"
        pattern = (
            pick(["", "", "(?i)", "(?s)"]) + pick(["", "", "^"]) + groups + pick(["", "", "$"])
        )
        [literal] = edges.texts(pattern)
        calls = [f"regexp_extract(string0, {literal}, {group})" for group in range(3)]
        calls += [
            f"regexp_replace(string0, {literal}, '$2|$1')",
            f"regexp_count(string0, {literal})",
        ]
        native += table.check(f"struct({', '.join(calls)})") > 0
    assert native > 20


def table_of(spark, values, schema):
    rows = spark.createDataFrame([(number, *row) for number, row in enumerate(values)], schema)
    return spark._jvm.dev.ferro.testing.Differ(rows.coalesce(1)._jdf)


PATTERNS = {
    "yyyy-MM-dd HH:mm:ss": "2021-03-04 05:06:07",
    "d/M/yy": "4/3/21",
    "yyyyMMdd": "20210304",
    "HHmmss": "050607",
    "dd.MM.yyyy'T'H.m": "04.03.2021T5.6",
    "dd MMM yyyy": "04 Mar 2021",
    "yyyy-MM-dd'T'HH:mm:ss.SSSXXX": "2021-03-04T05:06:07.5+01:00",
}


@pytest.mark.parametrize("policy", ["EXCEPTION", "CORRECTED"])
def test_text_in_another_pattern_is_null_without_the_jvm(spark, policy):
    pick = random.Random(1).choice
    pieces = [*"-/.: +0TtEe\tx٣", "", "-0", "NaN", "E1", "12"]

    def changed(text):
        at = pick(range(len(text) + 1))
        return text[:at] + pick(pieces) + text[at + pick([0, 1, 1, 2, 30]) :]

    with settings(spark, {"spark.sql.legacy.timeParserPolicy": policy}):
        for pattern, sample in PATTERNS.items():
            texts = [(changed(pick([sample, changed(sample)])),) for _ in range(300)]
            table_of(spark, texts, "id int, t string").check(f'to_timestamp(t, "{pattern}")', 300)
        others = table_of(spark, [("4/3/21",), ("n/a",), ("",)], "id int, t string")
        for call in ["unix_timestamp(t)", "to_date(t, 'yyyyMMdd')", "to_date(t, 'dd MMM yyyy')"]:
            assert others.check(call) == 1


def test_long_arrays_as_sets(spark):
    draw = random.Random(1)

    def array():
        values = [None, *range(draw.choice([5, 60]))]
        return draw.choices(values[draw.choice([0, 1]) :], k=draw.choice([3, 20, 50]))

    table = table_of(
        spark, [(array(), array()) for _ in range(200)], "id int, a array<int>, b array<int>"
    )
    for kind in ["INT", "STRING", "DOUBLE"]:
        a, b = (f"CAST({name} AS ARRAY<{kind}>)" for name in "ab")
        for name in ["array_union", "array_intersect", "array_except", "arrays_overlap"]:
            assert table.check(f"{name}({a}, {b})") == 1
        assert table.check(f"array_distinct({a})") == 1


@lines(scalar=False)
def test_in_a_query(spark, table, line):
    examples = [edges.filled(example) for example in line.examples]
    for chosen in examples if line.family == "Generators" else [", ".join(examples)]:
        profiles = ONCE | {"tiny batches": {"spark.ferro.batchSize": "7"}}
        for outcome in compare(spark, edges.QUERIES[line.family].format(chosen), profiles=profiles):
            assert outcome.error is None, outcome.message
            assert_native(outcome)


def test_every_type_is_read_and_passes_through_every_operator(spark, table):
    query = """SELECT /*+ MERGE(b) */ a.*, b.items1
        FROM (SELECT /*+ REPARTITION(3) */ * FROM edges) a
        JOIN edges b USING (id) WHERE a.small0 > 0 ORDER BY a.id"""
    for outcome in compare(spark, query, ordered=True):
        assert_native(outcome)
        assert outcome.metric("splitsReadBySpark") == 0


def page(spark):
    """`docs/functions.md`, and how many of Spark's functions it lists as native."""
    known = {row.strip("()'").lower() for row in run(spark, "SHOW SYSTEM FUNCTIONS").rows}
    native, sections = set(), {}
    for line in edges.lines():
        text = re.sub(r"'[^']*'|\"[^\"]*\"|\{[A-Z]+\}|->", " ", " ".join(line.examples)).lower()
        words = re.findall(
            r"(\w+)\(|\b(and|or|not|in|like|between|case|when|div)\b|([-+*/%<>=!&|^~]+)", text
        )
        names = [name for name in dict.fromkeys(map("".join, words)) if name in known - native]
        native.update(names)
        listed = ", ".join(f"`{name}`" for name in names).replace("|", "\\|")
        rows = sections.setdefault(line.family, [])
        note = rows[-1][1] if line.note == "Likewise" else line.note
        if rows and rows[-1][1] == note:
            rows[-1][0] = ", ".join(filter(None, [rows[-1][0], listed]))
        elif names:
            rows.append([listed, note])
    parts = [INTRODUCTION.format(native=len(native), known=len(known))]
    for family, rows in sections.items():
        table = "".join(f"| {names} | {note} |\n" for names, note in rows)
        parts.append(f"## {family}\n\n| Native | Only for |\n|---|---|\n{table}")
    others = ", ".join(f"`{name}`" for name in sorted(known - native))
    return "\n".join([*parts, f"## On the JVM\n\n{others}\n"]), len(native)


INTRODUCTION = """# Functions

{native} of Spark 4.3's {known} functions and operators run natively. A rare value, such as invalid
UTF-8 or malformed JSON, sends only its own row to the JVM. This page is generated from
`functions.txt`, whose every example is tested to run natively.
"""


def test_the_page_of_functions_is_current(spark, tmp_path):
    text, count = page(spark)
    assert count >= 320
    (tmp_path / "functions.md").write_text(text)
    committed = Path(__file__).parents[2] / "docs" / "functions.md"
    assert spark.version < "4.3" or committed.read_text() == text, f"copy {tmp_path}/functions.md"
