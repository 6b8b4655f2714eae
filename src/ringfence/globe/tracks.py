"""Lay zones and positions on the globe out for the kernels that follow moves.

A zone can be followed only if its vertices pair up from one update to the next, wherever it goes.
So nothing is cut or trimmed at the antimeridian. Each ring is unrolled: multiples of 360° are added
to its longitudes until it is continuous.

- A narrow part is stored once, and the kernel also looks for it 360° east and west.
- A zone with a wide part is periodic: it is stored with its copies to the east and west. Each copy
  is computed from the given longitudes, so every vertex that lands on the map is exact.
- A ring that winds round a pole is repeated end to end, and closed over the nearer pole.
"""

import numpy as np

from ringfence.coordinates.crs import CrsLike
from ringfence.core.arrays import BoolArray, FloatArray, IntArray
from ringfence.core.outlines import Outlines
from ringfence.core.ragged import Rings, assemble, offsets, owners, reduce_runs, ring_zones, spread
from ringfence.globe.antimeridian import Way, fold, frame_edges, nearer_pole, seam_crossings
from ringfence.globe.ellipsoid import ellipsoid_of
from ringfence.kernels.motion.zone_poses import CHANGED_AT, IS_PERIODIC
from ringfence.plane.motion.zone_store import ZoneStore

# A part this wide, with its middle on the map, stays within ±232°. Up to there it is exact to add
# or take 360°, since the longitudes on the other side of the map are at least 128° in size.
_WIDEST_NARROW = 104.0
# Copies on each side, for parts whose copies combine by parity. Others need only one.
_MOST_COPIES = 2


def store_on_globe(stored: Outlines, way: Way, crs: CrsLike | None) -> ZoneStore:
    """A store of zones in degrees, on the ellipsoid of their CRS."""
    body = ellipsoid_of(crs)
    return ZoneStore(*unroll(stored, way), (body.radius, body.eccentricity_squared))


def move_on_globe(
    store: ZoneStore, numbers: IntArray, stored: Outlines, way: Way, update: int, seen: int
) -> None:
    """`ZoneStore.replace`, for zones in degrees.

    A periodic zone stays so, and one that has grown wide first gets the copies of its last pose.
    So a change of width never keeps the vertices from pairing up.
    """
    table = store.poses.zones[numbers]
    was_periodic = table[:, IS_PERIODIC] != 0
    outlines, periodic = unroll(stored, way, was_periodic)
    for at in np.flatnonzero(periodic & ~was_periodic):
        zone = numbers[at : at + 1]
        store.place(zone, *unroll(store.outlines_of(zone), None, True), int(table[at, CHANGED_AT]))
    store.replace(numbers, outlines, periodic, update, seen)


def onto_map(x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Longitudes within ±180°. A place that is not on the globe gets a NaN."""
    return fold(x), np.where(np.abs(y) <= 90, y, np.nan)


def unroll(
    stored: Outlines, way: Way, forced: BoolArray | bool = False
) -> tuple[Outlines, BoolArray]:
    """The outlines to store, and which zones are periodic: the wide ones, and the `forced`.

    `way` is as for `wrap`.
    """
    rings, starts = Rings.of(stored), stored.ring_starts[stored.part_starts]
    x, crossings = stored.vertices[:, 0], _crossings(stored, way)
    crosses = reduce_runs(np.logical_or, crossings != 0, starts, False)

    # `laps` is the multiple of 360° that each vertex gets.
    total = offsets(crossings)
    laps = total[:-1] - total[rings.starts[:-1]].repeat(rings.sizes)
    if crosses.any():  # Bring those parts' holes to their shells.
        middles, parts = _middles(x + 360 * laps, rings.starts)[0], owners(stored.part_starts)
        apart = _whole_laps(middles - middles[stored.part_starts[parts]])
        laps -= (apart * crosses[parts]).repeat(rings.sizes)
    middles, widths = _middles(x + 360 * laps, starts)
    laps -= _whole_laps(middles).repeat(np.diff(starts))

    periodic = reduce_runs(np.logical_or, widths > _WIDEST_NARROW, stored.zone_starts, False)
    periodic |= forced
    if not periodic.any():
        vertices = np.column_stack([x + 360 * laps, stored.vertices[:, 1]])
        return stored._replace(vertices=vertices), periodic
    windings = np.diff(total[rings.starts])
    # As in `wrap`, the copies of a part that crosses combine by parity, where they can meet at all.
    return _with_copies(stored, laps, windings, periodic, crosses & (widths > 359)), periodic


def _crossings(stored: Outlines, way: Way) -> IntArray:
    """For the edge from each vertex: 1 if it crosses 180° eastwards, -1 if westwards, or 0."""
    rings, crossings = Rings.of(stored), np.zeros(len(stored.vertices), np.int64)
    if (np.abs(np.diff(rings.vertices[:, 0]))[rings.edge_starts()[:-1]] > 180).any():
        has_length = np.logical_or(*(rings.steps() != 0).T)
        loops = rings.keep(has_length)
        crossings[has_length] = seam_crossings(loops, way, ring_zones(stored), frame_edges(loops))
    return crossings


def _middles(x: FloatArray, starts: IntArray) -> tuple[FloatArray, FloatArray]:
    """The middle and the width of each run of longitudes."""
    west, east = reduce_runs(np.minimum, x, starts, 0), reduce_runs(np.maximum, x, starts, 0)
    return (west + east) / 2, east - west


def _whole_laps(degrees: FloatArray) -> IntArray:
    return np.rint(degrees / 360).astype(np.int64)


def _with_copies(
    stored: Outlines, laps: IntArray, windings: IntArray, periodic: BoolArray, by_parity: BoolArray
) -> Outlines:
    """Unrolled rings, with the copies of periodic zones. `by_parity` marks the parts whose copies
    stay in one part. Any other copy is a part of its own."""
    rings, parts, zones = Rings.of(stored), owners(stored.part_starts), ring_zones(stored)
    each_side = np.where(by_parity[parts], _MOST_COPIES, 1) * periodic[zones]
    counts = np.where(windings == 0, 2 * each_side + 1, 0)
    sources, shifts = np.arange(len(counts)).repeat(counts), spread(-each_side, counts)
    copies = rings.take(sources)
    copies.vertices[:, 0] += 360 * (laps[rings.rows(sources)] + shifts.repeat(copies.sizes))

    caps = []
    for ring in np.flatnonzero(windings):
        rows, winding = slice(*rings.starts[ring : ring + 2]), windings[ring]
        caps += [_cap(rings.vertices[rows], laps[rows] + k, winding) for k in range(abs(winding))]
    sources = np.append(sources, np.arange(len(windings)).repeat(np.abs(windings)))
    shifts = np.where(by_parity[parts[sources]], 0, np.pad(shifts, (0, len(caps))))
    new_parts = 3 * parts[sources] + shifts
    laid_out = Rings.joined([copies, *caps])
    return assemble(laid_out, new_parts, zones[sources], stored.zone_count, rank=sources)


def _cap(vertices: FloatArray, laps: IntArray, winding: int) -> Rings:
    """A closed ring that circles the globe, repeated to each side and closed over its pole."""
    x, y = vertices.T
    pole = nearer_pole((x + 360 * laps)[:-1], y[:-1], winding)
    repeats = np.arange(-_MOST_COPIES, _MOST_COPIES + 1)[:, None] * winding
    line = np.column_stack([(x + 360 * (laps + repeats)).ravel(), np.tile(y, len(repeats))])
    ring = np.concatenate([line, [[line[-1, 0], pole], [line[0, 0], pole], line[0]]])
    return Rings(ring, offsets([len(ring)]))
