import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyproj
import pytest
import shapely

import ringfence as rf
from ringfence.cli import main
from ringfence.formats.output import with_inferred_types
from ringfence.jobs.to_crs import GeometryMover


def moved(shapes, source, target):
    mover = GeometryMover(source, target)
    wkb = mover.move(pa.array(shapely.to_wkb(shapely.from_wkt(np.array(shapes, object)))))
    return shapely.from_wkb(wkb), " ".join(map(str, mover.warnings()))


def projected(points, source, target):
    move = pyproj.Transformer.from_crs(source, target, always_xy=True).transform
    return shapely.points(*move(*shapely.get_coordinates(points).T))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1", "", None, " -20"], [1, None, None, -20]),
        (["1", "2", "3", "12.50"], [1.0, 2.0, 3.0, 12.5]),
        (["1e-05", "-0", ".5", "40.712775897216797"], [1e-5, -0.0, 0.5, 40.712775897216797]),
        (["1", "2", str(2**63 - 1)], [1, 2, 2**63 - 1]),
        (["0.5", "2", str(2**53 + 1)], None),
        (["1", "2", str(2**63)], None),
        (["", None, ""], None),
        *(
            (["1", "2", odd], None)
            for odd in ["00501", "+1", "12E3", "nan", "1,5", "1e+999", "1\n"]
        ),
        (["1", "2", "0.12345678901234567891"], None),
    ],
)
def test_types_depend_on_no_batch_and_no_order(save, cells, numbers):
    for batch, step in (1, 1), (1, -1), (9, 1):
        path, _ = save("out.parquet", {"a": cells[::step]}, batch=batch, infer_types=True)
        assert repr(pq.read_table(path)["a"].to_pylist()[::step]) == repr(numbers or cells)
    whole = with_inferred_types(pa.table({"a": cells}))
    assert repr(whole["a"].to_pylist()) == repr(numbers or cells)


def test_pandas_is_not_told_that_the_numbers_are_text(save):
    frame = pd.DataFrame({"a": pd.array(["1", None], "string"), "b": pd.Categorical(["2", "3"])})
    path, _ = save("out.parquet", pa.Table.from_pandas(frame), infer_types=True)
    assert pd.read_parquet(path).sum().tolist() == [1, 5]


@pytest.mark.parametrize(
    ("shape", "source", "target"),
    [
        ("POLYGON ((0 40, 0 60, 20 60, 20 40, 0 40), (5 45, 9 45, 9 49, 5 45))", 4326, 3035),
        ("LINESTRING (-10 -30, 10 30)", 4326, 3857),  # It is true at its middle alone.
        ("POLYGON ((1e5 1e5, 3e5 1e5, 3e5 3e5, 1e5 1e5))", 32631, 3857),
    ],
)
def test_edges_stay_where_they_were(shape, source, target):
    (result,), _ = moved([shape], source, target)
    given = shapely.from_wkt(shape)
    along = shapely.segmentize(given, given.length / 2000)
    allowed = max(0.1, 1e-7 * result.length)
    outline = result.boundary if result.area else result
    assert shapely.distance(projected(along, source, target), outline).max() < allowed
    assert (result.geom_type, result.is_valid) == (given.geom_type, True)
    assert not result.area or result.exterior.is_ccw


def test_neighbours_still_share_their_edge():
    pair, _ = moved([shapely.box(0, 40, 9, 50).wkt, shapely.box(0, 50, 9, 55).wkt], 4326, 3035)
    assert shapely.relate(*pair) == "FF2F11212"


FIJI = shapely.multipolygons(shapely.box([179, -180], -17, [180, -179], -16)).wkt


@pytest.mark.parametrize(
    ("shape", "source", "target", "parts"),
    [
        (shapely.box(7e5, 8.0e6, 9.5e5, 8.2e6).wkt, 32760, 4326, 2),
        (shapely.box(7e5, 8.0e6, 9.5e5, 8.2e6).wkt, 32760, 3857, 2),
        (FIJI, 4326, 32760, 1),
        (FIJI, 4326, 3857, 2),
        (shapely.box(-40, 60, -20, 70).wkt, 4326, 3832, 2),  # This map's seam is at 30° W.
        (shapely.box(-1e6, -1e6, 2e6, 1e6).wkt, 3031, 4326, 1),
        (shapely.box(-180, -90, 180, -70).wkt, 4326, 3031, 1),
        (shapely.box(-180, -90, 180, -70).wkt, 4326, 3857, 1),
        (shapely.box(-180, -80, 180, 80).wkt, 4326, 3857, 1),
        (shapely.box(-180, -90, 180, 90).wkt, 4269, 4326, 1),
    ],
)
def test_seams_and_poles(shape, source, target, parts):
    (result,), said = moved([shape], source, target)
    assert (result.is_valid, shapely.get_num_geometries(result)) == (True, parts), said
    rng, given = np.random.default_rng(0), shapely.from_wkt(shape)
    samples = [
        shapely.points(
            rng.uniform(*np.reshape(part.buffer(part.length / 50).bounds, (2, 2)), (300, 2))
        )
        for part in shapely.get_parts(given)
    ]
    points = np.concatenate(samples)
    if source in (4326, 4269):
        points = points[shapely.box(-180, -90, 180, 90).contains(points)]
    assert (result.contains(projected(points, source, target)) == given.contains(points)).all()


def test_a_line_is_cut_at_the_antimeridian():
    (line,), _ = moved(["LINESTRING (7e5 8e6, 9.5e5 8e6)"], 32760, 4326)
    assert len(line.geoms) == 2
    assert line.length == pytest.approx(2.36, abs=0.01)


def test_heights_stay_and_what_has_no_image_is_counted():
    shapes = [
        "POINT Z (3 0 7)",
        "POINT (3 95)",
        None,
        "POLYGON EMPTY",
        shapely.box(0, 80, 9, 95).wkt,
    ]
    result, said = moved(shapes, 4326, 32631)
    assert result[0].coords[0] == pytest.approx((500000, 0, 7))
    assert [result[1], result[2], result[3].is_empty, result[4]] == [None, None, True, None]
    assert "2 rows" in said


def test_coordinates_without_a_crs_are_refused():
    with pytest.raises(rf.InputError, match="points_crs="):
        moved(["POINT (1 2)"], None, 4326)


@pytest.mark.parametrize("name", ["o.parquet", "o.arrow"])
@pytest.mark.parametrize(("to_crs", "epoch"), [(None, 2005.5), (8999, 2005.5), (7844, None)])
def test_the_epoch_is_written_while_the_crs_is_dynamic(tmp_path, monkeypatch, name, to_crs, epoch):
    monkeypatch.chdir(tmp_path)
    column = {"encoding": "WKB", "crs": pyproj.CRS(9000).to_json_dict(), "epoch": 2005.5}
    geo = {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": column}}
    table = pa.table({"geometry": [shapely.Point(151.2, -33.8).wkb]})
    pq.write_table(table.replace_schema_metadata({"geo": json.dumps(geo)}), "p.parquet")
    (tmp_path / "z.geojson").write_text(shapely.to_geojson(shapely.box(151, -34, 152, -33)))
    target = ["--to-crs", f"EPSG:{to_crs}"] if to_crs else []
    assert main(["tag", "p.parquet", "z.geojson", "-o", name, *target]) == 0
    schema = pq.read_schema(name) if name == "o.parquet" else pa.ipc.open_file(name).schema
    assert json.loads(schema.metadata[b"geo"])["columns"]["geometry"].get("epoch") == epoch
