"""The scenes as they start: built in, or made from the user's points."""

from typing import NamedTuple

import numpy as np

from ringfence.coordinates.points import Plane, PointsLike, read_vertices
from ringfence.core.arrays import FloatArray
from ringfence.errors import InputError
from ringfence.plane.hull.carve import read_erosion
from ringfence.playground.concave_scene import USUAL_RATIO, ConcaveScene, island
from ringfence.playground.hull_scene import HullScene
from ringfence.playground.probe_scene import ProbeScene
from ringfence.shapes.enclosing.concave_hull import concave_hull
from ringfence.shapes.enclosing.hull import convex_hull
from ringfence.trace import ccw_test
from ringfence.trace.drawing.stage import Board
from ringfence.trace.graham_scan import check_depth

# The traces are plain Python, and past this a frame takes seconds.
MAX_POINTS = 100_000

# fmt: off
CONCAVE = [(-6, -3), (-2, -4), (-1, -1), (1, -4), (5, -4), (7, 0), (5, 4), (3, 4), (4, -1),
           (2, -1), (1, 3), (-3, 4), (-7, 2), (-5, 0)]
CONVEX = [(-3, -4), (2, -4), (5, -1), (4, 3), (-1, 4), (-5, 1)]
CLOUD = [(-1, -4), (2.25, -2.75), (1.75, -1.5), (4.25, 0.5), (2.5, 0.25), (3.5, 3), (1.5, 1.5),
         (1, 3.75), (0, 0.75), (-0.75, -0.75), (-1.5, 2.25), (-3.25, 1.75), (-2.25, -0.5),
         (-4.25, -1), (-2.5, -2), (-3.5, -3)]
# fmt: on
# The seed of the concave scene's points.
ISLAND = 1


class Scenes(NamedTuple):
    ray: ProbeScene
    ccw: ProbeScene
    hull: HullScene
    concave: ConcaveScene


def make_scenes(
    first: str,
    points: PointsLike | None,
    plane: Plane,
    depth: int | None,
    ratio: float | None = None,
) -> Scenes:
    """The scene named `first` takes `points` as they are, and the others make do with them."""
    if first not in Scenes._fields:
        raise InputError(f"the scenes are ray, ccw, hull and concave, not {first!r}")
    check_depth(depth)
    read_erosion(ratio, None)
    ratio = USUAL_RATIO if ratio is None else float(ratio)
    built_in = Scenes(
        ProbeScene("ray", np.array(CONCAVE, float), (-3.5, 1), Board(), plane),
        ProbeScene("ccw", np.array(CONVEX, float), (1, -0.5), Board(), plane),
        HullScene(np.array(CLOUD, float), Board(), plane, depth),
        ConcaveScene(
            Board().point_at(island(np.random.default_rng(ISLAND))), Board(), plane, ratio
        ),
    )
    if points is None:
        return built_in

    points = _read(points, plane)
    is_ring = first in ("ray", "ccw")
    if is_ring:
        points = _open_ring(points)
    hull = convex_hull(points, plane=plane)
    board = Board.around(points)
    own = built_in._replace(
        hull=HullScene(points, board, plane, depth),
        concave=ConcaveScene(points, board, plane, ratio),
    )
    if not is_ring and len(hull) < 3:
        return own
    aim = board.place(hull.corners).mean(axis=0)
    return own._replace(
        ray=ProbeScene("ray", points if is_ring else hull.corners, aim, board, plane),
        ccw=ProbeScene("ccw", points if first == "ccw" else hull.corners, aim, board, plane),
    )


def rehearse() -> None:
    """Compile all that a frame can need. `warm_up` would compile much more besides."""
    hull = convex_hull(np.array(CLOUD))
    ccw_test(hull.corners, (hull.area, hull.bounds[0]))
    for corners in (4, MAX_POINTS):  # Few and many take different kernels.
        x = np.arange(corners, dtype=float)
        ring = convex_hull(np.column_stack([x, x * x]))
        _ = ring.min_rectangle(), ring.min_circle(), ring.diameter, ring.width
    concave = concave_hull(CLOUD)
    _ = concave.area, concave.mask((2, 2))


def _read(points: PointsLike, plane: Plane) -> FloatArray:
    pairs = read_vertices(points, plane=plane)
    if not len(pairs):
        raise InputError("there are no points to show")
    if len(pairs) > MAX_POINTS:
        raise InputError(f"the playground shows up to {MAX_POINTS:,} points, not {len(pairs):,}")
    return pairs


def _open_ring(points: FloatArray) -> FloatArray:
    """Without repeats in a row or a closing point, either of which would tear when dragged."""
    ring = points[(points != np.roll(points, -1, axis=0)).any(axis=1)]
    if len(ring) < 3:
        raise InputError("a polygon needs at least 3 different points")
    return ring
