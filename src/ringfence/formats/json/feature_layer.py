"""Layers that are read by way of GeoJSON's features, and those features' geometry as a column."""

import contextlib
import json
from abc import abstractmethod
from operator import itemgetter

import numpy as np
import pyarrow as pa

from ringfence.cells.geometry.features import WGS84, Features
from ringfence.cells.geometry.geojson import (
    as_pairs,
    named_crss,
    only_crs,
    positions,
    simple_geometries,
)
from ringfence.cells.geometry.geometry_column import decode_points
from ringfence.cells.geometry.wkb import encode_points
from ringfence.cells.properties import attribute_table
from ringfence.coordinates.crs import CrsLike, in_degrees
from ringfence.coordinates.resolve import SAMPLE_ROWS, ReadOptions, lay_out
from ringfence.errors import InputError
from ringfence.formats.json.documents import collector_paused
from ringfence.formats.layers import FieldPicker, Kind, Layer
from ringfence.formats.metadata import JsonObject
from ringfence.formats.source import Source, batches_of
from ringfence.shapes.zone_tables import read_geojson


class FeatureLayer(Layer):
    """A format has only to give its `collection`, which is held in memory."""

    @property
    @abstractmethod
    def collection(self) -> JsonObject:
        """Its "features", and any "crs"."""

    @property
    def is_wgs84_by_default(self) -> bool:
        return True

    def typed(self, fields: pa.Table) -> pa.Table:
        """The features' properties, with any types that the format declares."""
        return fields

    def holds(self, kind: Kind) -> bool:
        geometries = (feature["geometry"] for feature in self.collection["features"])
        members = (member for each in geometries for member in simple_geometries(each))
        return any(kind in member["type"].lower() for member in members)

    @collector_paused()
    def rows(self, options: ReadOptions) -> Source:
        features = self.collection["features"]
        fields = self.typed(attribute_table(features))
        wkb = geojson_wkb([feature["geometry"] for feature in features], 0)
        table, at = with_geometry(fields.columns, fields.column_names, wkb), fields.num_columns
        crs = json_crs(table[at], named_crss([self.collection]) if options.crs is None else set())
        layout = lay_out(table[:SAMPLE_ROWS], options, geometry=at, geometry_crs=crs)
        return Source(
            layout, lambda most, _: batches_of(layout, [table], most), self.file.notes, len(table)
        )

    @collector_paused()
    def features(self, *, crs: CrsLike | None, circles: bool, pick: FieldPicker | None) -> Features:
        features = read_geojson([self.collection], crs).noting(*self.file.notes)
        return features._replace(attributes=self.typed(features.attributes))


def with_geometry(columns: list[pa.Array], names: list[str], wkb: pa.Array) -> pa.Table:
    return pa.table(
        [*columns, wkb], [*names, "wkb_geometry" if "geometry" in names else "geometry"]
    )


def json_crs(geometries: pa.ChunkedArray, named: set[str]) -> str | None:
    """JSON is WGS 84 by default, but planar if most points are no angles, swapped or not."""
    crs, (x, y) = only_crs(named) or WGS84, decode_points(geometries)
    beyond = np.count_nonzero((np.abs(x) > 360) | (np.abs(y) > 180))
    is_pixels = 2 * beyond > np.count_nonzero(np.isfinite(x))
    return None if is_pixels and in_degrees(crs) else crs


def geojson_wkb(geometries: list[JsonObject], first: int) -> pa.Array:
    """Each geometry as it was given, or null for one whose coordinates are unusable."""
    with contextlib.suppress(TypeError, KeyError, InputError):
        coordinates = list(map(itemgetter("coordinates"), geometries))
        if set(map(itemgetter("type"), geometries)) == {"Point"}:
            if set(map(len, coordinates)) == {2}:
                return encode_points(*as_pairs(positions(coordinates)).T)
    import shapely

    shapes = np.full(len(geometries), None, object)
    sizes = np.fromiter(map(_point_size, geometries), np.int64, len(geometries))
    for size in 2, 3:
        rows = np.flatnonzero(sizes == size)
        try:
            points = np.array([geometries[row]["coordinates"][:size] for row in rows], np.float64)
        except OverflowError as error:
            raise InputError("it has a coordinate that is too long to read") from error
        shapes[rows] = shapely.points(points.reshape(-1, size))
    for row in np.flatnonzero(sizes == 0):
        try:
            if list(simple_geometries(geometries[row])):
                text = json.dumps(geometries[row], default=lambda flat: as_pairs(flat).tolist())
                shapes[row] = shapely.from_geojson(text, "ignore")
        except InputError as error:
            raise error.at(f"feature {first + row}") from None
    return pa.array(shapely.to_wkb(shapes, flavor="iso"), pa.binary())


def _point_size(geometry: object) -> int:
    """How many coordinates a GeoJSON point has, or 0 for anything else."""
    if type(geometry) is not dict or geometry.get("type") != "Point":
        return 0
    position = geometry.get("coordinates")
    if type(position) is not list or len(position) < 2:
        return 0
    if {type(position[0]), type(position[1])} - {int, float}:
        return 0
    return 3 if len(position) > 2 and type(position[2]) in (int, float) else 2
