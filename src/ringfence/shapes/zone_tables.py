"""Zones that have fields: GeoJSON's collections, and tables of geometry or of coordinates."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ringfence.cells.frames import is_instance, table_of, to_arrow
from ringfence.cells.geometry.features import WGS84, CrsLike, Features, with_lines_or_points
from ringfence.cells.geometry.geojson import (
    features_in,
    named_crss,
    only_crs,
    read_shapes,
    refuse_incomplete,
)
from ringfence.cells.geometry.geometries import features_of
from ringfence.cells.geometry.geometry_column import (
    GeometryColumn,
    column_features,
    geometry_column,
    geometry_types,
)
from ringfence.cells.names import listing
from ringfence.cells.properties import attribute_table
from ringfence.coordinates.column_names import NoCoordinatesError
from ringfence.coordinates.crs import epoch_of, same_crs
from ringfence.coordinates.resolve import SAMPLE_ROWS, ReadOptions, lay_out
from ringfence.core.outlines import Outlines, check_limits, join_outlines, make_outlines
from ringfence.errors import InputError

# Most maps are one batch, and need no joining. One of too many vertices is still found out early.
BATCH_ZONES = 1 << 14

_USUAL_NAMES = ("geometry", "geom", "the_geom", "wkt", "wkb", "wkb_geometry", "shape")
_DIMENSIONS = {"Point": 0, "MultiPoint": 0, "LineString": 1, "MultiLineString": 1}


def read_geojson(
    documents: Sequence[object],
    crs: CrsLike | None = None,
    outlines: Outlines | None = None,
    *,
    mixed: bool = False,
) -> Features:
    """The features of collections, lone features and bare geometries, in order.

    A `crs` that is given takes the place of any that they declare. `outlines` are those of the
    features, if they have been read already.
    """
    for document in documents:
        refuse_incomplete(document)
    features = [feature for document in documents for feature in features_in(document)]
    check_limits(zones=len(features))
    shapes = read_shapes(features, mixed=mixed) if outlines is None else Features(outlines)
    if crs is None:
        geometries = [feature.get("geometry") for feature in features]
        crs = only_crs(named_crss([*documents, *features, *geometries]))
    return shapes._replace(attributes=attribute_table(features), crs=crs)


def read_table(table: Any, *, mixed: bool = False) -> Features:
    """A data frame, a GeoSeries, an array of GeoArrow's, or anything else that `to_arrow` takes."""
    if isinstance(table, pa.Array | pa.ChunkedArray):
        return features_of_table(pa.table({"geometry": table}), mixed=mixed)
    if hasattr(table, "isna") and table.ndim == 1:
        return _from_geopandas(table, None, mixed)
    if is_instance(table, "pandas", "DataFrame"):
        are_shapes = np.array([str(dtype) == "geometry" for dtype in table.dtypes], bool)
        is_declared = hasattr(type(table), "crs") and hasattr(table, "geometry")
        if is_declared or are_shapes.sum() == 1:
            shapes = table.geometry if is_declared else table.iloc[:, are_shapes.argmax()]
            fields = to_arrow(table.loc[:, ~are_shapes])
            return _from_geopandas(shapes, fields if fields.num_columns else None, mixed)
    return features_of_table(to_arrow(table), mixed=mixed)


def _from_geopandas(shapes: Any, fields: pa.Table | None, mixed: bool) -> Features:
    """Its array of shapes has their CRS, even in a plain frame, and saves the way through WKB."""
    crs = getattr(shapes, "array", shapes).crs
    return features_of(np.asarray(shapes), mixed=mixed)._replace(attributes=fields, crs=crs)


