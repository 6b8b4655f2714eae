"""Distances as people write them, with or without a unit."""

import math
import re
from typing import NamedTuple

from ringfence.coordinates.crs import CrsLike, in_degrees, parse_crs
from ringfence.errors import InputError, Option

METRES = {"m": 1, "km": 1000, "cm": 0.01, "ft": 0.3048, "yd": 0.9144, "mi": 1609.344, "nmi": 1852}
_QUANTITY = re.compile(r"(?P<number>.*?[\d.]|\+?inf(?:inity)?)\s*(?P<unit>[a-z]*)")


class Distance(NamedTuple):
    """With a unit, `value` is in metres. Without one, it is the number as given."""

    value: float
    has_unit: bool = False


def parse_distance(text: float | str, *, option: str = "max_distance") -> Distance:
    """A distance of zero or more. `option` names it in an error message.

    >>> parse_distance("2.5 km"), parse_distance(100)
    (Distance(value=2500.0, has_unit=True), Distance(value=100.0, has_unit=False))
    """
    found = _QUANTITY.fullmatch(text.strip().lower()) if isinstance(text, str) else None
    number, unit = (found["number"], found["unit"]) if found else (text, "")
    try:
        value = float(number) * (METRES[unit] if unit else 1)
    except (TypeError, ValueError, KeyError, OverflowError):
        value = math.nan
    if not value >= 0:
        raise InputError(
            Option(option),
            f" must be a distance of 0 or more, bare or in {', '.join(METRES)}, not {text!r:.60}",
        )
    return Distance(value, bool(unit))


def distance_limit(text: float | str, crs: CrsLike | None, *, in_metres: bool) -> float:
    """A greatest distance, in the unit of some zones' distances: metres, or else their own."""
    distance = parse_distance(text)
    if in_metres or not distance.has_unit:
        return distance.value
    if crs is None or in_degrees(crs):
        raise InputError(
            Option("max_distance", text),
            " has a unit, but the zones' coordinates have none: give a bare number, or name "
            "their CRS",
        )
    return distance.value / parse_crs(crs).axis_info[0].unit_conversion_factor
