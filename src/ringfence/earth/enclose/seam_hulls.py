"""The hulls of many groups as rings and as geometry, in two pieces where they cross 180°."""

import numpy as np

from ringfence.geometry.core.arrays import BoolArray, FloatArray, IntArray, ObjectArray
from ringfence.geometry.core.ragged import Rings, offsets, owners
from ringfence.geometry.hull.grouped import convex_hulls

_NUDGE = 1e-12  # Degrees: many times what rounding can move the middle of an edge.


def hull_rings(points: FloatArray, codes: IntArray) -> Rings:
    """The corners of each group's hull as an open ring, in the order of the groups' codes."""
    hulls = convex_hulls(points, groups=codes)
    return Rings(points[hulls.indices], hulls.starts).take(np.argsort(hulls.labels))


def box_corners(
    west: FloatArray, east: FloatArray, south: FloatArray, north: FloatArray
) -> tuple[FloatArray, IntArray]:
    """Four points for each box, and the box that each belongs to."""
    corners = np.column_stack([west, south, east, south, east, north, west, north])
    return corners.reshape(-1, 2), np.repeat(np.arange(len(west)), 4)


def crosses_seam(x: FloatArray, codes: IntArray) -> tuple[BoolArray, FloatArray, FloatArray]:
    """Whether each group is narrower across 180° than across 0°, and its west and east ends."""

    def least(values: FloatArray) -> FloatArray:
        result = np.full(codes.max() + 1, np.inf)
        np.minimum.at(result, codes, values)
        return result

    west, east = least(x), -least(-x)
    far_west, far_east = least(np.where(x >= 0, x, np.inf)), -least(np.where(x < 0, -x, np.inf))
    crossing = (west < 0) & (east >= 0) & (far_east + 360 - far_west < east - west)
    return crossing, np.where(crossing, far_west, west), np.where(crossing, far_east, east)


def geometries_of(rings: Rings) -> ObjectArray:
    """A point, a line or a polygon for each open ring, by its number of corners."""
    import shapely

    geometries = np.empty(len(rings.sizes), dtype=object)
    points, lines, areas = (np.flatnonzero(np.minimum(rings.sizes, 3) == n) for n in (1, 2, 3))
    geometries[points] = shapely.points(rings.take(points).vertices)
    geometries[lines] = shapely.linestrings(rings.take(lines).vertices.reshape(-1, 2, 2))
    shells = rings.take(areas).closed()
    geometries[areas] = shapely.from_ragged_array(
        shapely.GeometryType.POLYGON, shells.vertices, (shells.starts, np.arange(len(areas) + 1))
    )
    return geometries


def split_hulls(
    unrolled: Rings, points: FloatArray, codes: IntArray, crossing: BoolArray
) -> ObjectArray:
    """The geometry of each group, from its hull in 0..360 if it is `crossing`, else in -180..180.

    Each side of 180° gets the hull of its own points and of the places where the whole hull meets
    that meridian. So it covers its points exactly, however those places were rounded.
    """
    if not crossing.any():
        return geometries_of(_with_short_edges(unrolled))
    latitudes, groups = _seam_latitudes(unrolled, crossing)
    sides = [np.column_stack([np.full(len(groups), x), latitudes]) for x in (180.0, -180.0)]
    halves = 2 * codes + (crossing[codes] & (points[:, 0] < 0))
    pieces = np.concatenate([halves, 2 * groups, 2 * groups + 1])
    rings, pieces = hull_rings(np.concatenate([points, *sides]), pieces), np.unique(pieces)

    # A group that only touches 180° needs no piece on the far side.
    west, east = unrolled.extent(unrolled.vertices[:, 0])
    group = pieces // 2
    has_west = crossing & (east > 180)
    needed = np.where(pieces % 2, has_west[group], (west < 180)[group] | ~has_west[group])
    geometries = geometries_of(_with_short_edges(rings.take(np.flatnonzero(needed))))
    return _paired(geometries, offsets(np.bincount(group[needed])))


def _seam_latitudes(rings: Rings, crossing: BoolArray) -> tuple[FloatArray, IntArray]:
    """Where the crossing hulls meet longitude 180, and whose each place is."""
    group = owners(rings.starts)
    (x, y), (next_x, next_y) = rings.vertices.T, rings.vertices[rings.neighbours()[1]].T
    on = crossing[group] & (x == 180)
    over = crossing[group] & (np.minimum(x, next_x) < 180) & (np.maximum(x, next_x) > 180)
    over &= (rings.sizes[group] > 2) | (x < 180)  # A line meets it once.
    between = y[over] + (180 - x[over]) / (next_x - x)[over] * (next_y - y)[over]
    return np.concatenate([y[on], between.clip(-90, 90)]), np.concatenate([group[on], group[over]])


def _with_short_edges(rings: Rings) -> Rings:
    """Halve each edge of over 180°, which a reader could take the other way round the world."""
    ends = rings.vertices[rings.neighbours()[1]]
    east, north = (ends - rings.vertices).T
    group = owners(rings.starts)
    long = np.flatnonzero((np.abs(east) > 180) & (rings.sizes[group] > 2))
    middles = (rings.vertices[long] + ends[long]) / 2
    # The rings run counter-clockwise, so outwards is south of an edge that runs east.
    outwards = np.where(north[long] == 0, 0, -np.sign(east[long]))
    middles[:, 1] = (middles[:, 1] + _NUDGE * outwards).clip(-90, 90)
    sizes = rings.sizes + np.bincount(group[long], minlength=len(rings.sizes))
    return Rings(np.insert(rings.vertices, long + 1, middles, axis=0), offsets(sizes))


def _paired(pieces: ObjectArray, starts: IntArray) -> ObjectArray:
    """One geometry from each run of one or two pieces."""
    import shapely

    result = pieces[starts[:-1]]
    split = np.flatnonzero(np.diff(starts) == 2)
    pairs = pieces[starts[split, None] + (0, 1)]
    kinds = shapely.get_dimensions(pairs).sum(axis=1)
    joiners = {
        2: shapely.multilinestrings,
        3: shapely.geometrycollections,
        4: shapely.multipolygons,
    }
    for kind, join in joiners.items():
        result[split[kinds == kind]] = join(pairs[kinds == kind])
    return result
