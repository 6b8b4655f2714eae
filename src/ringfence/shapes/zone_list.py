"""Zones as a sequence of polygons with fields: what they hold, and their raster."""

import operator
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ringfence.cells.geometry.geometries import geojson_of
from ringfence.cells.names import find_column
from ringfence.coordinates.points import Plane, Points, check_plane
from ringfence.core.arrays import FloatArray
from ringfence.core.lazy import delaying_fork, lazy_property
from ringfence.core.outlines import Bounds, Outlines, check_limits, join_outlines
from ringfence.core.warm_up import note_shape
from ringfence.plane.areas import Areas, planar_areas
from ringfence.plane.raster.fill import fill_zones
from ringfence.plane.raster.pixel_grid import PixelGrid, ShapeLike, TransformLike
from ringfence.plane.raster.rasterize import zone_dtype
from ringfence.plane.strategy import GrowingIndex
from ringfence.shapes.base import Shape
from ringfence.shapes.polygon import Polygon
from ringfence.shapes.zone_inputs import common_plane

if TYPE_CHECKING:
    import pyarrow as pa


class ZoneList(Shape):
    #: The polygons that it was made from, if they are all ours. A trigger reads only those that
    #: moved, so a game that makes new zones each frame need not pay for joining them.
    _polygons: tuple[Polygon, ...] | None = None
    _attributes: "pa.Table | None" = None
    #: What a pickle leaves out.
    _REMADE: tuple[str, ...] = ("_index", "_polygons", "_hash")

    def _set(self, outlines: Outlines, attributes: "pa.Table | None", plane: Plane) -> None:
        vars(self)["_outlines"] = outlines
        self._attributes, self._plane = attributes, check_plane(plane)
        note_shape(self, len(outlines.vertices))

    def _set_polygons(self, polygons: Sequence[Polygon], plane: Plane) -> None:
        self._polygons = tuple(polygons)
        self._plane = common_plane(polygons, check_plane(plane))
        vertices = sum([len(polygon._outlines.vertices) for polygon in polygons])
        check_limits(vertices=vertices, zones=len(polygons))
        note_shape(self, vertices)

    def _share(self, other: "ZoneList", plane: Plane) -> None:
        """Be the same zones as another, with whatever it has built."""
        vars(self).update(vars(other))
        self._plane = check_plane(plane) or other._plane
        note_shape(self, len(self._outlines.vertices))

    @lazy_property
    def _outlines(self) -> Outlines:
        return join_outlines([polygon.outlines for polygon in self._polygons or ()])

    @lazy_property
    def _index(self) -> GrowingIndex:
        return GrowingIndex(self._outlines)

    @property
    def outlines(self) -> Outlines:
        """The rings as flat, read-only arrays. On a geographic map they are not cut at 180°."""
        return self._outlines

    @property
    def attributes(self) -> "pa.Table | None":
        """The zones' fields, with one row a zone, or None."""
        return self._attributes

    @property
    def bounds(self) -> Bounds:
        """The bounding box: least x, least y, greatest x and greatest y. NaN with no vertices."""
        return self.drawn.bounds()

    @property
    def non_polygons(self) -> int:
        """How many features hold no polygon. They keep their numbers, and cover nothing."""
        return int(np.count_nonzero(np.diff(self.outlines.zone_starts) == 0))

    @property
    def areas(self) -> FloatArray:
        """The area that each zone covers: in square metres with a CRS, else in its own units.

        Parts that overlap count once, and the loops of a ring that crosses itself all count. An
        empty zone has 0.
        """
        return self._areas.values

    @lazy_property
    def _areas(self) -> Areas:
        with delaying_fork():
            return self._measure()

    def _measure(self) -> Areas:
        return planar_areas(self._outlines)

    def rasterize(
        self,
        shape: ShapeLike,
        transform: TransformLike = None,
        dtype: DTypeLike | None = None,
        *,
        threads: int | None = None,
    ) -> NDArray[np.signedinteger]:
        """An image of what `lookup` says of each pixel's centre: the first zone, or -1.

        Parameters
        ----------
        shape, transform, threads
            As for `Polygon.mask`. The grid is in the zones' CRS, and on a geographic map its
            longitudes may run from 0 to 360.
        dtype
            A signed integer type. By default, the least that holds every zone's number.

        Returns
        -------
        zones
            Neighbours leave no gap. A zone that covers no centre has no pixel.

        Raises
        ------
        MemoryError
            If the image would not fit in memory.

        Examples
        --------
        >>> import ringfence as rf
        >>> rf.Zones([[(0, 0), (2, 0), (0, 2)], [(2, 0), (2, 2), (0, 2)]]).rasterize((2, 3))
        array([[ 0,  0, -1],
               [ 0,  1, -1]], dtype=int8)
        """
        grid = cast(PixelGrid, self._placed(PixelGrid(shape, transform), None))
        dtype = zone_dtype(len(self), dtype)
        grid.require_memory(dtype)
        return fill_zones(self._index, grid, dtype, threads)

    def _placed(self, points: Points, crs: None) -> Points:
        """The points in the zones' coordinates."""
        raise NotImplementedError

    def _field_of(self, zones: Any, field: str) -> Any:
        """A field of these zones, with null for -1. A `DataArray` of zones gives another."""
        import pyarrow as pa

        from ringfence.cells.take_cells import as_indices, take_cells

        table = self._attributes
        at = find_column([] if table is None else table.column_names, field, what="field")
        assert table is not None
        column = table.column(at)
        if isinstance(zones, int):
            return None if zones < 0 else column[zones].as_py()
        if column.type == pa.string_view():  # Arrow cannot take from those.
            column = column.cast(pa.large_string())
        values = take_cells(column.combine_chunks(), as_indices(np.asarray(zones).ravel()))
        if isinstance(zones, np.ndarray):
            return values
        if pa.types.is_dictionary(values.type):  # NumPy would get a category in place of a null.
            values = values.dictionary_decode()
        named = zones.copy(data=values.to_numpy(zero_copy_only=False).reshape(zones.shape))
        return named.rename(table.column_names[at])

    def __len__(self) -> int:
        return self._outlines.zone_count

    def __getitem__(self, number: int) -> Polygon:
        if not -len(self) <= operator.index(number) < len(self):
            raise IndexError(f"there is no zone {number} among {len(self)}")
        return self._zone(number % len(self))

    def _zone(self, number: int) -> Polygon:
        return Polygon.from_outlines(self._outlines.zone(number), plane=self._plane)

    def __iter__(self) -> Iterator[Polygon]:
        return map(self._zone, range(len(self)))

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        table = self._attributes
        has_fields = table is not None and table.num_columns
        rows = table.to_pylist() if table and has_fields else [{} for _ in range(len(self))]
        features = [
            {"type": "Feature", "properties": row, "geometry": geojson_of(zone.outlines)}
            for zone, row in zip(self, rows, strict=True)
        ]
        return {"type": "FeatureCollection", "features": features}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ZoneList):
            return NotImplemented
        return self._has_outlines_of(other) and self._has_facts_of(other)

    def _has_facts_of(self, other: Any) -> bool:
        ours, theirs = self._attributes, other._attributes
        return ours is theirs if ours is None or theirs is None else are_equal_tables(ours, theirs)

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        return f"<Zones: {', '.join(self._facts())}>"

    def _facts(self) -> list[str]:
        facts = [f"{len(self):,} zones", f"{len(self._outlines.vertices):,} vertices"]
        if self._attributes is not None:
            names = self._attributes.column_names
            facts.append(f"fields={names}" if len(names) <= 6 else f"{len(names)} fields")
        return facts

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name not in self._REMADE}
        return state | {"_outlines": self._outlines}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        note_shape(self, len(self._outlines.vertices))


def are_equal_tables(first: "pa.Table", second: "pa.Table") -> bool:
    """Arrow's `equals`, but NaN equals NaN, so that a copy is equal."""
    if first.schema != second.schema:
        return False
    pairs = zip(first.columns, second.columns, strict=True)
    return all(a.equals(b) or repr(a.to_pylist()) == repr(b.to_pylist()) for a, b in pairs)
