"""The same points and zones give the same answer and report, or the same refusal, by every way in.

Each seed draws a map, a way of writing positions, and a place for the points, which may be in the
wrong CRS. An Arrow table given to `rf.tag` is the standard that the other ways must equal, and
where nothing is wrong with the input, that standard must equal the exact reference.
"""

import bz2
import contextlib
import csv
import gzip
import io
import json
import random
import re
import warnings
import zipfile
from typing import NamedTuple

import duckdb
import geopandas
import pandas as pd
import polars as pl
import pyarrow as pa
import pyproj
import pytest
import shapely

import ringfence as rf
from ringfence.cli import main
from ringfence.cli.arguments import as_flag
from ringfence.errors import Option
from tests import file_formats, reference

UTM = "EPSG:32618"
TO_DEGREES = pyproj.Transformer.from_crs(UTM, 4326, always_xy=True).transform
# A CRS, and the origin and step of a grid in it. Both grids on the globe are in New York.
MAPS = {
    "degrees": ("EPSG:4326", (-74.0, 40.5), 1 / 16),
    "metres": (UTM, (583_000.0, 4_507_000.0), 100.0),
    "planar": (None, (1000.0, 2000.0), 1.0),
}


def minutes(angle, letters):
    return f"{abs(angle) // 1:.0f}° {abs(angle) % 1 * 60!r}' {letters[angle < 0]}"


def point(x, y):
    return shapely.Point(x, y)


# One position as the cells of a row.
ANY_POSITION = {
    "x and y": lambda x, y: {"x": x, "y": y},
    "y first": lambda x, y: {"Northing": y, "Easting": x},
    "text": lambda x, y: {"X": repr(x), "Y": f" {y!r}"},
    "WKT": lambda x, y: {"geometry": f"POINT ({x!r} {y!r})"},
    "hex": lambda x, y: {"geom": "0x" + point(x, y).wkb_hex},
    "GeoJSON": lambda x, y: {"geometry": json.dumps(point(x, y).__geo_interface__)},
}
IN_DEGREES = {
    "lon and lat": lambda x, y: {"lat": y, "lon": x},
    "past 180": lambda x, y: {"lon": x + 360, "lat": y},
    "west": lambda x, y: {"Longitude (W)": -x, "Latitude": y},
    "hemispheres": lambda x, y: {"lon": -x, "lon_hem": "W", "lat": y, "lat_hem": "N"},
    "minutes": lambda x, y: {"lon": minutes(x, "EW"), "lat": minutes(y, "NS")},
    "pair": lambda x, y: {"location": f"({y!r}, {x!r})"},
    "EWKT": lambda x, y: {"geometry": f"SRID=4326;POINT ({x!r} {y!r})"},
}
SPELLINGS = ANY_POSITION | IN_DEGREES
# Each map with points in its own coordinates, and with points in the other kind.
SETTINGS = [
    *(("degrees", "same", name) for name in SPELLINGS),
    *(("metres", "degrees", name) for name in SPELLINGS),
    *((zones, "same", name) for zones in ("metres", "planar") for name in ANY_POSITION),
    *((zones, "far", "x and y") for zones in MAPS),
    ("degrees", "far", "lon and lat"),
    ("degrees", "metres", "x and y"),
    ("degrees", "metres", "WKT"),
    ("planar", "degrees", "lon and lat"),
]


