"""Tables and maps written and read with other libraries, for the fuzzer. Nothing here is ours.

A table is a dict of lists. Each writer of points returns the cells as its format holds them.
"""

import bz2
import csv
import gzip
import io
import json
import os
import sqlite3
import warnings
import xml.etree.ElementTree as ET
import zipfile
from contextlib import closing
from unittest import mock

import openpyxl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pyogrio
import shapely


def rows_of(table):
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def as_text(value):
    return "" if value is None else str(value).lower() if type(value) is bool else str(value)


def delimited(delimiter, line_end="\n", encoding="utf-8", pack=bytes):
    def write(path, table, crs):
        text, cells = io.StringIO(), {name: list(map(as_text, table[name])) for name in table}
        writer = csv.writer(text, delimiter=delimiter, lineterminator=line_end)
        writer.writerows([list(cells), *zip(*cells.values(), strict=True)])
        path.write_bytes(pack(text.getvalue().encode(encoding)))
        return cells

    return write


def zipped(data):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("download/table.csv", data)
    return archive.getvalue()


def typed(save):
    def write(path, table, crs):
        save(pa.table(table), path)
        return table

    return write


def workbook(path, table, crs):
    cells = {name: list(map(as_text, table[name])) for name in table}
    book = openpyxl.Workbook()
    for at, name in enumerate(cells, 1):
        for row, text in enumerate([name, *cells[name]], 1):
            book.active.cell(row, at, text).data_type = "s"
    book.save(path)
    return cells


def json_records(path, table, crs):
    rows = rows_of(table)
    lines = path.suffix == ".jsonl"
    path.write_text("\n".join(map(json.dumps, rows)) if lines else json.dumps({"rows": rows}))
    return table


def geojson(path, table, geometries, crs):
    features = [
        {"type": "Feature", "properties": row, "geometry": geometry}
        for row, geometry in zip(rows_of(table), geometries, strict=True)
    ]
    text = json.dumps({"type": "FeatureCollection", "features": features})
    text = "\n".join(map(json.dumps, features)) if path.suffix == ".geojsonl" else text
    path.write_bytes((gzip.compress if path.suffix == ".gz" else bytes)(text.encode()))


def wkb_of(geometries):
    return shapely.to_wkb([each and shapely.geometry.shape(each) for each in geometries])


def layer(path, table, geometries, crs):
    columns = pa.table(table | {"geometry": pa.array(wkb_of(geometries), pa.binary())})
    options = {"geometry_name": "geometry", "geometry_type": "Unknown", "crs": crs}
    pyogrio.write_arrow(columns, path, **options)


