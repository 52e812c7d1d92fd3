"""Makes sure that a run's data exists, and is in the page cache."""

import json
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from tqdm import tqdm

from ferro.bench.engines import spark_settings
from ferro.bench.options import Options
from ferro.bench.suites import SUITES, Suite
from ferro.bench.worker import Worker, WorkerDied
from ferro.errors import FerroError


def ensure_data(options: Options) -> None:
    directory = options.local_directory
    if options.tables or not options.suite:
        if directory and not directory.is_dir():
            raise FerroError(f"there is no directory {directory}")
        return
    suite = SUITES[options.suite]
    if directory and options.in_one_jvm and not options.partitioned and suite.name != "etl":
        generate_locally(suite, options.scale, directory, options.quiet)
    elif not directory or _missing_tables(suite, options.scale, options.partitioned, directory):
        _generate_on_spark(suite, options)


def generate_locally(suite: Suite, scale: float, directory: Path, quiet: bool = False) -> None:
    """Writes each missing table as `<table>.parquet`, whole or not at all."""
    missing = _missing_tables(suite, scale, False, directory)
    title = f"Generating {suite.title.format(scale)}"
    for table in tqdm(missing, title, unit="table", disable=quiet or not missing):
        with tempfile.TemporaryDirectory(dir=directory, prefix="_") as staging:
            run_generator(suite, table, scale, Path(staging))
            Path(staging, f"{table}.parquet").rename(directory / f"{table}.parquet")


def run_generator(suite: Suite, table: str, scale: float, directory: Path) -> None:
    command = [str(generator_path()), suite.name, "parquet", f"--scale-factor={scale}"]
    command += [f"--tables={table}", "--row-group-bytes=128MB", f"--output-dir={directory}"]
    process = subprocess.run(command, capture_output=True, text=True)
    if process.returncode != 0:
        raise FerroError(f"could not generate {table}: {process.stderr.strip()}")


def generator_path() -> Path:
    found = shutil.which("tpcgen-cli", path=sysconfig.get_path("scripts"))
    if not (found := found or shutil.which("tpcgen-cli")):
        raise FerroError("tpcgen-cli is missing; install the extra `ferro-spark[bench]`")
    return Path(found)


def warm_page_cache(directory: Path, limit: int) -> None:
    """Reads the files once, so that the first engine does not pay for the disk alone."""
    files = [path for path in directory.rglob("*") if path.is_file()]
    if sum(path.stat().st_size for path in files) <= limit:
        for path in files:
            with path.open("rb", buffering=0) as file:
                while file.read(1 << 20):
                    pass


def _missing_tables(suite: Suite, scale: float, partitioned: bool, directory: Path) -> list[str]:
    """The tables still to generate. Refuses a directory that was generated as something else."""
    marker = directory / "_ferro.json"
    wanted = {"suite": suite.name, "scale": scale, "partitioned": partitioned}
    if marker.exists() and (found := json.loads(marker.read_text())) != wanted:
        raise FerroError(f"{directory} holds {found}, but this run asks for {wanted}")
    missing = [
        table
        for table in suite.tables
        if not (directory / f"{table}.parquet").exists()
        and (not (directory / table).is_dir() or (directory / table / "_temporary").exists())
    ]
    if missing and not marker.exists():
        if len(missing) < len(suite.tables):
            raise FerroError(f"{directory} has data of its own, but lacks {', '.join(missing)}")
        directory.mkdir(parents=True, exist_ok=True)
        marker.write_text(json.dumps(wanted))
    return missing


def _generate_on_spark(suite: Suite, options: Options) -> None:
    job = {
        "suite": suite.name,
        "scale": options.scale,
        "partitioned": options.partitioned,
        "location": options.location,
        "settings": spark_settings("spark", options, {}),
    }
    Path(options.out).mkdir(parents=True, exist_ok=True)
    title = f"Generating {suite.title.format(options.scale)} on Spark"
    with Worker("generate", job, Path(options.out, "generate.log")) as worker:
        try:
            for _ in tqdm(suite.tables, title, unit="table", disable=options.quiet):
                worker.receive()
        except WorkerDied as error:
            raise FerroError(f"could not generate the data: {error}") from error
