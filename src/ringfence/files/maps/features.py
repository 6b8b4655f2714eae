"""What every reader of zones hands back, and the limits that each checks as early as it can."""

from typing import Any, NamedTuple

import pyarrow as pa

from ringfence.errors import InputError
from ringfence.geometry.core import outlines as limits
from ringfence.geometry.core.outlines import Outlines


class Features(NamedTuple):
    """One zone and one row of attributes a feature, with the CRS that the file declares."""

    outlines: Outlines
    attributes: pa.Table
    crs: Any


def table_of(columns: dict[str, Any], rows: int) -> pa.Table:
    """A table that has this many rows even if it has no columns."""
    return pa.table(columns) if columns else pa.table({"": pa.nulls(rows)}).select([])


def check_size(*, zones: int = 0, vertices: int = 0) -> None:
    """Refuse a map that has at least this much, if that is too much."""
    if zones > limits.MAX_ZONES:
        raise InputError(f"it has more zones than the limit of {limits.MAX_ZONES:,}")
    if vertices > limits.MAX_VERTICES:
        raise InputError(f"it has more vertices than the limit of {limits.MAX_VERTICES:,}")
