"""Outlines on a world whose east and west sides meet, at a seam along 180°.

Nothing is cut at the seam, since a cut would round the edges that cross and add a boundary where
there is none. A ring that reaches it is instead made continuous and copied 360° away, so part of
each copy lies outside ±180°. Points are brought within ±180°, and are then located on a plane. A
ring that circles the globe is closed over the nearer pole.

Taking 360 off a longitude from 180 to 720 is exact in floating point (Sterbenz, Floating-Point
Computation, 1974), so no point, and no vertex that ends up on the map, is moved by rounding.
"""

from typing import Literal, NamedTuple

import numpy as np

from ringfence.coordinates.crs import MAX_LONGITUDE
from ringfence.core.arrays import BoolArray, FloatArray, IntArray
from ringfence.core.outlines import Bounds, Outlines, bounds_of_runs
from ringfence.core.ragged import Rings, assemble, offsets, owners, reduce_runs, ring_zones, spread
from ringfence.errors import InputError, Option
from ringfence.kernels.measure.rings import all_within

Way = Literal["short", "long"] | None

# Degrees by which the frame of a real map may fall short of the world's edge, or pass it.
ROUNDING, OVERSTEP = 1e-6, 0.01
# A longer hop over the seam could as well be an edge drawn across most of the map.
LONGEST_CROSSING = 15.0
# Degrees: the world, with room to keep Chukotka or Greenland in one piece.
WIDEST_MAP = 400
# A cap is closed just past its pole, so that the pole is inside or outside and on no boundary.
PAST_POLE = float(np.nextafter(90, 91))


def fold(longitudes: FloatArray) -> FloatArray:
    """Longitudes up to `MAX_LONGITUDE`, brought into -180..180. Larger ones become NaN.

    >>> fold(np.array([10.0, 180.0, 350.0, -190.0, 379.0, -999.0]))
    array([ 10., 180., -10., 170.,  19.,  nan])
    """
    if all_within(longitudes, 180.0):
        return longitudes
    size = np.abs(longitudes)
    folded = np.where(size > 180, longitudes - np.copysign(360, longitudes), longitudes)
    return np.where(size <= MAX_LONGITUDE, folded, np.nan)


def fits_degrees(outlines: Outlines) -> bool:
    """Whether the coordinates could be longitudes and latitudes."""
    return box_fits_degrees(outlines.bounds())


def box_fits_degrees(box: Bounds) -> bool:
    """The same for a bounding box. That of no points fits."""
    west, south, east, north = box
    too_far = max(-west, east) > MAX_LONGITUDE + OVERSTEP or max(-south, north) > 90 + OVERSTEP
    return not (too_far or east - west > WIDEST_MAP)


def wrap(outlines: Outlines, way: Way = None, *, frames: bool = True) -> Outlines:
    """Planar outlines that cover, within -180..180, what these cover on the globe.

    `way` is the way round the world that edges of over 180° take. By default each is judged.
    `frames` is whether such an edge may be a side of the map, which stays as it is drawn.
    """
    rings = Rings.of(outlines)
    west, _, east, _ = bounds_of_runs(*rings).T
    reaching = (west <= -180) | (east >= 180) | (east - west > 180)
    if not reaching.any():
        return outlines

    parts, zones = owners(outlines.part_starts), ring_zones(outlines)
    unchanged, chosen = np.flatnonzero(~reaching), np.flatnonzero(reaching)
    loops = _without_repeats(rings.take(chosen))
    hops = seam_crossings(loops, way, zones[chosen], frame_edges(loops) & frames)
    copies = _lay_out(loops, hops)
    sources = chosen[copies.sources]

    # Where a ring crosses, all of its part combines by parity. Copies of any other part are parts
    # of their own, so that a map which oversteps the seam does not cancel itself there.
    crossing = np.isin(parts[sources], parts[chosen[owners(loops.starts)[hops != 0]]])
    copy = np.where(crossing, 0, copies.turns % 5)  # A part has under five copies.
    laid_out = _trimmed(copies.rings)
    filled = np.flatnonzero(laid_out.sizes)
    every = np.concatenate([unchanged, sources[filled]])
    return assemble(
        Rings.joined([rings, laid_out.take(filled).closed()]),
        5 * parts[every] + np.pad(copy[filled], (len(unchanged), 0)),
        zones[every],
        outlines.zone_count,
        rank=every,  # A shell stays ahead of its holes.
        chosen=np.concatenate([unchanged, len(reaching) + np.arange(len(filled))]),
    )


def _without_repeats(closed: Rings) -> Rings:
    """Open rings in which no vertex equals the next."""
    points = closed.vertices.view(complex)[:, 0]
    differs = points != points[closed.neighbours()[1]]
    lone_point = ~reduce_runs(np.logical_or, differs, closed.starts, False)
    differs[closed.starts[:-1][lone_point]] = True
    return closed.keep(differs)


