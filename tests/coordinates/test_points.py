"""The forms in which points may be given."""

import tracemalloc
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pygame
import pytest
import shapely

import ringfence as rf

CORNERS = [(0, 0), (4, 0), (4, 2), (0, 2)]
X, Y, EXPECTED = [1, 4, 1], [1, 1, 3], [1, 0, -1]
ROWS = np.column_stack([X, Y])
TOO_LARGE = 2**53 + 1


@pytest.fixture
def box():
    return rf.Polygon(CORNERS)


def unaligned(values):
    memory = np.zeros(8 * len(values) + 1, np.uint8)
    memory[1:].view(np.float64)[:] = values
    return memory[1:].view(np.float64)


COLUMN_FORMS = {
    "list": list,
    **{
        name: lambda v, name=name: np.array(v, name)
        for name in ["f2", "f4", "g", ">f8", "u1", "i8"]
    },
    "object": lambda v: np.array([Fraction(v[0]), Decimal(v[1]), v[2]]),
    "strided": lambda v: np.repeat(np.array(v, float), 3)[::3],
    "reversed": lambda v: np.array(v[::-1], float)[::-1],
    "read-only": lambda v: np.frombuffer(np.array(v, float).tobytes()),
    "unaligned": unaligned,
    "pandas": lambda v: pd.Series(v, index=[7, 5, 3]),
    "pandas nullable": lambda v: pd.Series(v, dtype="Int64"),
    "polars": pl.Series,
    "arrow": pa.array,
    "arrow chunks": lambda v: pa.chunked_array([v[:1], v[1:]]),
}
ROW_FORMS = {
    "tuples": lambda: list(zip(X, Y, strict=True)),
    "float tuples": lambda: list(zip(map(float, X), Y, strict=True)),
    "iterator": lambda: zip(X, Y, strict=True),
    "vectors": lambda: list(map(pygame.Vector2, X, Y)),
    "C order": lambda: ROWS.astype(float),
    "F order": lambda: np.asfortranarray(ROWS, float),
    "pandas": lambda: pd.DataFrame(ROWS),
    "polars": lambda: pl.DataFrame({"a": X, "b": Y}),
    "arrow": lambda: pa.table({"a": X, "b": Y}),
    "shapely": lambda: shapely.MultiPoint(ROWS),
}


@pytest.mark.parametrize("form", COLUMN_FORMS.values(), ids=COLUMN_FORMS)
def test_columns(box, form):
    found = box.locate(form(X), form(Y))
    assert (found.tolist(), found.dtype) == (EXPECTED, np.int8)
    assert rf.Zones([box]).lookup(form(X), form(Y)).tolist() == [0, 0, -1]
    assert rf.convex_hull(form(X), form(Y)).area == 3


@pytest.mark.parametrize("form", ROW_FORMS.values(), ids=ROW_FORMS)
def test_rows(box, form):
    assert box.locate(form()).tolist() == EXPECTED
    assert rf.Polygon(form()).edges[:, :2].tolist() == ROWS.tolist()


@pytest.mark.parametrize(
    "point",
    [
        *[(1.0, 1.0), (1, 1), (np.float32(1), np.int8(1)), ((1, 1.0),), ([1, 1],)],
        *[(np.ones(2),), (pygame.Vector2(1, 1),), (shapely.Point(1, 1),)],
    ],
)
def test_one_point_gives_a_python_scalar(box, point):
    assert box.locate(*point) is rf.Location.INSIDE
    assert box.contains(*point) is True
    assert box.covers(*point) is True
    zone, distance = rf.Zones([box]).lookup(*point), box.distance(*point)
    assert (zone, type(zone), distance, type(distance)) == (0, int, 1.0, float)


def test_arrays_broadcast_and_keep_their_shape(box):
    x, y = np.array([[1], [4], [5]]), np.array([1, 2])
    assert box.locate(x, y).tolist() == [[1, 0], [0, 0], [-1, -1]]
    assert box.locate(np.stack(np.broadcast_arrays(x, y), -1)).shape == (3, 2)
    assert box.contains(1, [1, 3]).tolist() == [True, False]
    assert box.contains([]).shape == box.contains([], []).shape == (0,)


