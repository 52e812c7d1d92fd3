"""A child process with a job to do, and the JSON events that it sends back through a pipe."""

import contextlib
import json
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import psutil

Event = dict[str, Any]


class WorkerDied(Exception):
    pass


class Worker:
    """Runs a module of `ferro.bench.jobs`. Leaving the `with` block ends it, and its JVM."""

    def __init__(self, module: str, job: dict[str, Any], log: Path) -> None:
        environment = {"PYSPARK_PYTHON": sys.executable, **os.environ}
        package_root = str(Path(__file__).parents[2])
        environment["PYTHONPATH"] = os.pathsep.join(
            filter(None, [os.environ.get("PYTHONPATH"), package_root])
        )
        if job["settings"].get("spark.master", "").startswith("local"):
            environment.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        reading, writing = os.pipe()
        with log.open("a") as output:
            self._process = subprocess.Popen(
                [sys.executable, "-m", f"ferro.bench.jobs.{module}", str(writing)],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env=environment,
                pass_fds=[writing],
                start_new_session=True,  # Or Ctrl-C would be recorded as a failed query.
            )
        os.close(writing)
        self._log = log
        self._lines: queue.Queue[str] = queue.Queue()
        threading.Thread(target=self._read, args=[reading], daemon=True).start()
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError), self._process.stdin as stdin:
            stdin.write(json.dumps(job).encode())

    def _read(self, descriptor: int) -> None:
        with open(descriptor, encoding="utf-8") as lines:
            for line in lines:
                self._lines.put(line)
        self._lines.put("")

    def receive(self, timeout: float | None = None) -> Event:
        """The next event. Raises `TimeoutError`, or `WorkerDied` if there will be no more."""
        try:
            line = self._lines.get(timeout=timeout)
        except queue.Empty:
            raise TimeoutError from None
        event: Event = json.loads(line) if line.endswith("\n") else {"fatal": "the process died"}
        if "fatal" in event:
            raise WorkerDied(f"{event['fatal']} (see {self._log})")
        return event

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *exception: object) -> None:
        family = []
        with contextlib.suppress(psutil.NoSuchProcess):
            parent = psutil.Process(self._process.pid)
            family = [parent, *parent.children(recursive=True)]
        # SIGTERM first, on which Spark removes its temporary files and releases the cluster.
        for stop in (psutil.Process.terminate, psutil.Process.kill):
            for process in family:
                with contextlib.suppress(psutil.NoSuchProcess):
                    stop(process)
            _, family = psutil.wait_procs(family, timeout=10)
        self._process.wait()


def serve(work: Callable[[dict[str, Any]], Iterator[Event]]) -> None:
    """The child's side: reads the job, and sends each event that `work` yields."""
    descriptor = int(sys.argv[1])
    os.set_inheritable(descriptor, False)
    with open(descriptor, "w", buffering=1, encoding="utf-8") as pipe:
        try:
            for event in work(json.load(sys.stdin)):
                pipe.write(json.dumps(event) + "\n")
        except Exception as error:
            pipe.write(json.dumps({"fatal": describe(error)}) + "\n")
            raise


def describe(error: Exception) -> str:
    """An error's message without the JVM's stack frames."""
    try:
        lines = str(error).splitlines()
    except Exception:  # Py4J asks the JVM for the message, and the JVM may be gone.
        lines = []
    message = " ".join(line.strip() for line in lines if not line.startswith("\t"))
    return f"{type(error).__name__}: {message}"[:1000]
