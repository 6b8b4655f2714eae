"""Outlines for features that are circles or closed lines, or whose edges are geodesics.

A circle's radius comes from an option, or from a field of the features.

A great circle or a geodesic becomes a chain of edges that are straight in degrees. Each edge is
halved until its middle is within the tolerance of the true path. Neighbours cut a shared edge at
the same points, so no gap opens between them. An edge between antipodes is refused. The paths are
pyproj's, from Karney, "Algorithms for geodesics", Journal of Geodesy 87 (2013).
"""

import re
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from ringfence.cells.geometry.features import Features, with_closed_lines, with_lines_or_points
from ringfence.coordinates.crs import (
    MAX_LONGITUDE,
    WGS84,
    CrsLike,
    Reprojection,
    in_degrees,
    is_on_globe,
    parse_crs,
)
from ringfence.core.arrays import BoolArray, FloatArray, IntArray
from ringfence.core.lines import AREA, POINT, ring_dimensions
from ringfence.core.outlines import Outlines, check_limits, make_outlines, overall_bounds
from ringfence.core.ragged import Rings, assemble, owners, reduce_runs, ring_zones
from ringfence.errors import InputError, Note, Option, counted, zone_error
from ringfence.globe.antimeridian import Way, box_fits_degrees, fits_degrees
from ringfence.globe.circles import SIDES, geodesic_circles, planar_circles
from ringfence.globe.ellipsoid import Ellipsoid, ellipsoid_of, short_way
from ringfence.globe.units import METRES, parse_distance

if TYPE_CHECKING:
    import pyarrow as pa

#: The option `geographic` of `read_zones`.
Geographic = bool | Literal["declared"] | None

_UNIT_WORD = re.compile(
    r"(?i)(?:(?P<km>kilomet(?:er|re))|(?P<m>met(?:er|re))|(?P<ft>feet|foot)|(?P<mi>mile)"
    r"|(?P<yd>yard))s?$"
)
_NUMBER_AND_UNIT = r"(?s)^(?P<number>(?:.*[\d.]|inf)?)\s*(?P<unit>.*)$"
_NO_VALUE = r"^(|null|na|#?n/a|nan|none|\\n)$"

TOLERANCE = 10.0  # Metres by which a chain of edges may stray from its geodesic.
# An edge that crosses the equator bows both ways, and may be true at its middle alone. Over this
# many degrees, such an edge strays by under a metre.
_LONGEST_STEP = 1.0
_ANTIPODAL = 180 - 1e-6


class Radii(NamedTuple):
    """One a feature, or NaN. With a unit, they are in metres."""

    values: FloatArray
    has_unit: bool
    source: str


def draw_features(
    features: Features,
    *,
    crs: CrsLike | None = None,
    radius: float | str | None = None,
    geographic: Geographic = None,
    antimeridian: Way = None,
    mixed: bool = False,
) -> tuple[Features, Way]:
    """Features whose outlines are all that they cover, and the way that their long edges go.

    The options are those of `read_zones`. With `mixed`, closed lines stay lines.
    """
    features = features if crs is None else features._replace(crs=crs)
    features = features if mixed else with_closed_lines(features)
    if radius is not None and features.points is None:
        raise InputError(Option("radius"), " makes circles of points, and there are none")
    radii = None if features.points is None else _read_radii(features, radius)
    if radii is None:
        features = with_lines_or_points(features)
    if features.edges != "planar" and (ring_dimensions(features.outlines) > POINT).any():
        features, antimeridian = _with_geodesic_edges(features), "short"
    if radii is not None and features.points is not None:
        features = _with_circles(features, features.points, radii, geographic)
    return features, antimeridian


