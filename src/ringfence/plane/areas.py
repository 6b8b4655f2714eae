"""The area of what `covers` reports, also where rings cross themselves and parts overlap."""

from typing import NamedTuple

import numpy as np

from ringfence.cells.geometry.geometries import outlines_from_shapely
from ringfence.core.arrays import BoolArray, FloatArray, IntArray, ObjectArray, frozen
from ringfence.core.outlines import Outlines
from ringfence.core.ragged import Rings, reduce_runs, take_zones, to_shapely
from ringfence.kernels.measure.area import KEY_WORDS, fill_areas
from ringfence.kernels.measure.centroid import fill_lengths
from ringfence.plane.rtree import locate_in_zones, part_tree_of


class Areas(NamedTuple):
    """Each zone's area, and its rank from the smallest up. Equal areas share a rank."""

    values: FloatArray
    ranks: IntArray


def planar_areas(outlines: Outlines) -> Areas:
    """Exact, but for the places where a zone's edges cross, which are rounded."""
    simple, was_tangled = untangled(outlines)
    values, keys = shoelace(Rings.of(simple), simple.part_starts[simple.zone_starts])
    doubt = np.zeros(len(values))
    if was_tangled.any():
        reach = zone_totals(np.maximum, np.abs(outlines.vertices).max(axis=1), outlines)
        length = zone_totals(np.add, np.abs(Rings.of(outlines).steps()).sum(axis=1), outlines)
        with np.errstate(over="ignore", invalid="ignore"):
            doubt[was_tangled] = (np.spacing(reach) * length)[was_tangled]
    return ranked(values, doubt, keys)


def shoelace(rings: Rings, starts: IntArray) -> tuple[FloatArray, IntArray]:
    """The area of each run of closed rings, whose holes wind against their shells; and keys that
    sort as the exact areas do."""
    areas, keys = np.empty(len(starts) - 1), np.empty((len(starts) - 1, KEY_WORDS), np.int64)
    fill_areas(rings.vertices, rings.starts, starts, areas, keys)
    return areas, keys


def perimeters(rings: Rings, starts: IntArray) -> FloatArray:
    """The length of each run of closed rings."""
    lengths = np.empty(len(starts) - 1)
    fill_lengths(rings.vertices, rings.starts, starts, lengths)
    return lengths


def ranked(values: FloatArray, doubt: FloatArray, keys: IntArray | None = None) -> Areas:
    """Rank areas that rounding may have moved by `doubt`. Where it could, it decides nothing."""
    order = np.argsort(values, kind="stable") if keys is None else np.lexsort(keys.T[::-1])
    room = doubt[order][1:] + doubt[order][:-1]
    with np.errstate(invalid="ignore"):
        is_larger = np.diff(values[order]) > room
    if keys is not None:
        is_larger |= (room == 0) & np.diff(keys[order], axis=0).any(axis=1)
    ranks = np.zeros(len(values), np.int64)
    ranks[order[1:]] = np.cumsum(is_larger)
    return Areas(frozen(values), frozen(ranks))


def zone_totals(reducer: np.ufunc, values: FloatArray, outlines: Outlines) -> FloatArray:
    """Reduce one value a vertex over each zone."""
    starts = outlines.ring_starts[outlines.part_starts[outlines.zone_starts]]
    return reduce_runs(reducer, values, starts, 0)


def untangled(outlines: Outlines) -> tuple[Outlines, BoolArray]:
    """The same regions as parts that do not overlap, with shells counter-clockwise and holes
    clockwise; and which zones had to be taken apart for that."""
    import shapely

    with np.errstate(all="ignore"):
        shapes = to_shapely(outlines)
        tangled = ~shapely.is_valid(shapes)
        if not tangled.any() and np.diff(outlines.ring_starts).all():  # Only the windings change.
            vertices = shapely.get_coordinates(shapely.orient_polygons(shapes))
            return outlines._replace(vertices=frozen(vertices)), tangled
        if tangled.any():
            shapes[tangled] = _covered_faces(take_zones(outlines, np.flatnonzero(tangled)))
        return outlines_from_shapely(shapely.orient_polygons(shapes)), tangled


def _covered_faces(outlines: Outlines) -> ObjectArray:
    """Of the faces into which each zone's edges cut the plane, those that the zone covers."""
    import shapely

    networks = shapely.union_all(shapely.boundary(to_shapely(outlines))[:, None], axis=1)
    faces, zones = shapely.get_parts(shapely.polygonize(networks[:, None]), return_index=True)
    spots = shapely.point_on_surface(faces)
    trees = part_tree_of(outlines)
    x, y = shapely.get_x(spots), shapely.get_y(spots)
    covered = locate_in_zones(trees, outlines.zone_starts, x, y, zones) > 0
    regions = np.full(outlines.zone_count, shapely.MultiPolygon())
    if covered.any():
        shapely.multipolygons(faces[covered], indices=zones[covered], out=regions)
    return regions
