"""Coordinate reference systems. pyproj loads only for those other than WGS 84."""

import functools
from typing import TYPE_CHECKING

import numpy as np

from ringfence.cells.geometry.features import WGS84 as WGS84
from ringfence.cells.geometry.features import CrsLike as CrsLike
from ringfence.coordinates.offline_proj import call_transformer
from ringfence.core.arrays import FloatArray
from ringfence.core.lazy import delaying_fork
from ringfence.errors import InputError, InputWarning, Option

if TYPE_CHECKING:
    import pyproj

#: A longitude up to this size is a place, since ocean grids run past 360. A marker for a missing
#: value, such as -999, is beyond it.
MAX_LONGITUDE = 540

_WGS84_NAMES = (WGS84, "OGC:CRS84", "urn:ogc:def:crs:OGC:1.3:CRS84", "urn:ogc:def:crs:EPSG::4326")


def parse_crs(crs: CrsLike) -> "pyproj.CRS":
    """A CRS from an authority code, WKT, a PROJ string or whatever else pyproj takes.

    >>> parse_crs("epsg:2263").name
    'NAD83 / New York Long Island (ftUS)'
    """
    if isinstance(crs, str):
        crs = str(crs)  # pyproj refuses a subclass, such as `CrsAtEpoch`.
    return _parse_text(crs) if isinstance(crs, str | int) else _parse(crs)


def _parse(crs: CrsLike) -> "pyproj.CRS":
    with delaying_fork():
        import pyproj

        try:
            return pyproj.CRS.from_user_input(crs)
        except pyproj.exceptions.CRSError as error:
            raise InputError(
                f"{str(crs)[:80]!r} is not a known CRS: give a code such as EPSG:4326"
            ) from error


_parse_text = functools.lru_cache(maxsize=64)(_parse)


def in_degrees(crs: CrsLike | None) -> bool:
    """Whether coordinates in this CRS are longitude and latitude in degrees."""
    if crs is None:
        return False
    if is_wgs84_name(crs):
        return True
    parsed = parse_crs(crs)
    return parsed.is_geographic and bool(
        np.isclose(parsed.axis_info[0].unit_conversion_factor, np.radians(1))
    )


def is_on_globe(crs: CrsLike | None) -> bool:
    """Whether the CRS ties coordinates to the ground, unlike the local grid of a site plan."""
    return crs is not None and (is_wgs84_name(crs) or parse_crs(crs).geodetic_crs is not None)


def is_wgs84_name(crs: CrsLike | None) -> bool:
    text = getattr(crs, "srs", crs)
    return isinstance(text, str) and str(text) in _WGS84_NAMES


def epoch_of(crs: CrsLike | None) -> float | None:
    """The decimal year at which coordinates in this CRS held, if their file declared one."""
    return getattr(crs, "epoch", None)


class Reprojection:
    """Takes points from one CRS to another, east first. A point with no image becomes NaN.

    It can be pickled, and shared between threads. With no arguments it moves nothing.
    """

    def __init__(self, source: CrsLike | None = None, target: CrsLike | None = None) -> None:
        self._systems: tuple[str, str] | None = None
        #: What to tell a user whose points these are.
        self.warnings: list[InputWarning] = []
        if source is None or target is None or same_crs(source, target):
            return
        self._epoch = epoch_of(source) or epoch_of(target)
        source, target = parse_crs(source), parse_crs(target)
        self._systems, self._from_degrees = (source.srs, target.srs), in_degrees(source)
        if "ballpark" in _describe(source, target).lower():
            self.warnings.append(
                InputWarning(
                    f"PROJ knows only a ballpark datum shift from {_name(source)} to "
                    f"{_name(target)}, so points may be off by a hundred metres or more. "
                    "Name both CRSs by their codes, such as EPSG:27700."
                )
            )

    def __bool__(self) -> bool:
        """Whether it moves anything."""
        return self._systems is not None

    def __call__(self, x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
        if self._systems is None:
            return x, y
        z_and_time = () if self._epoch is None else (np.zeros_like(x), np.full_like(x, self._epoch))
        moved_x, moved_y, *_ = call_transformer(*self._systems, "transform", x, y, *z_and_time)
        usable = np.isfinite(moved_x) & np.isfinite(moved_y)
        if self._from_degrees:
            usable &= np.abs(x) <= MAX_LONGITUDE  # PROJ would wrap a marker to a real place.
        return np.where(usable, moved_x, np.nan), np.where(usable, moved_y, np.nan)


def same_crs(source: CrsLike | None, target: CrsLike | None) -> bool:
    if source is None or target is None:
        return source is target
    if str(source) == str(target) or (is_wgs84_name(source) and is_wgs84_name(target)):
        return True
    return parse_crs(source).equals(parse_crs(target), ignore_axis_order=True)


def _describe(source: "pyproj.CRS", target: "pyproj.CRS") -> str:
    """PROJ's own account of the way between two systems."""
    from pyproj.exceptions import ProjError

    try:
        return call_transformer(source.srs, target.srs, "__repr__")
    except ProjError as error:
        raise InputError(
            f"there is no way from the CRS {_name(source)} to {_name(target)}: check ",
            Option("points_crs"),
            " and ",
            Option("zones_crs"),
        ) from error


def _name(crs: "pyproj.CRS") -> str:
    return repr(crs.srs[:40] if crs.name == "unknown" else crs.name)
