"""The outline round each group of longitudes and latitudes.

The hull is the spherical convex hull, whose edges are great circles, and the rectangle and circle
are fitted round it. The area and perimeter are those of that true shape. The written outline is
densified on its outer side, so it covers every point. A group with no area is a point or a line,
and one that fits in no open hemisphere is the whole world.

A box is bounded by meridians and parallels. One whose east is less than its west crosses 180°.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ringfence.core.arrays import BoolArray, FloatArray, IntArray, ObjectArray
from ringfence.core.outlines import Outlines
from ringfence.core.ragged import Rings, offsets, owners, to_shapely
from ringfence.globe.antimeridian import WORLD
from ringfence.globe.ellipsoid import (
    Ellipsoid,
    laid_flat,
    ring_areas,
    ring_lengths,
    short_way_lengths,
    to_degrees,
    zone_areas,
)
from ringfence.globe.enclose.spherical_hulls import (
    SphericalPolygons,
    first_centres,
    fit_shapes,
    hulls_of,
    new_links,
    unit_vectors,
)
from ringfence.globe.enclose.wkb import LINE, POINT, POLYGON, interleaved, to_wkb
from ringfence.kernels.enclose.narrowest_box import MAX_SECTORS, find_boxes
from ringfence.kernels.hull.spherical_outline import (
    MARGIN,
    OutlineScratch,
    outline_arcs,
    outline_polygons,
)
from ringfence.plane.hull.carve import Erosion, carve_hulls
from ringfence.plane.hull.measures import polygon_areas, polygon_perimeters
from ringfence.plane.rtree import locate_in_zones, part_tree_of

# The share of a polygon's area that densifying may add. Half of what is promised, as it is an
# estimate, and the margin adds some.
_AREA_ERROR = 5e-5
# How far the outline of a shape with no area may stray, as a share of its perimeter.
_LINE_ERROR = 5e-6
# A sliver's perimeter gets about this many steps at most, however thin it is.
_MOST_STEPS = 2**19

# Gauss-Legendre nodes for the area of a box.
_NODES = 24
_LAST_LONGITUDE = float(np.nextafter(180, 0))
# Which vertices of a ring of seven each type writes, without and with the middles of wide sides.
_WRITTEN = np.array(
    [
        [[1, 0, 0, 0, 0, 0, 0], [1, 0, 0, 0, 0, 0, 0]],
        [[1, 0, 0, 1, 0, 0, 0], [1, 1, 0, 1, 0, 0, 0]],
        [[1, 0, 1, 1, 0, 1, 1], [1, 1, 1, 1, 1, 1, 1]],
    ],
    dtype=bool,
)

# A hull whose area in square metres is less than its perimeter times this is a line, but for the
# rounding of the map.
_LEAST_BREADTH = 1e-6
# However thin an outline is, it may stray by this share of its perimeter.
_LEAST_ERROR = 1e-9
# Degrees, about a millimetre: by how much a mended outline grows.
_GROWTH = 1e-8
# Within so many metres of its centre, a map's areas are true to a millionth. Those measured from
# the equator have too few digits for a small outline near a pole.
_FLAT_REACH = 10_000
# A centre is rounded to this many places of a degree, so that the rows' order does not move it.
_CENTRE_PLACES = 4

# The WKB, area and perimeter of each outline.
Measured = tuple[pa.Array, FloatArray, FloatArray]


def enclose_on_globe(
    x: FloatArray, y: FloatArray, starts: IntArray, shape: str, body: Ellipsoid
) -> Measured:
    """The WKB, area and perimeter of the shape round each run of points."""
    rows, bounds, places, _ = extremes_of(x, y, starts, any_width=shape == "box")
    if shape == "box":
        return _outline_boxes(bounds), *_measure_boxes(bounds, body)

    polygons, whole = hulls_of(unit_vectors(x, y), starts)
    ends = np.column_stack([bounds[:, 0], y[rows[:, 0]], bounds[:, 2], y[rows[:, 2]]]) + 0.0
    is_box, is_arc = _lines(bounds, ends, places)
    if shape == "circle":
        is_box, is_arc = places == 1, np.zeros_like(is_arc)
    if shape != "hull":
        which = np.flatnonzero(~(whole | is_box | is_arc) & (polygons.sizes > 1))
        polygons, whole = _refitted(polygons, which, fit_shapes(polygons.take(which), shape, body))
    boxes = np.flatnonzero(is_box | whole)
    arcs, rest = np.flatnonzero(is_arc & ~whole), np.flatnonzero(~(is_box | is_arc | whole))

    areas, perimeters = np.zeros((2, len(whole)))
    bounded = np.flatnonzero(~whole)
    areas[bounded], perimeters[bounded] = polygons.take(bounded).measure(body)
    areas[boxes], bounds[whole] = 0, WORLD
    if whole.any():
        areas[whole] = _measure_boxes(np.array([WORLD], float), body)[0]
    tolerances = _tolerances(areas / body.radius**2, perimeters / body.radius)
    outlines = [(rest, _outline_polygons(polygons.take(rest), tolerances[rest]))]
    if len(boxes):
        outlines.append((boxes, _outline_boxes(bounds[boxes])))
    if len(arcs):
        outlines.append((arcs, _outline_arcs(ends[arcs], tolerances[arcs])))
    return interleaved(outlines), areas, perimeters


def _lines(bounds: FloatArray, ends: FloatArray, places: IntArray) -> tuple[BoolArray, BoolArray]:
    """The groups that a point or line covers as written: straight ones, and densified arcs.

    Any other with no area becomes a very thin polygon.
    """
    west, south, east, north = bounds.T
    is_straight = (west == east) | ((south == 0) & (north == 0))
    widths = (east - west) % 360
    is_clear = (widths > 1e-9) & (widths < 180 - 1e-9) & (south > -90) & (north < 90)
    is_clear &= (ends[:, 0] < 180) & (ends[:, 2] > -180)
    return is_straight, (places == 2) & is_clear & ~is_straight


def _refitted(
    hulls: SphericalPolygons, which: IntArray, fitted: FloatArray
) -> tuple[SphericalPolygons, BoolArray]:
    """With some hulls replaced by those of the `fitted` corners, which are (3, n, sides)."""
    sizes, is_fitted = hulls.sizes, np.zeros(len(hulls.sizes), bool)
    sizes[which], is_fitted[which] = fitted.shape[2], True
    corners, is_new = np.empty((3, sizes.sum())), is_fitted.repeat(sizes)
    corners[:, is_new] = fitted.reshape(3, -1)
    corners[:, ~is_new] = hulls.corners[:, ~is_fitted.repeat(hulls.sizes)]
    return hulls_of(corners, np.append(0, sizes.cumsum()))


def _tolerances(areas: FloatArray, perimeters: FloatArray) -> FloatArray:
    """How many degrees an outline may stray on average, from measures on the unit sphere."""
    breadths = areas / np.maximum(perimeters, MARGIN)
    wanted = np.where(breadths > MARGIN, _AREA_ERROR * breadths, _LINE_ERROR * perimeters)
    return np.degrees(np.maximum(wanted, np.maximum((perimeters / _MOST_STEPS) ** 2, MARGIN / 4)))


def _outline_polygons(polygons: SphericalPolygons, tolerances: FloatArray) -> pa.Array:
    size = 2 * polygons.sizes.max(initial=0) + 4
    scratch = OutlineScratch(new_links(size), np.empty((3, size)), np.empty(size, np.int64))

    def write(first: int, out: FloatArray, sizes: IntArray) -> int:
        starts = polygons.starts[first:]
        return outline_polygons(polygons.corners, starts, tolerances[first:], scratch, out, sizes)

    return to_wkb(*_written(write, len(tolerances)), POLYGON)


def _outline_arcs(ends: FloatArray, tolerances: FloatArray) -> pa.Array:
    def write(first: int, out: FloatArray, sizes: IntArray) -> int:
        return outline_arcs(ends[first:], tolerances[first:], out, sizes)

    return to_wkb(*_written(write, len(ends)), LINE)


def _written(
    write: Callable[[int, FloatArray, IntArray], int], count: int
) -> tuple[FloatArray, IntArray]:
    """Call a kernel with ever more room, each time from the first outline that did not fit."""
    sizes = np.empty((count, 2), np.int64)
    parts: list[FloatArray] = []
    done, room = 0, 64 * count + 4096
    while done < count or not parts:
        out = np.empty((room, 2))
        more = write(done, out, sizes[done:])
        parts.append(out[: sizes[done : done + more].sum()])
        done, room = done + more, 2 * room
    return parts[0] if len(parts) == 1 else np.concatenate(parts), sizes


class Extremes(NamedTuple):
    """The outermost points of each group."""

    rows: IntArray  # West, south, east and north.
    bounds: FloatArray  # In the same order.
    places: IntArray  # How many different points there are, up to 3.
    needed: BoolArray  # The points that all this rests on, whatever others join them.


def extremes_of(x: FloatArray, y: FloatArray, starts: IntArray, *, any_width: bool) -> Extremes:
    """Without `any_width`, the bounds are the narrowest only where those are under 180° wide."""
    ends, needed = np.empty((len(starts) - 1, 5), np.int64), np.zeros(len(x), np.uint8)
    find_boxes(x, y, starts, MAX_SECTORS if any_width else 2, ends, needed)
    bounds = np.column_stack([(x, y)[side % 2][ends[:, side]] for side in range(4)])
    return Extremes(ends[:, :4], bounds + 0.0, ends[:, 4], needed.view(bool))


def _outline_boxes(bounds: FloatArray) -> pa.Array:
    """The WKB of each box: a point or a line if it has no area."""
    west, south, east, north = bounds.T
    crosses = east < west
    types = np.choose((west != east).astype(int) + (south != north), (POINT, LINE, POLYGON))
    # A point on 180° itself keeps a piece on the side where it was written.
    lefts = np.column_stack(
        [np.where(crosses, west.clip(max=_LAST_LONGITUDE), west), np.full_like(west, -180)]
    )
    rights = np.column_stack([np.where(crosses, 180, east), east.clip(min=-_LAST_LONGITUDE)])
    # An edge of over 180° could be read as going the other way round the world.
    written = _WRITTEN[types[:, None] - POINT, (rights - lefts > 180).astype(int)]
    written[~crosses, 1] = False
    rings = _box_rings(lefts, south[:, None], rights, north[:, None])
    return to_wkb(rings[written], written.sum(axis=2), types)


def _measure_boxes(bounds: FloatArray, body: Ellipsoid) -> tuple[FloatArray, FloatArray]:
    """Each area and perimeter, in metres. The sides of a box that circles the globe are none."""
    west, south, east, north = bounds.T
    widths = np.where(east < west, (180 - west) + (east + 180), east - west)
    # Integrated across the box itself, as the area from the equator has too few digits at a pole.
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    latitudes = np.radians((north + south)[:, None] + (north - south)[:, None] * nodes) / 2
    e2 = body.eccentricity_squared
    stretch = (1 - e2) * np.cos(latitudes) / (1 - e2 * np.sin(latitudes) ** 2) ** 2
    areas = body.metres_a_degree**2 * widths * (north - south) * (stretch * weights).sum(axis=1) / 2
    parallels = sum(
        ring_lengths(_as_rings(_box_rings(0, y, 1, y)), body) / 2 for y in (south, north)
    )
    meridians = ring_lengths(_as_rings(_box_rings(0, south, 0, north)), body)
    return areas, parallels * widths + meridians * (widths < 360)


def _box_rings(
    west: FloatArray | float, south: FloatArray, east: FloatArray | float, north: FloatArray
) -> FloatArray:
    w, s, e, n = np.broadcast_arrays(west, south, east, north)
    middle = (w + e) / 2
    ring = np.stack([w, s, middle, s, e, s, e, n, middle, n, w, n, w, s], axis=-1)
    return ring.reshape(*w.shape, 7, 2)


def _as_rings(rings: FloatArray) -> Rings:
    return Rings(rings.reshape(-1, 2), 7 * np.arange(len(rings) + 1))


def concave_on_globe(
    x: FloatArray, y: FloatArray, starts: IntArray, erosion: Erosion, body: Ellipsoid
) -> Measured:
    """The WKB, area and perimeter of each run of points' concave hull.

    Each is found on an azimuthal equidistant map about its own centre, in metres. Its edges are
    straight there, and are densified on the way back. Its vertices are the points as given.
    Points on a line, and those that fit in no hemisphere, get their convex hull.
    """
    hulls, whole = hulls_of(unit_vectors(x, y), starts)
    areas, perimeters = hulls.measure(body)
    has_area = extremes_of(x, y, starts, any_width=False).places > 2
    is_convex = whole | ~has_area | (areas <= _LEAST_BREADTH * perimeters)
    convex, rest = np.flatnonzero(is_convex), np.flatnonzero(~is_convex)
    outlines = []
    if len(convex):
        found = enclose_on_globe(*_chosen(x, y, starts, is_convex), "hull", body)
        wkb, areas[convex], perimeters[convex] = found
        outlines.append((convex, wkb))
    if len(rest):
        u, v, w = first_centres(hulls.take(rest))
        centres = np.degrees([np.arctan2(v, u), np.arctan2(w, np.hypot(u, v))])
        points = _chosen(x, y, starts, ~is_convex)
        found = _on_local_maps(*points, centres.round(_CENTRE_PLACES), erosion, body)
        wkb, areas[rest], perimeters[rest] = found
        outlines.append((rest, wkb))
    return interleaved(outlines), areas, perimeters


def _chosen(
    x: FloatArray, y: FloatArray, starts: IntArray, wanted: BoolArray
) -> tuple[FloatArray, FloatArray, IntArray]:
    sizes = np.diff(starts)
    rows = wanted.repeat(sizes)
    return x[rows] + 0.0, y[rows] + 0.0, offsets(sizes[wanted])


def _on_local_maps(
    x: FloatArray,
    y: FloatArray,
    starts: IntArray,
    centres: FloatArray,
    erosion: Erosion,
    body: Ellipsoid,
) -> Measured:
    geodesics, groups = body.geodesics(), owners(starts)
    canonical = _canonical_longitudes(x, y, starts)
    azimuths, _, metres = geodesics.inv(centres[0, groups], centres[1, groups], canonical, y)
    east, north = metres * np.sin(np.radians(azimuths)), metres * np.cos(np.radians(azimuths))
    carved, _ = carve_hulls(east, north, np.arange(len(x)), starts, erosion, 1)
    zones = np.arange(len(starts))
    on_maps = carved.outlines(east, north, zones)

    def unproject(points: FloatArray, rings: IntArray) -> FloatArray:
        if points is on_maps.vertices:  # These need no rounding.
            return carved.outlines(canonical, y, zones).vertices
        bearings = np.degrees(np.arctan2(*points.T))
        lon, lat = centres[:, rings]
        return np.column_stack(geodesics.fwd(lon, lat, bearings, np.hypot(*points.T))[:2])

    sizes, lengths = polygon_areas(on_maps), polygon_perimeters(on_maps)
    tolerances = np.maximum(_AREA_ERROR * sizes / lengths, _LEAST_ERROR * lengths)
    degrees = to_degrees(Rings.of(on_maps), unproject, tolerances.clip(_LEAST_BREADTH), body)
    flat = laid_flat(degrees, on_maps)
    areas = zone_areas(flat, ring_areas(Rings.of(flat), body))
    areas = np.where(np.maximum.reduceat(metres, starts[:-1]) < _FLAT_REACH, sizes, areas)
    return _covering_wkb(flat, x, y, canonical, groups), areas, short_way_lengths(degrees, body)


def _canonical_longitudes(x: FloatArray, y: FloatArray, starts: IntArray) -> FloatArray:
    """One longitude for a group's points at a pole, and one for those on ±180°: the greatest."""
    for is_alias in np.abs(x) == 180, np.abs(y) == 90:
        if is_alias.any():
            greatest = np.maximum.reduceat(np.where(is_alias, x, -180), starts[:-1])
            x = np.where(is_alias, greatest.repeat(np.diff(starts)), x)
    return x


