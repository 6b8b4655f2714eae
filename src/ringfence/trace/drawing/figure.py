"""A trace with the user's title and labels, as a notebook shows it and as it is saved."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ringfence.coordinates.points import read_number
from ringfence.errors import InputError, counted
from ringfence.formats.atomic import check_output, staged
from ringfence.trace import CcwTest, GrahamScan, RayCast
from ringfence.trace.drawing import caption, gif, palette
from ringfence.trace.drawing.board import Board
from ringfence.trace.drawing.canvas import RIGHT, Box, Canvas
from ringfence.trace.drawing.literal import literal
from ringfence.trace.drawing.painters.base import Painter
from ringfence.trace.drawing.painters.ccw import CcwPainter
from ringfence.trace.drawing.painters.graham_scan import GrahamPainter
from ringfence.trace.drawing.painters.ray_casting import RayPainter
from ringfence.trace.drawing.player import embedded, player_page
from ringfence.trace.drawing.stage import MARGIN, Stage
from ringfence.trace.drawing.svg_canvas import SvgCanvas
from ringfence.trace.record import SECONDS_A_STEP, Trace

WIDTH, HEADER, STAGE_HEIGHT = 1000, 48, 540
SIZE = WIDTH, HEADER + caption.HEIGHT + STAGE_HEIGHT
# Room round the points for their names.
PADDING = 22
# A page also holds each step drawn for a phone: this wide, and as high as the points need.
NARROW_WIDTH, NARROW_HEIGHTS, NARROW_PADDING = 380, (260, 420), 38
LONGEST_NAME, LONGEST_TITLE = 60, 120

# At these limits a file takes some 15 seconds and 5 to 10 MB, and a notebook's output 2 MB.
MOST_STEPS = {".gif": 300, ".html": 2000}
MOST_STEPS_IN_A_NOTEBOOK = 400
MOST_POINTS = 100_000

_PAINTERS: dict[type, Any] = {RayCast: RayPainter, CcwTest: CcwPainter, GrahamScan: GrahamPainter}


class Figure:
    def __init__(
        self, trace: Trace, title: str | None = None, labels: Iterable[object] | None = None
    ) -> None:
        self.painter: Painter = _PAINTERS[type(trace)](trace)
        self.title = literal(self.painter.algorithm if title is None else str(title), LONGEST_TITLE)
        if labels is not None:
            self.painter.name = _read_names(labels, len(self.painter.points)).__getitem__
        self.steps = range(self.painter.last + 1)
        self._board = Board.around(self.painter.extent)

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

    def draw(self, canvas: Canvas, step: int) -> None:
        """The whole of one step, on a canvas of `SIZE`."""
        self._draw_stage(canvas, self._wide_stage(top=HEADER + caption.HEIGHT), step)
        caption.draw_caption(canvas, self.painter.caption(step), HEADER)
        canvas.card(palette.PANEL, Box(0, 0, WIDTH, HEADER), 0)
        progress = f"Step {step:,} of {self.painter.last:,}"
        box = canvas.text(progress, palette.MUTED, 16, (WIDTH - MARGIN, HEADER / 2), RIGHT)
        size = canvas.size_to_fit(self.title, 20, box.left - 2 * MARGIN, bold=True)
        canvas.text(self.title, palette.TEXT, size, (MARGIN, HEADER / 2), bold=True)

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
        return self._svg(self.painter.last, zoom=0.75)  # A notebook crops a wider picture.

    def __repr__(self) -> str:
        return f"<Figure: {self.title!r}, steps 0 to {self.painter.last}>"

    def _wide_stage(self, top: float) -> Stage:
        return Stage(Box(0, top, WIDTH, STAGE_HEIGHT), self._board, PADDING)

    def _narrow_stage(self) -> Stage:
        points, footer = self.painter.extent, self.painter.footer
        across, up = np.abs(self._board.place(points)).max(axis=0, initial=1e-3)
        needed = (NARROW_WIDTH - 2 * NARROW_PADDING) * up / across + 2 * NARROW_PADDING + footer
        box = Box(0, 0, NARROW_WIDTH, int(np.clip(needed, *NARROW_HEIGHTS)))
        room = box._replace(height=box.height - footer).grown(-NARROW_PADDING)
        return Stage.filled(box, points, room)

    def _draw_stage(self, canvas: Canvas, stage: Stage, step: int) -> None:
        stage.draw_grid(canvas)
        self.painter.paint(canvas, stage, step)

    def _svg(self, step: int, zoom: float = 1) -> str:
        canvas = SvgCanvas(SIZE)
        self.draw(canvas, step)
        return canvas.document(f"{self.title}: {self.painter.caption(step).sentence}", zoom)

    def _page(self, first: int, seconds: float, *, listed: bool) -> str:
        captions = [self.painter.caption(step) for step in self.steps]
        views = map(self._pictures, (self._wide_stage(top=0), self._narrow_stage()))
        return player_page(self.title, captions, views, first, seconds, listed=listed)

    def _pictures(self, stage: Stage) -> Iterator[SvgCanvas]:
        memory: dict[bytes, str] = {}
        for step in self.steps:
            canvas = SvgCanvas((int(stage.box.width), int(stage.box.height)), memory)
            self._draw_stage(canvas, stage, step)
            yield canvas

    def _frames(self, seconds: float) -> Iterator[gif.Frame]:
        for step in self.steps:
            picture = gif.picture(SIZE, partial(self.draw, step=step))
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


def _read_names(labels: Any, count: int) -> list[str]:
    if isinstance(labels, Mapping | set | bytes) or not isinstance(labels, Iterable):
        raise InputError(f"labels must be a list of names, not {type(labels).__name__}")
    names = [literal(str(label), LONGEST_NAME) for label in labels]
    if len(names) != count:
        hint = ". A ring's closing point takes none" * (len(names) == count + 1)
        raise InputError(
            f"labels has {counted(len(names), 'name')} for {counted(count, 'point')}{hint}"
        )
    return names
