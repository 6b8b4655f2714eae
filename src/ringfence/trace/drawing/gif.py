"""Animated GIFs. pygame draws the frames and Pillow writes them, so this needs an extra."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ringfence.core.lazy import delaying_fork
from ringfence.errors import MissingExtraError, import_extra
from ringfence.trace.drawing import palette
from ringfence.trace.drawing.canvas import Canvas

if TYPE_CHECKING:
    import pygame
    from PIL.Image import Image

#: A picture, and the seconds that it is shown for.
Frame = tuple["pygame.Surface", float]

_SHADES = 18


def load_pygame() -> ModuleType:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    with delaying_fork():
        pygame = import_extra("pygame", extra="play")
    # The original has no `Window` and no wide smooth lines. They share a folder, so both must go.
    if not getattr(pygame, "IS_CE", False):
        raise MissingExtraError(
            "this needs pygame-ce, but the original pygame is installed: "
            "run pip uninstall pygame pygame-ce, and then pip install pygame-ce"
        )
    return pygame


def picture(
    size: tuple[int, int], draw: Callable[[Canvas], None], scale: float
) -> "pygame.Surface":
    """What `draw` puts on a new canvas. It needs no display."""
    surface = load_pygame().Surface(size, depth=32)
    from ringfence.trace.drawing.pygame_canvas import PygameCanvas, start_fonts

    start_fonts()
    draw(PygameCanvas(surface, scale))
    return surface


def save_gif(path: Path, frames: Iterable[Frame]) -> None:
    images = _indexed(frames)
    next(images).save(path, "GIF", save_all=True, append_images=images, loop=0)


def _indexed(frames: Iterable[Frame]) -> Iterator["Image"]:
    """With one palette for all frames, each stores only the pixels that changed.

    Each pixel gets its nearest colour. Pillow's own search is too coarse for dark shades.
    """
    with delaying_fork():
        pygame, pillow = load_pygame(), import_extra("PIL.Image", extra="play")
    colours, nearest = _colours(), np.full(1 << 24, -1, np.int16)
    for surface, seconds in frames:
        packed = np.frombuffer(pygame.image.tobytes(surface, "RGBX"), "<u4") & 0xFFFFFF
        new = np.unique(packed[nearest[packed] < 0])
        channels = new[:, np.newaxis, np.newaxis].astype(int) >> (0, 8, 16) & 255
        nearest[new] = ((channels - colours) ** 2).sum(axis=2).argmin(axis=1)
        image = pillow.frombytes("P", surface.size, nearest[packed].astype(np.uint8).tobytes())
        image.putpalette(colours.ravel().tolist())
        image.info["duration"] = round(1000 * seconds)
        yield image


def _colours() -> NDArray[np.int64]:
    """The flat colours exactly, and each ink's shades for the edges of lines and letters."""
    inside = np.array(palette.GREEN) * palette.TRANSLUCENT
    grounds = np.array([palette.BACKGROUND, palette.GRID])
    flat = [*grounds, *(inside + grounds * (1 - palette.TRANSLUCENT)), palette.SOLID]
    flat += [palette.PANEL, palette.KEY]
    shares = np.linspace(0, 1, _SHADES + 1)[1:]
    shades = [palette.faded(ink, share) for ink in palette.INKS for share in shares]
    for ground in palette.SOLID, flat[2]:
        for ink in palette.TEXT, palette.RED, palette.YELLOW, palette.PINK:
            shades += np.linspace(ground, ink, 9)[1:-1].tolist()
    return np.unique(np.round([*flat, *shades]).astype(np.int64), axis=0)
