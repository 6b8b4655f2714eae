"""The concave hull of each group of longitudes and latitudes.

Each is found on an azimuthal equidistant map about its own centre, in metres. Its edges are
straight there, and are densified on the way back. Its vertices are the points as they were given.
"""

import numpy as np
import pyarrow as pa

from ringfence.core.arrays import BoolArray, FloatArray, IntArray, ObjectArray
from ringfence.core.outlines import Outlines
from ringfence.core.ragged import Rings, offsets, owners, to_shapely
from ringfence.globe.antimeridian.cut import WORLD
from ringfence.globe.ellipsoid import (
    Ellipsoid,
    laid_flat,
    ring_areas,
    short_way_lengths,
    to_degrees,
    zone_areas,
)
from ringfence.globe.enclose.boxes import extremes_of
from ringfence.globe.enclose.local_projection import first_centres
from ringfence.globe.enclose.on_globe import enclose_on_globe
from ringfence.globe.enclose.spherical_hulls import hulls_of, unit_vectors
from ringfence.globe.enclose.wkb import interleaved
from ringfence.kernels.hull.uncovered import list_uncovered
from ringfence.plane.hull.carve import Erosion, carve_hulls
from ringfence.plane.hull.measures import polygon_areas, polygon_perimeters
from ringfence.plane.rtree import part_tree_of

# The share of its area by which densifying may change an outline.
_AREA_ERROR = 5e-5
# A hull whose area in square metres is less than its perimeter times this is a line, but for the
# rounding of the map.
_LEAST_BREADTH = 1e-6
# However thin an outline is, it may stray by this share of its perimeter.
_LEAST_ERROR = 1e-9
# Degrees, about a millimetre: by how much a mended outline grows.
_MARGIN = 1e-8
# Within so many metres of its centre, a map's areas are true to a millionth. Those measured from
# the equator have too few digits for a small outline near a pole.
_FLAT_REACH = 10_000
# A centre is rounded to this many places of a degree, so that the rows' order does not move it.
_CENTRE_PLACES = 4

Measured = tuple[pa.Array, FloatArray, FloatArray]


def concave_on_globe(
    x: FloatArray, y: FloatArray, starts: IntArray, erosion: Erosion, body: Ellipsoid
) -> Measured:
    """The WKB, area and perimeter of each run of points' concave hull.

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
    return _written(flat, x, y, canonical, groups), areas, short_way_lengths(degrees, body)


def _canonical_longitudes(x: FloatArray, y: FloatArray, starts: IntArray) -> FloatArray:
    """One longitude for a group's points at a pole, and one for those on ±180°: the greatest."""
    for is_alias in np.abs(x) == 180, np.abs(y) == 90:
        if is_alias.any():
            greatest = np.maximum.reduceat(np.where(is_alias, x, -180), starts[:-1])
            x = np.where(is_alias, greatest.repeat(np.diff(starts)), x)
    return x


def _written(
    outlines: Outlines, x: FloatArray, y: FloatArray, canonical: FloatArray, groups: IntArray
) -> pa.Array:
    """Valid WKB that covers each group's points.

    A densified edge strays a little, so it may pass on the wrong side of a point or of another
    edge. Such an outline is joined to each point that it misses, and grown by a margin.
    """
    import shapely

    shapes = to_shapely(outlines)
    missed, trees = np.empty(len(x), np.int64), part_tree_of(outlines)
    missed = missed[: list_uncovered(trees, outlines.zone_starts, x, y, groups, missed)]
    broken = np.union1d(groups[missed], np.flatnonzero(~shapely.is_valid(shapes)))
    if len(broken):
        links = _links(x[missed], y[missed], canonical[missed], shapes[groups[missed]])
        pieces = np.concatenate([shapely.make_valid(shapes[broken]), links])
        places = np.append(np.arange(len(broken)), broken.searchsorted(groups[missed]))
        order = places.argsort(kind="stable")
        joined = shapely.geometrycollections(pieces[order], indices=places[order])
        grown = shapely.buffer(joined, _MARGIN, quad_segs=1)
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
