"""Servers on the loopback address, and the jars of other projects."""

import logging
import os
import socket
import subprocess
import threading
import time
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil
from moto.server import create_backend_app
from werkzeug.serving import make_server

JARS = Path(__file__).parents[1] / "build" / "jars"

# For Spark 3.5's Hadoop. Later ones need an SDK of 600 MB.
S3_JARS = [
    "org.apache.hadoop:hadoop-aws:3.3.4",
    *(f"com.amazonaws:aws-java-sdk-{part}:1.12.262" for part in ("core", "s3", "dynamodb")),
]


def maven_jars(coordinates):
    repository = os.environ.get("FERRO_MAVEN_REPOSITORY", "https://repo.maven.apache.org/maven2")
    JARS.mkdir(parents=True, exist_ok=True)
    for group, name, version in (coordinate.split(":") for coordinate in coordinates):
        jar = JARS / f"{name}-{version}.jar"
        if not jar.exists():
            url = f"{repository}/{group.replace('.', '/')}/{name}/{version}/{jar.name}"
            urllib.request.urlretrieve(url, jar.with_suffix(f".{os.getpid()}"))[0].rename(jar)
        yield str(jar)


def vacant_port():
    with socket.create_server(("127.0.0.1", 0)) as vacant:
        return vacant.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


@contextmanager
def listening(command, port, **options):
    """Runs a server from the moment that it takes connections, and ends all that it started."""
    with subprocess.Popen(command, **options) as server:

        def answers():
            assert server.poll() is None
            with socket.socket() as client:
                return client.connect_ex(("127.0.0.1", port)) == 0

        try:
            wait_for(answers)
            yield
        finally:
            with suppress(psutil.NoSuchProcess):
                for child in psutil.Process(server.pid).children(recursive=True):
                    child.kill()
            server.kill()


@dataclass
class S3:
    """Has the bucket `data`. Each request is listed, and waits for `delay` seconds."""

    settings: dict = field(default_factory=dict)
    requests: list = field(default_factory=list)
    delay: float = 0
    #: Changes the body of each answer to a ranged read.
    damage: object = None


@contextmanager
def s3():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    state, moto = S3(), create_backend_app("s3")

    def application(request, respond):
        state.requests.append(request["REQUEST_METHOD"])
        time.sleep(state.delay)
        body = b"".join(moto(request, respond))
        return [state.damage(body) if state.damage and "HTTP_RANGE" in request else body]

    server = make_server("127.0.0.1", 0, application, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.server_port}"
    urllib.request.urlopen(urllib.request.Request(f"{endpoint}/data", method="PUT")).close()
    options = {
        "endpoint": endpoint,
        "endpoint.region": "us-east-1",
        "path.style.access": "true",
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "access.key": "dummy",
        "secret.key": "dummy",
        "attempts.maximum": "1",
        "retry.limit": "1",
        "retry.interval": "10ms",
    }
    state.settings = {f"spark.hadoop.fs.s3a.{key}": value for key, value in options.items()}
    try:
        yield state
    finally:
        server.shutdown()
