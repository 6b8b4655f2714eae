"""The options of `visits`, and durations as people write them."""

import math
import re
from dataclasses import dataclass, field
from datetime import timedelta
from typing import ClassVar, Literal

from ringfence.cells.times import SECOND
from ringfence.errors import InputError, Option
from ringfence.globe.units import parse_distance
from ringfence.jobs.options import Names, ResultOptions, ZoneOptions

Duration = float | str | timedelta

_SECONDS = {"ms": 0.001, "s": 1, "min": 60, "h": 3600, "d": 86400}


@dataclass(frozen=True, kw_only=True)
class VisitOptions(ResultOptions, ZoneOptions):
    id: Names = None
    time: Names = None
    time_format: str | None = None
    max_gap: Duration | None = None
    min_stay: Duration = 0
    margin: float | str = 0
    #: The margin again: its unit tells what bare x and y are, as that of any distance does.
    max_distance: float | str | None = field(default=None, init=False)
    overlap: ClassVar[Literal["all"]] = "all"

    def __post_init__(self) -> None:
        self.durations()
        margin = parse_distance(self.margin, option="margin")
        if margin.value == math.inf:
            raise InputError(Option("margin"), " must be finite")
        if margin.value or margin.has_unit:
            object.__setattr__(self, "max_distance", self.margin)

    def durations(self) -> tuple[float, float]:
        """`max_gap` and `min_stay`, in microseconds."""
        gap = math.inf if self.max_gap is None else parse_duration(self.max_gap, "max_gap")
        return gap, parse_duration(self.min_stay, "min_stay")


def parse_duration(given: Duration, option: str) -> float:
    """Whole microseconds, or infinity. A bare number is seconds.

    >>> parse_duration("1.5 min", "max_gap"), parse_duration(timedelta(seconds=2), "max_gap")
    (90000000.0, 2000000.0)
    """
    text = str(given.total_seconds() if isinstance(given, timedelta) else given).strip().lower()
    found = re.fullmatch(rf"(.+?)\s*({'|'.join(_SECONDS)})?", text)
    try:
        seconds = float(found[1]) * _SECONDS[found[2] or "s"] if found else math.nan
    except ValueError:
        seconds = math.nan
    if not seconds >= 0:
        units = (
            f" must be a duration of 0 or more, in seconds or with a unit: {', '.join(_SECONDS)}"
        )
        raise InputError(Option(option), f"{units}. It is {given!r:.60}")
    return round(seconds * SECOND, 0)
