"""What every shape has: a plane, outlines, and ways to show itself."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ringfence.coordinates.points import Plane
from ringfence.core.arrays import FloatArray
from ringfence.core.lazy import lazy_property
from ringfence.core.outlines import Outlines
from ringfence.errors import InputError
from ringfence.plane.boundary import Edges
from ringfence.shapes.svg import svg_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Shape:
    """A shape with outlines to show."""

    _plane: Plane

    @property
    def plane(self) -> Plane:
        """How points of three components are read: "xy", "xz", or None to refuse them."""
        return self._plane

    @property
    def outlines(self) -> Outlines:
        """The rings as flat, read-only arrays."""
        raise NotImplementedError

    @property
    def drawn(self) -> Outlines:
        """The outlines to draw or write. Only a map of the globe has others than it queries.

        :meta private:
        """
        return self.outlines

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw on matplotlib axes, new ones by default, and return them.

        It needs the `plot` extra. An empty shape draws nothing.

        Examples
        --------
        >>> import ringfence as rf
        >>> from matplotlib.figure import Figure
        >>> ax = Figure().subplots()
        >>> rf.Polygon([(0, 0), (4, 0), (0, 4)]).plot(ax) is ax
        True
        """
        from ringfence.plot.shapes import draw

        return draw(self, ax, corners=self._marked_corners())

    @lazy_property
    def _edges(self) -> Edges:
        return Edges.of(self.outlines)

    def _has_outlines_of(self, other: "Shape") -> bool:
        if (self._plane == "xz") != (other._plane == "xz"):
            return False
        return self is other or all(map(np.array_equal, self.outlines, other.outlines))

    @lazy_property
    def _hash(self) -> int:
        return hash((self.outlines.vertices + 0.0).tobytes())  # Adding 0 turns -0 into 0.

    def _marked_corners(self) -> FloatArray | None:
        """The vertices that a picture shows as dots."""
        return None

    def _repr_svg_(self) -> str | None:
        return svg_of(self.drawn) if len(self.outlines.vertices) else None


def one_answer(answer: Any) -> bool:
    """What `in` says, which is about one point."""
    if not isinstance(answer, bool):
        raise InputError("`in` takes one point: for many, use covers or lookup")
    return answer
