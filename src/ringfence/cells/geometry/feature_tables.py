"""Features from tables: GeoJSON's collections, data frames, and batches of Arrow rows."""

import contextlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.geometry.features import Features, join_features
from ringfence.cells.geometry.geojson import (
    features_in,
    named_crss,
    only_crs,
    read_shapes,
    refuse_incomplete,
)
from ringfence.cells.geometry.geometries import features_from_shapely, is_shapely
from ringfence.cells.geometry.geometry_column import (
    GEOJSON,
    HEX_WKB,
    WKT,
    DamagedGeometryError,
    GeometryColumn,
    geometry_column,
    parse_cells,
    plain_cells,
    refuse_deep_nesting,
    tidy_text,
)
from ringfence.cells.geometry.wkb import plain_polygons
from ringfence.cells.properties import attribute_table, table_of
from ringfence.core.outlines import Outlines, check_limits
from ringfence.errors import InputError, within

BATCH_ZONES = 4096  # Small, so that a map of too many vertices is found out early.

_SAMPLE_CELLS = 16
_USUAL_NAMES = ("geometry", "geom", "the_geom", "wkt", "wkb", "wkb_geometry", "shape")


class NoGeometryError(InputError):
    """A table with no column of geometry. It may still hold the centres of circles."""


def read_geojson(
    documents: Sequence[Any], crs: Any = None, outlines: Outlines | None = None
) -> Features:
    """The features of collections, lone features and bare geometries, in order.

    A `crs` that is given takes the place of any that they declare. `outlines` are those of the
    features, if they have been read already.
    """
    for document in documents:
        refuse_incomplete(document)
    features = [feature for document in documents for feature in features_in(document)]
    check_limits(zones=len(features))
    shapes = read_shapes(features) if outlines is None else Features(outlines)
    if crs is None:
        geometries = [feature.get("geometry") for feature in features]
        crs = only_crs(named_crss([*documents, *features, *geometries]))
    return shapes._replace(attributes=attribute_table(features), crs=crs)


def read_geoframe(frame: Any) -> Features:
    """A GeoDataFrame or GeoSeries."""
    features = features_from_shapely(frame.geometry.to_numpy())._replace(crs=frame.crs)
    if not hasattr(frame, "columns"):
        return features
    fields = _from_pandas(frame.loc[:, [str(dtype) != "geometry" for dtype in frame.dtypes]])
    return features._replace(attributes=fields if fields.num_columns else None)


def to_arrow(frame: Any) -> pa.Table:
    """Any kind of data frame."""
    if hasattr(frame, "iloc"):
        return _from_pandas(frame)
    return pa.table(frame.collect() if type(frame).__name__ == "LazyFrame" else frame)


def _from_pandas(frame: Any) -> pa.Table:
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    named = [(name, frame.index.get_level_values(name)) for name in levels] + list(frame.items())
    columns = [_from_series(column) for _, column in named]
    return table_of(columns, [str(name) for name, _ in named], len(frame))


def _from_series(column: Any) -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
        if not is_shapely(column.dropna().to_numpy()[0]):  # Mixed values have no type but text.
            return pa.array(column.astype("string"), from_pandas=True)
    import shapely

    return pa.array(shapely.to_wkb(np.where(column.isna(), None, column.to_numpy())))


def read_arrow(table: pa.Table) -> Features:
    """The features of a table that has a column of geometry."""
    geometry = geometry_column(table.schema) or find_geometry(table)
    if geometry is None:
        names = ", ".join(repr(name[:40]) for name in table.column_names[:12])
        raise NoGeometryError(f"no column holds WKT or WKB, among {names or 'none'}")
    return gather(table.schema, table.to_batches(BATCH_ZONES), geometry)


