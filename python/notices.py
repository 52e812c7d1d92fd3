"""Prints the licence texts of the crates in the native library, for the jar to carry."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], text=True)


linked = cargo("tree", "--package=ferro-jni", "--edges=normal,no-proc-macro", "--prefix=none")
names = {" ".join(line.split()[:2]) for line in linked.splitlines()}
metadata = json.loads(cargo("metadata", "--format-version=1", "--filter-platform=host-tuple"))

crates_by_text = defaultdict(list)
for crate in metadata["packages"]:
    name = f"{crate['name']} v{crate['version']}"
    if name in names and crate["source"]:
        texts = [
            file.read_text(errors="replace").strip()
            for file in sorted(Path(crate["manifest_path"]).parent.rglob("*"))
            if file.is_file() and file.name.upper().startswith(("LICEN", "NOTICE", "COPYRIGHT"))
        ]
        for text in texts or [f"{crate['license']}: see {crate['repository']}"]:
            crates_by_text[text].append(name)

for text, crates in crates_by_text.items():
    print("=" * 80, ", ".join(dict.fromkeys(crates)), "", text, "", sep="\n")
