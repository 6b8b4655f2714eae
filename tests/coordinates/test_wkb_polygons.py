"""The fast reader of WKB gives what shapely's gives, or leaves the cells to it."""

import struct

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
import shapely

import ringfence as rf
from ringfence.cells.geometry import geometries
from ringfence.cells.geometry.geometries import outlines_from_shapely
from ringfence.cells.geometry.wkb import plain_polygons

HOLED = shapely.box(0, 0, 9, 9) - shapely.box(1, 1, 2, 2.1)
SHAPES = [HOLED, shapely.MultiPolygon([HOLED, shapely.box(10, 0, 11, 1)]), shapely.box(0, 0, 1, 1)]


def read(blobs):
    return plain_polygons(pa.array([b"x", *blobs], pa.large_binary())[1:])


def test_polygons_and_multipolygons():
    for ours, theirs in zip(
        read(shapely.to_wkb(SHAPES)), outlines_from_shapely(SHAPES), strict=True
    ):
        np.testing.assert_array_equal(ours, theirs)


def test_anything_else_is_left_alone():
    others = shapely.to_wkb([shapely.Point(0, 0), shapely.Polygon(), shapely.force_3d(HOLED), None])
    srid = shapely.to_wkb(shapely.set_srid(HOLED, 4326), include_srid=True)
    for blob in *others, srid, shapely.to_wkb(HOLED, byte_order=0), HOLED.wkb + b"\0":
        assert read([HOLED.wkb, blob]) is None


def ring_wkb(*coordinates):
    return struct.pack(f"<BIII{len(coordinates)}d", 1, 3, 1, len(coordinates) // 2, *coordinates)


COLUMNS = {
    "list": list,
    "binary": lambda blobs: pa.array(blobs, pa.binary()),
    "chunks": lambda blobs: pa.chunked_array([blobs[:1], [], blobs[1:]], pa.large_binary()),
    "views": lambda blobs: pa.array([b"x", *blobs], pa.binary_view())[1:],
    "polars": lambda blobs: pl.concat([pl.Series(blobs[:1]), pl.Series(blobs[1:])], rechunk=False),
}


@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_every_kind_of_column_gives_the_same_zones_and_the_same_refusal(column, monkeypatch):
    monkeypatch.setattr(geometries, "_JOINED_BYTES", 400)
    blobs, square = list(shapely.to_wkb(SHAPES * 3)), [(0, 0), (1, 0), (1, 1), (0, 1)]
    assert rf.Zones(column(blobs)) == rf.Zones(SHAPES * 3)
    assert rf.Zones(column([*blobs, None])) == rf.Zones([*SHAPES * 3, None])
    still_open = ring_wkb(*np.ravel(square))
    assert rf.Zones(column([blobs[0], still_open])) == rf.Zones([HOLED, square])
    for bad in np.nan, np.inf:
        with pytest.raises(rf.InputError, match="zone 1: ring 0, vertex 2 is not finite"):
            rf.Zones(column([blobs[0], ring_wkb(0, 0, 1, 0, 1, bad, 0, 0)]))


def test_no_cut_or_false_count_reads_past_the_end():
    whole = SHAPES[1].wkb
    assert not any(read([whole[:size]]) for size in range(len(whole)))
    for at in 5, 14, 18:  # The counts of polygons, rings and vertices.
        assert read([whole[:at] + b"\xff\xff\xff\xff" + whole[at + 4 :]]) is None
