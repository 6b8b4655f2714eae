"""Rows that are lines and polygons reach a job with their geometry, however it is written."""

import numpy as np
import pyarrow as pa
import pytest
import shapely

from ringfence.coordinates.resolve import ReadOptions, lay_out

TEXTS = ["POINT (1 2)", None, "LINESTRING (3 4, 5 6)", "POLYGON ((7 8, 9 8, 9 9, 7 8))"]
SHAPES = shapely.from_wkt(TEXTS)
OPTIONS = ReadOptions(shapes=True)


@pytest.mark.parametrize("first_rows", [1, 4])
@pytest.mark.parametrize("write", [shapely.to_wkb, shapely.to_wkt, shapely.to_geojson])
def test_a_shape_comes_with_its_first_vertex(write, first_rows):
    table = pa.table({"place": write(SHAPES)})
    layout = lay_out(table[:first_rows], OPTIONS)
    assert layout.has_shapes == (first_rows > 1)
    batch = layout.batch(table)
    assert batch.shapes.geometries.tolist() == SHAPES.tolist()
    np.testing.assert_array_equal([batch.x, batch.y], [[1, np.nan, 3, 7], [2, np.nan, 4, 8]])
    assert layout.batch(table[:2]).shapes is None


def test_an_empty_or_damaged_shape_is_missing():
    table = pa.table({"wkt": [TEXTS[2], "POLYGON EMPTY", "LINESTRING (0 0, 1 inf)", "POINT (1"]})
    batch = lay_out(table, OPTIONS).batch(table)
    assert batch.shapes.geometries.tolist() == [SHAPES[2], None, None, None]
    assert np.isnan(batch.x[1:]).all()


def test_a_column_of_points_beats_one_of_shapes():
    table = pa.table({"outline": TEXTS[3:], "door": TEXTS[:1]})
    assert lay_out(table, OPTIONS).positions == [1]
