"""What every reader of zones hands back."""

from typing import Any, NamedTuple

import pyarrow as pa

from ringfence.geometry.core.outlines import Outlines


class Features(NamedTuple):
    """One zone and one row of attributes a feature, with the CRS that the file declares."""

    outlines: Outlines
    attributes: pa.Table
    crs: Any


def table_of(columns: dict[str, Any], rows: int) -> pa.Table:
    """A table that has this many rows even if it has no columns."""
    return pa.table(columns) if columns else pa.table({"": pa.nulls(rows)}).select([])
