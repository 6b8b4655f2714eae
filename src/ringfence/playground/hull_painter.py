"""The picture of the hull scene."""

import math

import numpy as np

from ringfence.geometry.core.arrays import FloatArray, IntArray
from ringfence.playground import palette
from ringfence.playground.canvas import Canvas
from ringfence.playground.hull_scene import HullScene
from ringfence.playground.layout import MARGIN, Caption, Hint, Layout
from ringfence.playground.palette import faded

# Past this many points, their numbers and rays would hide the picture.
MOST_LABELS = 60
STACK_ROWS = 14
SHAPE_COLOURS = {"box": palette.BLUE, "rectangle": palette.ORANGE, "circle": palette.VIOLET}


def hull_hints(scene: HullScene) -> list[list[Hint]]:
    def lit(shape: str) -> palette.Colour | None:
        return SHAPE_COLOURS[shape] if shape in scene.shapes else None

    depth = f"depth: {scene.depth or 'no limit'}"
    return [
        [
            Hint("Space", "pause" if scene.playing else "play the scan"),
            Hint("Left / Right", "step"),
            Hint("Up / Down", depth),
            Hint("End", "whole hull"),
            Hint("N", "new points"),
            Hint("Backspace", "reset"),
        ],
        [
            Hint("Click", "add or drag a point"),
            Hint("Right-click", "remove"),
            Hint("B", "box", lit("box")),
            Hint("R", "least rectangle", lit("rectangle")),
            Hint("C", "least circle", lit("circle")),
            Hint("Esc", "quit"),
        ],
    ]


def paint_hull(canvas: Canvas, layout: Layout, scene: HullScene) -> Caption:
    if not len(scene.points):
        return Caption("EMPTY", palette.MUTED, "No points", "Click anywhere to add one.")
    points, stack = layout.pixels(scene.board.place(scene.points)), scene.stack
    few = len(points) <= MOST_LABELS
    if scene.closed:
        canvas.fill(palette.GREEN, points[stack], 0.14)
    _enclosing_shapes(canvas, layout, scene)
    if few and not scene.closed:
        _angular_order(canvas, points[scene.scan.order], clockwise=scene.plane == "xz")
    _other_points(canvas, scene, points, 5 if few else 2 if len(points) < 2000 else 1)
    canvas.path(palette.GREEN, points[stack], 3, closed=scene.closed)
    if scene.held_vertex is not None:
        canvas.dots(palette.TEXT, points[scene.held_vertex], 16, 0.25)
    canvas.dots(palette.GREEN, points[stack], 7 if few else 4)
    if scene.closed:
        return _hull_caption(scene)

    ranks = np.argsort(scene.scan.order)
    _last_step(canvas, scene, points)
    canvas.dots(palette.YELLOW, points[scene.scan.pivot], 9)
    _stack_column(canvas, layout, ranks[stack].tolist())
    return _scan_caption(scene, ranks)


def _other_points(canvas: Canvas, scene: HullScene, points: FloatArray, radius: float) -> None:
    popped = np.zeros(len(points), bool)
    if not scene.closed:
        steps = scene.scan.steps[: scene.steps_shown]
        popped[[step.point for step in steps if step.kind == "pop"]] = True
    canvas.dots(palette.DIM, points[popped], radius)
    canvas.dots(palette.MUTED if scene.closed else palette.TEXT, points[~popped], radius)


def _last_step(canvas: Canvas, scene: HullScene, points: FloatArray) -> None:
    step = scene.last_step
    if step is None:
        return
    if step.kind == "pop" and step.tested:
        before, dent, coming = points[list(step.tested)]
        canvas.dashes(palette.RED, before, dent, 2)
        canvas.dashes(palette.RED, dent, coming, 2)
        canvas.dots(palette.RED, dent, 15, 0.45)
        canvas.dots(palette.TEXT, coming, 13, 0.25)
    else:
        canvas.dots(palette.GREEN, points[step.point], 16, 0.3)


def _angular_order(canvas: Canvas, points: FloatArray, *, clockwise: bool) -> None:
    pivot, gap = points[0], 24 * canvas.scale
    for point in points[1:]:
        canvas.line(faded(palette.DIM, 0.6), pivot, point, 1)
    canvas.text("0: pivot", palette.YELLOW, 15, center=(pivot[0], pivot[1] + gap))
    for rank, point in enumerate(points[1:], 1):
        # Off the ray, since the edge from the point before may come straight down it.
        angle = math.atan2(*(point - pivot)[::-1]) + (0.3 if clockwise else -0.3)
        anchor = point + gap * np.array([math.cos(angle), math.sin(angle)])
        canvas.text(str(rank), palette.MUTED, 15, center=anchor)


