"""`read_zones`: a file of polygons, with their attributes and CRS."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ringfence.earth.antimeridian.unwrap import Way
from ringfence.earth.geo_zones import Geographic, Zones, as_zones
from ringfence.errors import (
    InputError,
    InputWarning,
    Note,
    Option,
    counted,
    naming,
    warn_all,
    within,
)
from ringfence.files.arrow.geoparquet import CurveError, GeometryColumn, geometry_column
from ringfence.files.gdal.datasets import Dataset, choose_layer, local_path, open_datasets
from ringfence.files.gdal.integrity import check_missing_shapes
from ringfence.files.gdal.layers import KML_FIELDS, GdalLayer, gdal_layers, is_esri_json
from ringfence.files.maps.features import Features, table_of
from ringfence.files.maps.geojson import pack_polygons, read_geojson
from ringfence.files.maps.json_limits import collector_paused, read_json
from ringfence.files.maps.topojson import has_polygons, read_topojson, topojson_layers
from ringfence.geometry.core.outlines import check_limits, join_outlines
from ringfence.geometry.inputs.geometries import outlines_from_shapely

_KEYWORDS = {"zones_crs": "crs", "zones_encoding": "encoding"}
_BATCH_ZONES = 4096  # Small, so that a map of too many vertices is found out early.
_SHAPEFILE_POLYGONS = {5: 16, 15: 32, 25: 24}  # The most bytes a vertex, by shape type.


def read_zones(
    path: str | Path,
    *,
    layer: str | None = None,
    crs: Any = None,
    encoding: str | None = None,
    radius: float | str | None = None,
    geographic: Geographic = None,
    antimeridian: Way = None,
) -> Zones:
    """Read a file of polygons. Feature `i` becomes zone `i`, even if it is no polygon.

    Parameters
    ----------
    path
        GeoJSON, TopoJSON, Shapefile, GeoPackage, KML, GeoParquet and others, or a zip of one.
    layer
        Which layer, where several have polygons.
    crs
        The CRS of the file's coordinates, in place of any that it declares. Queries are in it.
    geographic
        Whether the coordinates are longitude and latitude on a globe. By default they are if they
        fit, unless the CRS is projected. With "declared", they are only if a CRS says so.
    antimeridian
        Whether edges of over 180° of longitude go the "short" or the "long" way round the world.
        By default each is judged, and one that could go either way is refused.
    """
    try:
        zones, notes = read_map(
            path,
            layer=layer,
            crs=crs,
            encoding=encoding,
            radius=radius,
            geographic=geographic,
            antimeridian=antimeridian,
        )
    except InputError as error:
        error.rename(**_KEYWORDS)
        raise
    warn_all([note.rename(**_KEYWORDS) for note in notes], stacklevel=2)
    return zones


def read_map(
    path: Any,
    *,
    layer: str | None,
    crs: Any,
    encoding: str | None,
    radius: float | str | None,
    geographic: Geographic,
    antimeridian: Way,
) -> tuple[Zones, list[InputWarning]]:
    """Zones from a path or an object, and what to tell the user, in the options of the jobs."""
    if not isinstance(path, str | os.PathLike):
        return as_zones(path, crs=crs, geographic=geographic, antimeridian=antimeridian), []
    path = os.fspath(path)
    is_parquet = Path(path).suffix.lower() in (".parquet", ".geoparquet", ".pq")
    with collector_paused():
        features = _read_parquet(path, layer) if is_parquet else _read_layer(path, layer, crs)
    with naming(path):
        if not len(features.outlines.vertices):
            raise InputError("it has no polygons")
        zones = Zones.from_outlines(
            features.outlines,
            attributes=features.attributes,
            crs=features.crs if crs is None else crs,
            geographic=geographic,
            antimeridian=antimeridian,
        )
    notes: list[InputWarning] = []
    if zones.non_polygons:
        features_without = counted(zones.non_polygons, "feature")
        notes.append(
            Note(
                f"{path} has {features_without} with no polygon, which keep their numbers "
                "and cover nothing."
            )
        )
    return zones, notes


class _JsonLayer(NamedTuple):
    """A GeoJSON file, or one object of a TopoJSON `topology`."""

    dataset: Dataset
    name: str
    members: list[Any]
    topology: dict[str, Any] | None = None

    def holds(self, kind: str) -> bool:
        with naming(self.dataset.label):
            if self.topology is None:
                return len(self.read("unused").outlines.vertices) > 0
            return any(map(has_polygons, self.members))

    def read(self, crs: Any) -> Features:
        if self.topology is None:
            return read_geojson(self.members, crs)
        return read_topojson(self.topology, self.members, crs)


def _read_layer(path: str | Path, name: str | None, crs: Any) -> Features:
    with open_datasets(path) as datasets:
        layers = [layer for dataset in datasets for layer in _layers(dataset)]
        chosen = choose_layer(path, layers, name, "polygon")
        with naming(chosen.dataset.label):
            return _read_gdal(chosen) if isinstance(chosen, GdalLayer) else chosen.read(crs)


def _layers(dataset: Dataset) -> list[GdalLayer | _JsonLayer]:
    if not dataset.is_json or is_esri_json(dataset):
        return list(gdal_layers(dataset))
    with naming(dataset.label):
        match documents := read_json(dataset.path, pack_polygons):
            case []:
                raise InputError("it is empty")
            case [{"type": "Topology"} as topology]:
                objects = topojson_layers(topology)
                return [_JsonLayer(dataset, name, objects[name], topology) for name in objects]
            case [{"type": "FeatureCollection", "name": str(name)}]:
                return [_JsonLayer(dataset, name, documents)]
        return [_JsonLayer(dataset, dataset.path.stem, documents)]


def _read_gdal(source: GdalLayer) -> Features:
    with source.open(_BATCH_ZONES) as layer:
        check_limits(
            zones=layer.size or 0, vertices=_least_vertices(source.dataset, layer.size or 0)
        )
        geometry = GeometryColumn(layer.geometry, "wkb", layer.crs)
        try:
            features = _gather(layer.schema, layer.batches, geometry)
        except CurveError:
            features = _read_curved(source, geometry)
    if source.dataset.suffix == ".shp" and source.holds("polygon"):
        missing = np.flatnonzero(np.diff(features.outlines.zone_starts) == 0)
        check_missing_shapes(source.dataset.path, missing)
    if source.dataset.suffix != ".kml":
        return features
    table = features.attributes
    standard = [name for name in table.schema.names if name.removeprefix("kml:") in KML_FIELDS]
    unused = [name for name in standard if table[name].null_count == len(table)]
    return features._replace(attributes=table.drop_columns(unused))


def _least_vertices(dataset: Dataset, zones: int) -> int:
    """What the size of a Shapefile tells, at up to 88 bytes a record and 4 bytes a ring."""
    vertex_bytes = _SHAPEFILE_POLYGONS.get(int.from_bytes(dataset.head[32:36], "little"))
    if dataset.suffix != ".shp" or vertex_bytes is None:
        return 0
    return (dataset.path.stat().st_size - 100 - 88 * zones) // (vertex_bytes + 1)


def _read_curved(source: GdalLayer, geometry: GeometryColumn) -> Features:
    with source.open() as layer:
        table = pa.Table.from_batches(layer.batches, layer.schema)
    table = table.drop_columns(geometry.name).append_column(geometry.name, source.straightened())
    return _gather(table.schema, table.to_batches(_BATCH_ZONES), geometry)


def _read_parquet(path: str | Path, layer: str | None) -> Features:
    import pyarrow.parquet as pq

    source = local_path(path)
    with naming(path), source.open("rb") as stream:
        if layer is not None:
            raise InputError("GeoParquet has no layers: leave out ", Option("layer"))
        try:
            file = pq.ParquetFile(stream)
            geometry = geometry_column(file.schema_arrow)
            if geometry is None:
                raise InputError("it is Parquet with no GeoParquet metadata, so it has no polygons")
            check_limits(zones=file.metadata.num_rows)
            return _gather(file.schema_arrow, file.iter_batches(_BATCH_ZONES), geometry)
        except pa.ArrowException as error:
            raise InputError(f"it is cut off or damaged ({error})") from error


def _gather(
    schema: pa.Schema, batches: Iterable[pa.RecordBatch], geometry: GeometryColumn
) -> Features:
    names = [name for name in schema.names if name not in (geometry.name, geometry.covering)]
    pieces, rows = [], []
    zones = vertices = 0
    for batch in batches:
        shapes = geometry.to_shapely(batch[geometry.name], zones)
        with within(f"counting from feature {zones}") if zones else contextlib.nullcontext():
            pieces.append(outlines_from_shapely(shapes))
        rows.append(batch.select(names))
        zones, vertices = zones + len(batch), vertices + len(pieces[-1].vertices)
        check_limits(zones=zones, vertices=vertices)
    kept = pa.Table.from_batches(rows, pa.schema([schema.field(name) for name in names]))
    columns = dict(zip(names, kept.combine_chunks().columns, strict=True))
    return Features(join_outlines(pieces), table_of(columns, zones), geometry.crs)
