"""Make the pictures of the algorithms, the enclosing shapes and the playground.

    python docs/scripts/algorithms.py

All are frames of the playground itself. This needs pygame-ce and Pillow, which `dev` brings.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pygame
from PIL import Image

from ringfence.playground import palette
from ringfence.playground.layout import HEADER
from ringfence.playground.scenes import make_scenes
from ringfence.playground.window import Window

IMAGES = Path(__file__).parents[1] / "images"
FILM_SIZE = (960, 600)
PANEL_SIZE = (900, 620)
MOVE_MS = 40

Frame = tuple[Image.Image, int]


def open_at(scene: str) -> Window:
    return Window(make_scenes(scene, None, None, None), scene)


def snap(window: Window, size: tuple[int, int] = FILM_SIZE) -> Image.Image:
    return Image.frombytes("RGB", size, pygame.image.tobytes(window.picture(size), "RGB"))


def panel(window: Window) -> Image.Image:
    """The caption and the stage, without the tabs and keys."""
    image = snap(window, PANEL_SIZE)
    top = round(HEADER * window.layout.scale)
    return image.crop((0, top, image.width, window.layout.stage.bottom))


def save_panels(name: str, *panels: Image.Image) -> None:
    (width, height), gap = panels[0].size, 6
    rows = (len(panels) + 1) // 2
    sheet = Image.new("RGB", (2 * width + gap, rows * (height + gap) - gap), palette.KEY)
    for number, image in enumerate(panels):
        sheet.paste(image, (number % 2 * (width + gap), number // 2 * (height + gap)))
    sheet.save(IMAGES / name, optimize=True)


def drag(window: Window, *spots: tuple[float, float]) -> None:
    window.scene.press(np.array(spots[0]))
    window.scene.drag(np.array(spots[-1]))
    window.scene.release()


def stills() -> None:
    window = open_at("ray")
    inside = panel(window)
    drag(window, (-7.5, -1))
    save_panels("ray_casting.png", inside, panel(window))

    window = open_at("ccw")
    inside = panel(window)
    drag(window, (4, 3), (1, 1))
    drag(window, (-1.5, 2.9))
    save_panels("ccw_test.png", inside, panel(window))

    window, panels = open_at("hull"), []
    for position in (0, 12, 13, None):
        window.scenes.hull.go_to(position)
        panels.append(panel(window))
    save_panels("graham_scan.png", *panels)

    window.scenes.hull.shapes = {"box", "rectangle"}
    rectangles = panel(window)
    window.scenes.hull.shapes = {"circle"}
    save_panels("enclosing_shapes.png", rectangles, panel(window))


def glide(window: Window, *spots: tuple[float, float], rest_ms: int = 650) -> Iterator[Frame]:
    """Drag through some spots, easing in and out of each and resting there."""
    window.scene.press(np.array(spots[0]))
    for start, end in pairwise(np.array(spots)):
        count = 7 + round(2 * np.hypot(*(end - start)))
        for share in (1 - np.cos(np.linspace(0, np.pi, count)[1:])) / 2:
            window.scene.drag(start + share * (end - start))
            yield snap(window), rest_ms if share == 1 else MOVE_MS
    window.scene.release()


def film() -> Iterator[Frame]:
    window = open_at("ray")
    yield snap(window), 900
    yield from glide(window, (-3.5, 1), (-7.5, -2.8), (-3.5, -2.8), (2.4, 1.5), (5.5, 3))

    window.current = "ccw"
    yield snap(window), 900
    yield from glide(window, (1, -0.5), (5.2, -3.2), (-1.5, 2.9))
    yield from glide(window, (4, 3), (1, 1), rest_ms=1600)

    window.current, scene = "hull", window.scenes.hull
    for position in range(len(scene.scan.steps) + 1):
        scene.go_to(position)
        step = scene.last_step
        yield (
            snap(window),
            900 if step is None or scene.closed else 380 if step.kind == "pop" else 200,
        )
    for shape in ("rectangle", "circle"):
        scene.toggle(shape)
        yield snap(window), 600
    yield from glide(window, (3.5, 3), (2.6, 1.8), (4.3, 2.4), (3.5, 3), rest_ms=400)
    yield snap(window), 1200


def shared_palette(images: Sequence[Image.Image]) -> np.ndarray:
    """The commonest colours exactly, for the flat areas, and a spread of the rest."""
    sample = Image.fromarray(np.vstack([np.asarray(image) for image in images[::6]]))
    commonest = [colour for _, colour in sorted(sample.getcolors(1 << 24), reverse=True)[:64]]
    spread = sample.quantize(190, Image.Quantize.MAXCOVERAGE).getpalette()
    return np.unique(np.vstack([commonest, np.reshape(spread, (-1, 3))]), axis=0)


def indexed(image: Image.Image, colours: np.ndarray) -> Image.Image:
    """Each pixel as its nearest colour. Pillow's own search is too coarse for dark shades."""
    packed, where = np.unique(np.asarray(image.convert("RGBA")).view("u4"), return_inverse=True)
    used = packed.view(np.uint8).reshape(-1, 1, 4)[..., :3]
    nearest = ((used - colours) ** 2).sum(axis=2).argmin(axis=1).astype(np.uint8)
    result = Image.fromarray(nearest[where].reshape(image.size[::-1]))
    result.putpalette(colours.ravel().tolist())
    return result


def save_film() -> None:
    images, durations = zip(*film(), strict=True)
    # With one palette for all frames, a frame stores only the pixels that changed.
    colours = shared_palette(images)
    first, *rest = (indexed(image, colours) for image in images)
    first.save(
        IMAGES / "playground.gif", save_all=True, append_images=rest, duration=durations, loop=0
    )


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    stills()
    save_film()
