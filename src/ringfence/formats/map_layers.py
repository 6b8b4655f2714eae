"""Zones from a layer of JSON, or of a format that GDAL reads."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ringfence.cells.geometry.feature_tables import BATCH_ZONES, gather, read_geojson
from ringfence.cells.geometry.features import Features
from ringfence.cells.geometry.geojson import is_geojson, pack_polygons
from ringfence.cells.geometry.geometry_column import CurveError, GeometryColumn
from ringfence.cells.properties import table_of
from ringfence.core.outlines import Outlines, check_limits
from ringfence.errors import InputError, naming
from ringfence.formats.gdal.choose_layer import choose_layer
from ringfence.formats.gdal.datasets import Dataset, open_datasets
from ringfence.formats.gdal.integrity import check_missing_shapes
from ringfence.formats.gdal.layers import FieldPicker, GdalLayer
from ringfence.formats.gdal.settings import KML_FIELDS
from ringfence.formats.json.documents import collector_paused, read_json
from ringfence.formats.json.geojson_polygons import plain_geojson
from ringfence.formats.json.rows import open_json_table
from ringfence.formats.json.tiled import TiledMap, is_tiled, read_tiled
from ringfence.formats.json.topojson import read_topojson, topojson_layers
from ringfence.formats.kml.layers import KmlLayer, layers_of, merged
from ringfence.formats.shapefile.holes import with_true_holes
from ringfence.formats.shapefile.polygons import plain_shapes
from ringfence.formats.zone_tables import features_of_table

_SHAPEFILE_POLYGONS = {5: 16, 15: 32, 25: 24}  # The most bytes a vertex, by shape type.


class _JsonLayer(NamedTuple):
    """A GeoJSON file, or one object of a TopoJSON `topology`."""

    dataset: Dataset
    name: str
    members: list[Any]
    topology: dict[str, Any] | None = None
    outlines: Outlines | None = None  # If they were lifted out of the members.

    def holds(self, kind: str) -> bool:
        with naming(self.dataset.label):
            features = self.read("unused")
        if kind == "line":
            return features.loops is not None and len(features.loops.vertices) > 0
        return features.has_polygons if kind == "polygon" else features.points is not None

    def is_empty(self) -> bool:
        return not self.members

    def read(self, crs: Any) -> Features:
        if self.topology is None:
            return read_geojson(self.members, crs, self.outlines)
        return read_topojson(self.topology, self.members, crs)


def read_layer(
    path: str | Path,
    name: str | None,
    *,
    crs: Any,
    encoding: str | None,
    circles: bool,
    pick: FieldPicker | None = None,
) -> tuple[Features, bool]:
    """The features of the layer, and whether it is JSON. `circles` asks for a layer of points."""
    kinds = ("point",) if circles else ("polygon", "line", "point")
    with open_datasets(path, encoding) as datasets, collector_paused():
        layers = [layer for dataset in datasets for layer in _layers(dataset)]
        if (
            len(datasets) == 1
            and datasets[0].is_json
            and not layers
            and not datasets[0].json_driver
        ):
            return _read_records(datasets[0], name, circles), False
        if len(layers) == 1 and isinstance(layers[0], TiledMap):
            with naming(layers[0].dataset.label):
                return read_tiled(layers[0].document, name), True
        if name is None:
            layers = _with_folders_merged(layers, kinds)
        chosen = choose_layer(path, layers, name, *kinds)
        with naming(chosen.dataset.label):
            if isinstance(chosen, _JsonLayer | TiledMap):
                features = chosen.read(crs)
            else:
                features = _read_gdal(chosen, pick)
        return features, chosen.dataset.is_json


def _layers(dataset: Dataset) -> Sequence[Any]:
    if not dataset.is_json or dataset.json_driver == "ESRIJSON":
        return layers_of(dataset)
    with naming(dataset.label):
        plain = plain_geojson(dataset.path) if dataset.encoding in (None, "utf-8") else None
        documents, outlines = plain or (
            read_json(dataset.path, pack_polygons, dataset.encoding),
            None,
        )
        match documents:
            case []:
                raise InputError("it is empty")
            case [{"type": "Topology"} as topology]:
                objects = topojson_layers(topology)
                return [_JsonLayer(dataset, name, objects[name], topology) for name in objects]
            case [document] if is_tiled(document):
                return [TiledMap(dataset, dataset.path.stem, document)]
            case [{"type": "FeatureCollection", "name": str(name)}]:
                return [_JsonLayer(dataset, name, documents, None, outlines)]
            case [[first, *_], *_] | [first, *_] if is_geojson(first):
                return [_JsonLayer(dataset, dataset.path.stem, documents, None, outlines)]
            case [{"features": _} | {"type": _, "coordinates": _} | {"geometries": _}, *_]:
                # Its type is misspelt.
                return [_JsonLayer(dataset, dataset.path.stem, documents, None, outlines)]
    return []


def _read_records(dataset: Dataset, array: str | None, circles: bool) -> Features:
    opening = open_json_table(
        dataset.path, layer=array, encoding=dataset.encoding, numbered=False, read_crs=False
    )
    with naming(dataset.label), opening as table:
        check_limits(zones=table.rows)
        return features_of_table(pa.concat_tables(table.tables()), circles=circles)


def _with_folders_merged(layers: list[Any], kinds: Sequence[str]) -> list[Any]:
    """A KML file's folders sort one map, so all that hold the best kind of geometry are read."""
    if not all(isinstance(each, KmlLayer) and each.kml is layers[0].kml for each in layers):
        return layers
    for kind in kinds:
        if fitting := [layer for layer in layers if layer.holds(kind)]:
            return [merged(fitting)]
    return layers


