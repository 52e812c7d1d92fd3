"""Prints what the package's extras require, for an environment that runs it from the checkout."""

import sys
from pathlib import Path

import tomllib

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
for extra in project["optional-dependencies"].values():
    sys.stdout.writelines(f"{requirement}\n" for requirement in extra)
