"""One zone of a geographic map as a `Polygon` that answers as the map does."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringfence.coordinates.points import Plane, Points
from ringfence.core.arrays import BoolArray, FloatArray
from ringfence.core.lazy import lazy_property
from ringfence.core.outlines import Outlines
from ringfence.errors import InputError
from ringfence.globe.antimeridian import SLIVER
from ringfence.kernels.locate.ray_crossing import OUTSIDE, Answers
from ringfence.plane.locate import PolygonIndex, locate_points
from ringfence.plane.raster import PixelGrid, fill_mask
from ringfence.shapes.polygon import Polygon


def zone_polygon(cut: Outlines, uncut: Outlines, plane: Plane) -> Polygon:
    """A zone from its outlines as they are drawn, and as they are queried."""
    is_whole = np.array_equal(cut.vertices, uncut.vertices)
    polygon = object.__new__(GeographicZone if is_whole else SeamPolygon)
    polygon._set(cut, plane)
    polygon._uncut = uncut
    return polygon


class GeographicZone(Polygon):
    """A planar polygon within ±180°. It refuses a grid that has it only on the far side of 180°."""

    _uncut: Outlines

    def _scan(self, grid: PixelGrid, threads: int | None) -> BoolArray:
        if grid.size:
            (left, _, right, _), (west, _, east, _) = grid.extent(), self.bounds
            pixel = abs(grid.transform[0]) + abs(grid.transform[1])
            if west < min(left - pixel, right - 360) or east > max(right + pixel, left + 360):
                raise InputError(
                    f"the grid's longitudes run from {left:g} to {right:g}, but one zone is a "
                    "planar polygon within -180 to 180: use zones.rasterize(...) == i"
                )
        return self._fill(grid, threads)

    def _fill(self, grid: PixelGrid, threads: int | None) -> BoolArray:
        return super()._scan(grid, threads)

    def __reduce__(self) -> tuple[object, ...]:
        return zone_polygon, (self._outlines, self._uncut, self._plane)


class SeamPolygon(GeographicZone):
    """Its rings are cut at 180°, which rounds the edges that cross and adds a false boundary. So
    points on the map are located in the uncut rings."""

    @lazy_property
    def _uncut_index(self) -> PolygonIndex:
        return PolygonIndex(self._uncut)

    def _locate_many(
        self, points: Points, answers: Answers, threads: int | None
    ) -> NDArray[np.int8]:
        return locate_points(self._uncut_index, points.moved(_within_180), answers, threads)

    def _fill(self, grid: PixelGrid, threads: int | None) -> BoolArray:
        return fill_mask(self._uncut_index, grid.moved(_within_180), threads)

    def _locate_one(self, x: float, y: float) -> int:
        return self._uncut_index.one_point_path()[0](x, y) if abs(x) <= 180 else OUTSIDE

    def clamp(self, points: Any, y: Any = None, **options: Any) -> Any:
        """`Polygon.clamp`. Where a cut edge strays outside the true one, it goes a bit deeper."""
        found = super().clamp(points, y, **options)
        rows = np.array(found).reshape(-1, 2)
        strays = ~self.covers(rows) & ~np.isnan(rows[:, 0])
        if strays.any():
            rows[strays] = super().clamp(rows[strays], radius=SLIVER)
        return tuple(rows[0].tolist()) if isinstance(found, tuple) else rows.reshape(found.shape)


def _within_180(x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
    return np.where(np.abs(x) <= 180, x, np.nan), y
