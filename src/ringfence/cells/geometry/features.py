"""What every reader of zones hands back, from a file or from memory."""

from typing import TYPE_CHECKING, Literal, NamedTuple, Self, TypeAlias, Union

import numpy as np

from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.lines import LINE, emptied, filled_in, paths_of, point_outlines, zone_dimensions
from ringfence.core.outlines import Outlines, make_outlines
from ringfence.core.ragged import Rings, assemble, owners, ring_zones
from ringfence.errors import InputWarning, Note, counted

if TYPE_CHECKING:
    import pyarrow as pa
    import pyproj

#: An authority code such as "EPSG:4326" or 4326, WKT, a PROJ string, or a `pyproj.CRS`.
CrsLike: TypeAlias = Union[str, int, "pyproj.CRS"]
#: Which two of three components are the position. None refuses points that have three.
Plane = Literal["xy", "xz"] | None

WGS84 = "EPSG:4326"


class CrsAtEpoch(str):
    """The text of a CRS, with the decimal year at which the coordinates held.

    In a dynamic CRS, such as ITRF2014, the ground moves by some centimetres a year.
    """

    epoch: float

    @classmethod
    def of(cls, crs: str, epoch: float) -> Self:
        dated = cls(crs)
        dated.epoch = float(epoch)
        return dated

    def __eq__(self, other: object) -> bool:
        return str(self) == str(other) and self.epoch == getattr(other, "epoch", None)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


class Features(NamedTuple):
    """One zone and one row of attributes a feature, with what their source declares."""

    outlines: Outlines
    attributes: "pa.Table | None" = None
    crs: CrsLike | None = None
    #: Each feature's lines, or else its points. They are looked for only if none has a polygon.
    others: Outlines | None = None
    #: (n, 2), with NaN for a feature that is not one point. None if no feature is.
    points: FloatArray | None = None
    #: "planar", "spherical", or the name of a method for geodesics.
    edges: str = "planar"
    #: Whether a zone is declared to lie on the left of its rings, which matters on a sphere.
    oriented: bool = False
    #: Whether the coordinates are declared to be no place on a globe, as in a game.
    is_planar: bool = False
    notes: tuple[InputWarning, ...] = ()
    #: The plane that the shapes were given on.
    plane: Plane = None
    #: (n, 2), with NaN for a zone that is no circle. None if no zone is.
    centers: FloatArray | None = None

    @property
    def has_polygons(self) -> bool:
        return len(self.outlines.vertices) > 0

    def mixed(self) -> "Features":
        """With the lines and points among the outlines, whatever else is there."""
        if self.others is None:
            return self
        return self._replace(outlines=filled_in(self.outlines, self.others), others=None)

    def noting(self, *notes: InputWarning) -> "Features":
        return self._replace(notes=(*self.notes, *notes))


def with_closed_lines(features: Features) -> Features:
    """Where there are no polygons, and every line is closed, the areas within the lines."""
    shapes = features.outlines if features.has_polygons else features.others
    if shapes is None or (dimensions := zone_dimensions(shapes)).max(initial=0) != LINE:
        return features
    shapes = emptied(shapes, dimensions == LINE)
    lines = paths_of(shapes)
    ends = lines.vertices[lines.starts[:-1]], lines.vertices[lines.starts[1:] - 1]
    if lines.sizes.min() < 4 or (ends[0] != ends[1]).any():
        return features
    loops = make_outlines(*lines, shapes.part_starts, shapes.zone_starts)
    count = counted(len(lines.sizes), "closed line")
    note = Note(f"There are no polygons, so the zones are made from {count}.")
    among_others = np.flatnonzero(np.diff(loops.zone_starts)[ring_zones(loops)] > 1)
    return features._replace(outlines=nest_rings(loops, among_others), others=None).noting(note)


def with_lines_or_points(features: Features) -> Features:
    """Where there are no polygons, the lines, or else the points."""
    if features.has_polygons:
        return features
    if features.others is not None:
        dimensions = zone_dimensions(features.others)
        outlines = emptied(features.others, dimensions == dimensions.max(initial=0))
    else:
        outlines = features.outlines if features.points is None else point_outlines(features.points)
    return features._replace(outlines=outlines, others=None)


def nest_rings(outlines: Outlines, chosen: IntArray) -> Outlines:
    """Regroup some rings: one within another of its zone is a hole, and one within that is an
    island. The other rings keep their parts."""
    chosen = chosen[np.diff(outlines.ring_starts)[chosen] >= 4]
    if not len(chosen):
        return outlines
    import shapely

    zones, rings = ring_zones(outlines), Rings.of(outlines).take(chosen)
    areas = shapely.polygons(shapely.linearrings(rings.vertices, indices=owners(rings.starts)))
    outer, inner = chosen[shapely.STRtree(areas).query(areas, "contains")]
    outer, inner = np.compress((zones[outer] == zones[inner]) & (outer != inner), [outer, inner], 1)
    depth = np.bincount(inner, minlength=len(zones))
    is_hole = (depth[inner] % 2 == 1) & (depth[outer] == depth[inner] - 1)
    parts = outlines.part_starts[owners(outlines.part_starts)]  # Each is known by its first ring.
    parts[chosen] = chosen
    parts[inner[is_hole]] = outer[is_hole]
    return assemble(Rings.of(outlines), parts, zones, outlines.zone_count, rank=depth)
