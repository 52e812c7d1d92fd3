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
