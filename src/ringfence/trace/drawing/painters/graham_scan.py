"""The pictures and sentences of the Graham scan."""

import numpy as np

from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.outlines import Outlines
from ringfence.errors import counted
from ringfence.trace import GrahamScan, Step
from ringfence.trace.drawing import palette
from ringfence.trace.drawing.canvas import BOTTOM_RIGHT, RIGHT, Canvas, outlines_of_ring
from ringfence.trace.drawing.caption import Caption, literal
from ringfence.trace.drawing.labels import Labels
from ringfence.trace.drawing.painters.base import (
    LONGEST_LABEL,
    MOST_LABELS,
    Painter,
    away_from,
    few_in_view,
    led_by,
)
from ringfence.trace.drawing.palette import faded
from ringfence.trace.drawing.stage import MARGIN, Stage

STACK_ROWS = 13
# The ink and the paper of the stack's cards.
TOP_OF_STACK = palette.BACKGROUND, palette.GREEN
REST_OF_STACK = palette.GREEN, faded(palette.GREEN, 0.2)
# A stage of fewer pixels across has no room for the stack at its side.
NARROW = 500


class GrahamPainter(Painter):
    """Step k shows `scan.steps[k - 1]`, and the stack as it is after it."""

    algorithm = "Graham scan"
    footer = 44

    def __init__(self, scan: GrahamScan) -> None:
        super().__init__(scan.points, len(scan.steps))
        self.scan = scan
        self._keeps, self._dents = ("right", "left") if scan.plane == "xz" else ("left", "right")
        # With each point's times, any step is drawn without a replay of those before it.
        self._times = {kind: np.full(len(scan.points), self.last + 1) for kind in ("push", "pop")}
        for number, step in enumerate(scan.steps, 1):
            self._times[step.kind][step.point] = number
        self._by_pop = np.argsort(self._times["pop"], kind="stable")

    def caption(self, step: int) -> Caption:
        if self.scan.pivot is None:
            return Caption("EMPTY", palette.MUTED, "There are no points, so there is no hull.", "")
        if step == 0:
            return self._opening(self.name(self.scan.pivot))
        return self._answer() if step == self.last else self._step(self.scan.steps[step - 1])

    def _opening(self, pivot: str) -> Caption:
        sentence = f"No point is below {pivot}, so it is the pivot, and all are sorted round it."
        detail = "The pivot must be a corner. The order is by angle, and nearer first on a tie."
        ordered = self.points[self.scan.order]
        if (ordered[1:] == ordered[:-1]).all(axis=1).any():
            detail += " A repeat takes no step."
        return Caption("SORT", palette.YELLOW, sentence, detail)

    def _step(self, step: Step) -> Caption:
        point, detail = self.name(step.point), f"A hull only ever turns {self._keeps}."
        if step.tested is None:
            sentence = f"The stack holds too few points to test a turn, so {point} is pushed."
            return Caption("PUSH", palette.GREEN, sentence, detail)
        first, top, coming = map(self.name, step.tested)
        bend = {1: f"turn {self._keeps}", 0: "are in line", -1: f"turn {self._dents}"}
        test = f"Points {first}, {top}, {coming} {bend[step.turn or 0]}"
        if step.kind == "push":
            sentence = f"{test}, so {top} is kept and {coming} is pushed."
            return Caption("PUSH", palette.GREEN, sentence, detail)
        flaw = "would be a dent" if step.turn else "is no corner"
        return Caption("POP", palette.RED, f"{test}, so {top} {flaw} and is popped.", detail)

    def _answer(self) -> Caption:
        size = len(self.scan.stack)
        if not self.scan.complete:
            sentence = f"The stack holds {counted(size, 'point')}, so the scan stops at its depth."
            detail = "Points remain, and the line stays open until the scan is done."
            return Caption(f"DEPTH {size}", palette.YELLOW, sentence, detail)
        sentence = {
            1: "There is only one distinct point, so the hull is that point.",
            2: "No three points turn, so the hull is the line between the two on the stack.",
        }.get(size, f"All are tested, so the {size:,} points on the stack are the hull's corners.")
        detail = "Each point was pushed once and popped at most once."
        return Caption("HULL", palette.GREEN, sentence, detail)

    def paint(self, canvas: Canvas, stage: Stage, step: int) -> None:
        if self.scan.pivot is None:
            return
        pixels, order = stage.pixels(self.points), self.scan.order
        stack = order[((self._times["push"] <= step) & (step < self._times["pop"]))[order]]
        named = few_in_view(stage.box, pixels)
        latest = self.scan.steps[step - 1] if 0 < step < self.last else None
        tested = (latest.tested or (latest.point,)) if latest else ()
        line = pixels[led_by(stack[-MOST_LABELS:], np.array(tested, np.int64))]
        labels = Labels(canvas, stage.box, pixels, np.stack([line[:-1], line[1:]], axis=1))
        if step == self.last and self.scan.complete:
            draw_hull(canvas, stage, pixels, outlines_of_ring(self.points[stack]), stack)
            self._draw_stack(canvas, stage, stack)
            self._name_points(labels, pixels, led_by(stack[np.isin(stack, named)], named), ())
            return
        self._draw_spokes(canvas, pixels, named)
        self._draw_progress(canvas, pixels, stack, step, dot_radius(stage, pixels))
        if latest:
            _draw_test(canvas, pixels, latest)
        self._draw_stack(canvas, stage, stack)
        self._draw_pivot(canvas, labels, pixels[self.scan.pivot], self.scan.pivot)
        named = led_by(tested, named)
        named = named[(self.points[named] != self.points[self.scan.pivot]).any(axis=1)]
        self._name_points(labels, pixels, named, tested)

    def _draw_spokes(self, canvas: Canvas, pixels: FloatArray, rows: IntArray) -> None:
        spokes = [(pixels[self.scan.order[0]], pixel) for pixel in pixels[rows]]
        canvas.lines(faded(palette.DIM, 0.6), spokes, 1)

    def _draw_progress(
        self, canvas: Canvas, pixels: FloatArray, stack: IntArray, step: int, radius: float
    ) -> None:
        popped = self._by_pop[: (self._times["pop"] <= step).sum()]
        canvas.dots(palette.TEXT, pixels, radius)
        canvas.dots(palette.DIM, pixels[popped], radius + 0.5)
        canvas.path(palette.GREEN, pixels[stack], 3, closed=False)
        canvas.dots(palette.GREEN, pixels[stack], radius + 2)

    def _draw_pivot(self, canvas: Canvas, labels: Labels, pixel: FloatArray, pivot: int) -> None:
        canvas.dots(palette.YELLOW, pixel, 9)
        words = f"{literal(self.name(pivot), LONGEST_LABEL)}: pivot"
        labels.write(words, pixel, np.pi / 2, palette.YELLOW)

    def _name_points(
        self, labels: Labels, pixels: FloatArray, rows: IntArray, tested: tuple[int, ...]
    ) -> None:
        """Names go outwards, which keeps them off the hull, and away from the turn under test."""
        angles = np.arctan2(*(pixels[rows] - pixels.mean(axis=0)).T[::-1])
        if self.scan.complete and len(self.scan.stack) < 3:
            angles = angles % np.pi + np.pi / 2
        elif len(tested) == 3:
            first, top, coming = pixels[list(tested)]
            angles[rows == tested[1]] = away_from(first, top, coming)
            angles[rows == tested[2]] = away_from(top, coming, top)
        self._draw_names(labels, rows, pixels[rows], angles, np.isin(rows, tested).sum())

    def _draw_stack(self, canvas: Canvas, stage: Stage, stack: IntArray) -> None:
        """A column in the corner, or on a narrow stage a row along the bottom."""
        box, gap = stage.box, 4 * canvas.scale
        names = [literal(self.name(point), LONGEST_LABEL) for point in stack[-STACK_ROWS:].tolist()]
        if is_row := box.width < NARROW * canvas.scale:
            last = canvas.text("stack", palette.MUTED, 15, (3 * gap, box.bottom - 6 * gap))
            widths = [canvas.chip_size(name, 16)[0] + gap for name in names]
            while len(names) > 2 and sum(widths[-len(names) :]) > box.right - last.right - 5 * gap:
                del names[0]
        else:
            corner = box.right - MARGIN * canvas.scale, box.bottom - 14 * canvas.scale
            last = canvas.text("stack", palette.MUTED, 15, corner, BOTTOM_RIGHT)
        if len(names) < len(stack):
            names[0] = "..."
        for row, name in enumerate(names, 1):
            inks = TOP_OF_STACK if row == len(names) else REST_OF_STACK
            if is_row:
                last = canvas.chip(name, *inks, 16, last.grown(gap).at(RIGHT))
            else:
                last = canvas.chip(name, *inks, 16, (last.right, last.top - gap), BOTTOM_RIGHT)


