"""Wall-clock times in a named time zone, by Arrow's copy of the IANA rules. Times are in ticks."""

import difflib
import zoneinfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.local_times import local_times
from ringfence.cells.times import DAY, SECOND
from ringfence.core.arrays import BoolArray, IntArray
from ringfence.errors import InputError, Option


def check_zone(zone: str) -> None:
    try:
        pc.assume_timezone(pa.array([0], pa.timestamp("s")), zone)
    except (pa.ArrowInvalid, TypeError):
        known = {name.lower(): name for name in sorted(zoneinfo.available_timezones())}
        if zone in known.values():
            local_times(pa.array([0], pa.timestamp("s", zone)))  # Says that Arrow lacks it.
        known |= {name.rpartition("/")[2]: proper for name, proper in known.items()}
        close = difflib.get_close_matches(str(zone).lower(), known, n=1, cutoff=0.8)
        hint = f"Did you mean {known[close[0]]}?" if close else "Give a name such as Europe/Berlin"
        raise InputError(Option("time_zone", zone), f" is no time zone. {hint}") from None


def wall_times(instants: IntArray, zone: str) -> IntArray:
    """What clocks in the zone showed at these instants."""
    return _ticks(local_times(pa.array(instants, pa.timestamp("us", zone))))


def instants_of(wall: IntArray, zone: str) -> tuple[IntArray, IntArray, BoolArray]:
    """The first and the last instant when the zone's clocks showed each time, and if they ever did.

    The two differ in the hour that occurs twice.

    >>> night = np.array(["2024-10-27T01:30", "2024-10-27T02:30"], "M8[us]").view(np.int64)
    >>> first, last, _ = instants_of(night, "Europe/Berlin")
    >>> ((last - first) // SECOND).tolist()
    [0, 3600]
    """
    # Arrow is slow to look up each time, so it is asked only about the days when clocks change.
    coded = pa.array(wall // DAY).dictionary_encode()
    mornings, days = np.asarray(coded.dictionary) * DAY, np.asarray(coded.indices)
    evenings = mornings + DAY - SECOND
    offsets = mornings - _assumed(mornings, zone, "earliest")
    changes = offsets != evenings - _assumed(evenings, zone, "latest")
    first, exists = wall - offsets[days], np.ones(len(wall), bool)
    last, rows = first.copy(), np.flatnonzero(changes[days])
    first[rows], last[rows] = (_assumed(wall[rows], zone, way) for way in ("earliest", "latest"))
    exists[rows] = wall_times(first[rows], zone) == wall[rows]
    return first, last, exists


def _assumed(wall: IntArray, zone: str, way: str) -> IntArray:
    stamps = pa.array(wall, pa.timestamp("us"))
    return _ticks(pc.assume_timezone(stamps, zone, ambiguous=way, nonexistent=way))


def _ticks(stamps: pa.Array) -> IntArray:
    return np.asarray(stamps.view(pa.int64()))
