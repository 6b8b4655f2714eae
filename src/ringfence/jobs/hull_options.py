"""What the options of `hull` mean: its percents and its units."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal

from ringfence.errors import InputError, Option

Percents = float | str | Sequence[float] | None
AreaUnit = Literal["m2", "km2", "ha", "acre", "mi2"]

# Each unit's name, and its square metres. The acre and the mile are the international ones.
AREA_UNITS = {
    "m2": ("square metres", 1.0),
    "km2": ("square kilometres", 1e6),
    "ha": ("hectares", 1e4),
    "acre": ("acres", 4046.8564224),
    "mi2": ("square miles", 2_589_988.110336),
}


def read_percents(given: Percents) -> list[float]:
    """The distinct percents, in the order given. None is 100.

    >>> read_percents("50, 95"), read_percents([95, 50, 95]), read_percents(None)
    ([50.0, 95.0], [95.0, 50.0], [100.0])
    """
    if given is None:
        return [100.0]
    listed = given.split(",") if isinstance(given, str) else given
    values = list(listed) if isinstance(listed, Iterable) else [listed]
    return list(dict.fromkeys(map(_read_percent, values or [given])))


def _read_percent(value: object) -> float:
    try:
        percent = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        percent = math.nan
    if not 0 < percent <= 100:
        raise InputError(Option("percent"), f" must be above 0 and at most 100, not {value!r:.60}")
    return percent
