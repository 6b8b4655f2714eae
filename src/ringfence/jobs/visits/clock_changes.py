"""Notice local times, written with no offset, that run through the end of summer time."""

import numpy as np

from ringfence.cells.times import SECOND
from ringfence.errors import InputWarning
from ringfence.plane.motion.stays import Fixes

_HOUR = 3600 * SECOND
_DAY = 24 * _HOUR
_SUNDAY = 3  # Days from a Thursday, as 1 January 1970 was.
_MONTHS = (3, 9, 10)  # April, October and November, from 0.


def repeated_hour(fixes: Fixes) -> list[InputWarning]:
    """Warn if a track, in the rows' order, steps back only once: in an hour when clocks do."""
    if (fixes.times[1:] >= fixes.times[:-1]).all():
        return []
    days, clock = np.divmod(fixes.times, _DAY)
    night = fixes.take(np.flatnonzero((clock < 5 * _HOUR) & (days % 7 == _SUNDAY)))
    night = night.take(np.argsort(night.tracks, kind="stable"))
    steps, same = np.diff(night.times), np.diff(night.tracks) == 0
    back = np.flatnonzero(same & (steps < 0))
    tracks, times = night.tracks[back], night.times[back]
    found = times[
        (np.bincount(tracks)[tracks] == 1)
        & (times // _HOUR == night.times[back + 1] // _HOUR)
        & np.isin(times.view("M8[us]").astype("M8[M]").view(np.int64) % 12, _MONTHS)
    ]
    if not len(found):
        return []
    day = found.view("M8[us]")[0].astype("M8[D]")
    cause = f"Times step back early on {day}, as clocks do when summer time ends, so two hours' "
    return [InputWarning(cause, "fixes may be mixed. Write times with their offsets, or in UTC.")]
