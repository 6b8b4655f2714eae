"""The page that a result is drawn on: its view, its lettering, and saving it."""

import contextlib
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ringfence.core.arrays import BoolArray, FloatArray
from ringfence.plot.shapes import INK, map_aspect
from ringfence.trace.drawing.literal import literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.ft2font import FT2Font

MUTED = "#66727d"
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A label's dollar signs are its own.
    "text.color": INK,
    "font.size": 9,
    "axes.edgecolor": "#c5ccd3",
    "axes.facecolor": "#f4f8fb",
    "axes.labelcolor": MUTED,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 9),
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "svg.fonttype": "none",
    "svg.hashsalt": "ringfence",
}
_WIDTH, _HEIGHT, _DOTS_AN_INCH = 9.0, 6.5, 150


class View(NamedTuple):
    """What part of the plane or the globe is shown. Across 180°, `east` is above 180."""

    west: float
    south: float
    east: float
    north: float
    geographic: bool

    @classmethod
    def round(cls, points: FloatArray, *, geographic: bool, margin: float = 0.04) -> "View":
        """The view of some points, with a margin as a share of its longer side."""
        x, y = points.T if len(points) else np.zeros((2, 1))
        if geographic and np.ptp(x % 360) < min(np.ptp(x), 300) - 1:
            x = x % 360
        size = max(np.ptp(x), np.ptp(y)) or max(1, 1e-6 * np.abs(points).max(initial=0))
        # No side is under a quarter of the other, so that a line of points has room round it.
        wide, tall = (margin * size + max(size / 4 - np.ptp(axis), 0) / 2 for axis in (x, y))
        west, south, east, north = x.min() - wide, y.min() - tall, x.max() + wide, y.max() + tall
        if geographic:
            south, north = max(south, min(-90, y.min())), min(north, max(90, y.max()))
            west, east = (-180, 180) if east - west > 360 else (west, east)
        return cls(west, south, east, north, geographic)

    @property
    def area(self) -> float:
        return (self.east - self.west) * (self.north - self.south)

    @property
    def turns(self) -> tuple[int, ...]:
        """The copies of the world that can be seen."""
        if not self.geographic:
            return (0,)
        return (0, *[-1] * int(self.west < -180), *[1] * int(self.east > 180))

    def place(self, x: FloatArray) -> FloatArray:
        """Each x as it is drawn."""
        if not self.geographic:
            return x
        return x + 360 * (x < self.west) - 360 * ((x > self.east) & (x - 360 >= self.west))

    def shows(self, x: FloatArray, y: FloatArray) -> BoolArray:
        x = self.place(x)
        return (self.west <= x) & (x <= self.east) & (self.south <= y) & (y <= self.north)


@contextlib.contextmanager
def page(
    path: Path, format: str, view: View, *, title: str, caption: str, labels: Iterable[str] = ()
) -> Iterator["Axes"]:
    """Axes to draw on, which are then saved. `labels` is the other text that needs a font."""
    from matplotlib import style
    from matplotlib.figure import Figure

    title = literal(title, 90)
    fonts = {"font.family": _fonts_for(title + "".join(labels))}
    with style.context(["default", _STYLE, fonts]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        aspect = map_aspect(view.south, view.north) if view.geographic else 1
        shape = aspect * (view.north - view.south) / (view.east - view.west)
        width = min(_WIDTH, _HEIGHT / shape)
        figure = Figure(figsize=(width, width * shape))
        ax = figure.add_axes((0, 0, 1, 1), aspect=aspect)
        yield ax
        ax.set(xlim=(view.west, view.east), ylim=(view.south, view.north))
        _mark_axes(ax, view, width)
        ax.set_title(title, loc="left", fontsize=13, pad=22)
        ax.annotate(caption, (0, 1), (0, 8), "axes fraction", "offset points", color=MUTED)
        undated = {"Date": None} if format == "svg" else None
        options: dict[str, Any] = {"bbox_inches": "tight", "pad_inches": 0.2, "metadata": undated}
        figure.savefig(path, format=format, dpi=_DOTS_AN_INCH, **options)


def add_legend(ax: "Axes", colours: list[str], labels: list[str]) -> None:
    from matplotlib.lines import Line2D

    dots = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in colours]
    legend = ax.legend(
        dots, ["-"] * len(dots), loc="upper left", bbox_to_anchor=(1, 1), frameon=False
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)  # Given at the start, one that begins with "_" could be left out.


def _mark_axes(ax: "Axes", view: View, width: float) -> None:
    from matplotlib.ticker import MaxNLocator

    steps = [1, 2, 3, 6, 10] if view.geographic and view.area > 60**2 else [1, 2, 5, 10]
    ax.xaxis.set_major_locator(MaxNLocator(max(int(width), 2), steps=steps))
    ax.yaxis.set_major_locator(MaxNLocator(6, steps=steps))
    ax.tick_params(length=2, labelsize=8)
    if view.geographic:
        ax.xaxis.set_major_formatter(lambda x, _: _degrees((x + 180) % 360 - 180, "WE"))
        ax.yaxis.set_major_formatter(lambda y, _: _degrees(y, "SN"))


def _degrees(angle: float, sides: str) -> str:
    size = round(abs(angle), 8)
    return f"{size:.10g}°{sides[int(angle > 0)] if size % 180 else ''}"


def _fonts_for(text: str) -> list[str]:
    """matplotlib's own font, then installed ones for the characters that it lacks."""
    from matplotlib import font_manager

    def lacking(characters: set[str], font: "FT2Font") -> set[str]:
        return {each for each in characters if not font.get_char_index(ord(each))}

    families = ["DejaVu Sans"]
    missing = lacking(set(text), font_manager.get_font(font_manager.findfont(families[0])))
    # Not matplotlib's list, which lacks fonts that were installed after it was made.
    paths = font_manager.findSystemFonts() if missing else []
    for path in sorted(paths, key=lambda path: ("gothic" not in path.lower(), len(path), path)):
        with contextlib.suppress(RuntimeError, OSError):  # A font that FreeType cannot scale.
            font = font_manager.get_font(path)
            if "LastResort" not in path and (rest := lacking(missing, font)) != missing:
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing = rest
        if not missing:
            break
    return families
