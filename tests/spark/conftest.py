import pytest
import sessions


@pytest.fixture(scope="session")
def spark(tmp_path_factory, probe_jar):
    """One session. With the switch off it is the oracle too."""
    session = sessions.start(probe_jar, tmp_path_factory.mktemp("spark"))
    yield session
    session.stop()


@pytest.fixture(scope="module", autouse=True)
def own_views(spark):
    """A view that outlived its module would hide another module's table."""
    yield
    spark._jsparkSession.sessionState().catalog().clearTempTables()


@pytest.fixture
def folder(spark, tmp_path):
    """A table `t` of 20,000 rows in 20 sorted row groups, most of them with one `skewed` key."""
    rows = spark.range(0, 20_000, 1, 1).selectExpr(
        "id", "IF(id % 10 < 8, 0, id) AS skewed", "sha2(CAST(id AS STRING), 256) AS text"
    )
    rows.write.option("maxRecordsPerFile", 1000).parquet(str(tmp_path / "t"))
    spark.read.parquet(str(tmp_path / "t")).createOrReplaceTempView("t")
    return tmp_path / "t"