def geoparquet(path, table, geometries, crs):
    column = {"encoding": "WKB", "geometry_types": []} | ({} if crs else {"crs": None})
    geo = {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": column}}
    columns = table | {"geometry": pa.array(wkb_of(geometries), pa.binary())}
    pq.write_table(pa.table(columns, metadata={"geo": json.dumps(geo)}), path)


def hex_wkb(path, table, geometries, crs):
    cells = [blob and blob.hex() for blob in wkb_of(geometries)]
    delimited(",")(path, table | {"geom": cells}, crs)


def topojson(path, table, geometries, crs):
    arcs, members = [], []
    for row, geometry in zip(rows_of(table), geometries, strict=True):
        parts = geometry["coordinates"] if geometry else []
        links = [[[arcs.append(ring) or len(arcs) - 1] for ring in part] for part in parts]
        members.append({"type": "MultiPolygon", "arcs": links, "properties": row})
    objects = {"zones": {"type": "GeometryCollection", "geometries": members}}
    path.write_text(json.dumps({"type": "Topology", "arcs": arcs, "objects": objects}))


def with_geometry(write_features):
    """A writer of points that turns the table's last two columns into a geometry."""

    def write(path, table, crs):
        *names, x, y = table
        points = [
            None if None in pair else {"type": "Point", "coordinates": pair}
            for pair in zip(table[x], table[y], strict=True)
        ]
        cells = {name: table[name] for name in names}
        write_features(path, cells, points, crs)
        return cells

    return write


POINT_WRITERS = {
    "p.csv": delimited(","),
    "semicolons.csv": delimited(";", "\r\n", "utf-8-sig"),
    "p.tsv": delimited("\t"),
    "p.txt": delimited("\t", "\r\n", "utf-16"),
    "p.csv.gz": delimited(",", pack=gzip.compress),
    "p.csv.bz2": delimited(",", pack=bz2.compress),
    "p.csv.zst": delimited(",", pack=lambda data: pa.compress(data, "zstd", asbytes=True)),
    "p.zip": delimited(",", pack=zipped),
    "p.xlsx": workbook,
    "p.parquet": typed(pq.write_table),
    "p.feather": typed(pa.feather.write_feather),
    "p.json": json_records,
    "p.jsonl": json_records,
    "p.geojson": with_geometry(geojson),
    "p.geojsonl": with_geometry(geojson),
    "p.gpkg": with_geometry(layer),
    "p.geoparquet": with_geometry(geoparquet),
}
ZONE_WRITERS = {
    "z.geojson": geojson,
    "z.geojsonl": geojson,
    "z.geojson.gz": geojson,
    "z.topojson": topojson,
    "z.gpkg": layer,
    "z.parquet": geoparquet,
    "z.csv": hex_wkb,
}


def read_delimited(path):
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t" if path.suffix == ".tsv" else ","))
    return [row | {"geometry": shapely.from_wkt(row.get("geometry") or None)} for row in rows]


def read_parquet(path):
    rows = pq.read_table(path).to_pylist()
    return [row | {"geometry": shapely.from_wkb(row.get("geometry"))} for row in rows]


def read_geojson(path):
    return [
        each["properties"]
        | {"geometry": each["geometry"] and shapely.geometry.shape(each["geometry"])}
        for each in json.loads(path.read_bytes())["features"]
    ]


def read_geopackage(path):
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    return read_layer(path)


def read_layer(path):
    # GDAL's own fast way from FlatGeobuf to Arrow garbles a batch that has a missing geometry.
    with (
        mock.patch.dict(os.environ, OGR_FLATGEOBUF_STREAM_BASE_IMPL="YES"),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", ".*winding order")  # The fuzzer's rings cross themselves.
        meta, table = pyogrio.read_arrow(path)
    name = meta["geometry_name"] or "wkb_geometry"
    return [row | {"geometry": shapely.from_wkb(row[name])} for row in table.to_pylist()]


def read_arrow(path):
    rows = pa.feather.read_table(path).to_pylist()
    return [row | {"geometry": shapely.from_wkb(row.get("geometry"))} for row in rows]


def read_json_lines(path):
    rows = map(json.loads, path.read_text("utf-8").splitlines())
    return [
        row.get("properties", row)
        | {"geometry": row.get("geometry") and shapely.geometry.shape(row["geometry"])}
        for row in rows
    ]


def read_workbook(path):
    """As text, since a workbook has numbers for some of a table's text."""
    names, *lines = openpyxl.load_workbook(path).active.values
    rows = [dict(zip(names, map(as_text, line), strict=True)) for line in lines]
    return [row | {"geometry": shapely.from_wkt(row.get("geometry") or None)} for row in rows]


def read_kml(path):
    """By the XML alone, since GDAL takes some fields for KML's own, and mends rings."""

    def shape(element):
        rings = [
            [tuple(map(float, position.split(","))) for position in each.text.split()]
            for each in element.iterfind(".//{*}coordinates")
        ]
        match element.tag.rpartition("}")[2]:
            case "Point":
                return shapely.Point(rings[0])
            case "LineString":
                return shapely.LineString(rings[0])
            case "Polygon":
                return shapely.Polygon(rings[0], rings[1:])
            case "MultiGeometry":
                return shapely.multipolygons(list(map(shape, element)))

    document = ET.parse(path)
    kinds = {"int": int, "double": float, "bool": "true".__eq__, "string": str}
    fields = {f.get("name"): kinds[f.get("type")] for f in document.iterfind(".//{*}SimpleField")}
    rows = []
    for placemark in document.iterfind(".//{*}Placemark"):
        cells = {c.get("name"): c.text or "" for c in placemark.iterfind(".//{*}SimpleData")}
        row = dict.fromkeys(fields) | {name: fields[name](text) for name, text in cells.items()}
        rows.append(row | {"geometry": shape(placemark[-1])})
    return rows


RESULT_READERS = {
    "out.csv": read_delimited,
    "out.tsv": read_delimited,
    "out.parquet": read_parquet,
    "out.geojson": read_geojson,
    "out.gpkg": read_geopackage,
    "out.fgb": read_layer,
    "out.shp": read_layer,
    "out.kml": read_kml,
    "out.xlsx": read_workbook,
    "out.jsonl": read_json_lines,
    "out.arrow": read_arrow,
}
