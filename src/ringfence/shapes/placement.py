"""Bringing points into the coordinates of zones. The points move, so edges stay as drawn.

Points that declare no CRS are taken to be in the zones' own. One rule checks that for queries,
grids and jobs. If any point lies in the zones' bounding box, all is well. If none does, the points
are refused in these cases, and in any other they are simply in no zone:

- The zones are projected, and the points are degrees that would lie in the box.
- The zones are in degrees, and the points cannot be.
- The points are a table in degrees, and the zones seem projected but have lost their CRS.

What most of the points are decides, so that a few bad rows do not. A table gets one step more:
its first rows may show that its x and y are longitude and latitude.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ringfence.coordinates.crs import MAX_LONGITUDE, CrsLike, Reprojection, in_degrees
from ringfence.coordinates.points import Points
from ringfence.core.arrays import FloatArray
from ringfence.core.threads import CHUNK
from ringfence.errors import InputError, InputWarning, Note, Option, warn_all
from ringfence.globe.antimeridian import fits_degrees, fold
from ringfence.globe.ellipsoid import EARTH, ellipsoid_of
from ringfence.globe.units import Distance
from ringfence.kernels.locate.grid_query import lookup_one
from ringfence.kernels.locate.point_census import count_by_size
from ringfence.plane.raster import PixelGrid
from ringfence.shapes.zone_map import ZoneMap

Columns = tuple[FloatArray, FloatArray]

#: How many of a table's first rows may show that it is in degrees.
SAMPLE_POINTS = 10_000
# False eastings and northings make projected coordinates at least this large. Those of a game's
# level or of an image seldom are.
_PROJECTED_SIZE = 10_000.0
# A query tries about this many of its points before it reads them all.
_PROBES = 256

_AS_THEY_ARE = Option("points_crs", "none")
_EITHER_WAY = "could be degrees, or could be in the zones' own CRS"


@dataclass(frozen=True)
class Fit:
    """How some points fit the zones. The fits of batches add up, however the rows are divided.

    Once `in_box` is true, the other fields decide nothing, and may be incomplete.
    """

    in_box: bool = False
    in_box_as_degrees: bool = False
    degrees: int = 0  # Points that could be degrees.
    others: int = 0  # Points that could not.
    large: int = 0  # Those of the others that are the size of projected coordinates.
    example: tuple[float, float] | None = None  # The first of the others.

    def __add__(self, later: "Fit") -> "Fit":
        return Fit(
            self.in_box or later.in_box,
            self.in_box_as_degrees or later.in_box_as_degrees,
            self.degrees + later.degrees,
            self.others + later.others,
            self.large + later.large,
            self.example or later.example,
        )

    @property
    def mostly_degrees(self) -> bool:
        return self.degrees >= max(self.others, 1)


@dataclass(frozen=True)
class Placement:
    """The map that a table is to be queried against, and how its points get there."""

    zones: ZoneMap
    #: The points' CRS as it was declared or guessed, if it was.
    crs: CrsLike | None = None
    #: Whether the points are longitude and latitude.
    degrees: bool = False
    move: Reprojection = field(default_factory=Reprojection)
    notes: tuple[InputWarning, ...] = ()
    #: Whether the first rows decided all this, so that the later ones must bear it out.
    is_provisional: bool = False

    def tally(self, x: FloatArray, y: FloatArray) -> Fit:
        """The fit of one batch, from its coordinates as they were read."""
        if not self.is_provisional:
            return Fit()
        if self.zones.any_in_box(x, y):
            return Fit(in_box=True)
        return _fit_of(self.zones, x, y) if self.crs is None else Fit()

    def confirm(self, fit: Fit) -> None:
        """Refuse a table whose rows, all together, rule out what its first rows suggested."""
        if self.is_provisional and self.crs is None:
            _refuse_misfit(self.zones, fit, is_table=True)
        elif self.is_provisional and fit.in_box:
            raise _doubt(_EITHER_WAY)


def place_table(
    zones: ZoneMap,
    *,
    crs: CrsLike | None,
    lonlat: bool,
    first_rows: Columns | None = None,
    distance: Distance | None = None,
) -> Placement:
    """Settle the CRSs of a job's points and zones.

    `lonlat` says that the columns are named like longitude and latitude, which makes them WGS 84
    unless there is a `crs`. With neither, `first_rows` is checked against the zones. With none of
    the three, the points are taken as they are. `distance` is the job's `max_distance`.
    """
    if crs is not None or lonlat:
        zones = _zones_for(zones, crs)
        degrees = ellipsoid_of(zones.crs).degrees_crs
        move = Reprojection(
            degrees if crs is None else crs, degrees if zones.crs is None else zones.crs
        )
        return Placement(zones, crs, crs is None or in_degrees(crs), move, tuple(move.warnings))
    zones = zones.as_declared()
    if first_rows is None:
        return Placement(zones, degrees=zones.geographic)
    return _place_by_values(zones, first_rows, distance)


def _zones_for(zones: ZoneMap, points_crs: CrsLike | None) -> ZoneMap:
    """The zones, for points on a globe. If they declare no CRS, they are in its degrees."""
    if zones.crs is None or zones.reference.is_assumed:
        body = ellipsoid_of(points_crs)
        on_earth = body == EARTH
        zones = zones.assuming_degrees() if on_earth else zones.with_options(crs=body.degrees_crs)
    _require_place_on_globe(zones)
    return zones


def _require_place_on_globe(zones: ZoneMap) -> None:
    needs_degrees = not zones.geographic and (zones.crs is None or in_degrees(zones.crs))
    if needs_degrees and not fits_degrees(zones.stored):
        raise _unplaced(zones)


def _place_by_values(zones: ZoneMap, first_rows: Columns, distance: Distance | None) -> Placement:
    fit = _fit_of(zones, *first_rows)
    are_degrees = fit.mostly_degrees and fit.in_box_as_degrees
    if are_degrees and fit.in_box:
        raise _doubt(_EITHER_WAY)
    if distance is not None and zones.may_be_degrees and fit.degrees >= fit.others:
        are_degrees = _unit_means_degrees(distance)
    if not are_degrees:
        _refuse_misfit(zones, fit, is_table=True)
        return Placement(zones, degrees=zones.geographic, is_provisional=True)
    zones, crs = zones.assuming_degrees(), ellipsoid_of(zones.crs).degrees_crs
    move = Reprojection(crs, zones.crs)
    guess = "x and y were read as longitude and latitude; ", Option("points_crs"), " changes that."
    notes = Note(*guess), *move.warnings
    return Placement(zones, crs, True, move, notes, is_provisional=zones.is_projected)


def _unit_means_degrees(distance: Distance) -> bool:
    """Where both points and zones could be degrees, a distance with a unit says that they are."""
    if distance.value and not distance.has_unit:
        metres = f"{distance.value:g}m" if distance.value < np.inf else "40000km"
        raise InputError(
            "x and y could be degrees, so ",
            Option("max_distance"),
            f" needs a unit, as in {metres}. If they are plain numbers, give ",
            _AS_THEY_ARE,
        )
    return distance.has_unit


def _fit_of(zones: ZoneMap, x: FloatArray, y: FloatArray) -> Fit:
    degrees, others, large, row = count_by_size(x, y, float(MAX_LONGITUDE), _PROJECTED_SIZE)
    as_degrees = False
    if degrees and zones.is_projected:
        rows = (np.abs(y) <= 90) & ((x != 0) | (y != 0))
        move = Reprojection(ellipsoid_of(zones.crs).degrees_crs, zones.crs)
        as_degrees = zones.any_in_box(*move(x[rows], y[rows]))
    example = (x.item(row), y.item(row)) if others else None
    return Fit(zones.any_in_box(x, y), as_degrees, degrees, others, large, example)


def _refuse_misfit(zones: ZoneMap, fit: Fit, *, is_table: bool) -> None:
    """The rule at the top of this file."""
    if fit.in_box:
        return
    if fit.mostly_degrees and fit.in_box_as_degrees:
        raise _doubt("lie far from the zones, but would lie among them as longitude and latitude")
    # Zones that merely fit degrees may be a game's level, which a point is free to leave.
    seem_degrees = zones.reference.is_assumed or (is_table and zones.may_be_degrees)
    strays = fit.large if seem_degrees else fit.others if zones.geographic else 0
    if fit.example and strays > fit.degrees:
        x, y = fit.example
        verb = "seem to be" if seem_degrees else "are"
        raise _doubt(f"such as ({x:.9g}, {y:.9g}) are not degrees, and the zones {verb}")
    if is_table and fit.mostly_degrees and zones.crs is None and not zones.reference.stays_planar:
        west, south, east, north = zones.box
        if max(west, south, -east, -north) >= _PROJECTED_SIZE:
            raise _unplaced(zones).at("x and y seem to be longitude and latitude")


def _doubt(cause: str) -> InputError:
    return InputError(
        f"x and y {cause}: name their CRS with ",
        Option("points_crs"),
        ", such as EPSG:4326, or give ",
        _AS_THEY_ARE,
        " to take them as they are",
    )


def _unplaced(zones: ZoneMap) -> InputError:
    west, south, east, north = zones.box
    return InputError(
        f"the zones run from ({west:.7g}, {south:.7g}) to ({east:.7g}, {north:.7g}), "
        "which are not degrees: name their CRS with ",
        Option("zones_crs"),
        ", or give ",
        _AS_THEY_ARE,
        " for points in the same coordinates",
    )


def place_points(zones: ZoneMap, points: Points, crs: CrsLike | None) -> Points:
    """The points of a query on `Zones`, in the zones' coordinates. `crs` is the query's option."""
    # One row with x and y, such as a game's dict, is a point and no table.
    is_declared = points.lonlat or points.crs is not None
    try:
        if crs is None and not (points.is_table and (points.shape or is_declared)):
            if zones.crs is None:
                return points
            _check_points(zones, points)
            return zones.points(points)
        move, notes = _move_for(zones, points, crs)
    except InputError as error:
        error.rename(points_crs="crs", zones_crs="crs")
        raise
    warn_all([note.rename(points_crs="crs") for note in notes], stacklevel=4)
    return zones.points(points.moved(move) if move else points)


def _move_for(
    zones: ZoneMap, points: Points, crs: CrsLike | None
) -> tuple[Reprojection, Sequence[InputWarning]]:
    """What moves a table, or points with a `crs`, to the zones, and what to tell the user."""
    if isinstance(crs, str) and crs.lower() == "none":
        return Reprojection(), ()
    if crs is None and points.crs is None and not points.lonlat:
        placement = _place_by_values(zones, _first_rows(points), None)
        placement.confirm(_total(placement.tally(x, y) for x, y in _batches(points)))
        return placement.move, placement.notes
    if crs is None:
        crs = ellipsoid_of(zones.crs).degrees_crs if points.crs is None else points.crs
        if in_degrees(crs):
            _require_place_on_globe(zones)
    elif zones.crs is None:
        raise InputError("the zones have no CRS to move points into: make them with crs=")
    move = Reprojection(crs, zones.crs)
    return move, move.warnings


def _check_points(zones: ZoneMap, points: Points) -> None:
    """Apply the rule to bare numbers or a grid. Mostly a few of the points show that they fit."""
    if isinstance(points, PixelGrid):
        _refuse_misfit(zones, _fit_of_grid(zones, points), is_table=False)
    elif not zones.any_in_box(*points.columns(0, _PROBES)):
        x, y = points.take(np.arange(0, points.size, points.size // _PROBES | 1))
        degrees, others, _, _ = count_by_size(x, y, float(MAX_LONGITUDE), _PROJECTED_SIZE)
        # If a sample is all of the zones' own kind, degrees or not, most of the points are.
        alike, unlike = (degrees, others) if zones.geographic else (others, degrees)
        if (unlike or not alike) and not zones.any_in_box(x, y):
            fit = _total(_fit_of(zones, x, y) for x, y in _batches(points))
            _refuse_misfit(zones, fit, is_table=False)


def _first_rows(points: Points) -> Columns:
    """The sample that a job would take, which leaves out rows with no x."""
    x, y = np.empty(0), np.empty(0)
    for start in range(0, points.size, SAMPLE_POINTS):
        more_x, more_y = points.columns(start, start + SAMPLE_POINTS)
        usable = np.isfinite(more_x)
        x, y = np.append(x, more_x[usable]), np.append(y, more_y[usable])
        if len(x) >= SAMPLE_POINTS:
            break
    return x[:SAMPLE_POINTS], y[:SAMPLE_POINTS]


def _batches(points: Points) -> Iterator[Columns]:
    for start in range(0, points.size, CHUNK):
        yield points.columns(start, start + CHUNK)


def _total(fits: Iterator[Fit]) -> Fit:
    total = Fit()
    for fit in fits:
        if (total := total + fit).in_box:
            break
    return total


def _fit_of_grid(zones: ZoneMap, grid: PixelGrid) -> Fit:
    """How a grid fits, judged by its extent, so that no pixel is read.

    The extent meets a box exactly if its point nearest to the middle of the box lies in it.
    """
    if not grid.size:
        return Fit()
    (left, bottom, right, top), (west, south, east, north) = grid.extent(), zones.box
    if zones.geographic and max(-left, -bottom, right, top) >= _PROJECTED_SIZE:
        # A grid in metres may surround the origin, and so the zones, with no centre among them.
        return _fit_of(zones, np.array([left, right]), np.array([bottom, top]))
    if left <= east and west <= right and bottom <= north and south <= top:
        return Fit(in_box=True)

    def nearest_to(x: FloatArray, y: FloatArray) -> Columns:
        return x.clip(left, right), y.clip(bottom, top)

    middle = np.array([west / 2 + east / 2]), np.array([south / 2 + north / 2])
    could_be_degrees = max(-left, right) <= MAX_LONGITUDE and bottom < 90 and top > -90
    if not (could_be_degrees and zones.is_projected):
        return _fit_of(zones, *nearest_to(*middle))
    x, y = Reprojection(zones.crs, ellipsoid_of(zones.crs).degrees_crs)(*middle)
    return _fit_of(zones, *nearest_to(x + np.array([0, -360, 360]), y.repeat(3)))


def check_point(zones: ZoneMap, x: float, y: float) -> None:
    """Apply the rule to one point. It is quick for a point of the same kind as the zones."""
    could_be_degrees = abs(y) <= 90 and abs(x) <= MAX_LONGITUDE
    if zones.crs is not None and could_be_degrees != zones.geographic:
        west, south, east, north = zones.box
        if not ((west <= x <= east and south <= y <= north) or math.isnan(x + y)):
            place_points(zones, Points([np.array([x]), np.array([y])], None, "point"), None)


def one_point_lookup(zones: ZoneMap) -> Callable[[float, float], int] | None:
    """A function that gives the first zone of one point, or None until the index for it is built.

    On a plane it is the kernel itself, and the caller passes a miss to `check_point`.
    """
    if (cells := zones.index.for_single_points()) is None:
        return None
    lookup = partial(lookup_one.direct, *cells.arrays)

    def geographic(x: float, y: float) -> int:
        if -180.0 <= x <= 180.0 and -90.0 <= y <= 90.0:
            return lookup(x, y)
        check_point(zones, x, y)
        return lookup(fold(np.array([x], np.float64)).item(), y)

    return geographic if zones.geographic else lookup
