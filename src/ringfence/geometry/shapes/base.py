"""What every shape has: a plane, outlines, and ways to show itself."""

from typing import TYPE_CHECKING

from ringfence.geometry.core.arrays import FloatArray
from ringfence.geometry.core.outlines import Outlines
from ringfence.geometry.inputs.points import Plane
from ringfence.geometry.shapes.svg import svg_of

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

    def _marked_corners(self) -> FloatArray | None:
        """The vertices that a picture shows as dots."""
        return None

    def _repr_svg_(self) -> str | None:
        return svg_of(self.drawn) if len(self.outlines.vertices) else None
