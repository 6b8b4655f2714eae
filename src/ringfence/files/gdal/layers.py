"""The one way in to GDAL: vetted local files, one layer, Arrow batches, and errors in our words."""

import contextlib
import re
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from ringfence.errors import (
    InputError,
    naming,
)
from ringfence.files.arrow.geoparquet import parse_wkb
from ringfence.files.gdal.datasets import Dataset, choose_layer, open_datasets
from ringfence.files.gdal.external_sources import refuse_linked_crs
from ringfence.files.gdal.integrity import check_whole

KML_FIELDS = ("id", "Name", "description", "timestamp", "begin", "end", "snippet")
_KML_STYLE = ("altitudeMode", "tessellate", "extrude", "visibility", "drawOrder", "icon")
_SETTINGS = {
    # Under their usual names, these would swallow the values of a file's own fields.
    **{f"LIBKML_{name.upper()}_FIELD": f"kml:{name}" for name in KML_FIELDS + _KML_STYLE},
    "GML_DOWNLOAD_SCHEMA": "NO",
    "GML_DOWNLOAD_WFS_SCHEMA": "NO",  # Its older name.
    "GML_REGISTRY": "/vsimem/none",  # The usual one lists schemas on the web.
    "GML_SKIP_RESOLVE_ELEMS": "ALL",
    "GML_FIELDTYPES": "ALWAYS_STRING",  # Or 001 would become 1.
    "LIBKML_EXTERNAL_STYLE": "NO",
    "LIBKML_READ_GROUND_OVERLAY": "NO",  # Or the frame of a picture would be a zone.
    "OGR_GEOJSON_DATE_AS_STRING": "YES",
    "OGR_SQLITE_ALLOW_EXTERNAL_ACCESS": "NO",
}
_SETTINGS_LOCK = threading.RLock()  # GDAL's settings, like Python's warnings, are process-wide.

_COUNTED = (".shp", ".gpkg", ".fgb", ".tab")  # Formats whose header gives the number of features.
_NOT_FIELDS = {
    ".kml": {f"kml:{name}" for name in _KML_STYLE},
    ".gml": {"lowerCorner", "upperCorner"},
}
_TYPE_NAMES = {"point": "Point", "polygon": "Polygon|Surface"}
_SEQUENCES = (".geojsonl", ".geojsons", ".ndjson", ".jsonl")


class Layer(NamedTuple):
    """An open layer. `geometry` names the WKB column, and `size` counts features, if known."""

    name: str
    crs: str | None
    geometry: str
    schema: pa.Schema
    batches: Iterator[pa.RecordBatch]
    size: int | None


class GdalLayer(NamedTuple):
    """A layer that can be opened. Its errors do not name the file."""

    dataset: Dataset
    name: str
    geometry_type: str

    def holds(self, kind: str) -> bool:
        """Whether it has any geometry of this kind: "point" or "polygon"."""
        import shapely

        if not self.geometry_type.startswith(("Unknown", "GeometryCollection")):
            return bool(re.search(_TYPE_NAMES[kind], self.geometry_type))
        with naming(self.dataset.label):
            geometries = parse_wkb(self.straightened())
        return bool((shapely.get_dimensions(geometries) == (2 if kind == "polygon" else 0)).any())

    def straightened(self) -> pa.Array:
        """The WKB of every feature, with arcs turned into straight edges."""
        from pyogrio import raw

        with _calling_gdal():
            blobs = raw.read(_address(self.dataset), layer=self.name, columns=[], force_2d=True)[2]
        return pa.array(blobs, pa.large_binary())

    @contextlib.contextmanager
    def open(self, batch_size: int = 65_536) -> Iterator[Layer]:
        from pyogrio import raw, read_info

        address, suffix = _address(self.dataset), self.dataset.suffix
        with contextlib.ExitStack() as stack:
            with _calling_gdal():
                size = read_info(address, self.name)["features"] if suffix in _COUNTED else -1
                if suffix == ".kml":  # Its driver needs our settings to last for the whole read.
                    meta, table = raw.read_arrow(address, self.name)
                    reader = table.to_reader(batch_size)
                else:
                    meta, reader = stack.enter_context(
                        raw.open_arrow(address, self.name, batch_size=batch_size, use_pyarrow=True)
                    )
            names = _shown_names(reader.schema.names, suffix)
            schema = pa.schema([reader.schema.field(old).with_name(names[old]) for old in names])
            crs = None if "undefined" in (meta["crs"] or "")[:40].lower() else meta["crs"]
            geometry = meta["geometry_name"] or "wkb_geometry"
            batches = (
                batch.select(list(names)).rename_columns(schema.names)
                for batch in _batches(reader, size)
            )
            yield Layer(self.name, crs, geometry, schema, batches, size if size >= 0 else None)


