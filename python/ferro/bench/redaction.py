"""Keeps credentials given with `--conf` out of results, which are made to be shared."""

import re
from collections.abc import Mapping

_SECRET = re.compile(r"secret|password|token|credential|(access|account|private)[._]?key", re.I)


def redacted(settings: Mapping[str, str]) -> dict[str, str]:
    return {
        key: "(redacted)" if _SECRET.search(f"{key}={value}") else value
        for key, value in settings.items()
    }
