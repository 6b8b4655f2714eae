"""The geometry of a batch's rows, where some of them are more than one point."""

import contextlib
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from ringfence.cells.frames import object_text
from ringfence.cells.geometry.geometries import all_shapely, is_shapely, outlines_of_any
from ringfence.cells.geometry.geometry_column import decode_cells
from ringfence.cells.geometry.wkb import plain_polygons
from ringfence.core.arrays import BoolArray, FloatArray, IntArray, ObjectArray
from ringfence.core.lazy import lazy_property
from ringfence.core.outlines import Outlines, bounds_of_runs
from ringfence.core.ragged import Rings, offsets, owners, take_zones
from ringfence.errors import InputError


class RowShapes:
    """Rows as shapely's geometries, or else as `polygons`, which most such tables hold. Those need
    a geometry for each row only if `geometries` is read."""

    def __init__(self, decode: Callable[[], ObjectArray], polygons: Outlines | None) -> None:
        self._decode, self._polygons = decode, polygons

    def __getitem__(self, part: slice | BoolArray) -> "RowShapes":
        rows = np.arange(len(self.vertices.sizes))[part]
        polygons = self._polygons and take_zones(self._polygons, rows)
        return RowShapes(lambda: self.geometries[rows], polygons)

    @lazy_property
    def geometries(self) -> ObjectArray:
        """None for a row that is missing."""
        return self._decode()

    def outlines(self, rows: IntArray) -> Outlines:
        """One zone for each of these rows."""
        if self._polygons is None:
            return outlines_of_any(self.geometries[rows])
        return take_zones(self._polygons, rows)

    @lazy_property
    def vertices(self) -> Rings:
        """All those of each row, as one run."""
        if (polygons := self._polygons) is None:
            return _vertices_of(self.geometries)
        first_rings = polygons.part_starts[polygons.zone_starts]
        return Rings(polygons.vertices, polygons.ring_starts[first_rings])

    @property
    def are_shapes(self) -> BoolArray:
        """Which rows are more than one point."""
        return self.vertices.sizes > 1

    def first_vertices(self) -> FloatArray:
        """(2, n), with NaN for a row that has none."""
        (vertices, starts), is_filled = self.vertices, self.vertices.sizes > 0
        points = np.full((2, len(is_filled)), np.nan)
        points[:, is_filled] = vertices[starts[:-1][is_filled]].T
        return points

    def farthest_out(self) -> FloatArray:
        """(2, n): the greatest size of each row's x, and of its y. Not finite if it has none."""
        sizes = np.abs(bounds_of_runs(*self.vertices)).T
        return np.maximum(sizes[:2], sizes[2:], order="C")


def row_shapes(cells: pa.Array, encoding: str) -> tuple[RowShapes, set[str]]:
    """The shapes, and the CRSs that they name. One with a vertex that is not finite is missing."""
    with contextlib.suppress(InputError):
        if polygons := plain_polygons(cells):
            return RowShapes(lambda: decode_cells(cells, encoding).geometries, polygons), set()
    import shapely

    found, crss, _ = decode_cells(cells, encoding)
    if not all_shapely(found):
        mappings = np.array([not (each is None or is_shapely(each)) for each in found], bool)
        texts = np.fromiter(map(object_text, found[mappings]), object)
        found[mappings] = shapely.from_geojson(texts, on_invalid="ignore")
    runs = _vertices_of(found)
    found[runs.sizes == 0] = None
    found[owners(runs.starts)[~np.isfinite(runs.vertices).all(axis=1)]] = None
    return RowShapes(lambda: found, None), crss


def _vertices_of(geometries: ObjectArray) -> Rings:
    import shapely

    sizes = shapely.get_num_coordinates(geometries)
    return Rings(shapely.get_coordinates(geometries), offsets(sizes))