def _with_geodesic_edges(features: Features) -> Features:
    crs = features.crs or WGS84
    if not (in_degrees(crs) and fits_degrees(features.outlines)):
        raise InputError(f"its edges are declared {features.edges}, but it is not in degrees")
    body = ellipsoid_of(crs)
    is_sphere = features.edges == "spherical"
    outlines = _densify(features.outlines, body._replace(flattening=0) if is_sphere else body)
    if features.oriented and (ring_dimensions(outlines) == AREA).any():
        _refuse_inside_out(outlines)
    paths = "great circles" if is_sphere else "geodesics"
    note = Note(f"The zones' edges are {paths}, which are followed to within {TOLERANCE:g} m.")
    return features._replace(outlines=outlines, crs=crs, edges="planar").noting(note)


def _with_circles(
    features: Features, points: FloatArray, radii: Radii, geographic: Geographic
) -> Features:
    rows = np.flatnonzero(np.isfinite(points).all(axis=1) & ~np.isnan(radii.values))
    centers, sizes = np.ascontiguousarray(points[rows]), radii.values[rows]
    if not len(rows) and not features.has_polygons:
        raise InputError("it has no polygons, and no point with a radius")
    check_limits(vertices=len(features.outlines.vertices) + (SIDES + 1) * len(rows))
    if np.isinf(sizes).any():
        raise InputError("a radius is infinite, which is over the limit")
    crs = _globe_crs(features, centers, radii.has_unit, geographic)
    rings = planar_circles(centers, sizes) if crs is None else _on_globe(centers, sizes, rows, crs)
    unit = "the coordinates' own units" if crs is None else "metres"
    source = radii.source if radii.has_unit else f"{radii.source}, in {unit}"
    note = Note(f"Made {counted(len(rows), 'circle')}, with the radius from {source}.")
    outlines = _with_rings(features.outlines, rings, rows)
    every = np.full_like(points, np.nan)
    every[rows] = centers
    return features._replace(outlines=outlines, crs=crs or features.crs, centers=every).noting(note)


def _globe_crs(
    features: Features, centers: FloatArray, has_unit: bool, geographic: Geographic
) -> CrsLike | None:
    """The CRS in which the circles are geodesic, or None if they are on a plane."""
    fit = fits_degrees(features.outlines) and box_fits_degrees(overall_bounds(centers))
    if features.crs is not None and is_on_globe(features.crs):
        if has_unit or geographic is not False or not in_degrees(features.crs):
            return features.crs
    elif features.crs is None and fit and geographic is not False:
        if geographic == "declared" and not has_unit:
            raise InputError(
                "a radius could be in metres or in the units of x and y: say which with ",
                Option("zones_crs", WGS84),
                " or ",
                Option("points_crs", "none"),
            )
        return WGS84
    if has_unit:
        raise InputError(
            "a radius with a unit needs a CRS on the globe: give ", Option("zones_crs")
        )
    return None


def _on_globe(centers: FloatArray, metres: FloatArray, zones: IntArray, crs: CrsLike) -> Rings:
    body = ellipsoid_of(crs)
    largest = 1.5 * body.radius  # Past a quarter of the way round, a ring's inside is in doubt.
    for row in np.flatnonzero(metres > largest)[:1]:
        raise zone_error(zones[row], f"has a radius over the limit of {largest:,.0f} m")
    # On the CRS's own datum, the way there and back loses nothing to a datum shift.
    degrees = crs if in_degrees(crs) else parse_crs(crs).geodetic_crs
    degrees = degrees if in_degrees(degrees) else body.degrees_crs
    lonlat = np.column_stack(Reprojection(crs, degrees)(*centers.T))
    for row in np.flatnonzero(~(np.abs(lonlat) <= (MAX_LONGITUDE, 90)).all(axis=1))[:1]:
        raise zone_error(zones[row], f"has its centre off the globe: {centers[row].tolist()}")
    rings = geodesic_circles(lonlat, metres, body)
    return Rings(np.column_stack(Reprojection(degrees, crs)(*rings.vertices.T)), rings.starts)


def _with_rings(outlines: Outlines, rings: Rings, zones: IntArray) -> Outlines:
    """The outlines, with one ring for each of these zones, which have none."""
    parts = np.concatenate([owners(outlines.part_starts), zones])
    every = np.concatenate([ring_zones(outlines), zones])
    return assemble(Rings.joined([Rings.of(outlines), rings]), parts, every, outlines.zone_count)


