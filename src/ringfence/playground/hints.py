"""The keys that each scene lists below its picture."""

from typing import NamedTuple

from ringfence.playground.base import Scene
from ringfence.playground.concave_scene import ConcaveScene
from ringfence.playground.hull_scene import HullScene
from ringfence.playground.pictures import SHAPE_COLOURS
from ringfence.trace.drawing import palette


class Hint(NamedTuple):
    """A key and what it does. It is lit in `colour` while what it turns on is on."""

    key: str
    action: str
    colour: palette.Colour | None = None


_EVERYWHERE = [
    Hint("Wheel", "zoom"),
    Hint("Right-drag", "pan"),
    Hint("F", "fit"),
    Hint("Ctrl+S", "save the points"),
    Hint("Backspace", "reset"),
    Hint("Esc", "quit"),
]
_CLOUD = [
    Hint("Click", "add or drag a point"),
    Hint("Right-click", "remove"),
    Hint("N", "new points"),
]
_POLYGON = [
    [Hint("Arrows / WASD", "move the point"), Hint("Drag", "the point or a vertex")],
    [Hint("Shift-click", "add a vertex"), Hint("Right-click", "remove a vertex")],
]


def hints_for(scene: Scene) -> list[list[Hint]]:
    if isinstance(scene, HullScene):
        return [*_hull_hints(scene), _EVERYWHERE]
    if isinstance(scene, ConcaveScene):
        return [_concave_hints(scene), _CLOUD, _EVERYWHERE]
    return [*_POLYGON, _EVERYWHERE]


def _hull_hints(scene: HullScene) -> list[list[Hint]]:
    lit = {shape: SHAPE_COLOURS[shape] for shape in scene.shapes}
    scan = [
        Hint("Space", "pause" if scene.playing else "play the scan"),
        Hint("Left / Right", "step"),
        Hint("Up / Down", f"depth: {scene.depth or 'no limit'}"),
        Hint("End", "whole hull"),
    ]
    shapes = [
        Hint("B", "box", lit.get("box")),
        Hint("R", "least rectangle", lit.get("rectangle")),
        Hint("C", "least circle", lit.get("circle")),
    ]
    return [scan, _CLOUD + shapes]


def _concave_hints(scene: ConcaveScene) -> list[Hint]:
    return [
        Hint("Up / Down", "change the ratio"),
        Hint("Left / Right", "change it finely"),
        Hint("Home", "go by the spacing", palette.GREEN if scene.ratio is None else None),
        Hint("End", "convex"),
        Hint("H", "holes", palette.GREEN if scene.allow_holes else None),
    ]
