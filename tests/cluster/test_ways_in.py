"""Each way to reach Spark gives the answer natively, with no more than the two flags."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pyspark
import pytest
import servers
from sessions import ENVIRONMENT, JVM_OPTIONS, SPARK_HOME

import ferro
from ferro.plugin import with_flags

QUERY = "SELECT concat('total ', sum(n)) FROM (SELECT sum(id) n FROM range(1000) GROUP BY id % 7)"
ANSWER = f"total {sum(range(1000))}"
# Without adaptive execution, a plan names Ferro's operators before it has run.
SCRIPT = f"{QUERY}; SET spark.sql.adaptive.enabled=false; EXPLAIN {QUERY};"
PYTHON = f"frame = spark.sql({QUERY!r}); print(frame.collect()); frame.explain()"
QUIET = [
    f"--conf={setting}"
    for setting in (
        "spark.ui.enabled=false",
        "spark.sql.shuffle.partitions=4",
        f"spark.driver.extraJavaOptions={JVM_OPTIONS}",
        f"spark.executor.extraJavaOptions={JVM_OPTIONS}",
    )
]
DAEMON_OPTIONS = f"{JVM_OPTIONS} -Dspark.master.rest.enabled=false"
ENVIRON = os.environ | ENVIRONMENT | {"PYTHONPATH": str(Path(ferro.__file__).parents[1])}


@pytest.fixture
def output(tmp_path):
    def run(*command, typed="", **environment):
        done = subprocess.run(
            command,
            input=typed,
            env=ENVIRON | environment,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stdout + done.stderr[-5000:]
        return done.stdout

    return run


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:

        def start(command, port):
            environment = ENVIRON | {"SPARK_DAEMON_JAVA_OPTS": DAEMON_OPTIONS}
            stack.enter_context(servers.listening(command, port, env=environment, cwd=tmp_path))

        yield start


def launcher(name, *arguments):
    return [SPARK_HOME / "bin" / name, *with_flags([*QUIET, *map(str, arguments)])]


def assert_native_answer(text):
    assert ANSWER in text
    assert "FerroHashAggregate" in text


def test_spark_shell_and_scala_datasets(output):
    typed = """case class Sale(shop: Long, amount: Long)
val sales = spark.range(1000).map(id => Sale(id % 7, id)).filter(_.amount >= 0)
val shops = sales.groupBy($"shop").agg(sum($"amount").as("amount")).as[Sale].map(_.amount)
println("total " + shops.collect().sum); shops.explain()
"""
    assert_native_answer(output(*launcher("spark-shell"), typed=typed))


def test_spark_sql(output):
    assert_native_answer(output(*launcher("spark-sql"), "-e", SCRIPT))


def test_the_pyspark_shell(output):
    assert_native_answer(
        output(*launcher("pyspark"), typed=PYTHON + "\n", PYSPARK_DRIVER_PYTHON_OPTS="-i")
    )


@pytest.mark.parametrize("way", ["ferro submit", "enable under spark-submit", "enable in Python"])
def test_the_package_keeps_the_users_jars(output, tmp_path, probe_jar, way):
    builder = (
        "SparkSession.builder" if way == "ferro submit" else "ferro.enable(SparkSession.builder)"
    )
    (tmp_path / "job.py").write_text(f"""import ferro
