"""The Ferro tab in a browser, live and in a History Server, and the figures on Spark's pages."""

import json
import os
import re
import shutil
import subprocess
import urllib.request
from contextlib import contextmanager, suppress

import pytest
import servers
import sessions
from differential import settings
from pyspark.sql import functions as F
from selenium import webdriver
from selenium.webdriver.common.by import By

import ferro

DESCRIPTION = "<img src=x onerror=alert(1)> & the rest"
SECRET = "hunter2"
RETAINED = 5
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(url):
    with DIRECT.open(url) as response:
        return response.read().decode()


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    return tmp_path_factory.mktemp("logs")


@pytest.fixture(scope="module")
def spark(probe_jar, tmp_path_factory, logs):
    conf = {
        "spark.ui.enabled": "true",
        "spark.ui.port": "0",
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": str(logs),
        "spark.eventLog.compress": "false",
        "spark.sql.ui.retainedExecutions": str(RETAINED),
        "spark.appStateStore.asyncTracking.enable": "false",
        "spark.redaction.string.regex": SECRET,
        "spark.hadoop.fs.s3a.secret.key": SECRET + "-key",
    }
    folder = tmp_path_factory.mktemp("ui")
    session = sessions.start(probe_jar, folder, conf=conf)
    session.range(0, 300_000, 1, 2).selectExpr("id", "id % 9 AS shop").write.parquet(
        str(folder / "t")
    )
    session.read.parquet(str(folder / "t")).createOrReplaceTempView("sales")
    for _ in range(RETAINED):
        session.range(3).collect()
    with settings(session, {"spark.ferro.runtime": "explain"}):
        session.sql("SELECT max(id) FROM sales").collect()
    session.sparkContext.setJobDescription(DESCRIPTION)
    session.sql(f"""SELECT shop, histogram_numeric(twice(int(id) + 20), 3) FROM
        (SELECT /*+ REPARTITION(3) */ * FROM sales WHERE string(id) != '{SECRET}')
        GROUP BY shop""").collect()
    session._jsc.sc().listenerBus().waitUntilEmpty()
    yield session
    session.stop()


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync no-proxy-server window-size=1300,800"
    for flag in flags.split() + (["no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def cells(browser, table):
    rows = browser.find_elements(By.CSS_SELECTOR, f"#{table} tbody tr")
    return [[cell.text for cell in row.find_elements(By.TAG_NAME, "td")] for row in rows]


def check_tab(browser, root, pictures):
    browser.get(f"{root}/jobs/")
    browser.find_element(By.LINK_TEXT, "Ferro").click()
    browser.save_screenshot(pictures / "overview.png")
    queries, reasons = cells(browser, "ferro-queries"), cells(browser, "ferro-reasons")
    assert [queries[0][1], queries[1][4], queries[2][4]] == [DESCRIPTION, "100% (trial)", "100%"]
    assert reasons[0][0] == "ObjectHashAggregate"
    assert "histogram_numeric" in reasons[0][1]

    browser.find_element(By.LINK_TEXT, DESCRIPTION).click()
    browser.save_screenshot(pictures / "query.png")
    assert {row[1] for row in cells(browser, "ferro-plan")} == {"native", "Spark"}
    assert ["native", "300,000"] in [row[1:3] for row in cells(browser, "ferro-plan")]
    assert SECRET not in browser.page_source
    browser.find_element(By.PARTIAL_LINK_TEXT, "This query on the SQL").click()
    assert "FerroScan" in browser.page_source

    overview = json.loads(get(f"{root}/ferro/json/"))
    assert len(overview["queries"]) == len(queries) == RETAINED
    assert 0 < overview["queries"][0]["nativeShare"] < 1
    query = json.loads(get(f"{root}/ferro/query/json/?id={queries[0][0]}"))
    assert query["operators"][-1]["name"] == "FerroScan"
    assert "no such query" in get(f"{root}/ferro/query/?id=x")


def test_the_live_tab(spark, browser, tmp_path):
    check_tab(browser, spark.sparkContext.uiWebUrl, tmp_path)


def test_jobs_are_labelled_and_stages_have_true_figures(spark):
    api = f"{spark.sparkContext.uiWebUrl}/api/v1/applications/{spark.sparkContext.applicationId}"
    jobs = [job for job in json.loads(get(f"{api}/jobs")) if job.get("description") == DESCRIPTION]
    assert [job["name"][:7] for job in jobs[-2:]] == ["Ferro: "] * 2
    stages = json.loads(get(f"{api}/stages?status=complete"))
    reader, scan = [stage for stage in stages if stage.get("description") == DESCRIPTION][-2:]
    assert (
        scan["inputRecords"]
        == scan["shuffleWriteRecords"]
        == reader["shuffleReadRecords"]
        == 300_000
    )
    assert scan["shuffleWriteBytes"] == reader["shuffleReadBytes"] > 0
    assert scan["inputBytes"] > 0


@contextmanager
def history_server(logs, options="", **environment):
    port = servers.vacant_port()
    options += f" -Dspark.history.fs.logDirectory={logs} -Dspark.history.ui.port={port}"
    options += f" -Dspark.sql.ui.retainedExecutions={RETAINED} {sessions.JVM_OPTIONS}"
    command = [
        sessions.SPARK_HOME / "bin/spark-class",
        "org.apache.spark.deploy.history.HistoryServer",
    ]
    environment = os.environ | environment | {"SPARK_HISTORY_OPTS": options}
    with servers.listening(command, port, env=environment, stderr=subprocess.DEVNULL):
        root = f"http://127.0.0.1:{port}"

        def applications():
            """A server that is still starting answers with its front page."""
            with suppress(OSError, json.JSONDecodeError):
                return json.loads(get(f"{root}/api/v1/applications"))

        yield f"{root}/history/{servers.wait_for(applications)[0]['id']}"


def test_the_history_server_with_the_jar_and_without(spark, browser, logs, tmp_path):
    spark.stop()
    events = [
        line
        for log in logs.rglob("*local-*")
        if log.is_file() and log.name[0] != "."
        for line in log.open()
    ]
    assert [SECRET in line for line in events if "FerroQueryEnd" in line][-1] is False
    assert not any(f"{SECRET}-key" in line for line in events)
    on_disk = f"-Dspark.history.store.path={tmp_path}/store"
    with history_server(logs, on_disk, SPARK_DAEMON_CLASSPATH=str(ferro.jar_path())) as root:
        check_tab(browser, root, tmp_path)
    with history_server(logs) as root:
        queries = json.loads(get(root.replace("/history/", "/api/v1/applications/") + "/sql"))
        assert {query["status"] for query in queries} == {"COMPLETED"}
        assert not re.search(r'href="[^"]*/ferro/', get(f"{root}/jobs/"))


def test_a_stream_shows_on_the_streaming_tab(probe_jar, browser, tmp_path):
    conf = {"spark.ui.enabled": "true", "spark.ui.port": "0"}
    spark = sessions.start(probe_jar, tmp_path, conf=conf)
    try:
        spark.range(0, 900, 1, 3).write.parquet(str(tmp_path / "in"))
        files = spark.readStream.schema("id long").option("maxFilesPerTrigger", 1)
        counts = (
            files.parquet(str(tmp_path / "in")).where("id > 9").groupBy(F.col("id") % 7).count()
        )
        sink = counts.writeStream.format("noop").outputMode("update").queryName("sevens")
        sink.trigger(availableNow=True).start().awaitTermination()
        spark._jsc.sc().listenerBus().waitUntilEmpty()

        browser.get(f"{spark.sparkContext.uiWebUrl}/StreamingQuery/")
        [query] = cells(browser, "completed-table")
        assert query[:2] == ["sevens", "FINISHED"]
        assert float(query[7].replace(",", "")) > 0, "rows processed a second"
        browser.find_element(By.LINK_TEXT, query[3]).click()
        assert "3 completed batches" in browser.find_element(By.TAG_NAME, "body").text
        assert "Aggregated Number Of Total State Rows" in browser.page_source
        batches = json.loads(get(f"{spark.sparkContext.uiWebUrl}/ferro/json/"))["queries"]
        assert [0 < batch["nativeShare"] < 1 for batch in batches[:3]] == [True] * 3
    finally:
        spark.stop()
