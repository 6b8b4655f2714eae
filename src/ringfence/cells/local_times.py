"""What the clocks of a timestamp column's own time zone showed."""

import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.columns import Column
from ringfence.errors import InputError


def local_times(stamps: Column) -> Column:
    """Timestamps with no zone. Those in UTC need no time zone database, which a system may lack."""
    kind = stamps.type
    if kind.tz in (None, "UTC", "Etc/UTC"):
        return stamps.cast(pa.timestamp(kind.unit))
    try:
        return pc.local_timestamp(stamps)
    except pa.ArrowInvalid as error:
        raise InputError(
            f"a column's time zone, {kind.tz!r}, is not in this system's time zone database. "
            "Install or update the database, or store the times in UTC"
        ) from error