@pytest.mark.parametrize(
    "x",
    [
        *([1, bad] for bad in (np.nan, np.inf, -np.inf, None, pd.NA)),
        np.ma.array([1, 1], mask=[False, True]),
        np.ma.array([1, TOO_LARGE], mask=[False, True]),
        pd.Series([1, None], dtype="Int64"),
        pd.Series([1, None], dtype="Float64"),
        pl.Series([1, None]),
        pa.array([1, None]),
    ],
)
def test_a_missing_point_is_outside_and_in_no_zone(box, x):
    assert box.locate(x, 1).tolist() == box.locate([1, 1], x).tolist() == [1, -1]
    assert rf.Zones([box]).lookup(x, 1).tolist() == [0, -1]
    assert box.distance(x, 1).tolist() == [1, -np.inf]
    with pytest.raises(ValueError, match="point 1 is not finite"):
        rf.convex_hull(x, 1)


@pytest.mark.parametrize(
    "points",
    [
        ([0, TOO_LARGE], [0, 0]),
        ([(0.5, 0.5), (0.5, -TOO_LARGE)],),
        ([(0, 0), (10**400, 0)],),
        (np.array([0, 2**64 - 1], np.uint64), 0),
        (pd.DataFrame({"x": [0, TOO_LARGE], "y": [0.5, 0.5]}),),
        (pd.Series([0, TOO_LARGE, None], dtype="Int64"), 0),
        (pl.Series([0, TOO_LARGE, None]), 0),
        (pa.array([0, TOO_LARGE, None]), 0),
    ],
)
def test_an_integer_is_never_rounded(box, points):
    for call in (box.locate, rf.convex_hull, rf.Polygon):
        with pytest.raises(ValueError, match=r"(point|vertex) 1: float64 cannot hold the integer"):
            call(*points)


def test_large_integers_that_fit_are_taken(box):
    assert rf.Polygon([(0, 0), (2**70, 0), (0, 2**62)]).contains(2**60, 2**60)
    with pytest.raises(ValueError, match="cannot hold"):
        box.contains(TOO_LARGE, 0)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        (((1, 1), (2, 2)), "two tuples are ambiguous"),
        ((pygame.Vector2(), pygame.Vector2()), "two tuples are ambiguous"),
        (([1, 2, 3], [1, 2]), r"x has shape \(3,\) and y has shape \(2,\)"),
        ((np.zeros((2, 5)),), r"not shape \(2, 5\)"),
        ((1.0,), "not 1.0"),
        (([(1, 2), (3,)],), "same number of coordinates"),
        (([(1, 2, 3), (4,)],), "same number of coordinates"),
        (([(1.0, 2.0), (3.0,), (4.0, 5.0, 6.0)],), "same number of coordinates"),
        (([("1", "2")],), "real numbers, not text"),
        (([1j], [0]), "real numbers, not complex"),
        (([1, {}], 0), "point 1: coordinates must be real numbers"),
        (((1, 2, 3),), 'plane="xy"'),
        ((np.zeros((4, 3)),), 'plane="xz"'),
        ((pd.DataFrame(np.zeros((2, 4))),), "needs 2 columns, not 4"),
    ],
)
def test_bad_points(box, points, message):
    with pytest.raises(ValueError, match=message):
        box.locate(*points)


def test_planes():
    ground = rf.Polygon([(x, 99, z) for x, z in CORNERS], plane="xz")
    assert ground.locate([(1, 50, 1), (1, 1, 50)]).tolist() == [1, -1]
    assert ground.contains(pygame.Vector3(1, np.nan, 1)) is ground.contains(1, 1) is True
    assert rf.Zones([ground]).lookup((1, 50, 1)) == 0
    assert rf.Polygon(CORNERS, plane="xy").contains((1, 1, 50))
    assert rf.Polygon(CORNERS).contains((1, 50, 1), plane="xz")
    with pytest.raises(ValueError, match='plane must be "xy" or "xz"'):
        rf.Polygon(CORNERS, plane="yz")


def test_objects_keep_no_tie_to_their_input():
    corners = np.array([*CORNERS, CORNERS[0]], float)
    shapes = rf.Polygon(corners), rf.convex_hull(corners), rf.Zones([corners])[0]
    assert corners.flags.writeable
    corners += 100
    assert [shape.contains(1, 1) for shape in shapes] == [True] * 3


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
def test_a_query_does_not_copy_its_input(box, dtype):
    points = np.ones((3_000_000, 2), dtype)
    box.contains(points)
    tracemalloc.start()
    box.contains(points, threads=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(points) + 4e6
