"""What zones cover, as valid polygons; and unions, differences and intersections of that.

A part covers by the even-odd rule, and a zone is the union of its parts. Zones that a sweep finds
simple need no work. For the others GEOS nodes the edges and cuts the plane into faces, and our own
point test says which faces are covered. New vertices are rounded once.

GEOS multiplies three coordinates together, so each zone is first scaled to about 1 by a power of
two. Its time grows with the crossings and with the edges whose boxes overlap, and both are limited.
"""

from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ringfence.cells.geometry.geometries import outlines_from_shapely
from ringfence.core.arrays import BoolArray, FloatArray, IntArray, ObjectArray, frozen
from ringfence.core.lazy import delaying_fork
from ringfence.core.outlines import Outlines, join_outlines
from ringfence.core.ragged import Rings, reduce_runs, take_zones, to_shapely
from ringfence.core.threads import run_interruptibly
from ringfence.errors import InputError
from ringfence.kernels.boundary.simplicity import CHAIN_COLUMNS, is_within_limits, sweep_zones
from ringfence.plane.rtree import EdgeTree, locate_in_zones, part_tree_of

Operation = Literal["union", "difference", "intersection"]

# GEOS takes a few seconds at either limit. Each also allows for the zone's size.
MAX_CROSSINGS, CROSSINGS_A_VERTEX = 50_000, 1
MAX_NEAR_PAIRS, NEAR_PAIRS_A_VERTEX = 20_000_000, 50
_SHORT_RING = 256


def overlay(operation: Operation, a: Outlines, b: Outlines) -> Outlines:
    """One zone from the areas of two. Lines and points, given or left over, are dropped."""
    return _combined(operation, join_outlines([a, b]))


def without_holes(outlines: Outlines) -> Outlines:
    """One part's outer ring less every hole. A valid polygon keeps its rings as they are."""
    if not len(invalid_zones(outlines)):
        return outlines
    return _combined("difference", Rings.of(outlines).as_zones())


@delaying_fork()
def _combined(operation: Operation, outlines: Outlines) -> Outlines:
    """The first zone with the union of the others."""
    import shapely

    exponent = np.frexp(np.abs(outlines.vertices).max(initial=0))[1]
    shapes = valid_shapes(scaled(outlines, -exponent))
    result = getattr(shapely, operation)(shapes[0], shapely.union_all(shapes[1:]))
    return scaled(outlines_from_shapely([shapely.orient_polygons(result)]), exponent)


def valid_shapes(outlines: Outlines) -> ObjectArray:
    """The area that each zone covers, as valid shapely geometry. The caller does the scaling."""
    tangled = invalid_zones(outlines)
    with delaying_fork():
        shapes = to_shapely(outlines)
        if len(tangled):
            shapes[tangled] = merged(covered_faces(take_zones(outlines, tangled))[0])
    return shapes


def untangled(outlines: Outlines) -> tuple[Outlines, BoolArray]:
    """The same regions as parts that do not overlap, with shells counter-clockwise and holes
    clockwise; and which zones had to be taken apart for that."""
    is_simple, inside_sides = sweep(outlines)
    was_tangled = np.zeros(len(is_simple), bool)
    wound = reversed_rings(outlines, inside_sides < 0)
    if is_simple.all():
        return wound, was_tangled
    others = np.flatnonzero(~is_simple)
    is_tangled = ~_are_valid(outlines, others)
    was_tangled[others] = is_tangled
    unit, exponents = near_one(take_zones(outlines, others))
    with delaying_fork():
        import shapely

        shapes = to_shapely(unit)
        if is_tangled.any():
            shapes[is_tangled] = covered_faces(take_zones(unit, np.flatnonzero(is_tangled)))[0]
        redone = outlines_from_shapely(shapely.orient_polygons(shapes))
    return with_zones(wound, others, scaled(redone, exponents)), was_tangled


def simple_rings(zone: Outlines) -> Rings:
    """One zone's `untangled` rings. A game measures short rings anew each frame, so those skip
    the array work."""
    vertices, starts = zone[:2]
    if len(starts) == len(zone.part_starts) == 2 and len(vertices) < _SHORT_RING:
        is_simple, inside_side = np.empty(1, np.int8), np.zeros(1, np.int8)
        sweep_zones.direct(
            *zone, np.empty((_SHORT_RING, CHAIN_COLUMNS), np.int64), is_simple, inside_side
        )
        if is_simple[0]:
            return Rings(vertices if inside_side[0] > 0 else vertices[::-1].copy(), starts)
    return Rings.of(untangled(zone)[0])


def sweep(outlines: Outlines) -> tuple[BoolArray, NDArray[np.int8]]:
    """Which zones are surely simple; and for each of their rings, 1 if the inside is on its left
    and -1 if on its right."""
    size = len(outlines.vertices)
    largest = size if outlines.zone_count < 2 else np.diff(vertex_starts(outlines)).max()
    chains = np.empty((largest + 1, CHAIN_COLUMNS), np.int64)
    is_simple = np.empty(outlines.zone_count, np.int8)
    inside_sides = np.zeros(len(outlines.ring_starts) - 1, np.int8)
    run_interruptibly(
        partial(sweep_zones.direct, *outlines, chains, is_simple, inside_sides), size=size
    )
    return is_simple.view(np.bool_), inside_sides


