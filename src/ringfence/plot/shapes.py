"""Polygons, zones, hulls and meshes on matplotlib axes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ringfence.cells.geometry.geometries import outlines_from_shapely
from ringfence.coordinates.points import Plane
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.lines import AREA, LINE, POINT, emptied, zone_dimensions
from ringfence.core.outlines import Outlines
from ringfence.core.ragged import Rings, assemble, owners, ring_zones, to_shapely
from ringfence.errors import InputError, import_extra
from ringfence.globe.antimeridian import by_parity

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.path import Path
    from mpl_toolkits.mplot3d import Axes3D

#: One colour's name, several, or rows of red, green, blue and alpha.
Colours = str | Sequence[str] | FloatArray

PALETTE = (
    *("#2b7bba", "#e8792b", "#2e9e6b", "#d1435b", "#8663c4"),
    *("#1fb0c0", "#c99a06", "#db6fb4", "#8a5a44", "#6f8f22"),
)
INK = "#26323d"

# Resolving a ring that crosses itself takes time by the square of its length.
_MOST_RESOLVED_VERTICES = 3000
# Past these, an SVG holds the map or the dots as an image.
_MOST_VECTOR_VERTICES, MOST_VECTOR_MARKS = 200_000, 5000


def draw(
    outlines: Outlines,
    ax: "Axes | None" = None,
    *,
    plane: Plane = None,
    geographic: bool = False,
    corners: FloatArray | None = None,
) -> "Axes":
    """Draw outlines to scale, with dots at `corners`, on new axes by default. Return the axes."""
    import_extra("matplotlib", extra="plot")
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots()[1]
    add_zones(ax, outlines, faces=PALETTE, edges=INK, alpha=0.5)
    if corners is not None:
        ax.scatter(corners[:, 0], corners[:, 1], s=18, color=INK, zorder=3)
    ax.update_datalim(outlines.vertices)
    ax.autoscale_view()
    ax.set_aspect(map_aspect(*outlines.bounds()[1::2]) if geographic else 1)
    if plane == "xz":
        ax.set(xlabel="x", ylabel="z")
    return ax


def draw_solid(vertices: FloatArray, faces: IntArray, ax: "Axes3D | None" = None) -> "Axes3D":
    """Draw triangles to scale, lit from one side, on new axes by default. Return the axes."""
    import_extra("matplotlib", extra="plot")
    from mpl_toolkits.mplot3d.art3d import Poly3DCollection

    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure().add_subplot(projection="3d")
    if ax.name != "3d":
        raise InputError('a solid needs 3-D axes: make them with add_subplot(projection="3d")')
    if len(faces):
        width = min(4 / len(faces) ** 0.5, 0.8)  # Thinner lines for a busier surface.
        surface = Poly3DCollection(
            vertices[faces], facecolors=PALETTE[0], shade=len(vertices) > 2, linewidths=width
        )
        surface.set(alpha=0.5, edgecolor=INK, rasterized=len(faces) > _MOST_VECTOR_VERTICES)
        ax.add_collection3d(surface)
        ax.set_aspect("equal")
    return ax


def map_aspect(south: float, north: float) -> float:
    """How much longer a degree of latitude is than one of longitude, midway up a map."""
    return float(1 / np.cos(np.radians(np.clip(np.nan_to_num((south + north) / 2), -80, 80))))


def add_zones(
    ax: "Axes",
    outlines: Outlines,
    *,
    faces: Colours,
    edges: Colours,
    alpha: float = 1,
    turns: tuple[int, ...] = (0,),
) -> None:
    """Draw zones with the first on top, once at each of `turns` times 360 along x.

    A polygon, a line or a point has a colour of `faces`, with a rim of `edges`. The colours repeat
    if there are fewer than zones.
    """
    from matplotlib.collections import PathCollection
    from matplotlib.colors import to_rgba_array
    from matplotlib.transforms import Affine2D

    def each(colours: Colours, opacity: float = 1) -> FloatArray:
        return np.resize(to_rgba_array(colours, opacity), (outlines.zone_count, 4))

    # A busier map gets thinner lines.
    width = float(np.clip(1.6 / max(len(outlines.part_starts), 2) ** 0.2, 0.12, 1.2))
    dimensions = zone_dimensions(outlines)
    areas, lines, points = (emptied(outlines, dimensions == kind) for kind in (AREA, LINE, POINT))
    layers = [
        (_fillable(areas), each(faces, alpha), each(edges, 0), 0),
        (areas, each(faces, 0), each(edges), width),
        (lines, each(faces, 0), each(edges), 3.2 * width),
        (lines, each(faces, 0), each(faces), 2.2 * width),
    ]
    spots, owner = points.vertices[::2], ring_zones(points)  # A point is a ring of two vertices.
    is_dense = len(outlines.vertices) > _MOST_VECTOR_VERTICES or len(spots) > MOST_VECTOR_MARKS
    for turn in turns:
        for shapes, fill, ink, weight in layers:
            if len(shapes.vertices):
                layer = PathCollection(_paths(shapes)[::-1], fc=fill[::-1], ec=ink[::-1], lw=weight)
                shift = Affine2D().translate(360 * turn, 0) + ax.transData
                layer.set(transform=shift, joinstyle="round", rasterized=is_dense)
                ax.add_collection(layer, autolim=False)
        if len(spots):
            size = np.clip(400 / (len(spots) + 1) ** 0.5, 3, 70)
            marks = ax.scatter(spots[:, 0] + 360 * turn, spots[:, 1], size, marker="D", zorder=4)
            marks.set(
                fc=each(faces)[owner], ec=each(edges)[owner], lw=width / 2, rasterized=is_dense
            )


def _paths(outlines: Outlines) -> "list[Path]":
    from matplotlib.path import Path

    starts = outlines.ring_starts
    filled = starts[:-1] < starts[1:]
    codes = np.full(len(outlines.vertices), Path.LINETO)
    codes[starts[:-1][filled]], codes[starts[1:][filled] - 1] = Path.MOVETO, Path.CLOSEPOLY
    zones = starts[outlines.part_starts[outlines.zone_starts]][1:-1]
    return list(map(Path, np.split(outlines.vertices, zones), np.split(codes, zones)))


def _fillable(outlines: Outlines) -> Outlines:
    """The same areas, wound for matplotlib, which fills by winding number and not by parity."""
    import shapely

    rings, parts = Rings.of(outlines), owners(outlines.part_starts)
    count = len(outlines.part_starts) - 1
    shapes = to_shapely(assemble(rings, parts, parts, count))
    tangled = shapely.get_num_coordinates(shapes) <= _MOST_RESOLVED_VERTICES
    with np.errstate(all="ignore"):
        tangled[tangled] = ~shapely.is_valid(shapes[tangled])
        chosen = rings.take(np.flatnonzero(tangled[parts]))
        shapes[tangled] = by_parity(chosen, np.diff(outlines.part_starts)[tangled])
        wound = outlines_from_shapely(shapely.orient_polygons(shapes))
    zones = owners(outlines.zone_starts)[ring_zones(wound)]
    return assemble(Rings.of(wound), owners(wound.part_starts), zones, outlines.zone_count)
