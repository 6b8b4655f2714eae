"""The oldest engines that the jobs run on. They are no requirements, so pip cannot check them."""

import re
import sys

from ringfence.errors import InstallError

MINIMUMS = {"dask": "2025.12", "duckdb": "1.5.5", "polars": "1.34", "pyspark": "4"}


def check_version(package: str) -> None:
    """Refuse an imported engine that is too old, before it fails in some obscure way."""
    found, least = sys.modules[package].__version__, MINIMUMS[package]
    if _numbers(found) < _numbers(least):
        raise InstallError(
            f"this needs {package} {least} or later, and {found} is installed. "
            f"Run: pip install --upgrade {package}"
        )


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
