"""GeoParquet: which column holds the geometry, how, and in what CRS."""

import json
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ringfence.earth.crs import WGS84
from ringfence.errors import (
    InputError,
)
from ringfence.geometry.core.ragged import offsets

_NESTED = ("point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon")


class CurveError(InputError):
    """WKB with arcs, which shapely does not read."""


class GeometryColumn(NamedTuple):
    """The main geometry of a table. `crs` is None where the file says that it is unknown.

    `covering` names the column of bounding boxes, which is an index and no attribute.
    """

    name: str
    encoding: str
    crs: str | None
    covering: str | None = None

    def to_shapely(
        self, column: pa.Array | pa.ChunkedArray, first_row: int = 0
    ) -> NDArray[np.object_]:
        """The column's geometries, with None for a null."""
        if self.encoding == "wkb":
            return parse_wkb(column, first_row)
        return _parse_nested(column, self.encoding)


def geometry_column(schema: pa.Schema) -> GeometryColumn | None:
    """What the table's `geo` metadata says, or None if it is not GeoParquet."""
    if b"geo" not in (schema.metadata or {}):
        return None
    try:
        metadata = json.loads(schema.metadata[b"geo"])
        name = schema.field(metadata["primary_column"]).name
        column = metadata["columns"][name]
        encoding, crs = column["encoding"].lower(), _crs_text(column.get("crs", WGS84))
        covering = column["covering"]["bbox"]["xmin"][0] if "covering" in column else None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError("its GeoParquet metadata is damaged") from error
    if encoding not in ("wkb", *_NESTED):
        raise InputError(f"its geometry has the unknown encoding {encoding[:40]!r}")
    return GeometryColumn(name, encoding, crs, covering)


def _crs_text(crs: Any) -> str | None:
    match crs:
        case {"id": {"authority": "EPSG", "code": 4326} | {"authority": "OGC", "code": "CRS84"}}:
            return WGS84
        case None | str():
            return crs
    return json.dumps(crs)


def parse_wkb(column: pa.Array | pa.ChunkedArray, first_row: int = 0) -> NDArray[np.object_]:
    """Shapely geometries, with None for a null. Open rings are closed."""
    import shapely

    blobs = column.to_numpy(zero_copy_only=False)
    try:
        with np.errstate(invalid="ignore"):  # A NaN vertex gets its own message later.
            geometries = shapely.from_wkb(blobs, on_invalid="fix")
    except TypeError as error:
        raise InputError("its geometry column does not hold WKB") from error
    except NotImplementedError as error:
        raise CurveError("its geometry has curved edges") from error
    for row in np.flatnonzero(shapely.is_missing(geometries)):
        if blobs[row] is not None:
            raise InputError(f"feature {first_row + row} has a damaged geometry")
    return geometries


def _parse_nested(column: pa.Array | pa.ChunkedArray, encoding: str) -> NDArray[np.object_]:
    """GeoArrow's lists of lists of x and y."""
    import shapely

    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    column = level = column.storage if isinstance(column, pa.ExtensionArray) else column
    starts = []
    try:
        while not pa.types.is_struct(level.type):
            lengths = level.value_lengths().fill_null(0).to_numpy()
            starts.append(offsets(lengths))
            level = level.flatten()
        points = np.column_stack([level.field(axis).to_numpy(False) for axis in "xy"])
        kind = shapely.GeometryType[encoding.upper()]
        geometries = shapely.from_ragged_array(kind, points, tuple(reversed(starts)))
    except (AttributeError, KeyError, ValueError, shapely.errors.GEOSException) as error:
        raise InputError(f"its geometry is not the {encoding} that it claims ({error})") from error
    geometries[column.is_null().to_numpy(False)] = None
    return geometries
