"""Builds the jars and puts them inside the wheel."""

import platform
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class JarsHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        subprocess.run(["make", "dist"], cwd=self.root, check=True)
        if version == "editable":
            return  # An editable install finds the jars in dist/.
        jars = sorted(Path(self.root, "dist").glob(f"ferro-spark-*-{self.metadata.version}.jar"))
        if not jars:
            raise RuntimeError("`make dist` wrote no jars into dist/")
        for jar in jars:
            build_data["force_include"][str(jar)] = f"ferro/jars/{jar.name}"
        # The jars hold a native library, which ties the wheel to a platform but not to a Python.
        build_data["tag"] = f"py3-none-manylinux_2_28_{platform.machine()}"
        build_data["pure_python"] = False
