import pandas as pd
import pytest
import shapely

import ringfence as rf

POINTS = {"lon": [3.0, 3.1, 3.0], "lat": [0.0, 0.0, 0.1], "herd": ["7", "7", "7"]}
SQUARE = shapely.geometry.mapping(shapely.box(3, 0, 4, 1))
ZONES = {
    "type": "FeatureCollection",
    "features": [{"type": "Feature", "properties": {"code": "12"}, "geometry": SQUARE}],
}
OPTIONS = {"to_crs": "EPSG:32631", "infer_types": True}


def test_each_function_reprojects_and_infers_types(tmp_path):
    pd.DataFrame(POINTS).to_csv(tmp_path / "points.csv", index=False)
    for result, name, number in [
        (rf.tag(POINTS, ZONES, **OPTIONS), "code", 12),
        (rf.tag(tmp_path / "points.csv", ZONES, **OPTIONS), "herd", 7),
        (rf.count(POINTS, ZONES, **OPTIONS), "code", 12),
        (rf.hull(POINTS, by="herd", **OPTIONS), "herd", 7),
    ]:
        row = result.to_pylist()[0]
        assert row[name] == number
        assert shapely.from_wkb(row["geometry"]).bounds[0] == pytest.approx(500_000)


def test_rows_that_the_crs_cannot_hold_are_counted_once(tmp_path):
    points = {"lon": [3.0, -177.0, -177.0], "lat": [0.0, 0.0, 1.0]}
    pd.DataFrame(points).to_csv(tmp_path / "points.csv", index=False)
    for table in points, tmp_path / "points.csv":
        with pytest.warns(rf.InputWarning, match="geometry of 2 rows has no place"):
            result = rf.tag(table, ZONES, to_crs="+proj=ortho +lon_0=3 +ellps=WGS84")
        assert result["geometry"].null_count == 2