def _read_radii(features: Features, radius: float | str | None) -> Radii | None:
    """From the option, which is a field's name or a distance, or else from a `radius` field."""
    table = features.attributes
    names = [] if table is None else table.column_names
    wanted = "radius" if radius is None else str(radius)
    fitting = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    if fitting and isinstance(radius, str | None):
        name = wanted if wanted in fitting else fitting[0]
        return _field_radii(features, name, strict=radius is not None)
    if radius is None:
        return None
    if isinstance(radius, str) and not re.match(r"\s*([-+.\d]|inf$)", radius):
        fields = ", ".join(repr(name[:40]) for name in names[:12]) or "none"
        raise InputError(
            Option("radius", radius), f" is neither a distance nor a field. The fields are {fields}"
        )
    value, has_unit = parse_distance(radius, option="radius")
    return Radii(np.full(features.outlines.zone_count, value), has_unit, str(radius))


def _field_radii(features: Features, name: str, *, strict: bool) -> Radii | None:
    """A field that was not asked for may mean something else, so its words are passed over."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from ringfence.cells.columns import flat_cells, holds_text
    from ringfence.cells.numbers import MARKS, Notation, to_floats

    table = features.attributes
    assert features.points is not None and table is not None
    column = table.column(table.column_names.index(name))
    if pa.types.is_nested(column.type):
        column = pa.nulls(len(column))
    text = pc.utf8_trim_whitespace(flat_cells(column).cast(pa.large_string()))
    is_blank = pc.match_substring_regex(text, _NO_VALUE, ignore_case=True)
    text = pc.if_else(pc.or_(is_blank, np.isnan(features.points).any(axis=1)), None, text)
    for other in table.column_names:
        if re.fullmatch(rf"(?i){re.escape(name)}[ _]?units?", other):
            units = flat_cells(table[other]).cast(text.type).fill_null("")
            text = pc.binary_join_element_wise(text, units, pa.scalar("", text.type))

    numbers, units = pc.extract_regex(text.fill_null(""), _NUMBER_AND_UNIT).flatten()
    has_commas = holds_text(column.type) and _has_decimal_commas(table)
    try:
        values = to_floats(numbers, MARKS[","] if has_commas else Notation())
    except InputError:
        cause = "a comma that could be a decimal mark or between thousands: write 1.5 or 1500"
        raise InputError(f"the field {name!r} has {cause}") from None
    words = re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name.strip(" )]"))
    named = _metres_in(words[-1]) if len(words) > 1 else None  # As in `Radius (miles)`.
    units = units.dictionary_encode()
    scales = [_metres_in(unit) if unit else named or 1 for unit in units.dictionary.to_pylist()]
    values = values * np.array(scales, np.float64)[units.indices.to_numpy()]

    for cell in text.filter(~(values >= 0)).drop_null().unique().to_pylist():
        if strict or re.match(r"[-+.\d]", cell):
            raise InputError(
                f"the field {name!r} holds {cell[:40]!r}, which is no radius such as 500 or 1.5km"
            )
    if not strict and np.isnan(values).all():
        return None
    has_unit = bool(named) or any(units.filter(values >= 0).unique().to_pylist())
    return Radii(values, has_unit, f"the field {name!r}")


def _has_decimal_commas(table: "pa.Table") -> bool:
    """Whether two columns, such as the coordinates, show that 2.000 is two thousand."""
    from ringfence.cells.columns import is_text
    from ringfence.cells.numbers import Notation, notation_of

    texts = [column[:100] for column in table.columns if is_text(column.type)]
    return sum(bool(notation_of(cells, otherwise=Notation()).comma) for cells in texts) >= 2


def _metres_in(unit: str) -> float | None:
    """The length of a unit, given by its symbol or its name."""
    word = _UNIT_WORD.fullmatch(unit.strip())
    return METRES.get(str(word.lastgroup) if word else unit.strip().lower())


def _densify(outlines: Outlines, body: Ellipsoid) -> Outlines:
    """Outlines within `TOLERANCE` of the shortest paths on `body` between these vertices.

    Every vertex is kept as it is. Edges that cross 180° are to be taken the short way.
    """
    vertices, starts = rings = Rings.of(outlines)
    edges = np.flatnonzero(rings.edge_starts())
    lengths = degrees_apart(vertices[edges], vertices[edges + 1])
    for edge in edges[lengths > _ANTIPODAL][:1]:
        zone = ring_zones(outlines)[np.searchsorted(starts, edge, "right") - 1]
        raise zone_error(zone, "has an edge between antipodes, which has no shortest path")
    check_limits(vertices=int(lengths.sum() / _LONGEST_STEP))
    while len(edges):
        first, second = vertices[edges], vertices[edges + 1]
        middles = _middles(first, second, body)
        bowed = _is_bowed(first, second, middles, body)
        edges = edges[bowed]
        check_limits(vertices=len(vertices) + len(edges))
        vertices = np.insert(vertices, edges + 1, middles[bowed], axis=0)
        starts = starts + np.searchsorted(edges, starts)
        edges = ((edges + np.arange(len(edges)))[:, None] + [0, 1]).ravel()
    return make_outlines(vertices, starts, outlines.part_starts, outlines.zone_starts)


def _refuse_inside_out(outlines: Outlines) -> None:
    """Refuse densified outlines if the left of any shell is the larger side of the globe."""
    shells = Rings.of(outlines).take(outlines.part_starts[:-1])
    east, north = shells.steps().T
    east = short_way(east)
    heights = np.sin(np.radians(shells.vertices[:, 1] + north / 2))
    turns = np.round(reduce_runs(np.add, east, shells.starts, 0) / 360)
    # The area on the left, in a unit of which the sphere has 720. It is negative for the outside.
    left = 360 * np.abs(turns) - reduce_runs(np.add, east * heights, shells.starts, 0)
    for part in np.flatnonzero((left < -1e-9) | ((turns != 0) & (left > 360)))[:1]:
        zone = np.searchsorted(outlines.zone_starts, part, "right") - 1
        raise zone_error(
            zone,
            "runs clockwise, and the declared orientation makes it the rest of the "
            "globe: reverse its ring, or split it into parts smaller than a hemisphere",
        )


def _middles(first: FloatArray, second: FloatArray, body: Ellipsoid) -> FloatArray:
    # Neighbours walk a shared edge opposite ways, and must cut it at the very same points.
    swap = (first[:, :1] > second[:, :1]) | (
        (first[:, :1] == second[:, :1]) & (first[:, 1:] > second[:, 1:])
    )
    start, end = np.where(swap, second, first), np.where(swap, first, second)
    geodesics = body.geodesics()
    azimuths, _, metres = geodesics.inv(*start.T, *end.T)
    middles = np.column_stack(geodesics.fwd(start[:, 0], start[:, 1], azimuths, metres / 2)[:2])
    # Rounding must not push an edge along 180° to the other side of the map.
    middles[:, 0] = np.where(start[:, 0] == end[:, 0], start[:, 0], middles[:, 0])
    return middles


def _is_bowed(
    first: FloatArray, second: FloatArray, middles: FloatArray, body: Ellipsoid
) -> BoolArray:
    step = second - first
    step[:, 0] = short_way(step[:, 0])
    # Half the tolerance, as the middle need not be where an edge strays most.
    strays = degrees_apart(first + step / 2, middles) * body.metres_a_degree > TOLERANCE / 2
    return strays | (degrees_apart(first, second) > _LONGEST_STEP)


def degrees_apart(first: FloatArray, second: FloatArray) -> FloatArray:
    """The angles between places on a sphere, by the haversine formula."""
    (x1, y1), (x2, y2) = np.radians(first).T, np.radians(second).T
    haversine = np.sin((y2 - y1) / 2) ** 2 + np.cos(y1) * np.cos(y2) * np.sin((x2 - x1) / 2) ** 2
    return np.degrees(2 * np.arcsin(np.sqrt(haversine.clip(0, 1))))
