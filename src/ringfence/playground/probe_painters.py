"""Pictures of the ray and ccw scenes."""

import math

import numpy as np

from ringfence.geometry.core.arrays import FloatArray
from ringfence.geometry.core.location import Location
from ringfence.playground import palette
from ringfence.playground.canvas import Canvas
from ringfence.playground.layout import Caption, Hint, Layout
from ringfence.playground.palette import Colour, faded
from ringfence.playground.probe_scenes import ProbeScene

# Past this many vertices or crossings, their handles and labels would hide the picture.
MOST_LABELS = 40

VERDICT_COLOURS = {
    Location.INSIDE: palette.GREEN,
    Location.BOUNDARY: palette.YELLOW,
    Location.OUTSIDE: palette.BLUE,
}
SIGN_COLOURS = {1: palette.GREEN, 0: palette.YELLOW, -1: palette.PINK}
SIGN_MARKS = {1: "+", 0: "0", -1: "\N{MINUS SIGN}"}

HINTS = [
    [
        Hint("Arrows / WASD", "move the point"),
        Hint("Drag", "the point or a vertex"),
        Hint("Backspace", "reset"),
        Hint("Esc", "quit"),
    ]
]


def paint_ray(canvas: Canvas, layout: Layout, scene: ProbeScene) -> Caption:
    ring, probe = (layout.pixels(scene.board.place(p)) for p in (scene.vertices, scene.probe))
    cast, weight = scene.cast, _line_weight(ring)
    colour = VERDICT_COLOURS[cast.location]
    _fill(canvas, ring, cast.location)
    canvas.path(colour, ring, weight, closed=True)
    for edge in (crossing.edge for crossing in cast.crossings):
        canvas.line(palette.TEXT, ring[edge], ring[(edge + 1) % len(ring)], weight + 1)
    _handles(canvas, ring, colour, scene.held_vertex)

    tip = np.array([layout.stage.right - 10 * canvas.scale, probe[1]])
    canvas.line(palette.RED, probe, tip - (8 * canvas.scale, 0), 2)
    canvas.arrowhead(palette.RED, tip, (1, 0), 15)
    hits = layout.pixels(
        scene.board.place(np.reshape([hit[1:3] for hit in cast.crossings], (-1, 2)))
    )
    canvas.dots(palette.BACKGROUND, hits, 8)
    canvas.dots(palette.TEXT, hits, 6)
    free_from = -math.inf
    for number, (x, y) in enumerate(hits[:MOST_LABELS], 1):
        anchor = (max(x + 8 * canvas.scale, free_from), y - 10 * canvas.scale)
        label = canvas.chip(str(number), palette.BACKGROUND, palette.TEXT, 14, bottomleft=anchor)
        free_from = label.right + 2 * canvas.scale
    _probe(canvas, probe, cast.location)
    return Caption(cast.location.name, colour, *_ray_story(scene))


def _ray_story(scene: ProbeScene) -> tuple[str, str]:
    if scene.cast.location is Location.BOUNDARY:
        return "The point is exactly on the outline", "That is checked first, and needs no count."
    count = len(scene.cast.crossings)
    headline = f"{count} crossing{'s' * (count != 1)}: {'odd' if count % 2 else 'even'}"
    if scene.ray_meets_vertex:
        return headline, "The ray meets a vertex. Only the edges that rise from it count."
    return headline, "Each crossing swaps inside and outside, and the ray always ends outside."