def frame_edges(loops: Rings) -> BoolArray:
    """Whether the edge from each vertex spans the map, with both its neighbours along the seam."""
    before, after = loops.neighbours()
    span = np.abs(loops.vertices[after, 0] - loops.vertices[:, 0])
    spans_map = (span >= 360 - ROUNDING) & (span <= 360 + 2 * OVERSTEP)
    return spans_map & (span[before] <= ROUNDING) & (span[after] <= ROUNDING)


def seam_crossings(loops: Rings, way: Way, zones: IntArray, frame: BoolArray) -> IntArray:
    """For the edge from each vertex: 1 if it crosses the seam eastwards, -1 if westwards, or 0."""
    x = loops.vertices[:, 0]
    after = loops.neighbours()[1]
    step = x[after] - x
    crosses = (np.abs(step) > 180) & ~frame & (way != "long")
    if way is None:
        ring = owners(loops.starts)
        clear = (np.abs(360 - np.abs(step)) <= LONGEST_CROSSING) & (loops.sizes[ring] > 4)
        for edge in np.flatnonzero(crosses & ~clear)[:1]:
            raise InputError(
                f"zone {zones[ring[edge]]} has an edge from longitude {x[edge]:g} to "
                f"{x[after[edge]]:g}, which could go either way round the world: "
                "say which with ",
                Option("antimeridian", "short"),
                " or ",
                Option("antimeridian", "long"),
            )
    return np.where(crosses, -np.round(step / 360), 0).astype(np.int64)


class _Copies(NamedTuple):
    rings: Rings
    sources: IntArray  # The ring that each one copies.
    turns: IntArray  # How many times 360° east of that ring it lies.


def _lay_out(loops: Rings, hops: IntArray) -> _Copies:
    """Each ring made continuous, wherever a multiple of 360° puts some of it on the map."""
    total = offsets(hops)
    turns = total[:-1] - np.repeat(total[loops.starts[:-1]], loops.sizes)
    windings = np.diff(total[loops.starts])
    west, east = loops.extent(loops.vertices[:, 0] + 360 * turns)
    first = np.ceil((-180 - east) / 360).astype(np.int64)
    counts = np.floor((180 - west) / 360).astype(np.int64) - first + 1
    counts[windings != 0] = 0

    sources, shifts = np.repeat(np.arange(len(counts)), counts), spread(first, counts)
    copies = loops.take(sources)
    copies.vertices[:, 0] += 360 * (turns[loops.rows(sources)] + np.repeat(shifts, copies.sizes))

    caps, cap_sources = [], []
    for ring in np.flatnonzero(windings):
        rows = slice(*loops.starts[ring : ring + 2])
        for lane in range(abs(windings[ring])):
            caps.append(_cap(loops.vertices[rows], turns[rows] + lane, windings[ring]))
            cap_sources.append(ring)
    return _Copies(
        Rings.joined([copies, *caps]),
        np.concatenate([sources, np.array(cap_sources, dtype=np.int64)]),
        np.pad(shifts, (0, len(caps))),
    )


def nearer_pole(unrolled: FloatArray, y: FloatArray, winding: int) -> float:
    """The latitude at which to close an open ring that circles the globe."""
    steps = np.diff(unrolled, append=unrolled[0] + 360 * winding)
    heights = np.sin(np.radians(y + np.roll(y, -1)) / 2)
    return float(np.copysign(PAST_POLE, (steps * heights).sum() * winding))


def _cap(vertices: FloatArray, turns: IntArray, winding: int) -> Rings:
    """A ring that circles the globe, repeated from side to side and closed over the nearer pole."""
    x, y = vertices.T
    unrolled = x + 360 * turns
    pole = nearer_pole(unrolled, y, winding)

    reach = int((np.abs(unrolled).max() + 180) // (360 * abs(winding))) + 1
    laps = np.arange(-reach, reach + 1)[:, None] * winding
    line = np.column_stack([(x + 360 * (turns + laps)).ravel(), np.tile(y, len(laps))])
    side = np.copysign(181, winding)
    ring = np.concatenate([line, [[side, pole], [-side, pole]]])
    return Rings(ring, offsets([len(ring)]))


def _trimmed(loops: Rings) -> Rings:
    """The rings with what is off the map drawn in, where no point on the map can tell."""
    x = loops.vertices[:, 0]
    before, after = loops.neighbours()
    side = np.sign(x) * (np.abs(x) > 180)
    needed = (side == 0) | (side != side[before]) | (side != side[after])
    trimmed, off = loops.keep(needed), np.flatnonzero(needed & (side != 0))
    ends_crossing = (side[off] * x[before[off]] < 180) | (side[off] * x[after[off]] < 180)
    drawn_in = np.where(ends_crossing, x[off], x[off].clip(-181, 181))
    trimmed.vertices[side[needed] != 0, 0] = drawn_in
    return trimmed
