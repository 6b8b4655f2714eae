"""What the options of `hull` mean: its percents, its units and its limit on edges."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from ringfence.errors import InputError, Option
from ringfence.globe.enclose.groups import Shape
from ringfence.globe.units import parse_distance
from ringfence.jobs.options import Names, PlaneOptions, ResultOptions, check_choice
from ringfence.plane.hull.carve import Erosion, read_erosion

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


@dataclass(frozen=True, kw_only=True)
class HullOptions(ResultOptions, PlaneOptions):
    by: Names = None
    shape: Shape = "hull"
    ratio: float | None = None
    max_edge: float | str | None = None
    percent: Percents = None
    area_unit: AreaUnit | None = None

    def __post_init__(self) -> None:
        check_choice("shape", self.shape, Shape)
        erosion_of(self.shape, self.ratio, self.max_edge)
        read_percents(self.percent)
        if self.area_unit is not None:
            check_choice("area_unit", self.area_unit, AreaUnit)


def erosion_of(shape: str, ratio: float | None, max_edge: float | str | None) -> Erosion:
    """Which edges a concave hull loses. A `max_edge` with a unit becomes metres."""
    if shape != "concave" and (ratio is not None or max_edge is not None):
        given = Option("max_edge" if ratio is None else "ratio")
        raise InputError(given, " is for concave hulls: add ", Option("shape", "concave"))
    length = None if max_edge is None else parse_distance(max_edge, option="max_edge").value
    return read_erosion(ratio, length)


def require_known_unit(area_unit: str | None, max_edge: float | str | None) -> None:
    """Refuse the options that have a unit, for points that have none."""
    has_unit = max_edge is not None and parse_distance(max_edge).has_unit
    if area_unit or has_unit:
        raise InputError(
            Option("area_unit", area_unit) if area_unit else Option("max_edge", max_edge),
            " needs coordinates whose unit is known: name their CRS with ",
            Option("points_crs"),
            ", or their columns with ",
            Option("lon"),
            " and ",
            Option("lat"),
        )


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
