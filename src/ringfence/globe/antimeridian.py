"""Outlines on a world whose east and west sides meet, at a seam along 180°.

For queries nothing is cut at the seam, since a cut would round the edges that cross and add a
boundary where there is none. `wrap` instead makes a ring that reaches it continuous and copies it
360° away, so part of each copy lies outside ±180°. Points are brought within ±180°, and are then
located on a plane. A ring that circles the globe is closed over the nearer pole.

Taking 360 off a longitude from 180 to 720 is exact in floating point (Sterbenz, Floating-Point
Computation, 1974), so no point, and no vertex that ends up on the map, is moved by rounding.

To be written or measured, outlines are `cut` by shapely, which rounds the new vertices. RFC 7946,
section 3.1.9, asks this of GeoJSON.
"""

from typing import Literal, NamedTuple

import numpy as np

from ringfence.cells.geometry.geometries import outlines_from_shapely, outlines_of_any
from ringfence.coordinates.crs import MAX_LONGITUDE
from ringfence.core.arrays import BoolArray, FloatArray, IntArray, ObjectArray
from ringfence.core.lines import AREA, LINE, ring_dimensions, shapes_of
from ringfence.core.outlines import Bounds, Outlines, bounds_of_runs, join_outlines
from ringfence.core.ragged import (
    Rings,
    assemble,
    offsets,
    owners,
    reduce_runs,
    ring_zones,
    spread,
    to_shapely,
)
from ringfence.errors import Option, zone_error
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
WORLD = (-180, -90, 180, 90)
SLIVER = 1e-9  # Degrees. A part that is over the side by less is not worth cutting.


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
    laid_out = _trimmed(copies.rings, ring_dimensions(outlines)[sources] == AREA)
    filled = np.flatnonzero(laid_out.sizes)
    every = np.concatenate([unchanged, sources[filled]])
    return assemble(
        laid_out.take(filled).closed(),
        5 * parts[every] + np.pad(copy[filled], (len(unchanged), 0)),
        zones[every],
        outlines.zone_count,
        rank=every,  # A shell stays ahead of its holes.
        kept=(rings, unchanged),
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
        gap = np.abs(360 - np.abs(step))
        # A box from -179 to 179 may well span the map. A line is taken to hop the gap.
        is_line = (
            ring_dimensions(loops.closed().as_zones())[ring] == LINE if crosses.any() else False
        )
        clear = (gap <= LONGEST_CROSSING) & ((loops.sizes[ring] > 4) | (is_line & (gap > ROUNDING)))
        for edge in np.flatnonzero(crosses & ~clear)[:1]:
            raise zone_error(
                zones[ring[edge]],
                f"has an edge from longitude {x[edge]:g} to {x[after[edge]]:g}, "
                "which could go either way round the world: say which with ",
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


def _trimmed(loops: Rings, is_area: BoolArray) -> Rings:
    """The rings with what is off the map drawn in, where no point on the map can tell.

    Lines stay whole, so that each still returns the way that it went.
    """
    x = loops.vertices[:, 0]
    before, after = loops.neighbours()
    side = np.sign(x) * (np.abs(x) > 180) * is_area.repeat(loops.sizes)
    needed = (side == 0) | (side != side[before]) | (side != side[after])
    trimmed, off = loops.keep(needed), np.flatnonzero(needed & (side != 0))
    ends_crossing = (side[off] * x[before[off]] < 180) | (side[off] * x[after[off]] < 180)
    drawn_in = np.where(ends_crossing, x[off], x[off].clip(-181, 181))
    trimmed.vertices[side[needed] != 0, 0] = drawn_in
    return trimmed


def cut(wrapped: Outlines) -> Outlines:
    """The result of `wrap` without what hangs over the sides. Other parts stay as they are."""
    rings = Rings.of(wrapped)
    west, _, east, _ = wrapped.part_bounds().T
    whole = (west >= -180 - SLIVER) & (east <= 180 + SLIVER)
    if whole.all() and not (east == -180).any():
        return wrapped

    parts, zones = owners(wrapped.part_starts), ring_zones(wrapped)
    hanging = ~whole & (west < 180 - SLIVER) & (east > -180 + SLIVER)
    is_area = reduce_runs(np.maximum, ring_dimensions(wrapped), wrapped.part_starts, AREA) == AREA
    whole &= is_area | (east > -180)  # A point or a line on 180° is on both sides.
    areas, lines = hanging & is_area, np.flatnonzero((hanging & ~is_area)[parts])
    kept, chosen = np.flatnonzero(whole[parts]), np.flatnonzero(areas[parts])
    regions = by_parity(rings.take(chosen), np.diff(wrapped.part_starts)[areas], within=WORLD)
    pieces = join_outlines([outlines_from_shapely(regions), _lines_on_map(rings.take(lines))])
    piece_zones = np.append(owners(wrapped.zone_starts)[areas], zones[lines])[ring_zones(pieces)]
    return assemble(
        Rings.of(pieces),
        np.concatenate([parts[kept], len(whole) + owners(pieces.part_starts)]),
        np.concatenate([zones[kept], piece_zones]),
        wrapped.zone_count,
        kept=(rings, kept),
    )


def _lines_on_map(lines: Rings) -> Outlines:
    """A zone for each line, of its pieces within -180..180."""
    import shapely

    on_side = np.abs(lines.vertices[:, 0]) == 180
    # GEOS leaves out a stretch that lies along the side of the rectangle.
    east = np.nextafter(180, 181) if (on_side[1:] & on_side[:-1]).any() else 180
    pieces = shapely.clip_by_rect(shapes_of(lines.as_zones()), -180, -91, east, 91)
    return outlines_of_any(shapely.transform(pieces, lambda points: points.clip(-180, 180)))


def by_parity(rings: Rings, sizes: IntArray, *, within: Bounds | None = None) -> ObjectArray:
    """Valid shapely geometry for what each run of rings covers, by the rule of odd crossings."""
    import shapely

    regions = _areas_only(shapely.make_valid(to_shapely(rings.as_zones())))
    if within is not None:
        regions = _areas_only(shapely.intersection(regions, shapely.box(*within)))
    return _combined(regions, sizes)


def _areas_only(geometries: ObjectArray) -> ObjectArray:
    return to_shapely(outlines_from_shapely(geometries))


def _combined(regions: ObjectArray, sizes: IntArray) -> ObjectArray:
    """What an odd number of each run of regions cover. Pairing them off keeps many holes quick."""
    import shapely

    while (sizes > 1).any():
        place = spread(0, sizes)
        second = np.flatnonzero(place % 2)
        regions[second - 1] = shapely.symmetric_difference(regions[second - 1], regions[second])
        regions, sizes = np.delete(regions, second), (sizes + 1) // 2
    return regions
