"""A trace with the user's title and labels, as a notebook shows it and as it is saved."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from numbers import Integral
from os import PathLike
from pathlib import Path

import numpy as np

from ringfence.coordinates.points import read_number
from ringfence.errors import InputError, counted
from ringfence.formats.atomic import check_output, staged
from ringfence.trace import CcwTest, GrahamScan, RayCast
from ringfence.trace.drawing import gif, palette
from ringfence.trace.drawing.canvas import RIGHT, Box, Canvas
from ringfence.trace.drawing.caption import literal
from ringfence.trace.drawing.painters.base import Painter
from ringfence.trace.drawing.painters.ccw import CcwPainter
from ringfence.trace.drawing.painters.graham_scan import GrahamPainter
from ringfence.trace.drawing.painters.ray_casting import RayPainter
from ringfence.trace.drawing.player import embedded, player_page
from ringfence.trace.drawing.stage import Board, Stage
from ringfence.trace.drawing.svg_canvas import SvgCanvas
from ringfence.trace.record import SECONDS_A_STEP, Trace

# One layout serves every screen. It is so narrow that its smallest text, of 15 pixels, is still
# 11 pixels on a phone of 320. Files are enlarged by `ZOOM`, and a page enlarges it as far as fits.
WIDTH, ZOOM = 432, 1.25
# The stage is as high as the points need, within these limits. The padding is for their names.
HEIGHTS, PADDING = (260, 480), 38
# The room round the words above the stage.
MARGIN = 12
LONGEST_NAME, LONGEST_TITLE = 60, 120

# At these limits a file takes some seconds and a few MB.
MOST_STEPS = {".gif": 300, ".html": 2000}
MOST_STEPS_IN_A_NOTEBOOK = 400
MOST_POINTS = 100_000

_PAINTERS: dict[type[Trace], Callable[..., Painter]] = {
    RayCast: RayPainter,
    CcwTest: CcwPainter,
    GrahamScan: GrahamPainter,
}


class TraceFigure:
    def __init__(
        self, trace: Trace, title: str | None = None, labels: Iterable[object] | None = None
    ) -> None:
        self.painter = _PAINTERS[type(trace)](trace)
        self.title = literal(self.painter.algorithm if title is None else str(title), LONGEST_TITLE)
        if labels is not None:
            self.painter.name = _read_names(labels, len(self.painter.points)).__getitem__
        self.steps = range(self.painter.last + 1)

    def sentences(self) -> list[str]:
        return [self.painter.caption(step).sentence for step in self.steps]

    def save(
        self, path: str | PathLike[str], *, step: int | None = None, seconds: float = SECONDS_A_STEP
    ) -> None:
        """As the trace's own `save`."""
        path = Path(path)
        kind = path.suffix.lower()
        self._check_savable(path.name, kind, step)
        first = None if step is None else self._read_step(step)
        if not 0.02 <= read_number(seconds, "seconds") <= 60:
            raise InputError(f"seconds must be from 0.02 to 60, not {seconds!r}")
        check_output(path, [])
        with staged(path) as draft:
            if kind == ".gif":
                gif.save_gif(draft, self._frames(seconds))
            elif kind == ".svg":
                draft.write_text(self._svg(self.painter.last if first is None else first), "utf-8")
            else:
                draft.write_text(self._page(first or 0, seconds, listed=True), "utf-8")

    def _repr_html_(self) -> str | None:
        """None leaves the notebook to show the last step alone."""
        last = self.painter.last
        if last > MOST_STEPS_IN_A_NOTEBOOK or len(self.painter.points) > MOST_POINTS:
            return None
        page = self._page(last, SECONDS_A_STEP, listed=False)
        return embedded(page, self.title, self.painter.caption(last).sentence)

    def _repr_svg_(self) -> str | None:
        if len(self.painter.points) > MOST_POINTS:
            return None
        return self._svg(self.painter.last)

    def __repr__(self) -> str:
        return f"<TraceFigure: {self.title!r}, steps 0 to {self.painter.last}>"

    def _stage(self, top: float = 0, scale: float = 1) -> Stage:
        """A stage that the points fill, from `top` down."""
        points, footer = self.painter.extent, self.painter.footer
        across, up = np.abs(Board.around(points).place(points)).max(axis=0, initial=1e-3)
        height = int(np.clip((WIDTH - 2 * PADDING) * up / across + 2 * PADDING + footer, *HEIGHTS))
        box = Box(0, round(top * scale), round(WIDTH * scale), round(height * scale))
        room = box._replace(height=box.height - footer * scale).grown(-PADDING * scale)
        return Stage.filled(box, points, room)

    def _stage_below_words(self, steps: Iterable[int], scale: float = 1) -> Stage:
        """A stage that leaves room above it for the longest words of these steps."""
        return self._stage(max(self._draw_words(SvgCanvas((0, 0)), step) for step in steps), scale)

    def _draw_words(self, canvas: Canvas, step: int) -> float:
        """Write the title and the caption, and return where they end."""
        room = Box(0, 0, WIDTH * canvas.scale, 0).grown(-MARGIN * canvas.scale)
        last, middle = self.painter.last, room.top + canvas.text_size("", 16)[1] / 2
        canvas.text(f"Step {step:,} of {last:,}", palette.MUTED, 15, (room.right, middle), RIGHT)
        beside = room.width - canvas.text_width(f"  Step {last:,} of {last:,}", 15)
        end = canvas.paragraph(self.title, palette.TEXT, 16, room._replace(width=beside), bold=True)
        below = room._replace(top=max(end, middle) + 1.5 * room.top)
        return self.painter.caption(step).draw(canvas, below) + room.top

    def _draw(self, canvas: Canvas, stage: Stage, step: int) -> None:
        stage.draw_grid(canvas)
        self.painter.paint(canvas, stage, step)
        if stage.box.top:
            canvas.card(palette.PANEL, canvas.box._replace(height=stage.box.top), 0)
            self._draw_words(canvas, step)

    def _svgs(self, stage: Stage, steps: Iterable[int]) -> Iterator[SvgCanvas]:
        memory: dict[bytes, str] = {}
        for step in steps:
            canvas = SvgCanvas((WIDTH, int(stage.box.bottom)), memory)
            self._draw(canvas, stage, step)
            yield canvas

    def _svg(self, step: int) -> str:
        (canvas,) = self._svgs(self._stage_below_words([step]), [step])
        return canvas.document(f"{self.title}: {self.painter.caption(step).sentence}", ZOOM)

    def _page(self, first: int, seconds: float, *, listed: bool) -> str:
        captions = [self.painter.caption(step) for step in self.steps]
        pictures = self._svgs(self._stage(), self.steps)
        return player_page(self.title, captions, pictures, first, seconds, listed=listed)

    def _frames(self, seconds: float) -> Iterator[gif.Frame]:
        stage = self._stage_below_words(self.steps, ZOOM)
        size = int(stage.box.width), int(stage.box.bottom)
        for step in self.steps:
            picture = gif.picture(size, partial(self._draw, stage=stage, step=step), ZOOM)
            yield picture, seconds * (3 if step == self.painter.last else 1)

    def _check_savable(self, name: str, kind: str, step: int | None) -> None:
        last, points = self.painter.last, len(self.painter.points)
        if kind not in (".svg", *MOST_STEPS):
            raise InputError(f"{name}: a trace is saved as .svg, .gif or .html")
        if points > MOST_POINTS:
            raise InputError(f"a picture shows up to {MOST_POINTS:,} points, not {points:,}")
        if last > MOST_STEPS.get(kind, last):
            others = "it as .html, or " * (last <= MOST_STEPS[".html"])
            raise InputError(
                f"{name}: this trace has {last:,} steps, and the limit for {kind} is "
                f"{MOST_STEPS[kind]:,}. Save {others}one step as .svg, or trace fewer points"
            )
        if kind == ".gif" and step is not None:
            raise InputError(f"{name}: a GIF shows every step, so step= is for .svg and .html")

    def _read_step(self, step: object) -> int:
        if not (isinstance(step, Integral) and -len(self.steps) <= int(step) < len(self.steps)):
            last = self.painter.last
            raise InputError(f"step must be a whole number from 0 to {last:,}, not {step!r:.60}")
        return self.steps[int(step)]


def _read_names(labels: object, count: int) -> list[str]:
    if isinstance(labels, Mapping | set | bytes) or not isinstance(labels, Iterable):
        raise InputError(f"labels must be a list of names, not {type(labels).__name__}")
    names = [literal(str(label), LONGEST_NAME) for label in labels]
    if len(names) != count:
        hint = ". A ring's closing point takes none" * (len(names) == count + 1)
        raise InputError(
            f"labels has {counted(len(names), 'name')} for {counted(count, 'point')}{hint}"
        )
    return names