def _read_gdal(source: GdalLayer | KmlLayer, pick: FieldPicker | None) -> Features:
    if isinstance(source, GdalLayer):
        source = source._replace(pick=pick)
        if features := _read_plain_shapefile(source):
            return features
    with source.open(BATCH_ZONES) as layer:
        check_limits(zones=layer.size or 0)
        geometry = GeometryColumn(layer.geometry, crs=layer.crs)
        try:
            features = gather(layer.schema, layer.batches, geometry)
        except CurveError:
            assert isinstance(source, GdalLayer)
            features = _read_curved(source, geometry)
    features = features.noting(*layer.notes)
    if source.dataset.suffix == ".shp" and source.holds("polygon"):
        missing = np.flatnonzero(np.diff(features.outlines.zone_starts) == 0)
        check_missing_shapes(source.dataset.path, missing)
        features = features._replace(outlines=with_true_holes(features.outlines))
    if source.dataset.suffix != ".kml" or (table := features.attributes) is None:
        return features
    standard = [name for name in table.schema.names if name.removeprefix("kml:") in KML_FIELDS]
    unused = [name for name in standard if table[name].null_count == len(table)]
    return features._replace(attributes=table.drop_columns(unused))


def _read_plain_shapefile(source: GdalLayer) -> Features | None:
    """GDAL reads only the fields. None for other formats, and for shapes that need its care."""
    path, shape_type = source.dataset.path, int.from_bytes(source.dataset.head[32:36], "little")
    if source.dataset.suffix != ".shp" or shape_type not in _SHAPEFILE_POLYGONS:
        return None
    with source.open(geometry=False) as layer:
        zones = layer.size or 0
        # What its size tells, at up to 88 bytes a record and 4 bytes a ring.
        least = (path.stat().st_size - 100 - 88 * zones) // (_SHAPEFILE_POLYGONS[shape_type] + 1)
        check_limits(zones=zones, vertices=least)
        if (outlines := plain_shapes(path, shape_type)) is None:
            return None
        fields = pa.Table.from_batches(layer.batches, layer.schema).combine_chunks()
    attributes = table_of(fields.columns, fields.column_names, zones)
    return Features(outlines, attributes, layer.crs, notes=layer.notes)


def _read_curved(source: GdalLayer, geometry: GeometryColumn) -> Features:
    with source.open() as layer:
        table = pa.Table.from_batches(layer.batches, layer.schema)
    table = table.drop_columns(geometry.name).append_column(geometry.name, source.straightened())
    return gather(table.schema, table.to_batches(BATCH_ZONES), geometry)