def _covering_wkb(
    outlines: Outlines, x: FloatArray, y: FloatArray, canonical: FloatArray, groups: IntArray
) -> pa.Array:
    """Valid WKB that covers each group's points.

    A densified edge strays a little, so it may pass on the wrong side of a point or of another
    edge. Such an outline is joined to each point that it misses, and grown by a margin.
    """
    import shapely

    shapes = to_shapely(outlines)
    trees = part_tree_of(outlines)
    missed = np.flatnonzero(locate_in_zones(trees, outlines.zone_starts, x, y, groups) < 0)
    broken = np.union1d(groups[missed], np.flatnonzero(~shapely.is_valid(shapes)))
    if len(broken):
        links = _links(x[missed], y[missed], canonical[missed], shapes[groups[missed]])
        pieces = np.concatenate([shapely.make_valid(shapes[broken]), links])
        places = np.append(np.arange(len(broken)), broken.searchsorted(groups[missed]))
        order = places.argsort(kind="stable")
        joined = shapely.geometrycollections(pieces[order], indices=places[order])
        grown = shapely.buffer(joined, _GROWTH, quad_segs=1)
        shapes[broken] = shapely.normalize(shapely.intersection(grown, shapely.box(*WORLD)))
    is_whole = shapely.get_num_geometries(shapes) == 1
    shapes[is_whole] = shapely.get_geometry(shapes[is_whole], 0)
    return pa.array(shapely.to_wkb(shapely.orient_polygons(shapes)), pa.large_binary())


def _links(x: FloatArray, y: FloatArray, canonical: FloatArray, shapes: ObjectArray) -> ObjectArray:
    """The line from each point to its outline, or the point alone if they are across ±180°.

    From a pole it first runs along the edge of the world, to the longitude that the outline used.
    """
    import shapely

    via = np.where(np.abs(y) == 90, canonical, x)
    points, beyond = shapely.points(via, y), shapely.points(via - np.copysign(360, via), y)
    is_joined = shapely.distance(points, shapes) <= shapely.distance(beyond, shapes)
    ends = shapely.get_coordinates(shapely.shortest_line(points, shapes)).reshape(-1, 2, 2)
    ends[~is_joined, 1] = ends[~is_joined, 0]
    return shapely.linestrings(np.concatenate([np.column_stack([x, y])[:, None], ends], axis=1))
