import pytest

from ferro.bench import Options
from ferro.bench.engines import contenders
from ferro.bench.jobs.plan_metrics import native_share
from ferro.bench.queries import select_queries
from ferro.cli import main


def test_plugins_get_the_same_memory_and_keep_the_users_jars(tmp_path):
    (jar := tmp_path / "ferro.jar").touch()
    spark, ferro = contenders(Options("tpch", jars={"ferro": jar}, conf={"spark.jars": "a.jar"}))
    assert spark.settings["spark.driver.memory"] == "12288m"
    assert ferro.settings["spark.driver.memory"] == "4096m"
    assert ferro.settings["spark.memory.offHeap.size"] == "8192m"
    assert ferro.settings["spark.jars"] == f"a.jar,{jar}"


def test_each_variation_is_a_contender():
    field = contenders(Options("tpch", engines=["duckdb", "spark"], vary={"k": ["1", "2"]}))
    assert [contender.label for contender in field] == ["spark k=1", "spark k=2", "duckdb"]


def test_query_selection_and_order(tmp_path):
    for name in ("q2", "q14a", "q14b", "q72", "q80", "q9"):
        (tmp_path / f"{name}.sql").write_text("SELECT 1")
    options = Options("tpcds", queries=tmp_path, skip=["q9"])
    assert list(select_queries(options)) == ["q2", "q14a", "q14b", "q80", "q72"]
    options = Options("tpcds", queries=tmp_path, only=["q14"])
    assert list(select_queries(options)) == ["q14a", "q14b"]


def test_native_share_ignores_structure_and_the_last_transition():
    plan = ["AdaptiveSparkPlan", "WholeStageCodegen (1)", "ColumnarToRow", "FerroSort"]
    plan += ["AQEShuffleRead", "FerroExchange", "Window", "FerroScan parquet"]
    assert native_share(plan, "ferro") == {"native_share": 0.75, "jvm_operators": {"Window": 1}}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "name a suite"),
        ("tpch --memory lots", "such as 12g"),
        ("tpch --iterations 0", "must be positive"),
        ("tpch --engines presto", "choose from spark, ferro"),
        ("tpch --engines gluten", "--jar gluten=PATH"),
        ("tpch --engines spark --queries nowhere", "no .sql files"),
    ],
)
def test_mistakes_are_explained(arguments, message, capsys):
    assert main(["bench", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
