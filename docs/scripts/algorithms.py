"""Make the pictures of the algorithms, the enclosing shapes and the playground.

    python docs/scripts/algorithms.py

All are frames of the playground, or a saved trace. This needs the `play` extra.
"""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pygame
from PIL import Image

import ringfence as rf
from ringfence.playground.scenes import make_scenes
from ringfence.playground.window import Window
from ringfence.trace.drawing import palette
from ringfence.trace.drawing.canvas import Canvas
from ringfence.trace.drawing.gif import Frame, picture, save_gif
from ringfence.trace.drawing.stage import Stage

IMAGES = Path(__file__).parents[1] / "images"
# The pictures are narrow, so that a phone can show them at almost full size.
WIDTH, CAPTION_HEIGHT, SCALE = 432, 82, 1.25
MOVE_SECONDS = 0.04


def open_at(scene: str) -> Window:
    return Window(make_scenes(scene, None, None, None), scene)


def panel(window: Window, height: int, extent, pad: int = 30) -> pygame.Surface:
    """The scene and its sentence, without the window's tabs and keys. It shows all of `extent`."""

    def draw(canvas: Canvas) -> None:
        above = canvas.box._replace(height=round(CAPTION_HEIGHT * SCALE))
        box = canvas.box._replace(top=above.bottom, height=canvas.box.height - above.height)
        room = box._replace(height=box.height - 44 * SCALE * (window.current == "hull"))
        stage = Stage.filled(box, np.array(extent, float), room.grown(-pad * SCALE))
        stage.draw_grid(canvas)
        window.caption = window.scene.paint(canvas, stage)
        canvas.card(palette.PANEL, above, 0)
        window.caption._replace(detail="").draw(canvas, above.grown(-11 * SCALE))

    return picture((round(WIDTH * SCALE), round((CAPTION_HEIGHT + height) * SCALE)), draw, SCALE)


def frame(window: Window, seconds: float) -> Frame:
    across, up = {"ray": (7.6, 4), "concave": (6.8, 4.6)}.get(window.current, (5.2, 4.6))
    return panel(window, 380, [(-across, -up), (across, up)], 20), seconds


def save_panels(name: str, *panels: pygame.Surface) -> None:
    width, height = panels[0].size
    sheet = Image.new("RGB", (width, len(panels) * height))
    for number, image in enumerate(panels):
        pixels = Image.frombytes("RGB", image.size, pygame.image.tobytes(image, "RGB"))
        sheet.paste(pixels, (0, number * height))
    sheet.save(IMAGES / name, optimize=True)


def drag(window: Window, *spots: tuple[float, float]) -> None:
    window.scene.press(np.array(spots[0]))
    window.scene.drag(np.array(spots[-1]))
    window.scene.release()


def stills() -> None:
    window = open_at("ray")
    outside = (-7.5, -1)
    extent = [*window.scene.points, outside]
    inside = panel(window, 260, extent)
    drag(window, outside)
    save_panels("ray_casting.png", inside, panel(window, 260, extent))

    window = open_at("ccw")
    inside = panel(window, 300, window.scene.points)
    drag(window, (4, 3), (1, 1))
    drag(window, (-1.5, 2.9))
    save_panels("ccw_test.png", inside, panel(window, 300, window.scene.points))

    window, panels = open_at("hull"), []
    for position in (0, 12, 13, None):
        window.scenes.hull.go_to(position)
        panels.append(panel(window, 370, window.scene.points))
    save_panels("graham_scan.png", *panels)

    window.scenes.hull.shapes = {"box", "rectangle"}
    rectangles = panel(window, 420, window.scene.points, pad=62)
    window.scenes.hull.shapes = {"circle"}
    save_panels("enclosing_shapes.png", rectangles, panel(window, 420, window.scene.points, pad=62))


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
        image, _ = frame(window, 0)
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