def _stack_column(canvas: Canvas, layout: Layout, ranks: list[int]) -> None:
    right = layout.stage.right - MARGIN * canvas.scale
    bottom = layout.stage.bottom - 14 * canvas.scale
    title = canvas.text("stack", palette.MUTED, 15, bottomright=(right, bottom))
    labels = [str(rank) for rank in ranks]
    if len(labels) > STACK_ROWS:
        labels = ["...", *labels[1 - STACK_ROWS :]]
    top = title.top - 2 * canvas.scale
    for row, label in enumerate(labels, 1):
        ink, paper = (
            (palette.BACKGROUND, palette.GREEN)
            if row == len(labels)
            else (palette.GREEN, faded(palette.GREEN, 0.2))
        )
        top = canvas.chip(
            label, ink, paper, 16, midbottom=(title.centerx, top - 4 * canvas.scale)
        ).top


def _enclosing_shapes(canvas: Canvas, layout: Layout, scene: HullScene) -> None:
    hull, place = scene.hull, scene.board.place
    areas = {}
    if "box" in scene.shapes:
        left, bottom, right, top = hull.bounds
        corners = place([(left, bottom), (right, bottom), (right, top), (left, top)])
        canvas.path(SHAPE_COLOURS["box"], layout.pixels(corners), 2, closed=True)
        areas["box"] = (right - left) * (top - bottom)
    if "rectangle" in scene.shapes:
        rectangle = hull.min_rectangle()
        if np.isfinite(rectangle.corners).all():
            corners = layout.pixels(place(rectangle.corners))
            canvas.path(SHAPE_COLOURS["rectangle"], corners, 2, closed=True)
        areas["rectangle"] = rectangle.area
    if "circle" in scene.shapes:
        circle = hull.min_circle()
        if math.isfinite(circle.radius):
            radius = scene.board.length(circle.radius) * layout.zoom
            canvas.circle(SHAPE_COLOURS["circle"], layout.pixels(place(circle.center)), radius, 2)
        areas["circle"] = circle.area
    for row, (shape, area) in enumerate(reversed(areas.items())):
        anchor = MARGIN * canvas.scale, layout.stage.bottom - (14 + 26 * row) * canvas.scale
        canvas.text(f"{shape} area {_figure(area)}", SHAPE_COLOURS[shape], 17, bottomleft=anchor)


def _hull_caption(scene: HullScene) -> Caption:
    hull, count = scene.hull, len(scene.points)
    headline = (
        f"{len(hull):,} corner{'s' * (len(hull) != 1)} round {count:,} point{'s' * (count != 1)}"
    )
    measures = ("area", "perimeter", "diameter", "width")
    detail = "     ".join(f"{name} {_figure(getattr(hull, name))}" for name in measures)
    return Caption("HULL", palette.GREEN, headline, detail)


def _scan_caption(scene: HullScene, ranks: IntArray) -> Caption:
    step, total = scene.last_step, len(scene.scan.steps)
    if step is None:
        detail = "The pivot is the lowest point, so it must be a corner."
        return Caption("SORT", palette.YELLOW, "Number the points by angle round the pivot", detail)
    progress = f"Step {scene.steps_shown:,} of {total:,}."
    if scene.steps_shown == total:
        headline = f"The stack holds {scene.depth}, and points remain"
        detail = f"{progress} The line stays open until the scan is done."
        return Caption(f"DEPTH {scene.depth}", palette.YELLOW, headline, detail)
    point = ranks[step.point]
    if step.tested is None:
        headline = f"Point {point} goes on the stack"
        return Caption("PUSH", palette.GREEN, headline, f"{progress} There is no turn to test yet.")
    keeps, dents = ("right", "left") if scene.plane == "xz" else ("left", "right")
    bend = {1: f"turn {keeps}", 0: "are in line", -1: f"turn {dents}"}[step.turn or 0]
    test = f"{', '.join(map(str, ranks[list(step.tested)]))} {bend}"
    detail = f"{progress} A hull only ever turns {keeps}."
    if step.kind == "push":
        return Caption("PUSH", palette.GREEN, f"{test}, so {point} goes on the stack", detail)
    return Caption("POP", palette.RED, f"{test}, so {point} is no corner", detail)


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= value < 1e12 else f"{value:.4g}"
