"""Prints what the package and its extras require, to run it from the checkout."""

import sys
from pathlib import Path

import tomllib

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
for group in [project["dependencies"], *project["optional-dependencies"].values()]:
    sys.stdout.writelines(f"{requirement}\n" for requirement in group)
