"""The sphere and the box that are fitted round a hull in space."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from ringfence.core.arrays import FloatArray
from ringfence.kernels.exact.triple_product import Vector


class Sphere(NamedTuple):
    """The result of `Hull3D.min_sphere`.

    Attributes
    ----------
    center
        Rounded to nearest.
    radius
        Rounded up until the sphere holds every point.

    Examples
    --------
    >>> import ringfence as rf
    >>> rf.convex_hull_3d([(0, 0, 0), (4, 4, 2), (1, 2, 1)]).min_sphere()
    Sphere(center=(2.0, 2.0, 1.0), radius=3.0)
    """

    center: Vector
    radius: float

    @property
    def volume(self) -> float:
        """The space that the sphere takes up."""
        return 4 / 3 * math.pi * self.radius * self.radius * self.radius


class OrientedBox(NamedTuple):
    """The result of `Hull3D.oriented_box`.

    Attributes
    ----------
    center
        The middle of the box.
    axes
        Three unit vectors along its edges, which are the rows of a rotation matrix.
        `(points - center) @ np.transpose(axes)` puts points in the box's own frame.
    size
        Its whole length along each axis, longest first, rounded up to hold every point.

    Examples
    --------
    >>> import ringfence as rf
    >>> slab = [(x, y, z) for x in (0, 2) for y in (0, 6) for z in (0, 1)]
    >>> box = rf.convex_hull_3d(slab).oriented_box()
    >>> box.center, box.size, box.axes[0], box.volume
    ((1.0, 3.0, 0.5), (6.0, 2.0, 1.0), (0.0, 1.0, 0.0), 12.0)
    """

    center: Vector
    axes: tuple[Vector, Vector, Vector]
    size: Vector

    @property
    def volume(self) -> float:
        """The product of the three sizes."""
        return math.prod(self.size)

    @property
    def corners(self) -> FloatArray:
        """The eight corners, as rows. Their hull covers every point too."""
        signs = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
        return self.center + (signs * self.size) @ self.axes