def invalid_zones(outlines: Outlines, among: IntArray | None = None) -> IntArray:
    """The numbers of the zones, of all or `among` these, that are not valid by the OGC's rules."""
    if among is None:
        doubtful = np.flatnonzero(~sweep(outlines)[0])
    else:
        doubtful = among[~sweep(take_zones(outlines, among))[0]]
    return doubtful[~_are_valid(outlines, doubtful)] if len(doubtful) else doubtful


def _are_valid(outlines: Outlines, zones: IntArray) -> BoolArray:
    """Ask GEOS, which every zone that goes to it does first. So the limits are checked here."""
    sizes = np.diff(vertex_starts(outlines))[zones]
    for zone in zones[sizes * sizes > 2 * MAX_CROSSINGS].tolist():
        _check_limits(outlines.zone(zone), f"zone {zone}" if outlines.zone_count > 2 else "a shape")
    with delaying_fork(), np.errstate(all="ignore"):
        import shapely

        return shapely.is_valid(to_shapely(near_one(take_zones(outlines, zones))[0]))


def _check_limits(zone: Outlines, name: str) -> None:
    runs, size = EdgeTree.of(zone).runs, len(zone.vertices)
    crossings = MAX_CROSSINGS + CROSSINGS_A_VERTEX * size
    near_pairs = MAX_NEAR_PAIRS + NEAR_PAIRS_A_VERTEX * size
    if not is_within_limits(runs, crossings, near_pairs, np.empty(len(runs.starts) + 1, np.int64)):
        raise InputError(
            f"{name} is too tangled to measure: its edges pass the limit of {crossings:,} "
            f"crossings, or of {near_pairs:,} pairs whose boxes overlap. Are its vertices in order?"
        )


def covered_faces(outlines: Outlines) -> tuple[ObjectArray, ObjectArray]:
    """For each zone, the faces that it covers, as a MultiPolygon; and all its edges, noded."""
    import shapely

    ring_ranges = outlines.part_starts[outlines.zone_starts]
    lines = shapely.from_ragged_array(
        shapely.GeometryType.MULTILINESTRING,
        outlines.vertices.copy(),
        (outlines.ring_starts.copy(), ring_ranges),
    )
    with np.errstate(all="ignore"):
        networks = shapely.union_all(lines[:, None], axis=1)
        faces, zones = shapely.get_parts(shapely.polygonize(networks[:, None]), return_index=True)
        spots = shapely.point_on_surface(faces)
        room = shapely.distance(spots, shapely.boundary(faces))
    # Spikes and lone points bound no face, and may well lie at its very middle. So each spot moves
    # off that, by an uneven share of its room. One in a sliver along a shared edge has no room,
    # and may be on that edge: there the boundary counts.
    x, y = shapely.get_x(spots) + room / np.e, shapely.get_y(spots) + room / np.pi
    covered = locate_in_zones(part_tree_of(outlines), outlines.zone_starts, x, y, zones) >= 0
    regions = np.full(outlines.zone_count, shapely.MultiPolygon())
    if covered.any():
        shapely.multipolygons(faces[covered], indices=zones[covered], out=regions)
    return regions, networks


def merged(faces: ObjectArray) -> ObjectArray:
    """Each zone's `covered_faces`, with no edges between them."""
    import shapely

    with np.errstate(all="ignore"):
        return shapely.union_all(faces[:, None], axis=1)


def vertex_starts(outlines: Outlines) -> IntArray:
    """Where each zone's vertices start, and where the last one's end."""
    return outlines.ring_starts[outlines.part_starts[outlines.zone_starts]]


def zone_totals(reducer: np.ufunc, values: FloatArray, outlines: Outlines) -> FloatArray:
    """Reduce one value a vertex over each zone."""
    return reduce_runs(reducer, values, vertex_starts(outlines), 0)


def magnitudes(outlines: Outlines) -> FloatArray:
    """Each zone's largest coordinate, without its sign."""
    return zone_totals(np.maximum, np.abs(outlines.vertices).max(axis=1), outlines)


def near_one(outlines: Outlines) -> tuple[Outlines, IntArray]:
    """Each zone scaled to about 1, and the powers of two that scale it back."""
    _, exponents = np.frexp(magnitudes(outlines))
    return scaled(outlines, -exponents), exponents


def scaled(outlines: Outlines, exponents: IntArray) -> Outlines:
    """Times a power of two: one for all the zones, or one each."""
    each = np.broadcast_to(exponents, outlines.zone_count).repeat(np.diff(vertex_starts(outlines)))
    return outlines._replace(vertices=frozen(np.ldexp(outlines.vertices, each[:, None])))


def with_zones(outlines: Outlines, zones: IntArray, new: Outlines) -> Outlines:
    """The outlines with these zones replaced, in order, by those of `new`."""
    chosen = np.arange(outlines.zone_count)
    chosen[zones] = outlines.zone_count + np.arange(len(zones))
    return take_zones(join_outlines([outlines, new]), chosen)


def reversed_rings(outlines: Outlines, is_chosen: BoolArray) -> Outlines:
    """The outlines with these rings running the other way."""
    if not is_chosen.any():
        return outlines
    starts, rows = outlines.ring_starts, np.arange(len(outlines.vertices))
    sizes = starts[1:] - starts[:-1]
    mirrored = (starts[1:] + starts[:-1] - 1).repeat(sizes) - rows
    rows = np.where(is_chosen.repeat(sizes), mirrored, rows)
    return Outlines(frozen(outlines.vertices.take(rows, axis=0)), *outlines[1:])