@contextlib.contextmanager
def open_layer(
    path: str | Path, *, layer: str | None = None, kind: str, batch_size: int = 65_536
) -> Iterator[Layer]:
    """Open the named layer, or the only one of this `kind`: "point" or "polygon"."""
    with open_datasets(path) as datasets, contextlib.ExitStack() as stack:
        layers = [each for dataset in datasets for each in gdal_layers(dataset)]
        chosen = choose_layer(path, layers, layer, kind)
        with naming(chosen.dataset.label):
            opened = stack.enter_context(chosen.open(batch_size))

        def batches() -> Iterator[pa.RecordBatch]:
            with naming(chosen.dataset.label):
                yield from opened.batches

        yield opened._replace(batches=batches())


def gdal_layers(dataset: Dataset) -> list[GdalLayer]:
    """The layers that have geometry."""
    import pyogrio

    with naming(dataset.label):
        if dataset.suffix == ".kml" and "LIBKML" not in pyogrio.list_drivers():
            raise InputError(
                "this GDAL has no LIBKML driver, and would drop KML's fields: "
                "install that driver, or pyogrio from PyPI"
            )
        if dataset.is_json:
            refuse_linked_crs(dataset.path)
        else:
            check_whole(dataset.path, dataset.head)
        with _calling_gdal():
            found = pyogrio.list_layers(_address(dataset))
    return [GdalLayer(dataset, name, kind) for name, kind in found if kind is not None]


def is_esri_json(dataset: Dataset) -> bool:
    return dataset.is_json and bool(re.search(rb'"geometryType"\s*:\s*"esri', dataset.head[:4096]))


def _address(dataset: Dataset) -> str:
    """The path, for JSON behind the name of its driver, so that no other driver gets to try."""
    if not dataset.is_json:
        return str(dataset.path)
    if is_esri_json(dataset):
        return f"ESRIJSON:{dataset.path}"
    if re.search(rb'"type"\s*:\s*"Topology"', dataset.head):
        return f"TopoJSON:{dataset.path}"
    return f"{'GeoJSONSeq' if dataset.suffix in _SEQUENCES else 'GeoJSON'}:{dataset.path}"


def _shown_names(names: list[str], suffix: str) -> dict[str, str]:
    """The fields to keep, and what to call them. KML's own give way to a file's of that name."""
    taken = {name.lower() for name in names}
    plain = {f"kml:{name}": name for name in KML_FIELDS if name.lower() not in taken}
    return {
        name: plain.get(name, name) for name in names if name not in _NOT_FIELDS.get(suffix, ())
    }


def _batches(reader: pa.RecordBatchReader, expected: int) -> Iterator[pa.RecordBatch]:
    rows = 0
    while True:
        with _calling_gdal():
            batch = next(reader, None)
        if batch is None:
            break
        try:
            batch.validate(full=True)
        except pa.ArrowInvalid as error:
            raise InputError(
                "its text is not UTF-8: for a Shapefile, write the name of the encoding, "
                "such as CP949, in a .cpg file beside it"
            ) from error
        rows += batch.num_rows
        yield batch
    if rows < expected:
        raise InputError(f"it is cut off or damaged after {rows:,} of {expected:,} features")


@contextlib.contextmanager
def _calling_gdal() -> Iterator[None]:
    """Our settings for the length of one call, no warnings, and failure as an `InputError`."""
    import pyogrio

    with _SETTINGS_LOCK, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        before = {name: pyogrio.get_gdal_config_option(name) for name in _SETTINGS}
        pyogrio.set_gdal_config_options(_SETTINGS)
        try:
            yield
        except (RuntimeError, OSError, ValueError, pa.ArrowException) as error:
            reason = str(error).partition("\n")[0].partition("; It might help")[0]
            reason = re.sub(r"\S*\.ringfence-\w+[/\\]", "", reason)  # The folder of our copy.
            raise InputError(f"it is cut off or damaged (GDAL: {reason[:200]})") from error
        finally:
            pyogrio.set_gdal_config_options(before)
