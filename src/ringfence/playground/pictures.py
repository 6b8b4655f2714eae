"""The picture of each scene. What a trace can show is left to that trace's painter."""

import math

import numpy as np

from ringfence.errors import counted
from ringfence.playground.base import Scene
from ringfence.playground.concave_scene import ConcaveScene
from ringfence.playground.hull_scene import HullScene
from ringfence.playground.probe_scene import ProbeScene
from ringfence.trace.drawing import palette
from ringfence.trace.drawing.canvas import BOTTOM_LEFT, Canvas
from ringfence.trace.drawing.caption import Caption
from ringfence.trace.drawing.painters.base import Painter
from ringfence.trace.drawing.painters.ccw import CcwPainter
from ringfence.trace.drawing.painters.graham_scan import draw_hull
from ringfence.trace.drawing.painters.ray_casting import RayPainter
from ringfence.trace.drawing.stage import MARGIN, Stage

SHAPE_COLOURS = {"box": palette.BLUE, "rectangle": palette.ORANGE, "circle": palette.VIOLET}


def paint(canvas: Canvas, stage: Stage, name: str, scene: Scene) -> Caption:
    stage.draw_grid(canvas)
    if not len(scene.points):
        return Caption("EMPTY", palette.MUTED, "There are no points.", "Click anywhere to add one.")
    if scene.held_vertex is not None:
        canvas.dots(palette.TEXT, stage.pixels(scene.points[scene.held_vertex]), 16, 0.25)
    if isinstance(scene, ProbeScene):
        return _point_test(canvas, stage, name, scene)
    if isinstance(scene, HullScene):
        return _hull(canvas, stage, scene)
    assert isinstance(scene, ConcaveScene)
    return _concave(canvas, stage, scene)


def _point_test(canvas: Canvas, stage: Stage, name: str, scene: ProbeScene) -> Caption:
    painter: Painter = (
        RayPainter(scene.cast, named=False)
        if name == "ray"
        else CcwPainter(scene.test, named=False)
    )
    painter.paint(canvas, stage, painter.last)
    return painter.caption(painter.last)


def _hull(canvas: Canvas, stage: Stage, scene: HullScene) -> Caption:
    if scene.closed:
        hull = scene.hull
        draw_hull(canvas, stage, stage.pixels(scene.points), hull.outlines, hull.indices)
        caption = _hull_caption(scene)
    else:
        painter, shown, total = scene.painter, scene.steps_shown, len(scene.scan.steps)
        step = painter.last if shown == total else shown
        painter.paint(canvas, stage, step)
        caption = painter.caption(step)
        if shown:
            caption = caption._replace(detail=f"Step {shown:,} of {total:,}. {caption.detail}")
    _enclosing_shapes(canvas, stage, scene)
    return caption


def _hull_caption(scene: HullScene) -> Caption:
    hull = scene.hull
    sentence = f"{counted(len(hull), 'corner')} round {counted(len(scene.points), 'point')}"
    measures = ("area", "perimeter", "diameter", "width")
    detail = "     ".join(f"{name} {_figure(getattr(hull, name))}" for name in measures)
    return Caption("HULL", palette.GREEN, sentence, detail)


def _enclosing_shapes(canvas: Canvas, stage: Stage, scene: HullScene) -> None:
    hull, areas = scene.hull, {}
    if "box" in scene.shapes:
        left, bottom, right, top = hull.bounds
        corners = [(left, bottom), (right, bottom), (right, top), (left, top)]
        canvas.path(SHAPE_COLOURS["box"], stage.pixels(corners), 2, closed=True)
        areas["box"] = (right - left) * (top - bottom)
    if "rectangle" in scene.shapes:
        rectangle = hull.min_rectangle()
        if np.isfinite(rectangle.corners).all():
            canvas.path(SHAPE_COLOURS["rectangle"], stage.pixels(rectangle.corners), 2, closed=True)
        areas["rectangle"] = rectangle.area
    if "circle" in scene.shapes:
        circle = hull.min_circle()
        if math.isfinite(circle.radius):
            radius = stage.length(circle.radius)
            canvas.circle(SHAPE_COLOURS["circle"], stage.pixels(circle.center), radius, 2)
        areas["circle"] = circle.area
    for row, (shape, area) in enumerate(reversed(areas.items())):
        words = f"{shape} area {_figure(area)}"
        canvas.text(words, SHAPE_COLOURS[shape], 17, _corner(canvas, stage, row), BOTTOM_LEFT)


def _concave(canvas: Canvas, stage: Stage, scene: ConcaveScene) -> Caption:
    concave, pixels = scene.concave, stage.pixels(scene.points)
    canvas.path(palette.DIM, pixels[scene.hull.indices], 1, closed=True, dashed=True)
    draw_hull(canvas, stage, pixels, concave.outlines, concave.indices)
    if len(concave) < 3:
        sentence = "The points make no triangle, so there is nothing to carve."
        return Caption("FLAT", palette.MUTED, sentence, "Click to add a point off their line.")
    if math.isfinite(concave.max_edge):
        _ruler(canvas, stage, "the limit", concave.max_edge)
    return _concave_caption(scene)


def _ruler(canvas: Canvas, stage: Stage, words: str, length: float) -> None:
    canvas.text(words, palette.YELLOW, 15, _corner(canvas, stage, 0.5), BOTTOM_LEFT)
    (left, y), tick = _corner(canvas, stage, 0), 5 * canvas.scale
    right = left + stage.length(length)
    ends = [(x, y - tick, x, y + tick) for x in (left, right)]
    canvas.lines(palette.YELLOW, [(left, y, right, y), *ends], 2)


def _concave_caption(scene: ConcaveScene) -> Caption:
    concave, which = scene.concave, "Edges" if scene.allow_holes else "Outer edges"
    sentence = (
        f"{which} longer than {_figure(concave.max_edge)} are removed, "
        "unless that would split the shape or lose a point."
    )
    if scene.ratio == 1:
        sentence = "No edge is too long, so this is the convex hull."
    facts = [f"{len(concave):,} of {counted(len(scene.points), 'point')} on the outline"]
    facts += [counted(len(concave.parts[0]) - 1, "hole")] * scene.allow_holes
    facts += [f"area {_figure(concave.area)}", f"convex area {_figure(scene.hull.area)}"]
    badge = "BY SPACING" if scene.ratio is None else f"RATIO {scene.ratio:.2f}"
    return Caption(badge, palette.GREEN, sentence, "     ".join(facts))


def _corner(canvas: Canvas, stage: Stage, row: float) -> tuple[float, float]:
    """Where a line of text goes, counting up from the stage's bottom left."""
    return MARGIN * canvas.scale, stage.box.bottom - (14 + 26 * row) * canvas.scale


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= value < 1e12 else f"{value:.4g}"