def paint_ccw(canvas: Canvas, layout: Layout, scene: ProbeScene) -> Caption:
    ring, probe = (layout.pixels(scene.board.place(p)) for p in (scene.vertices, scene.probe))
    test = scene.test
    ends = np.roll(ring, -1, axis=0)
    visible = np.flatnonzero((ring.round() != ends.round()).any(axis=1))
    edges = [(ring[edge], ends[edge], test.signs[edge]) for edge in visible]
    _fill(canvas, ring, test.location)
    if len(ring) <= MOST_LABELS:
        _show_objections(canvas, layout, edges)
        for start, _, _ in edges:
            canvas.line(faded(palette.MUTED, 0.65), probe, start, 1)
    for start, end, sign in edges:
        canvas.line(SIGN_COLOURS[sign], start, end, _line_weight(ring) + 1)
    if len(ring) <= MOST_LABELS:
        for start, end, sign in edges:
            _label_edge(canvas, start, end, sign)
    _handles(canvas, ring, palette.TEXT, scene.held_vertex)
    _probe(canvas, probe, test.location)
    return _ccw_caption(scene)


def _show_objections(
    canvas: Canvas, layout: Layout, edges: list[tuple[FloatArray, FloatArray, int]]
) -> None:
    """Extend the edges whose sign differs from most: the test sees whole lines, not edges."""
    usual = 1 if sum(sign for _, _, sign in edges) >= 0 else -1
    for start, end, sign in edges:
        if sign != usual and math.dist(start, end) >= 1:
            beyond = (end - start) * (sum(layout.size) / math.dist(start, end))
            canvas.dashes(faded(SIGN_COLOURS[sign], 0.7), start - beyond, end + beyond, 1)


def _label_edge(canvas: Canvas, start: FloatArray, end: FloatArray, sign: int) -> None:
    length, colour = math.dist(start, end) / canvas.scale, SIGN_COLOURS[sign]
    if length > 90:
        canvas.arrowhead(colour, end + (start - end) * 9 / length, end - start, 18)
    if length > 40:
        canvas.chip(SIGN_MARKS[sign], palette.BACKGROUND, colour, 16, center=(start + end) / 2)


def _ccw_caption(scene: ProbeScene) -> Caption:
    location, signs = scene.test.location, scene.test.signs
    left = -1 if scene.plane == "xz" else 1
    lefts, rights = signs.count(left), signs.count(-left)
    tally = f"Left of {lefts} edge{'s' * (lefts != 1)}, right of {rights}"
    if 0 in signs:
        tally += f", in line with {signs.count(0)}"
    if scene.polygon.is_convex:
        detail = (
            f"Follow each arrow: {SIGN_MARKS[left]} has the point on the left, "
            f"{SIGN_MARKS[-left]} on the right. It is inside when all agree."
        )
        return Caption(location.name, VERDICT_COLOURS[location], tally, detail)
    truth = scene.cast.location
    detail = (
        "The test takes each edge as an endless line, and at a dent that line cuts the polygon."
    )
    says = f"The signs say {location.name.lower()}"
    if truth is location:
        return Caption("NOT CONVEX", palette.ORANGE, f"{says}: true here, not everywhere", detail)
    place = "on the boundary" if truth is Location.BOUNDARY else truth.name.lower()
    return Caption("WRONG", palette.ORANGE, f"{says}, but the point is {place}", detail)


def _line_weight(ring: FloatArray) -> float:
    return 3 if len(ring) <= MOST_LABELS else 1


def _fill(canvas: Canvas, ring: FloatArray, location: Location) -> None:
    if location is Location.INSIDE:
        canvas.fill(palette.GREEN, ring, 0.14)
    else:
        canvas.fill(faded(palette.BLUE, 0.3), ring, 1.0)


def _handles(canvas: Canvas, ring: FloatArray, colour: Colour, held: int | None) -> None:
    if held is not None:
        canvas.dots(colour, ring[held], 16, 0.3)
    if len(ring) <= MOST_LABELS:
        canvas.rings(colour, ring, 6)


def _probe(canvas: Canvas, probe: FloatArray, location: Location) -> None:
    if location is Location.INSIDE:
        canvas.dots(palette.RED, probe, 20, 0.14)
        canvas.dots(palette.RED, probe, 11, 0.6)
    else:
        halo = palette.YELLOW if location is Location.BOUNDARY else palette.TEXT
        canvas.dots(halo, probe, 13)
        canvas.dots(palette.RED, probe, 11)