def read_cells(cells: list[Any]) -> Features | None:
    """A list of text or of WKB. None if it must be read a cell at a time, as GeoJSON must."""
    column = pa.array(cells, pa.large_binary() if bytes in set(map(type, cells)) else None)
    try:
        if column.type == pa.string() and pc.any(pc.match_substring(column, "{")).as_py():
            return None
        table = pa.table({"geometry": column})
        return gather(table.schema, table.to_batches(BATCH_ZONES), GeometryColumn("geometry"))
    except DamagedGeometryError:
        return None


def find_geometry(table: pa.Table) -> GeometryColumn | None:
    """The column of WKT, EWKT, WKB or GeoJSON, by its content. Polygons beat lines and points."""
    found = [(name, _dimension(table.column(at))) for at, name in enumerate(table.column_names)]
    most = max((dimension for _, dimension in found), default=-1)
    names = [name for name, dimension in found if dimension == most >= 0]
    names = [name for name in names if name.lower() in _USUAL_NAMES] or names
    if len(names) > 1 or (names and table.column_names.count(names[0]) > 1):
        listed = ", ".join(map(repr, names[:6]))
        raise InputError(f"several columns hold geometry ({listed}): call just one 'geometry'")
    return GeometryColumn(names[0]) if names else None


def _dimension(column: pa.ChunkedArray) -> int:
    """The greatest among the first cells of a column of geometry, or -1 for any other column."""
    import shapely

    if (cells := plain_cells(column)).type == pa.large_string():
        cells = tidy_text(cells).drop_null()[:_SAMPLE_CELLS]
        fits = pc.match_substring_regex(cells, f"({WKT})|({HEX_WKB})|((?s){GEOJSON})")
        if 2 * len(sample := cells.filter(fits)) < max(len(cells), 1):
            return -1
        try:
            return int(shapely.get_dimensions(parse_cells(sample)).max())
        except InputError:  # Raised again when the feature's number is known.
            return 2
    if cells.type == pa.large_binary():
        refuse_deep_nesting(cells)
        blobs = cells.drop_null()[:_SAMPLE_CELLS].to_numpy(False)
        with contextlib.suppress(NotImplementedError), np.errstate(invalid="ignore"):
            return int(shapely.get_dimensions(shapely.from_wkb(blobs, "fix")).max(initial=-1))
        return 2
    return -1


def _read_shapes(
    cells: pa.Array, geometry: GeometryColumn, first: int, srids: set[int]
) -> Features:
    """The features from number `first` on. It adds the SRIDs that they name to `srids`."""

    def counting() -> contextlib.AbstractContextManager[None]:
        return within(f"counting from feature {first}") if first else contextlib.nullcontext()

    with counting():
        if (outlines := plain_polygons(plain_cells(cells))) is not None:
            return Features(outlines)
    import shapely

    shapes = geometry.to_shapely(cells, first)
    srids.update(np.unique(shapely.get_srid(shapes)).tolist())
    with counting():
        return features_from_shapely(shapes)


def gather(
    schema: pa.Schema, batches: Iterable[pa.RecordBatch], geometry: GeometryColumn
) -> Features:
    """The features of all the batches. An SRID in the cells counts as a declared CRS."""
    left_out = (geometry.name, geometry.covering)
    kept = [at for at, name in enumerate(schema.names) if name not in left_out]
    pieces, rows, srids = [], [], set[int]()
    zones = vertices = 0
    for batch in batches:
        pieces.append(_read_shapes(batch[geometry.name], geometry, zones, srids))
        rows.append(batch.select(kept))
        zones += len(batch)
        vertices += len((pieces[-1].loops or pieces[-1].outlines).vertices)
        check_limits(zones=zones, vertices=vertices)
    fields = pa.Table.from_batches(rows, pa.schema([schema.field(at) for at in kept]))
    return join_features(pieces)._replace(
        attributes=table_of(fields.combine_chunks().columns, fields.column_names, zones),
        crs=only_crs({f"EPSG:{srid}" for srid in srids if srid > 0}) or geometry.crs,
        edges=geometry.edges,
        oriented=geometry.oriented,
    )
