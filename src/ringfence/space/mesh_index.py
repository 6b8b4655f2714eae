"""Check that a mesh is closed, index its triangles, and locate points in it."""

import math

import numpy as np
from numpy.typing import NDArray

from ringfence.coordinates.points import Points
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.threads import CHUNK, run_interruptibly, run_ranges
from ringfence.errors import InputError, counted
from ringfence.kernels.locate.ray_crossing import Answers
from ringfence.kernels.space.columns import CellAxis
from ringfence.kernels.space.winding import (
    LAYERS,
    MOST_CELLS,
    MeshIndex,
    list_triangles,
    locate_in_mesh,
    settle_layers,
)

#: Triangles are numbered in 32 bits.
MOST_TRIANGLES = 500_000_000

# A small mesh gets more columns for each triangle, up to this many in all.
_CHEAP_COLUMNS = 1 << 14
# The grid is made coarser until it lists no more than this for each column first planned.
_ENTRIES_PER_COLUMN = 16
# Tests of a point against a triangle that a thread may make before it sees Ctrl-C.
_TESTS_AT_ONCE = 1 << 25


def axis_over(values: FloatArray, cells: int) -> CellAxis:
    """Cells over some values, and an empty one beyond each end. One, if floats cannot span them."""
    least, most = float(values.min()), float(values.max())
    margin = (most - least) * 1.25 / cells
    start, stop = least - margin, most + margin
    if not 1e-300 < stop - start < math.inf:
        return CellAxis(0.0, 0.0, 1)
    return CellAxis(start, (cells + 3) / (stop - start), cells + 3)


def require_closed(vertices: FloatArray, faces: IntArray) -> None:
    """Refuse a mesh unless each edge is run as often one way as the other, by coordinates."""
    order = np.lexsort(vertices.T)
    ordered, is_new = vertices[order], np.ones(len(order), bool)
    is_new[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    joined = np.empty_like(order)
    joined[order] = np.cumsum(is_new)
    start, end = joined[faces].ravel(), joined[np.roll(faces, -1, axis=1)].ravel()
    keys = np.minimum(start, end) << 32 | np.maximum(start, end)
    if np.array_equal(np.sort(keys[start < end]), np.sort(keys[start > end])):
        return
    edges, directions = np.unique(keys, return_inverse=True)[1], np.sign(end - start)
    excess = np.bincount(edges, directions)
    at = int(np.argmax(excess[edges] * directions > 0))
    face, first, second = at // 3, faces[at // 3, at % 3], faces[at // 3, (at + 1) % 3]
    is_hole = excess[edges[at]] % 2
    cause = "There is a hole or a loose face" if is_hole else "Faces are wound opposite ways"
    raise InputError(
        f"the mesh is not closed: it has {counted(int(np.count_nonzero(excess)), 'edge')} with no "
        f"opposite, such as that of face {face} from vertex {first} "
        f"{tuple(vertices[first].tolist())} to vertex {second} "
        f"{tuple(vertices[second].tolist())}. {cause} there"
    )


def index_of(vertices: FloatArray, faces: IntArray) -> MeshIndex:
    """The index of a closed mesh. Its size is linear in the triangles, whatever their shapes."""
    corners = vertices.take(faces.ravel(), axis=0)
    ranges = np.array([(axis.min(), axis.max()) if len(axis) else (0.0, 0.0) for axis in corners.T])
    columns = max(len(faces), min(32 * len(faces), _CHEAP_COLUMNS), 1)
    limit = _ENTRIES_PER_COLUMN * columns
    width, depth = (most - least for least, most in ranges[:2].tolist())
    aspect = width / depth if 0 < depth < math.inf else 1.0

    def build(columns: int) -> MeshIndex:
        most = min(columns, MOST_CELLS - 3)
        cells = int(min(max(math.sqrt(columns * aspect), 1), most))
        across, along = (
            axis_over(ranges[0], cells),
            axis_over(ranges[1], min(columns // cells, most)),
        )
        size, up = across.cells * along.cells, axis_over(ranges[2], LAYERS - 3)
        starts, layers = np.zeros(size + 1, np.int64), np.zeros(2 * size, np.int64)
        index = MeshIndex(corners.ravel(), across, along, up, starts, np.empty(0, np.int32), layers)
        entries = list_triangles(index, limit)
        if entries > limit:  # One column lists a triangle 16 times at most, so this ends.
            return build(max(columns // 4, 1))
        np.cumsum(starts, out=starts)
        index = index._replace(listed=np.empty(entries, np.int32))
        list_triangles(index, limit)
        settle_layers(index)
        return index

    return run_interruptibly(lambda: build(columns), size=len(corners))


def locate_points(
    index: MeshIndex, points: Points, answers: Answers, threads: int | None
) -> NDArray[np.int8]:
    out = np.empty(points.size, np.int8)

    def work(start: int, stop: int) -> None:
        x, y, z = points.all_columns(start, stop)
        locate_in_mesh(index, answers, x, y, z, out[start:stop])

    crowding = len(index.listed) // len(index.starts) + 1
    chunk = max(min(CHUNK, _TESTS_AT_ONCE // crowding), 1)
    run_ranges(work, points.size, chunk=chunk, threads=threads)
    return out
