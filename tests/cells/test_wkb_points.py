import numpy as np
import polars as pl
import pyarrow as pa
import pytest
import shapely

from ringfence.cells.geometry.geometry_column import column_points
from ringfence.cells.geometry.wkb import uniform_points

ROWS = 6000
XYZ = np.random.default_rng(0).uniform(-90, 90, (ROWS, 3))
POINTS = shapely.points(XYZ[:, :2])
FORMS = {
    "flat": shapely.to_wkb(POINTS),
    "with a height": shapely.to_wkb(shapely.points(XYZ), flavor="iso"),
    "with an SRID": shapely.to_wkb(shapely.set_srid(POINTS, 4326), include_srid=True),
}


def views(cells):
    """Polars fills one buffer after another."""
    return pl.Series(cells, dtype=pl.Binary).to_arrow(compat_level=pl.CompatLevel.newest())


def shuffled_views(cells):
    order = np.random.default_rng(1).permutation(len(cells))
    series = pl.Series([cells[at] for at in order], dtype=pl.Binary)[np.argsort(order)]
    return series.to_arrow(compat_level=pl.CompatLevel.newest())


LAYOUTS = {
    "binary": pa.array,
    "views": views,
    "shuffled views": shuffled_views,
    "sliced views": lambda cells: views([None, b"?", *cells])[2:],
    "chunks": lambda cells: pa.chunked_array([views(cells[:2000]), views([]), views(cells[2000:])]),
    "dictionary": lambda cells: pa.array(cells).dictionary_encode(),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("form", FORMS)
def test_points_are_those_that_geos_reads(form, layout):
    cells = FORMS[form].tolist()
    assert np.array_equal(uniform_points(layout(cells))[:2], XYZ.T[:2])
    line = shapely.LineString([(0, 0), (1, 1)]).wkb
    others = [None, b"", cells[0][:-1], line[: len(cells[0])], line]
    others += [shapely.to_wkb(POINTS[0], byte_order=0), FORMS["flat"][1], FORMS["with a height"][2]]
    for at, other in enumerate(others * 3):
        cells[at * 249] = other
    x, y, crss = column_points(layout(cells))
    expected = shapely.from_wkb(np.array(cells, object), on_invalid="ignore")
    assert np.array_equal(
        [x, y], [shapely.get_x(expected), shapely.get_y(expected)], equal_nan=True
    )
    assert len(crss) == (form == "with an SRID")
