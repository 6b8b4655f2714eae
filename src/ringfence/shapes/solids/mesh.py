"""A closed mesh of triangles."""

from typing import Protocol, cast

import numpy as np
from numpy.typing import ArrayLike

from ringfence.coordinates.points import PointsLike
from ringfence.core.arrays import FloatArray, IntArray, frozen
from ringfence.errors import InputError
from ringfence.shapes.solids.solid import Solid
from ringfence.space.mesh_index import MOST_TRIANGLES, require_closed
from ringfence.space.points import read_points_3d, require_finite


class HasFaces(Protocol):
    """A mesh of another library, such as trimesh."""

    @property
    def vertices(self) -> ArrayLike: ...

    @property
    def faces(self) -> ArrayLike: ...


class Mesh(Solid):
    """A closed mesh of triangles, which tells exactly which points are inside it.

    Inside means a winding number other than 0. So shells that overlap are a union, a shell that
    faces inwards within another is a cavity, and a mesh that is inside out gives the same answers.
    A point on any triangle is on the boundary, even where that triangle is within another shell.

    Parameters
    ----------
    vertices
        An (n, 3) array. Equal vertices count as one, so loose triangles, as in an STL file, will
        do. Without `faces`: a `Hull3D`, or any object with `vertices` and `faces`.
    faces
        An (f, 3) array of rows of `vertices`, counted from 0.

    Raises
    ------
    InputError
        If a vertex is not finite, a face names no vertex, or the edges do not pair off in opposite
        directions. The message names the place.

    Examples
    --------
    >>> corners = [(0, 0, 0), (6, 0, 0), (0, 6, 0), (0, 0, 6)]
    >>> mesh = Mesh(corners, [(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)])
    >>> mesh.contains(1, 1, 1), mesh.locate(2, 2, 2)
    (True, <Location.BOUNDARY: 0>)
    """

    def __init__(self, vertices: PointsLike | HasFaces, faces: ArrayLike | None = None) -> None:
        if faces is None and isinstance(vertices, Solid):
            vertices, faces = vertices._surface()
        elif faces is None:
            if not (hasattr(vertices, "vertices") and hasattr(vertices, "faces")):
                raise InputError(
                    "a mesh needs vertices and faces, or an object that has both, not a "
                    f"{type(vertices).__name__}. To read a file, use trimesh.load_mesh"
                )
            model = cast(HasFaces, vertices)
            vertices, faces = model.vertices, model.faces
        source = read_points_3d(cast(PointsLike, vertices), what="vertex")
        columns = source.all_columns(0, source.size)
        require_finite(columns, "vertex")
        self._vertices = frozen(np.column_stack(columns))
        self._faces = frozen(_read_faces(faces, source.size))
        require_closed(self._vertices, self._faces)

    @property
    def vertices(self) -> FloatArray:
        """A read-only (n, 3) copy of the vertices, in the order given."""
        return self._vertices

    @property
    def faces(self) -> IntArray:
        """A read-only (f, 3) copy of the faces, in the order given."""
        return self._faces

    def _surface(self) -> tuple[FloatArray, IntArray]:
        return self._vertices, self._faces

    def __reduce__(self) -> tuple[object, ...]:
        return Mesh, self._surface()

    def __repr__(self) -> str:
        return f"<Mesh: faces={len(self._faces)}, bounds={self.bounds}>"


def _read_faces(faces: ArrayLike, vertices: int) -> IntArray:
    try:
        rows = np.asarray(faces)
    except ValueError:
        raise InputError("every face must be a triangle: cut the others up first") from None
    if not rows.size:
        return np.empty((0, 3), np.int64)
    if rows.shape[1:] != (3,):
        raise InputError(f"faces must be an (f, 3) array of triangles, not shape {rows.shape}")
    if rows.dtype.kind not in "iuf":
        raise InputError(f"faces must hold the numbers of vertices, not {rows.dtype.name}")
    if len(rows) > MOST_TRIANGLES:
        raise InputError(f"a mesh takes {MOST_TRIANGLES:,} faces at most, not {len(rows):,}")
    for at in np.flatnonzero(~((rows >= 0) & (rows < vertices) & (rows == np.floor(rows))))[:1]:
        hint = ", and not from 1" if rows.min() == 1 and rows.max() == vertices else ""
        raise InputError(
            f"face {at // 3} names vertex {rows.flat[at]}, but the {vertices:,} vertices are "
            f"numbered from 0{hint}"
        )
    return rows.astype(np.int64, order="C")