class Case:
    """Boxes that overlap and points, on one grid, so that many points are on borders."""

    def __init__(self, zones, place, spelling):
        rng = random.Random(f"{zones} {place} {spelling}")
        self.crs, (left, bottom), step = MAPS[zones]

        def at(column, row):
            return left + column * step, bottom + row * step

        corners = [(0, 0), *((rng.randint(1, 4), rng.randint(1, 4)) for _ in range(3))]
        self.shapes = [shapely.box(*at(x, y), *at(x + 4, y + 3)) for x, y in corners]
        self.fields = {"name": [f"zone {number}" for number in range(len(corners))]}
        points = [at(1, 1), *(at(rng.randint(0, 9), rng.randint(0, 9)) for _ in range(11))]
        zones_rings = [[[list(shape.exterior.coords)]] for shape in self.shapes]
        self.exact = [
            next((n for n, zone in enumerate(zones_rings) if reference.locate(zone, p) >= 0), None)
            for p in points
        ]
        if place == "far":
            points = [(x + 90 * step, y + 90 * step) for x, y in points]
        elif place == "metres":
            points = [(583_000.0 + n, 4_507_000.0) for n in range(len(points))]
        elif place == "degrees":  # Off the borders, which reprojection would blur.
            near = [(x + step / 2, y + step / 2) for x, y in points]
            points = [TO_DEGREES(*each) if self.crs else (-74.0, 40.5) for each in near]
        rows = [SPELLINGS[spelling](*each) for each in points]
        if rng.random() < 0.5:
            rows.append(dict.fromkeys(rows[0]))
            self.exact.append(None)
        self.table = {"row": list(range(len(rows)))}
        self.table |= {name: [row[name] for row in rows] for name in rows[0]}
        self.zones = rf.Zones(
            dict(zip(self.fields["name"], self.shapes, strict=True)), crs=self.crs
        )

    def write_zones(self, path, writer):
        shapes = [shapely.MultiPolygon([each]).__geo_interface__ for each in self.shapes]
        writer(path, self.fields, shapes, self.crs)
        return path


class Outcome(NamedTuple):
    """The answer, or None for a refusal, and what was said."""

    answer: list | None
    said: list[str]


def wording(text):
    """A message without what depends on the way in: files' names, and cells as they were typed."""
    text = re.sub(r"^\S*/\S+: |^ringfence: (\S*/\S+: )?", "", text)
    return re.sub(r"(,| The) first .*", "", text)