from pyspark.sql import SparkSession
spark = {builder}.getOrCreate()
spark.udf.registerJavaFunction("twice", "dev.ferro.testing.Probe$Twice", "int")
{PYTHON}""")
    (tmp_path / "spark-defaults.conf").write_text(f"# Our own\nspark.jars   {probe_jar}\n")
    command = {
        "ferro submit": [sys.executable, "-m", "ferro", "submit", *QUIET],
        "enable under spark-submit": [SPARK_HOME / "bin/spark-submit", *QUIET],
        "enable in Python": [sys.executable],
    }[way]
    assert_native_answer(output(*command, "job.py", SPARK_CONF_DIR=str(tmp_path)))


def test_a_standalone_master_with_two_workers(output, serve, tmp_path, probe_jar):
    def daemon(name, *arguments):
        port = servers.vacant_port()
        command = [SPARK_HOME / "bin/spark-class", f"org.apache.spark.deploy.{name}"]
        serve(
            [*command, "--host", "127.0.0.1", "-p", str(port), "--webui-port", "0", *arguments],
            port,
        )
        return f"spark://127.0.0.1:{port}"

    master = daemon("master.Master")
    for worker in "ab":
        daemon("worker.Worker", "-c", "2", "-m", "2g", "-d", tmp_path / worker, master)
    (tmp_path / "query").write_text(QUERY)
    dynamic = [
        f"--conf=spark.dynamicAllocation.{key}enabled=true" for key in ("", "shuffleTracking.")
    ]
    # Spark 3.5 does not open Java's modules for a driver that a worker starts.
    modules = (f"--add-opens=java.base/{name}=ALL-UNNAMED" for name in ("sun.nio.ch", "java.nio"))
    opened = [f"--conf=spark.driver.extraJavaOptions={JVM_OPTIONS} {' '.join(modules)}"]
    for mode, options in {"client": dynamic, "cluster": opened}.items():
        options += ["--master", master, "--deploy-mode", mode, "--class", "dev.ferro.testing.Job"]
        result = tmp_path / mode
        output(*launcher("spark-submit", *options, probe_jar, tmp_path / "query", result))
        assert_native_answer(servers.wait_for(lambda r=result: r.exists() and r.read_text()))
    assert all(any((tmp_path / worker).glob("app-*/*/ferro-spark-*.jar")) for worker in "ab")


def test_spark_connect(output, serve):
    port = servers.vacant_port()
    binding = {"address": "127.0.0.1", "port": port}
    options = [f"--conf=spark.connect.grpc.binding.{key}={value}" for key, value in binding.items()]
    if pyspark.__version__ < "4":
        [connect] = servers.maven_jars(
            [f"org.apache.spark:spark-connect_2.12:{pyspark.__version__}"]
        )
        options += ["--driver-class-path", f"{connect}:{ferro.jar_path()}"]
    options += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    serve(launcher("spark-submit", *options, "spark-internal"), port)
    client = f"""from pyspark.sql import SparkSession
spark = SparkSession.builder.remote("sc://127.0.0.1:{port}").getOrCreate()
print(spark.sql({QUERY!r}).collect())
spark.conf.set("spark.sql.adaptive.enabled", "false")
{PYTHON}"""
    text = output(sys.executable, "-c", client)
    assert_native_answer(text)
    assert text.count(ANSWER) == 2


@pytest.mark.skipif(pyspark.__version__ < "4", reason="PySpark 3 has no Connect server in it")
@pytest.mark.parametrize("setting", [{"spark.remote": "local[2]"}, {"spark.api.mode": "connect"}])
def test_a_connect_server_that_pyspark_starts(output, setting):
    conf = setting | {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.sql.adaptive.enabled": "false",
    }
    client = f"""import ferro
from pyspark.sql import SparkSession
spark = ferro.enable(SparkSession.builder.config(map={conf})).getOrCreate()
{PYTHON}"""
    assert_native_answer(output(sys.executable, "-c", client))


def test_the_thrift_server(output, serve):
    port = servers.vacant_port()
    server = "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2"
    command = launcher("spark-submit", "--class", server, "spark-internal")
    for setting in ("bind.host=127.0.0.1", f"port={port}"):
        command += ["--hiveconf", f"hive.server2.thrift.{setting}"]
    serve(command, port)
    client = [SPARK_HOME / "bin/beeline", "-u", f"jdbc:hive2://127.0.0.1:{port}", "-n", "tester"]
    assert_native_answer(output(*client, "-e", SCRIPT))
