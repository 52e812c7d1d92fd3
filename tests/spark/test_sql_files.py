"""Runs `tests/sql/*.sql`. `docs/contributing.md` describes the format."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from differential import PLAIN_SPARK, assert_native, compare, settings

FOLDER = Path(__file__).parents[1] / "sql"
DIRECTIVE = re.compile(r"^-- (ansi|declines|error|fallback|jvm|plan|spark reads)\b:? *(.*)$", re.M)


@dataclass
class Query:
    sql: str
    conf: dict
    directives: dict = field(default_factory=dict)

    def listed(self, directive):
        return [item for item in self.directives.get(directive, "").split(", ") if item]


def parse(path):
    """A file's statements that make tables, and its queries by line, each with its settings."""
    text, conf, tables, queries = path.read_text(), {}, [], {}
    for statement in re.finditer(r"\S.*?;$", text, re.S | re.M):
        sql = re.sub(r"^--.*\n", "", statement[0], flags=re.M).strip().rstrip(";")
        if setting := re.fullmatch(r"SET (\S+) *= *(.*)", sql):
            conf = {**conf, setting[1]: setting[2]}
        elif setting := re.fullmatch(r"RESET (\S+)", sql):
            conf = {key: value for key, value in conf.items() if key != setting[1]}
        elif sql.startswith(("SELECT", "WITH", "(")):
            line = text.count("\n", 0, statement.end()) + 1
            queries[line] = Query(sql, conf, dict(DIRECTIVE.findall(statement[0])))
        else:
            tables.append(Query(sql, conf))
    return tables, queries


def cases():
    for path in sorted(FOLDER.glob("*.sql")):
        for line, query in parse(path)[1].items():
            for ansi in ["false", "true"] if "ansi" in query.directives else ["false"]:
                name = f"{path.stem}:{line}" + (":ansi" if ansi == "true" else "")
                yield pytest.param(path, query, ansi, id=name)


@pytest.fixture(scope="module")
def prepare(spark):
    """Has plain Spark write a file's tables, once, after those that all files share."""
    done = set()

    def run(path):
        for statement in [] if path in done else parse(path)[0]:
            with settings(spark, {**statement.conf, **PLAIN_SPARK}):
                spark.sql(statement.sql)
        done.add(path)

    run(FOLDER / "_tables.sql")
    return run


@pytest.mark.parametrize(("path", "query", "ansi"), list(cases()))
def test_query(spark, prepare, path, query, ansi):
    prepare(path)
    ordered = re.search(r"ORDER BY [^()]*$", query.sql) is not None
    with settings(spark, {"spark.sql.ansi.enabled": ansi, **query.conf}):
        outcomes = compare(spark, query.sql, ordered)

    raises = "error" in query.directives or (ansi == "true" and query.directives["ansi"] == "error")
    if version := query.directives.get("error", "").removeprefix("before "):
        raises = spark.version < version
    assert (outcomes[0].error is not None) == raises, outcomes[0].message
    for outcome in [] if raises else outcomes:
        assert_native(outcome, query.listed("fallback"), query.listed("jvm"))
        if not {"jvm", "declines"} & query.directives.keys():
            assert outcome.metric("jvmRows") == 0, "a kernel left rows to the JVM"
        assert (outcome.metric("splitsReadBySpark") > 0) == ("spark reads" in query.directives)
    for text in query.listed("plan"):
        assert text in outcomes[0].plan.split("== Initial Plan ==")[0]
