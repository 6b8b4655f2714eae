"""Reading points from JSON, or from a layer of a GeoPackage, Shapefile or the like."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ringfence.cells.geometry.geojson import as_feature, is_geojson, only_crs, simple_geometries
from ringfence.cells.geometry.wkb import decode_points
from ringfence.cells.row_sizes import bounded_slices
from ringfence.coordinates.crs import WGS84, in_degrees
from ringfence.coordinates.resolve import ReadOptions, lay_out
from ringfence.errors import InputError, InputWarning, naming
from ringfence.formats.gdal.choose_layer import choose_layer
from ringfence.formats.gdal.datasets import Dataset, open_datasets
from ringfence.formats.gdal.layers import Layer
from ringfence.formats.json.rows import open_json_table
from ringfence.formats.json.stream import stream_rows
from ringfence.formats.kml.layers import layers_of
from ringfence.formats.source import LazyBatch, Source

_BATCH_ROWS = 2**14


class _Rows(NamedTuple):
    """At least one table, with the position and CRS of its geometry, if it has any."""

    tables: Iterator[pa.Table]
    geometry: int | None
    crs: Any
    size: int | None
    notes: Sequence[InputWarning] = ()


class _JsonLayer(NamedTuple):
    dataset: Dataset
    name: str

    def holds(self, kind: str) -> bool:
        with naming(self.dataset.label):
            pieces = stream_rows(self.dataset.path, layer=None, encoding=self.dataset.encoding)
            return any(_may_be_point(row) for piece in pieces for row in piece.rows)

    def is_empty(self) -> bool:
        return False


@contextlib.contextmanager
def open_point_layer(path: Path, options: ReadOptions) -> Iterator[Source]:
    with contextlib.ExitStack() as stack:
        datasets = stack.enter_context(open_datasets(path, options.encoding))
        layers = [layer for dataset in datasets for layer in _layers(dataset)]
        lone_json = len(layers) == 1 and isinstance(layers[0], _JsonLayer)
        chosen = layers[0] if lone_json else choose_layer(path, layers, options.layer, "point")
        with naming(chosen.dataset.label):
            if isinstance(chosen, _JsonLayer):
                rows = _json_rows(chosen, options, stack)
            else:
                rows = _layer_rows(stack.enter_context(chosen.open(_BATCH_ROWS)))
            sample = next(rows.tables)
            crs = rows.crs
            if chosen.dataset.is_json and crs and _is_pixels(sample.column(rows.geometry), crs):
                crs = None
            layout = lay_out(sample, options, geometry=rows.geometry, geometry_crs=crs)

        def pieces(most: int, _keep: Sequence[str] | None) -> Iterator[LazyBatch]:
            done = 0
            with naming(chosen.dataset.label):
                tables = itertools.chain([sample], rows.tables)
                for table in (part for whole in tables for part in bounded_slices(whole, most)):
                    done += len(table)
                    progress = done / rows.size if rows.size else None
                    yield LazyBatch(partial(layout.batch, table), progress)

        yield Source(layout, pieces, rows.notes, rows.size or 0)


def _layers(dataset: Dataset) -> list[Any]:
    if dataset.is_json and dataset.json_driver is None:
        return [_JsonLayer(dataset, dataset.path.stem)]
    return layers_of(dataset)


def _json_rows(layer: _JsonLayer, options: ReadOptions, stack: contextlib.ExitStack) -> _Rows:
    opening = open_json_table(
        layer.dataset.path,
        layer=None if options.layer == layer.name else options.layer,
        encoding=layer.dataset.encoding,
        numbered=options.no_header,
        read_crs=options.crs is None,
    )
    try:
        table = stack.enter_context(opening)
    except InputError as error:
        raise error.rename(zones_crs="points_crs") from None
    if not table.has_geometry:
        return _Rows(table.tables(), None, None, table.rows)
    first = next(tables := table.tables())
    crs = only_crs(table.crs_names) or WGS84
    return _Rows(itertools.chain([first], tables), first.num_columns - 1, crs, table.rows)


def _layer_rows(layer: Layer) -> _Rows:
    position = layer.schema.get_field_index(layer.geometry)
    names = layer.schema.names
    names[position] = layer.geometry if "geometry" in names else "geometry"

    def plain(table: pa.Table) -> pa.Table:
        return table.set_column(position, names[position], table[position].cast(pa.binary()))

    tables = itertools.chain(map(pa.table, layer.batches), [layer.schema.empty_table()])
    return _Rows(map(plain, tables), position, layer.crs, layer.size, layer.notes)


def _may_be_point(row: Any) -> bool:
    if not is_geojson(row):
        return True
    members = simple_geometries(as_feature(row).get("geometry"))
    return any(member["type"].endswith("Point") for member in members)


def _is_pixels(geometries: pa.ChunkedArray, crs: str) -> bool:
    """GeoJSON is WGS 84 by default, but not if most points are no angles, swapped or not."""
    x, y = decode_points(geometries)
    beyond = np.count_nonzero((np.abs(x) > 360) | (np.abs(y) > 180))
    return bool(2 * beyond > np.count_nonzero(np.isfinite(x))) and in_degrees(crs)
