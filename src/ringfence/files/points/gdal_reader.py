"""Reading points from a layer of GeoJSON, GeoPackage, Shapefile or the like."""

import contextlib
import itertools
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from ringfence.earth.crs import in_degrees
from ringfence.errors import (
    InputError,
)
from ringfence.files.arrow.wkb_points import decode_points
from ringfence.files.gdal.layers import open_layer
from ringfence.files.points.source import LazyBatch, ReadOptions, Source, lay_out

_BATCH_ROWS = 2**14
_MISSPELT = re.compile(rb'"type"\s*:\s*"(?!(?-i:Feature)")( *feature\W?)"', re.IGNORECASE)


@contextlib.contextmanager
def open_point_layer(path: Path, options: ReadOptions) -> Iterator[Source]:
    with contextlib.ExitStack() as stack:
        layer = stack.enter_context(
            open_layer(path, layer=options.layer, kind="point", batch_size=_BATCH_ROWS)
        )
        first = list(itertools.islice(layer.batches, 1))
        position = layer.schema.get_field_index(layer.geometry)
        sample = _plain(pa.Table.from_batches(first, layer.schema), position)
        is_json = path.suffix.lower().endswith("json")
        pixels = is_json and _is_pixels(sample[position], layer.crs)
        crs = None if pixels else layer.crs
        layout = lay_out(sample, options, geometry=position, geometry_crs=crs)

        def pieces(rows: int, keep: Sequence[str] | None) -> Iterator[LazyBatch]:
            done = 0
            for batch in itertools.chain(first, layer.batches):
                done += len(batch)
                table = _plain(pa.table(batch), position)
                yield LazyBatch(
                    partial(layout.batch, table), done / layer.size if layer.size else None
                )
            if is_json:
                _check_none_dropped(path, done)

        yield Source(layout, pieces)


def _plain(table: pa.Table, position: int) -> pa.Table:
    """Give the geometry column its usual name, and no extension type."""
    taken = [name for at, name in enumerate(table.column_names) if at != position]
    name = table.column_names[position] if "geometry" in taken else "geometry"
    return table.set_column(position, name, table.column(position).cast(pa.binary()))


def _check_none_dropped(path: Path, rows: int) -> None:
    """GDAL passes over a feature whose type is misspelt, without a word."""
    geometries, misspelt = 0, None
    with path.open("rb") as file:
        while chunk := file.read(2**24):
            geometries += chunk.count(b'"geometry"')
            misspelt = misspelt or _MISSPELT.search(chunk)
    if misspelt and geometries > rows:
        raise InputError(f"a feature has the type {misspelt[1].decode()!r}. Write 'Feature'")


def _is_pixels(geometries: pa.ChunkedArray, crs: str | None) -> bool:
    """GDAL calls every GeoJSON WGS 84, even if most points are no angles, swapped or not."""
    x, y = decode_points(geometries)
    beyond = np.count_nonzero((np.abs(x) > 360) | (np.abs(y) > 180))
    return bool(2 * beyond > np.count_nonzero(np.isfinite(x))) and in_degrees(crs)
