"""Make the pictures of the algorithms, the enclosing shapes and the playground.

    python docs/scripts/algorithms.py

All are frames of the playground, or a saved trace. This needs the `play` extra.
"""

import textwrap
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pygame

import ringfence as rf
from ringfence.playground.pictures import paint
from ringfence.playground.scenes import make_scenes
from ringfence.playground.window import Window
from ringfence.trace.drawing import palette
from ringfence.trace.drawing.canvas import Box, Canvas
from ringfence.trace.drawing.gif import Frame, picture, save_gif
from ringfence.trace.drawing.stage import Stage

IMAGES = Path(__file__).parents[1] / "images"
FILM_SIZE = (960, 620)
# Panels are narrow and go one below another, so that a phone can show them at almost full size.
PANEL_WIDTH, CAPTION_HEIGHT = 440, 70
MOVE_SECONDS = 0.04


def open_at(scene: str) -> Window:
    return Window(make_scenes(scene, None, None, None), scene)


def frame(window: Window, seconds: float) -> Frame:
    return window.picture(FILM_SIZE), seconds


def panel(window: Window, height: int, *also: tuple[float, float], pad: int = 30) -> pygame.Surface:
    """The stage and its sentence. The scene's points are in view, and `also` these."""

    def draw(canvas: Canvas) -> None:
        box = Box(0, CAPTION_HEIGHT, PANEL_WIDTH, height)
        footer = 50 if window.current == "hull" and not window.scene.closed else 0
        room = box._replace(height=height - footer).grown(-pad)
        stage = Stage.filled(box, np.vstack([window.scene.points, *also]), room)
        caption = paint(canvas, stage, window.current, window.scene)
        canvas.card(palette.PANEL, Box(0, 0, PANEL_WIDTH, CAPTION_HEIGHT), 0)
        middle = CAPTION_HEIGHT / 2
        badge = canvas.chip(caption.badge, palette.BACKGROUND, caption.colour, 16, (12, middle))
        lines = textwrap.wrap(caption.sentence, 40)
        for row, line in enumerate(lines):
            at = badge.right + 12, middle + 21 * (row - (len(lines) - 1) / 2)
            canvas.text(line, palette.TEXT, 16, at)

    return picture((PANEL_WIDTH, CAPTION_HEIGHT + height), draw)


def save_panels(name: str, *panels: pygame.Surface) -> None:
    height = panels[0].height
    sheet = pygame.Surface((PANEL_WIDTH, len(panels) * height), depth=24)
    for number, image in enumerate(panels):
        sheet.blit(image, (0, number * height))
    pygame.image.save(sheet, IMAGES / name)


def drag(window: Window, *spots: tuple[float, float]) -> None:
    window.scene.press(np.array(spots[0]))
    window.scene.drag(np.array(spots[-1]))
    window.scene.release()


def stills() -> None:
    window = open_at("ray")
    outside = (-7.5, -1)
    inside = panel(window, 280, outside)
    drag(window, outside)
    save_panels("ray_casting.png", inside, panel(window, 280, outside))

    window = open_at("ccw")
    inside = panel(window, 300)
    drag(window, (4, 3), (1, 1))
    drag(window, (-1.5, 2.9))
    save_panels("ccw_test.png", inside, panel(window, 300))

    window, panels = open_at("hull"), []
    for position in (0, 12, 13, None):
        window.scenes.hull.go_to(position)
        panels.append(panel(window, 370))
    save_panels("graham_scan.png", *panels)

    window.scenes.hull.shapes = {"box", "rectangle"}
    rectangles = panel(window, 440, pad=80)
    window.scenes.hull.shapes = {"circle"}
    save_panels("enclosing_shapes.png", rectangles, panel(window, 440, pad=80))


def glide(window: Window, *spots: tuple[float, float], rest: float = 0.65) -> Iterator[Frame]:
    """Drag through some spots, easing in and out of each and resting there."""
    window.scene.press(np.array(spots[0]))
    for start, end in pairwise(np.array(spots)):
        count = 7 + round(2 * np.hypot(*(end - start)))
        for share in (1 - np.cos(np.linspace(0, np.pi, count)[1:])) / 2:
            window.scene.drag(start + share * (end - start))
            yield frame(window, rest if share == 1 else MOVE_SECONDS)
    window.scene.release()


def film() -> Iterator[Frame]:
    window = open_at("ray")
    yield frame(window, 0.9)
    yield from glide(window, (-3.5, 1), (-7.5, -2.8), (-3.5, -2.8), (2.4, 1.5), (5.5, 3))

    window.current = "ccw"
    yield frame(window, 0.9)
    yield from glide(window, (1, -0.5), (5.2, -3.2), (-1.5, 2.9))
    yield from glide(window, (4, 3), (1, 1), rest=1.6)

    window.current, scene = "hull", window.scenes.hull
    for position in range(len(scene.scan.steps) + 1):
        scene.go_to(position)
        image = window.picture(FILM_SIZE)
        yield image, {"PUSH": 0.2, "POP": 0.38}.get(window.caption.badge, 0.9)
    for shape in ("rectangle", "circle"):
        scene.toggle(shape)
        yield frame(window, 0.6)
    yield from glide(window, (3.5, 3), (2.6, 1.8), (4.3, 2.4), (3.5, 3), rest=0.4)

    window.current, concave = "concave", window.scenes.concave
    for ratio in (1, 0.8, 0.6, 0.45, 0.3, 0.2, 0.12):
        concave.set_ratio(ratio)
        yield frame(window, 0.55)
    concave.toggle_holes()
    yield frame(window, 1.8)


def saved_trace() -> None:
    """The example of docs/how-to/teaching.md."""
    posts = [(0, 0), (7, 1), (5, 2), (8, 5), (3, 3), (1, 5), (-2, 2)]
    rf.trace.graham_scan(posts).save(
        IMAGES / "trace.gif", title="Fence the posts", labels="ABCDEFG"
    )


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    stills()
    saved_trace()
    save_gif(IMAGES / "playground.gif", film())
