"""A caller's code. CI type-checks it against the installed package, and the tests run it."""

from typing import assert_type

import numpy as np
import polars as pl
from numpy.typing import NDArray

import ringfence as rf

square = rf.Polygon([(0, 0), (400, 0), (400, 400), (0, 400)])
zones = rf.Zones([square])
rows: NDArray[np.float64] = np.array([[1.0, 2.0], [300.0, 2.0], [500.0, 600.0]])
x, y = rows[:, 0], rows[:, 1]

assert_type(square.contains(1, 2.5), bool)
assert_type(square.covers((1.0, 2.0)), bool)
assert_type(square.locate([1, 2]), rf.Location)
assert_type(square.distance(1, 2), float)
assert_type(square.contains(x, y), NDArray[np.bool_])
assert_type(square.covers([(1, 2), (3, 4)], threads=1), NDArray[np.bool_])
assert_type(square.locate(rows), NDArray[np.int8])
assert_type(square.distance([1.0, 2.0], [3.0, 4.0]), NDArray[np.float64])
assert_type(rf.orientation((0, 0), (1, 0), (0, 1)), int)
assert_type(rf.orientation((0, 0), (1, 0), rows), NDArray[np.int8])
assert_type(square.nearest(1, 2).point, tuple[float, float])
assert_type(square.nearest(rows).edge, NDArray[np.int64])
assert_type(square.clamp((1, 2), radius=0.5), tuple[float, float])
assert_type(square.raycast((0, 0), rows).fraction, NDArray[np.float64])
assert_type(square.intersects(rf.Circle((0, 0), 1)), bool)
assert_type(square.intersects(zones), NDArray[np.bool_])
if hit := zones.raycast((0, 0), (1, 1)):
    assert_type(hit.zone, int)

assert_type(zones.lookup(1, 2), int)
assert_type(zones.lookup(x, y), NDArray[np.int64])
assert_type(zones.nearest(500, 2), tuple[int, float])
assert_type(zones.count(rows, overlap="first"), NDArray[np.int64])
assert_type(zones[0], rf.Polygon)

hull = rf.convex_hull(rows)
assert_type(hull.min_circle().radius, float)
assert_type(hull.covers(1, 2), bool)
assert_type(rf.Trigger(zones).update(["duck"], [(1, 2)]), list[rf.Event])

frame = pl.DataFrame({"x": x, "y": y})
assert_type(rf.tag(frame, zones, overlap="smallest", points_crs="none"), pl.DataFrame)
assert_type(rf.count(frame, zones=zones, points_crs="none"), pl.DataFrame)
assert_type(rf.hull(frame, shape="circle", points_crs="none"), pl.DataFrame)


def mistakes() -> None:
    """Each is an error to mypy, which would complain of a comment that it did not need."""
    rf.convex_hul(rows)  # type: ignore[attr-defined]
    rf.Polygon(rows, plane="yz")  # type: ignore[arg-type]
    rf.tag(frame, zones, overlap="each")  # type: ignore[call-overload]
    rf.tag(frame, zones, feilds="name")  # type: ignore[call-overload]
    rf.hull(frame, shape="blob")  # type: ignore[call-overload]
    zones.count(rows, overlap="most")  # type: ignore[arg-type]
