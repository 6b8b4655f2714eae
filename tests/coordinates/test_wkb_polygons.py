"""The fast reader of WKB gives what shapely's gives, or leaves the cells to it."""

import numpy as np
import pyarrow as pa
import shapely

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


def test_no_cut_or_false_count_reads_past_the_end():
    whole = SHAPES[1].wkb
    assert not any(read([whole[:size]]) for size in range(len(whole)))
    for at in 5, 14, 18:  # The counts of polygons, rings and vertices.
        assert read([whole[:at] + b"\xff\xff\xff\xff" + whole[at + 4 :]]) is None