def dot_radius(stage: Stage, pixels: FloatArray) -> float:
    count = stage.box.covers(pixels).sum()
    return 5 if count <= MOST_LABELS else 3 if count <= 400 else 2 if count <= 2000 else 1


def draw_hull(
    canvas: Canvas, stage: Stage, pixels: FloatArray, outlines: Outlines, corners: IntArray
) -> None:
    """A finished hull, and the `pixels` of its points."""
    radius, outlines = dot_radius(stage, pixels), stage.outlines(outlines)
    canvas.fill(palette.GREEN, outlines, palette.TRANSLUCENT)
    canvas.dots(palette.MUTED, pixels, radius)
    canvas.lines(palette.GREEN, outlines.edges(), min(radius + 1, 3))
    canvas.dots(palette.GREEN, pixels[corners], radius + 2)


def _draw_test(canvas: Canvas, pixels: FloatArray, step: Step) -> None:
    if step.kind == "push":
        canvas.path(palette.GREEN, pixels[list(step.tested or ())], 6, closed=False)
        canvas.dots(palette.GREEN, pixels[step.point], 16, 0.3)
    elif step.tested:
        canvas.path(palette.RED, pixels[list(step.tested)], 2, closed=False, dashed=True)
        canvas.dots(palette.RED, pixels[step.point], 15, 0.45)
        canvas.dots(palette.TEXT, pixels[step.tested[2]], 13, 0.25)
