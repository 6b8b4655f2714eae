"""Walls: the outline of what a zone covers.

A stretch of edge with the zone on both sides, as one inside another part or between two parts, is
no wall. One with the zone on neither side is a wall, since a ring with no area covers its outline.
A zone of one ring is never looked at: each of its edges is a wall, also where it crosses itself.
"""

import numpy as np

from ringfence.cells.geometry.geometries import outlines_from_shapely
from ringfence.core.arrays import FloatArray, IntArray, ObjectArray
from ringfence.core.lazy import delaying_fork
from ringfence.core.outlines import Outlines, bounds_of_runs
from ringfence.core.ragged import Rings, assemble, offsets, owners, ring_zones, spread, take_zones
from ringfence.kernels.boundary.nearest_point import fill_nearest_edges
from ringfence.plane import overlay
from ringfence.plane.rtree import EdgeTree


def walls_of(outlines: Outlines) -> Outlines:
    """The same zones, with rings that are just their walls. A valid zone keeps its rings, and if
    all do, the result is `outlines` itself. New vertices are rounded once."""
    if len(outlines.ring_starts) <= 2:
        return outlines
    several = np.flatnonzero(np.diff(outlines.part_starts[outlines.zone_starts]) > 1)
    if not len(several) or not len(zones := overlay.invalid_zones(outlines, several)):
        return outlines
    unit, exponents = overlay.near_one(take_zones(outlines, zones))
    with delaying_fork():
        walls = _dissolved(unit)
    # Where noding fails, GEOS snaps vertices together, and a zone that is only a few floats wide
    # can collapse. Its own edges are then nearer the truth.
    kept = np.flatnonzero(_spans(walls) >= _spans(unit) / 2)
    walls = overlay.scaled(take_zones(walls, kept), exponents[kept])
    return overlay.with_zones(outlines, zones[kept], walls)


def _spans(outlines: Outlines) -> FloatArray:
    """The longer side of each zone's box, or -inf if it is empty."""
    bounds = bounds_of_runs(outlines.vertices, overlay.vertex_starts(outlines))
    return (bounds[:, 2:] - bounds[:, :2]).max(axis=1)


def _dissolved(outlines: Outlines) -> Outlines:
    """Each zone's area, and then a part for each stretch or point that it covers beyond that."""
    faces, networks = overlay.covered_faces(outlines)
    shapes = overlay.merged(faces)
    areas = outlines_from_shapely(shapes)
    starts, ends, zones = _left_over(outlines, networks, shapes)
    flat = Rings(np.hstack([starts, ends, starts]).reshape(-1, 2), 3 * np.arange(len(zones) + 1))
    parts = np.append(owners(areas.part_starts), len(areas.part_starts) + np.arange(len(zones)))
    rings = Rings.joined([Rings.of(areas), flat])
    return assemble(rings, parts, np.append(ring_zones(areas), zones), outlines.zone_count)


def _left_over(
    outlines: Outlines, networks: ObjectArray, shapes: ObjectArray
) -> tuple[FloatArray, FloatArray, IntArray]:
    """The two ends and the zone of each edge or lone point that is outside its zone's shape."""
    import shapely

    (left, right), (bottom, top) = map(Rings.of(outlines).extent, outlines.vertices.T)
    is_point = (left == right) & (bottom == top)
    points = outlines.vertices[outlines.ring_starts[:-1][is_point]]
    point_zones = ring_zones(outlines)[is_point]
    with np.errstate(all="ignore"):
        is_lone = ~shapely.intersects_xy(shapes[point_zones], *points.T)
        lines, zones = shapely.get_parts(shapely.difference(networks, shapes), return_index=True)
    vertices, line = shapely.get_coordinates(lines, return_index=True)
    starts = np.flatnonzero(line[1:] == line[:-1])
    return (
        np.vstack([vertices[starts], points[is_lone]]),
        np.vstack([vertices[starts + 1], points[is_lone]]),
        np.append(zones[line[starts]], point_zones[is_lone]),
    )


def edge_rows(outlines: Outlines) -> IntArray:
    """For each vertex, the row in its zone's `edges` of the edge that it starts."""
    if len(outlines.ring_starts) == 2:
        return np.arange(len(outlines.vertices))
    sizes = Rings.of(outlines).sizes
    first_edges = offsets(np.maximum(sizes - 1, 0))
    zone_edges = first_edges[outlines.part_starts[outlines.zone_starts[ring_zones(outlines)]]]
    return spread(first_edges[:-1] - zone_edges, sizes)


def source_rows(walls: Outlines, source: Outlines) -> IntArray:
    """`edge_rows` for `walls_of(source)`, naming the edges of `source` that the walls lie on."""
    rows = edge_rows(walls)
    if walls is source:
        return rows
    zones = _changed_zones(walls, source)
    starts, changed = overlay.vertex_starts(walls), take_zones(source, zones)
    sizes = np.diff(starts)[zones]
    vertices = spread(starts[zones], sizes)
    # Walls end wherever edges meet, so only the edges that a wall lies on pass through its middle.
    ends = walls.vertices[vertices], walls.vertices.take(vertices + 1, axis=0, mode="clip")
    x, y = (ends[0] / 2 + ends[1] / 2).T
    tree, nearest = EdgeTree.of(changed, by_zone=True), np.empty(len(vertices), np.int64)
    fill_nearest_edges(tree.runs, x, y, tree.spans(owners(offsets(sizes))), nearest)
    rows[vertices] = edge_rows(changed)[nearest]
    return rows


def _changed_zones(walls: Outlines, source: Outlines) -> IntArray:
    sizes = np.diff(overlay.vertex_starts(source))
    is_changed = np.diff(overlay.vertex_starts(walls)) != sizes
    alike = np.flatnonzero(~is_changed)
    differs = (take_zones(walls, alike).vertices != take_zones(source, alike).vertices).any(axis=1)
    is_changed[alike.repeat(sizes[alike])[differs]] = True
    return np.flatnonzero(is_changed)