def outcome_of(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            answer, said = call(), [each.message for each in caught]
        except rf.InputError as error:
            answer, said = None, [error]
    ours = [each for each in said if isinstance(each, rf.InputError | rf.InputWarning)]
    return Outcome(answer, sorted(wording(each.spelled(as_flag)) for each in ours))


def column(result, name):
    result = result.collect() if isinstance(result, pl.LazyFrame) else result
    return pa.table(result)[name].to_pylist()


ANSWERS = {"tag": "zone_index", "count": "count"}
TABLES = {
    "dict": lambda table: table,
    "pandas": pd.DataFrame,
    "Polars": pl.DataFrame,
    "LazyFrame": pl.LazyFrame,
    "record batch": pa.record_batch,
    "stream": lambda table: pa.table(table).to_reader(),
    "DuckDB": lambda table: duckdb.connect().from_arrow(pa.table(table)),
}
# The other writers make a geometry of two columns, and so change how positions are written.
FILES = {
    name: writer
    for name, writer in file_formats.POINT_WRITERS.items()
    if not re.search(r"\.(geo|gpkg)", name)
}


def by_library(job, points, zones):
    return outcome_of(lambda: column(getattr(rf, job)(points, zones), ANSWERS[job]))


def by_command(job, points, zones):
    out = points.with_name("out.csv")
    with contextlib.redirect_stderr(io.StringIO()) as said:
        status = main([job, str(points), str(zones), "-o", str(out)])
    lines = [wording(line.removeprefix("Warning: ")) for line in said.getvalue().splitlines()]
    if status:
        assert (status, out.exists()) == (2, False)
        return Outcome(None, lines)
    cells = [row[ANSWERS[job]] for row in csv.DictReader(out.read_text("utf-8").splitlines())]
    out.unlink()
    return Outcome([int(cell) if cell else None for cell in cells], lines)


def settings(test):
    return pytest.mark.parametrize("setting", SETTINGS, ids=" - ".join)(test)


@settings
def test_the_standard_is_exact_or_says_why_not(setting):
    case, (_, place, _) = Case(*setting), setting
    answer, said = by_library("tag", pa.table(case.table), case.zones)
    if place == "same":
        assert answer == case.exact
    elif place == "far":
        assert set(answer) == {None} and said
    else:
        assert said if answer is None else answer[0] == 0


@settings
@pytest.mark.parametrize("job", ANSWERS)
def test_tables_and_files(job, setting, tmp_path):
    case = Case(*setting)
    standard = by_library(job, pa.table(case.table), case.zones)
    for name, make in TABLES.items():
        found = by_library(job, make(case.table), case.zones)
        if (job, name) == ("tag", "LazyFrame"):  # Each part is tagged, and reports, on its own.
            assert (found.answer, bool(found.said)) == (standard.answer, bool(standard.said))
        else:
            assert found == standard, name
    for name, writer in FILES.items():
        writer(tmp_path / name, case.table, None)
        assert by_library(job, tmp_path / name, case.zones) == standard, name


@settings
@pytest.mark.parametrize("job", ANSWERS)
def test_the_command(job, setting, tmp_path):
    case, points = Case(*setting), tmp_path / "p.csv"
    FILES[points.name](points, case.table, None)
    zones = case.write_zones(tmp_path / "z.gpkg", file_formats.layer)
    standard, command = by_library(job, points, zones), by_command(job, points, zones)
    assert command.answer == standard.answer
    for message in standard.said:  # The command has two of the counts in its first line.
        if several := re.match(r"(\d+) rows? (lay in several zones)", message):
            assert f" {several[1]} {several[2]}" in command.said[0]
        elif unusable := re.match(r"No usable coordinates in (\d+)", message):
            assert f" {unusable[1]} without usable coordinates" in command.said[0]
        else:
            assert message in command.said
    warned = [line for line in command.said[1:] if not line.startswith(("Wrote", "  no usable"))]
    assert set(warned) <= set(standard.said)


@settings
def test_queries(setting):
    case = Case(*setting)
    standard = by_library("tag", pa.table(case.table), case.zones)
    expected = standard.answer and [-1 if zone is None else zone for zone in standard.answer]
    counts = by_library("count", pa.table(case.table), case.zones).answer
    for make in pa.table, pd.DataFrame, pl.DataFrame, dict:
        table = make(case.table)
        assert outcome_of(lambda t=table: case.zones.lookup(t).tolist()).answer == expected, make
        assert outcome_of(lambda t=table: case.zones.count(t).tolist()).answer == counts, make


def zipped(path):
    with zipfile.ZipFile(path.with_suffix(".zip"), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(path, f"download/{path.name}")
    return path.with_suffix(".zip")


def packed(suffix, compress):
    def pack(path):
        target = path.with_name(path.name + suffix)
        target.write_bytes(compress(path.read_bytes()))
        return target

    return pack


WRAPPINGS = {
    "bare": lambda path: path,
    "gzip": packed(".gz", gzip.compress),
    "bzip2": packed(".bz2", bz2.compress),
    "Zstandard": packed(".zst", lambda data: pa.compress(data, "zstd", asbytes=True)),
    "zip": zipped,
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("name", [n for n in file_formats.ZONE_WRITERS if not n.endswith(".gz")])
def test_zone_files(name, wrapping, tmp_path):
    case = Case("degrees", "same", "lon and lat")
    path = WRAPPINGS[wrapping](case.write_zones(tmp_path / name, file_formats.ZONE_WRITERS[name]))
    assert by_library("tag", case.table, path).answer == case.exact
    assert [zone.bounds for zone in rf.read_zones(path)] == [each.bounds for each in case.shapes]


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize(
    "name", [n for n in file_formats.POINT_WRITERS if not re.search(r"\.(csv\.|zip)", n)]
)
def test_point_files(name, wrapping, tmp_path):
    case = Case("degrees", "same", "lon and lat")
    table = {key: case.table[key] for key in ("row", "lon", "lat")}
    file_formats.POINT_WRITERS[name](tmp_path / name, table, case.crs)
    found = by_library("tag", WRAPPINGS[wrapping](tmp_path / name), case.zones)
    assert found == by_library("tag", table, case.zones)


@pytest.mark.parametrize("place", ["same", "degrees"])
def test_zones_in_memory(place):
    case = Case("metres", place, "x and y" if place == "same" else "lon and lat")
    frame = geopandas.GeoDataFrame(case.fields, geometry=case.shapes, crs=case.crs)
    ewkt = [f"SRID=32618;{shape.wkt}" for shape in case.shapes]
    ewkb = shapely.to_wkb(shapely.set_srid(case.shapes, 32618), include_srid=True).tolist()
    forms = {
        "GeoDataFrame": frame,
        "GeoSeries": frame.geometry,
        "GeoArrow": pa.table(frame.to_arrow()),
        "EWKT": ewkt,
        "EWKB": ewkb,
        "mixed": [ewkt[0], ewkb[1], "0x" + ewkb[2].hex(), ewkt[3]],
        "named": dict(zip(case.fields["name"], ewkt, strict=True)),
        "pandas": pd.DataFrame({"wkt": ewkt}),
        "Polars": pl.DataFrame({"geom": ewkb}),
    }
    standard = by_library("tag", case.table, case.zones)
    assert standard.answer[0] == 0
    for name, form in forms.items():
        for read in lambda same: same, rf.Zones, rf.read_zones:
            assert by_library("tag", case.table, read(form)) == standard, (name, read)


STOPS = {"x": [1001.0, 1004.0, 1009.0, 1030.0, None], "y": [2001.0] * 5, "n": [1, 2, 3, 4, 5]}
PLOTS = {
    "wkt": [
        shapely.box(1003, 2001, 1007, 2002).wkt,
        "LINESTRING (1001 2001, 1005 2001)",
        "POINT (1001 2001)",
        None,
    ],
    "n": [4, 8, 16, 32],
}
BLOCKS = [shapely.box(x, 2000, x + 4, 2004) for x in (1000, 1004, 1008)]
ROADS = [shapely.LineString([(x, 2000), (x, 2004)]) for x in (1000, 1004, 1008)]
STORES = [shapely.Point(x, 2001) for x in (1000, 1004, 1008)]
WITHIN = {"max_distance": 3, "overlap": "all"}
# A job, its rows, zones and options, and one column of the right result.
JOINS = {
    "nearest": ("tag", STOPS, STORES, {"max_distance": "inf"}, "zone_index", [0, 1, 2, 2, None]),
    "two nearest": ("tag", STOPS, STORES, {"nearest": 2}, "n", [1, 1, 2, 2, 3, 3, 4, 4, 5]),
    "within": ("tag", STOPS, ROADS, WITHIN, "zone_distance", [1, 3, 0, 1, None, None]),
    "count within": ("count", STOPS, ROADS, WITHIN, "count", [1, 2, 1]),
    "circles": ("tag", STOPS, STORES, {"radius": 6}, "zone_index", [0, 1, 2, None, None]),
    "per": ("count", STOPS, ROADS, WITHIN | {"per": "kind", "sum": "n"}, "n_sum", [3, 3]),
    "shapes": ("tag", PLOTS, BLOCKS, {}, "zone_share", [0.75, 0.75, 1, None]),
    "split": ("tag", PLOTS, BLOCKS, {"overlap": "all"}, "zone_index", [0, 1, 0, 1, 0, None]),
    "apportion": ("count", PLOTS, BLOCKS, {"apportion": True, "sum": "n"}, "n_sum", [23, 5, 0]),
    "hull": ("hull", PLOTS, None, {}, "area", [5]),
}


@pytest.mark.filterwarnings("ignore::ringfence.Note")
@pytest.mark.parametrize("case", JOINS)
def test_joins_by_distance_and_by_share(case, tmp_path):
    import dask.dataframe

    job, rows, shapes, options, name, expected = JOINS[case]
    zones = []
    if shapes:
        zones.append(str(tmp_path / "z.csv"))
        pd.DataFrame({"kind": ["a", "a", "b"], "wkt": shapes}).to_csv(zones[0], index=False)
    tables = {way: make(rows) for way, make in TABLES.items()}
    tables["Dask"] = dask.dataframe.from_pandas(pd.DataFrame(rows), npartitions=2)
    if "wkt" in rows:
        frame = geopandas.GeoDataFrame({"n": rows["n"]}, geometry=shapely.from_wkt(rows["wkt"]))
        frame.to_parquet(tmp_path / "p.parquet")
        tables |= {"GeoDataFrame": frame, "GeoParquet": tmp_path / "p.parquet"}
        tables["GeoArrow stream"] = pa.table(frame.to_arrow()).to_reader()
    for way, table in tables.items():
        result = getattr(rf, job)(table, *zones, **options)
        result = result.compute() if way == "Dask" else result
        result = pd.DataFrame(result[[name]]) if isinstance(result, pd.DataFrame) else result
        assert column(result, name) == expected, way

    points, out = tmp_path / "p.csv", tmp_path / "out.csv"
    pd.DataFrame(rows).to_csv(points, index=False)
    flags = [word for each in options.items() for word in as_flag(Option(*each)).split()]
    assert main([job, str(points), *zones, *flags, "-o", str(out)]) == 0
    assert column(pd.read_csv(out)[[name]], name) == expected
