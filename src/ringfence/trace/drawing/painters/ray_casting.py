"""The pictures and sentences of ray casting."""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np

from ringfence.core.answers import Location
from ringfence.core.arrays import FloatArray
from ringfence.errors import counted
from ringfence.trace import Crossing, RayCast
from ringfence.trace.drawing import palette
from ringfence.trace.drawing.canvas import Canvas
from ringfence.trace.drawing.caption import Caption
from ringfence.trace.drawing.labels import Labels
from ringfence.trace.drawing.painters.base import MOST_LABELS, few_in_view
from ringfence.trace.drawing.painters.point_test import PLACES, VERDICT_COLOURS, PointTestPainter
from ringfence.trace.drawing.stage import Stage

RULE = "Each crossing swaps inside and outside, and the ray always ends outside."
VERTEX_RULE = (
    "The ray meets a vertex, where only rising edges count. "
    "A mere touch adds 0 or 2, so odd stays odd and even stays even."
)
PARTS_RULE = "Each part has its own count, and any odd one means inside."
RENUMBERED = "The crossings are now numbered from left to right."


class RayPainter(PointTestPainter):
    algorithm = "Ray casting"

    def __init__(self, cast: RayCast, *, named: bool = True) -> None:
        super().__init__(cast, named=named)
        self.cast, self._level = cast, cast.point[1] if cast.point else math.nan
        self._has_parts = len(self.polygon.outlines.part_starts) > 2
        self._found = sorted(cast.crossings)
        self._counts = dict(
            zip((hit.edge for hit in self._found), _tally(self._found), strict=True)
        )
        self._parts = {hit.edge: hit.part for hit in self._found}

    def _opening(self) -> Caption:
        sentence = "A ray goes from the point to the right, and each edge is tested against it."
        return Caption("RAY", palette.BLUE, sentence, PARTS_RULE if self._has_parts else RULE)

    def _edge_caption(self, edge: int) -> Caption:
        name, (low, high) = f"Edge {self._edge_name(edge)}", sorted(self.edges[edge, :, 1])
        if edge in self.cast.touched:
            sentence = f"{name} holds the point exactly, so no count is needed for its outline."
            return Caption("ON EDGE", palette.YELLOW, sentence, "That is tested before the ray.")
        ahead = self._meets_vertex(self.edges[edge])
        detail = VERTEX_RULE if ahead else RULE
        if edge in self._counts:
            how = "rises from the ray" if low == self._level else "crosses the ray"
            whose = f"part {self._parts[edge]}'s" if self._has_parts else "the"
            count = self._counts[edge]
            sentence = (
                f"{name} {how}, so {whose} count goes up to {count}, which is {_parity(count)}."
            )
            return Caption("CROSS", palette.GREEN, sentence, detail)
        sentence = f"{name} {self._miss(low, high, ahead)}, so it does not count."
        return Caption("MISS", palette.MUTED, sentence, detail)

    def _miss(self, low: float, high: float, ahead: bool) -> str:
        if low > self._level:
            return "is wholly above the ray"
        if high < self._level:
            return "is wholly below the ray"
        if not ahead:
            return "meets the ray's line only behind the point"
        return "lies along the ray" if low == high else "has only its upper end on the ray"

    def _answer(self) -> Caption:
        ending = f"so the point is {PLACES[self.location]}."
        details = [VERTEX_RULE if self._meets_vertex(self.points) else RULE]
        if self.location is Location.BOUNDARY:
            sentence = "The point is exactly on an edge, so it is on the boundary."
            details = ["That is tested first, and needs no count."]
        elif self._has_parts:
            sentence = f"The ray crosses {self._deciding_part()}, {ending}"
            details = [PARTS_RULE, *(rule for rule in details if rule != RULE)]
        else:
            count = len(self._found)
            edges = f"{counted(count, 'edge')}, an {_parity(count)} number"
            sentence = f"The ray crosses {edges}, {ending}"
        # The playground shows no earlier step, and names no vertex.
        if self._named and self._found != list(self.cast.crossings):
            details.append(RENUMBERED)
        return self._verdict(sentence, " ".join(details))

    def _deciding_part(self) -> str:
        if self.location is Location.OUTSIDE:
            return "an even number of edges of every part"
        # The count of a part that the point is on the outline of means nothing.
        rings = self.polygon.outlines.ring_starts
        edges_before = np.append(0, np.cumsum(np.maximum(np.diff(rings) - 1, 0)))
        firsts = edges_before[self.polygon.outlines.part_starts]
        touched = np.searchsorted(firsts, self.cast.touched, "right") - 1
        counts = Counter(self._parts.values())
        part = next(part for part in counts if counts[part] % 2 and part not in touched)
        return f"{counted(counts[part], 'edge')} of part {part}, an odd number"

    def _meets_vertex(self, vertices: FloatArray) -> bool:
        x, y = vertices.T
        return self.point is not None and bool(((y == self._level) & (x > self.point[0])).any())

    def _paint_test(
        self, canvas: Canvas, stage: Stage, edges: FloatArray, probe: FloatArray, step: int
    ) -> None:
        done, weight = step == self.last, self._weight(stage, edges)
        colour = VERDICT_COLOURS[self.location] if done else palette.BLUE
        hits = self.cast.crossings if done else [hit for hit in self._found if hit.edge < step]
        if not done:
            canvas.lines(palette.DIM, edges, weight)
        canvas.lines(colour, edges[:step], weight)
        canvas.lines(palette.TEXT, edges[[hit.edge for hit in hits]], weight + 1)
        if (edge := self._edge_at(step)) is not None:
            canvas.lines(palette.YELLOW, edges[edge], 6)
        self._draw_vertices(canvas, stage, edges, colour, step)
        _draw_ray(canvas, stage, probe)
        places = stage.pixels(np.reshape([(hit.x, hit.y) for hit in hits], (-1, 2)))
        _draw_crossings(canvas, stage, places, _tally(hits))


def _tally(crossings: Iterable[Crossing]) -> list[int]:
    """After each crossing, the count of its part."""
    counts: Counter[int] = Counter()
    tally = []
    for crossing in crossings:
        counts[crossing.part] += 1
        tally.append(counts[crossing.part])
    return tally


def _parity(count: int) -> str:
    return "odd" if count % 2 else "even"


def _draw_ray(canvas: Canvas, stage: Stage, probe: FloatArray) -> None:
    tip = np.array([stage.box.right - 10 * canvas.scale, probe[1]])
    if probe[0] < tip[0]:
        canvas.lines(palette.RED, [probe, tip - (8 * canvas.scale, 0)], 2)
        canvas.arrowhead(palette.RED, tip, (1, 0), 15)


def _draw_crossings(canvas: Canvas, stage: Stage, places: FloatArray, counts: list[int]) -> None:
    canvas.dots(palette.BACKGROUND, places, 8)
    canvas.dots(palette.TEXT, places, 6)
    labels = Labels(canvas, stage.box, places)
    for row in few_in_view(stage.box, places, MOST_LABELS // 2):
        # A number goes above and to the right, or to the left if the next crossing needs the room.
        ahead = places[row + 1 : row + 2, 0] - places[row, 0]
        is_crowded = ((ahead >= 0) & (ahead < 30 * canvas.scale)).any()
        labels.chip(str(counts[row]), places[row], math.radians(-120 if is_crowded else -60))
