"""Coordinate reference systems. pyproj loads only for those other than WGS 84."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np

from ringfence.errors import (
    InputError,
    Option,
)
from ringfence.geometry.core.arrays import FloatArray

if TYPE_CHECKING:
    import pyproj


CrsLike: TypeAlias = Union[str, int, "pyproj.CRS"]

WGS84 = "EPSG:4326"
_WGS84_NAMES = (WGS84, "OGC:CRS84", "urn:ogc:def:crs:OGC:1.3:CRS84", "urn:ogc:def:crs:EPSG::4326")


def parse_crs(crs: Any) -> "pyproj.CRS":
    """A CRS from an authority code, WKT, a PROJ string or whatever else pyproj takes.

    >>> parse_crs("epsg:2263").name
    'NAD83 / New York Long Island (ftUS)'
    """
    import pyproj

    try:
        with _offline():
            return pyproj.CRS.from_user_input(crs)
    except pyproj.exceptions.CRSError as error:
        raise InputError(
            f"{str(crs)[:80]!r} is not a known CRS: give a code such as EPSG:4326"
        ) from error


def in_degrees(crs: Any) -> bool:
    """Whether coordinates in this CRS are longitude and latitude in degrees."""
    if crs is None:
        return False
    if is_wgs84_name(crs):
        return True
    parsed = parse_crs(crs)
    return parsed.is_geographic and bool(
        np.isclose(parsed.axis_info[0].unit_conversion_factor, np.radians(1))
    )


def is_on_globe(crs: Any) -> bool:
    """Whether the CRS ties coordinates to the ground, unlike the local grid of a site plan."""
    return crs is not None and (is_wgs84_name(crs) or parse_crs(crs).geodetic_crs is not None)


class Reprojection:
    """Takes points from one CRS to another, east first. A point with no image becomes NaN.

    It can be pickled, and shared between threads. With no arguments it moves nothing.
    """

    def __init__(self, source: Any = None, target: Any = None) -> None:
        self._systems = source, target
        self._from_degrees = in_degrees(source)
        self._transformer = None if _same(source, target) else _transformer(source, target)

    def __call__(self, x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
        if self._transformer is None:
            return x, y
        with _offline():
            moved_x, moved_y = self._transformer.transform(x, y)
        usable = np.isfinite(moved_x) & np.isfinite(moved_y)
        if self._from_degrees:
            usable &= np.abs(x) <= 360  # PROJ would wrap a code for "missing" to a real place.
        return np.where(usable, moved_x, np.nan), np.where(usable, moved_y, np.nan)

    def __reduce__(self) -> tuple[Any, ...]:
        return Reprojection, self._systems  # pyproj's own unpickling would run with the network on.


def is_wgs84_name(crs: Any) -> bool:
    return isinstance(crs, str) and crs in _WGS84_NAMES


def _same(source: Any, target: Any) -> bool:
    if source is target or (is_wgs84_name(source) and is_wgs84_name(target)):
        return True
    return parse_crs(source).equals(parse_crs(target), ignore_axis_order=True)


def _transformer(source: Any, target: Any) -> "pyproj.Transformer":
    import pyproj

    source, target = parse_crs(source), parse_crs(target)
    try:
        with _offline():
            return pyproj.Transformer.from_crs(source, target, always_xy=True)
    except pyproj.exceptions.ProjError as error:
        raise InputError(
            f"there is no way from the CRS {source.name!r} to {target.name!r}: check ",
            Option("points_crs"),
            " and ",
            Option("zones_crs"),
        ) from error


@contextlib.contextmanager
def _offline() -> Iterator[None]:
    """A CRS can name a grid by its URL, which PROJ would fetch if PROJ_NETWORK were on."""
    from pyproj import network

    if not network.is_network_enabled():
        yield
        return
    network.set_network_enabled(False)
    try:
        yield
    finally:
        network.set_network_enabled(True)
