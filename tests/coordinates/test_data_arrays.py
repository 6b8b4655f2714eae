import numpy as np
import pytest
import xarray as xr

import ringfence as rf

LEFT, RIGHT = [(0, 0), (2, 0), (2, 2), (0, 2)], [(2, 0), (3, 0), (3, 2), (2, 2)]
ZONES = rf.Zones(
    {
        "type": "FeatureCollection",
        "features": [
            {"type": "Feature", "properties": {"name": name}, "geometry": ring.__geo_interface__}
            for name, ring in [("left", rf.Polygon(LEFT)), ("right", rf.Polygon(RIGHT))]
        ],
    }
)
GRID = xr.DataArray(np.arange(9.0).reshape(3, 3), {"y": [0.5, 1.5, 2.5], "x": [0.5, 1.5, 2.5]})


@pytest.mark.parametrize(
    "query",
    [
        *(ZONES[0].locate, ZONES[0].contains, ZONES[0].covers, ZONES[0].distance, ZONES.lookup),
        lambda x, y: ZONES.match(x, y)[1],
        lambda x, y: ZONES.nearest(x, y)[1],
    ],
)
def test_dimensions_of_one_length_still_make_a_grid(query):
    expected = GRID.copy(data=query(*np.meshgrid(GRID.x, GRID.y)))
    xr.testing.assert_identical(query(GRID.x, GRID.y), expected)


def test_a_regional_mean():
    assert GRID.groupby(ZONES.lookup(GRID.x, GRID.y)).mean().values.tolist() == [7, 2, 3.5]
    means = GRID.groupby(ZONES.lookup(GRID.x, GRID.y, field="name")).mean()
    assert means.to_series().to_dict() == {"left": 2, "right": 3.5}
    assert means.dims == ("name",)


def test_shared_dimensions_pair_up_by_name():
    y, x = xr.broadcast(GRID.y, GRID.x)
    xr.testing.assert_identical(ZONES.lookup(x.T, y), ZONES.lookup(GRID.x, GRID.y))
    assert ZONES.lookup(GRID.x, 1).dims == ("x",)
    assert ZONES.lookup(GRID.x[2], GRID.y[0]) == 1
    assert ZONES.count(GRID.x, GRID.y).tolist() == [4, 2]


def test_coordinates_that_disagree():
    with pytest.raises(rf.InputError, match="differ along a dimension"):
        ZONES.lookup(GRID.x[:2], GRID.x[1:])


def test_a_grid_of_several_chunks():
    x, y = np.linspace(-1, 4, 701), np.linspace(-1, 3, 503)
    found = ZONES.lookup(xr.DataArray(x, dims="x"), xr.DataArray(y, dims="y"))
    assert np.array_equal(found, ZONES.lookup(*np.meshgrid(x, y)))