def features_of_table(table: pa.Table, *, mixed: bool = False) -> Features:
    """The features of a table with a column of geometry, or else with the coordinates of points."""
    check_limits(zones=len(table))
    if geometry := geometry_column(table.schema) or _find_geometry(table):
        return gather(table.schema, table.to_batches(BATCH_ZONES), geometry, mixed=mixed)
    if not len(table):
        raise InputError("it has no rows")
    try:
        layout = lay_out(table[:SAMPLE_ROWS], ReadOptions())
    except NoCoordinatesError:
        names, wanted = listing(table.column_names), "WKT or WKB, or a pair such as lon and lat"
        raise InputError(f"it has no shapes: among {names}, no column holds {wanted}") from None
    except InputError as error:
        raise InputError(error.parts[0]) from None  # The options that it names are for points.
    points = np.column_stack(layout.batch(table)[1:3])
    if np.isnan(points).any(axis=1).all():
        raise InputError("no row has usable coordinates")
    crs = layout.crs or (WGS84 if layout.lonlat else None)
    nothing = make_outlines(np.empty((0, 2)), [0], [0], np.zeros(len(table) + 1, np.int64))
    return Features(nothing, table, crs, points=points).noting(*layout.notes)


def _find_geometry(table: pa.Table) -> GeometryColumn | None:
    """The column of geometry, by its content. Polygons beat lines, and lines beat points."""
    found = [
        (name, max((_DIMENSIONS.get(kind, 2) for kind in types), default=2))
        for name, column in zip(table.column_names, table.columns, strict=True)
        if (types := geometry_types(column)) is not None
    ]
    most = max((dimension for _, dimension in found), default=0)
    names = [name for name, dimension in found if dimension == most]
    names = [name for name in names if name.lower() in _USUAL_NAMES] or names
    if len(names) > 1 or (names and table.column_names.count(names[0]) > 1):
        listed = listing(names)
        raise InputError(f"several columns hold geometry ({listed}): call just one 'geometry'")
    return GeometryColumn(names[0]) if names else None


def gather(
    schema: pa.Schema,
    batches: Iterable[pa.RecordBatch],
    geometry: GeometryColumn,
    *,
    mixed: bool = False,
) -> Features:
    """The features of all the batches. An SRID in the cells counts as a declared CRS."""
    left_out = (geometry.name, geometry.covering)
    kept = [at for at, name in enumerate(schema.names) if name not in left_out]
    pieces, rows, crss = [], [], set[str]()
    zones = vertices = 0
    for batch in batches:
        piece, named = column_features(batch[geometry.name], geometry.encoding, zones, mixed=mixed)
        pieces.append(piece)
        crss |= named
        rows.append(batch.select(kept))
        zones += len(batch)
        vertices += len((piece.others or piece.outlines).vertices)
        check_limits(zones=zones, vertices=vertices)
    fields = pa.Table.from_batches(rows, pa.schema([schema.field(at) for at in kept]))
    return _joined(pieces)._replace(
        attributes=table_of(fields.combine_chunks().columns, fields.column_names, zones),
        crs=only_crs(crss) or geometry.crs,
        edges=geometry.edges,
        oriented=geometry.oriented,
    )


def concatenated(pieces: Sequence[Features]) -> Features:
    """The features of several files, in order. A field that a file lacks is null in its rows."""
    first, *others = pieces
    if not others:
        return first
    for piece in others:
        if not same_crs(piece.crs, first.crs) or epoch_of(piece.crs) != epoch_of(first.crs):
            raise InputError("its files differ in their CRS: reproject them to one")
        if (piece.edges, piece.oriented) != (first.edges, first.oriented):
            raise InputError("its files declare different kinds of edge: read them apart")
    tables = [piece.attributes or table_of([], [], piece.outlines.zone_count) for piece in pieces]
    try:
        fields = pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"its files' fields differ in type ({error})") from error
    return _joined(pieces)._replace(attributes=fields if fields.num_columns else None)


def _joined(pieces: Sequence[Features]) -> Features:
    """The geometry and notes of all the pieces, with what the first declares."""
    if len(pieces) == 1:
        return pieces[0]
    outlines = join_outlines([piece.outlines for piece in pieces])
    others = points = None
    if not len(outlines.vertices):
        others = join_outlines(
            [piece.others or with_lines_or_points(piece).outlines for piece in pieces]
        )
    if any(piece.points is not None for piece in pieces):
        points = np.concatenate(
            [
                np.full((p.outlines.zone_count, 2), np.nan) if p.points is None else p.points
                for p in pieces
            ]
        )
    notes = tuple(note for piece in pieces for note in piece.notes)
    first = pieces[0] if pieces else Features(outlines)
    return first._replace(outlines=outlines, others=others, points=points, notes=notes)
