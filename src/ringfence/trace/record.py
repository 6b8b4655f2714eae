"""What the record of every algorithm can do: explain itself, and draw itself."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Protocol

from ringfence.coordinates.points import Plane
from ringfence.core.answers import Location
from ringfence.shapes.polygon import Polygon
from ringfence.trace.common import Point

if TYPE_CHECKING:
    from ringfence.trace.drawing.figure import TraceFigure

# Time enough to read a sentence.
SECONDS_A_STEP = 2.0


class _Printer(Protocol):
    """What we use of IPython's pretty printer."""

    def text(self, text: str, /) -> None: ...


class Trace:
    """Step 0 sets the scene, each of the next is one test, and the last gives the answer."""

    def explain(self, *, labels: Iterable[object] | None = None) -> list[str]:
        """One sentence for each step, that says what was tested and what followed.

        The first sets the scene and the last gives the answer. `labels` is as for `save`.

        Examples
        --------
        >>> import ringfence as rf
        >>> rf.trace.graham_scan([(0, 0), (4, 0), (2, 1), (0, 4)]).explain(labels="ABCD")[4]
        'Points B, C, D turn right, so C would be a dent and is popped.'
        """
        return self.figure(labels=labels).sentences()

    def figure(
        self, *, title: str | None = None, labels: Iterable[object] | None = None
    ) -> "TraceFigure":
        """What a notebook shows for this trace, with your own title and labels, as for `save`.

        Examples
        --------
        >>> import ringfence as rf
        >>> rf.trace.ray_cast([(0, 0), (4, 0), (0, 4)], (1, 1)).figure(title="Lesson 1")
        <TraceFigure: 'Lesson 1', steps 0 to 4>
        """
        from ringfence.trace.drawing.figure import TraceFigure

        return TraceFigure(self, title, labels)

    def save(
        self,
        path: str | PathLike[str],
        *,
        title: str | None = None,
        labels: Iterable[object] | None = None,
        step: int | None = None,
        seconds: float = SECONDS_A_STEP,
    ) -> None:
        """Write one step as `.svg`, or all as a `.gif` or as an `.html` page that needs no network.

        A GIF needs the `play` extra and holds up to 300 steps. A page holds up to 2,000. A picture
        shows up to 100,000 points.

        Parameters
        ----------
        path
            Its extension picks the format. A file that is there is replaced once all is written.
        title
            By default the algorithm's name.
        labels
            A name for each point, or for each vertex in the order of `Polygon.edges`. By default
            they are numbered from 0.
        step
            A position in `explain()`: the step that an SVG shows, by default the last, or that
            a page opens at, by default the first.
        seconds
            How long a GIF, or a page that is playing, shows each step.

        Examples
        --------
        >>> import ringfence as rf
        >>> scan = rf.trace.graham_scan([(0, 0), (4, 0), (2, 1), (0, 4)])
        >>> scan.save("scan.html", title="Lesson 3", labels="ABCD")  # doctest: +SKIP
        """
        self.figure(title=title, labels=labels).save(path, step=step, seconds=seconds)

    def _repr_html_(self) -> str | None:
        return self.figure()._repr_html_()

    def _repr_svg_(self) -> str | None:
        return self.figure()._repr_svg_()

    def _repr_pretty_(self, printer: _Printer, cycle: bool) -> None:
        """A notebook stores this text beside the picture, and a long scan's is megabytes."""
        text = repr(self)
        printer.text(text if len(text) <= 2000 else f"{text[:2000]}...")


@dataclass(frozen=True)
class PointTest(Trace):
    """Where a point is. What was tested is kept for the pictures, and is no part of the value."""

    location: Location
    _: KW_ONLY
    polygon: Polygon | None = field(default=None, repr=False, compare=False)
    point: Point | None = field(default=None, repr=False, compare=False)
    plane: Plane = field(default=None, repr=False, compare=False)
