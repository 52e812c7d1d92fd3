"""Every example in `functions.txt` runs natively, and gives Spark's values and errors."""

import random
import re
from pathlib import Path

import edges
import pytest
from differential import PLAIN_SPARK, assert_native, compare, run, settings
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
    modes = [
        f"{kind}RebaseModeIn{way}" for kind in ("datetime", "int96") for way in ("Read", "Write")
    ]
    with settings(spark, {f"spark.sql.parquet.{mode}": "CORRECTED" for mode in modes}):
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


@lines(scalar=False)
def test_in_a_query(spark, table, line):
    examples = [edges.filled(example) for example in line.examples]
    for chosen in examples if line.family == "Generators" else [", ".join(examples)]:
        profiles = {"default": {}, "tiny batches": {"spark.ferro.batchSize": "7"}}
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
