"""The jobs' pictures, and the page that they are drawn on: its view and its lettering."""

import contextlib
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ringfence.cells.geometry.geometries import outlines_of_any
from ringfence.core.arrays import BoolArray, FloatArray
from ringfence.errors import counted
from ringfence.globe.antimeridian import fold
from ringfence.globe.enclose.groups import Enclosures
from ringfence.jobs.sample import MATCHED, NEAR, SEVERAL, UNMATCHED, PointSample
from ringfence.plot.shapes import INK, MOST_VECTOR_MARKS, PALETTE, add_zones, map_aspect
from ringfence.shapes.zone_map import ZoneMap
from ringfence.trace.drawing.caption import literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.cm import ScalarMappable
    from matplotlib.ft2font import FT2Font

_OUTCOMES = {
    MATCHED: ("in a zone", "#2b7bba"),
    SEVERAL: ("in several zones", "#8663c4"),
    NEAR: ("near a zone", "#e3a008"),
    UNMATCHED: ("in no zone", "#d1435b"),
}
_LAND, _BORDER = "#e9e6dc", "#8f959b"
_MUTED = "#66727d"
# The text is large, so that a picture can still be read on a phone or on a slide.
_STYLE = {
    "text.parse_math": False,  # A label's dollar signs are its own.
    "text.color": INK,
    "font.size": 16,
    "axes.edgecolor": "#c5ccd3",
    "axes.facecolor": "#f4f8fb",
    "axes.labelcolor": _MUTED,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 9),
    "xtick.color": _MUTED,
    "ytick.color": _MUTED,
    "svg.fonttype": "none",
    "svg.hashsalt": "ringfence",
}
_NO_GLYPH = "Glyph .* missing|Matplotlib currently does not support"
_WIDTH, _HEIGHT, _DOTS_AN_INCH = 7.0, 7.0, 150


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


class Figure(NamedTuple):
    """A picture for a job to draw. The path is a draft's, so `format` says "png" or "svg"."""

    path: Path
    format: str
    title: str

    def draw_matches(self, zones: ZoneMap, sample: PointSample, *, noun: str = "point") -> None:
        """Draw the zones, and the points coloured by outcome. `noun` is what a point stands for."""
        x = fold(sample.x) if zones.geographic else sample.x
        view = _view_of_matches(zones, np.column_stack([x, sample.y]))
        counts = np.pad(sample.counts, (0, len(_OUTCOMES)))
        caption = f"{counted(counts.sum(), noun)}, {counted(len(zones), 'zone')}{_sampled(sample)}"
        if not view.shows(x, sample.y).all():
            caption += "; some points are out of view"
        kinds = [kind for kind in _OUTCOMES if counts[kind]]
        with self._page(view, caption) as ax:
            colour = INK if zones.dimension == 0 else _LAND
            add_zones(ax, zones.drawn, faces=colour, edges=_BORDER, turns=view.turns)
            for kind in sorted(kinds, key=lambda kind: -counts[kind]):  # The rarest goes on top.
                own = sample.kinds == kind
                _add_points(ax, view.place(x[own]), sample.y[own], _OUTCOMES[kind][1], len(x))
            labels = [f"{_OUTCOMES[kind][0]}: {counts[kind]:,}" for kind in kinds]
            _add_legend(ax, [_OUTCOMES[kind][1] for kind in kinds], labels)

    def draw_counts(
        self,
        zones: ZoneMap,
        counts: FloatArray,
        value: tuple[str, FloatArray] | None = None,
        *,
        noun: str = "point",
        matched: int | None = None,
    ) -> None:
        """Draw the zones, coloured by a named `value`, or else by how many points each has.

        A zone that was left out has a count of NaN. `matched` is how many points have a zone,
        which is less than the sum of the counts if some have several.
        """
        view = View.round(zones.drawn.vertices, geographic=zones.geographic)
        used, where = counts[~np.isnan(counts)], "in" if zones.dimension == 2 else "near"
        label, values = value or (f"{noun}s {where} zone", np.where(counts > 0, counts, np.nan))
        total = round(used.sum()) if matched is None else matched
        known, label = np.isfinite(values), literal(label)
        caption = f"{counted(total, noun)} {where} {counted(len(used), 'zone')}"
        if known.sum() < len(used):
            caption += "; grey zones have " + ("no value" if value else "none")
        with self._page(view, caption, [label]) as ax:
            faces = np.tile((0.86, 0.87, 0.88, 1), (len(values), 1))
            scale = _add_scale(ax, values[known], label, from_zero=value is None)
            faces[known] = scale.to_rgba(values[known])
            add_zones(ax, zones.drawn, faces=faces, edges=_MUTED, turns=view.turns)

    def draw_outlines(
        self,
        enclosures: Enclosures,
        labels: Sequence[str] | None,
        sample: PointSample,
        *,
        geographic: bool,
        axes: tuple[str, str] = ("x", "y"),
    ) -> None:
        """Draw each group's outlines and points in its own colour. `labels` has one a group."""
        import shapely

        outlines = outlines_of_any(shapely.from_wkb(enclosures.geometries.to_numpy()))
        x = fold(sample.x) if geographic else sample.x
        spots = np.concatenate([outlines.vertices, np.column_stack([x, sample.y])])
        view = View.round(spots[np.isfinite(spots[:, 0])], geographic=geographic)
        groups, owners = np.unique(enclosures.groups, return_inverse=True)
        caption = f"{counted(sample.counts.sum(), 'point')}, {counted(len(groups), 'group')}"
        names = [
            literal(str(label)) for label in ([] if labels is None else labels[: len(PALETTE)])
        ]
        if 0 < len(names) < len(groups):
            caption += f", of which the first {len(names)} are named"
        axis_names = [literal(name) for name in axes]
        with self._page(view, caption + _sampled(sample), names + axis_names) as ax:
            colours = _group_colours(len(groups), named=bool(names))
            inks = colours[owners]
            add_zones(ax, outlines, faces=inks, edges=inks, alpha=0.13, turns=view.turns)
            codes = max(groups.max(initial=0) + 1, len(sample.counts))
            by_code = np.tile(_rgba([_MUTED]), (codes, 1))
            by_code[groups] = colours
            _add_points(ax, view.place(x), sample.y, by_code[sample.kinds], len(x))
            if not geographic:
                ax.set(xlabel=axis_names[0], ylabel=axis_names[1])
            if names:
                _add_legend(ax, list(PALETTE[: len(names)]), names)

    @contextlib.contextmanager
    def _page(self, view: View, caption: str, labels: Iterable[str] = ()) -> Iterator["Axes"]:
        """Axes to draw on, which are then saved. `labels` is the other text that needs a font."""
        import matplotlib.figure
        import matplotlib.style

        title = literal(self.title, 90)
        fonts = {"font.family": _fonts_for(title + "".join(labels))}
        with matplotlib.style.context(["default", _STYLE, fonts]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", _NO_GLYPH)
            aspect = map_aspect(view.south, view.north) if view.geographic else 1
            shape = aspect * (view.north - view.south) / (view.east - view.west)
            width = min(_WIDTH, _HEIGHT / shape)
            figure = matplotlib.figure.Figure(figsize=(width, width * shape))
            ax = figure.add_axes((0, 0, 1, 1), aspect=aspect)
            yield ax
            ax.set(xlim=(view.west, view.east), ylim=(view.south, view.north))
            _mark_axes(ax, view, width)
            lines = textwrap.fill(caption, 58)
            below = ax.annotate(
                lines, (0, 1), (0, 10), "axes fraction", "offset points", color=_MUTED
            )
            ax.annotate(
                textwrap.fill(title, 48),
                (0, 1),
                (0, 6),
                below,
                "offset points",
                fontsize=19,
                va="bottom",
            )
            undated = {"Date": None} if self.format == "svg" else None
            figure.savefig(
                self.path,
                format=self.format,
                dpi=_DOTS_AN_INCH,
                bbox_inches="tight",
                pad_inches=0.2,
                metadata=undated,
            )


def _sampled(sample: PointSample) -> str:
    return "" if sample.is_complete else f"; a sample of {len(sample.x):,} points is drawn"


def _view_of_matches(zones: ZoneMap, points: FloatArray) -> View:
    """The zones and the points near them, closing in where the points keep to a small part."""
    vertices, geographic = zones.drawn.vertices, zones.geographic
    whole = View.round(vertices, geographic=geographic)
    around = View.round(vertices, geographic=geographic, margin=0.25)
    near = points[around.shows(*points.T)]
    if not len(near):  # Show how far apart they are: it is often a mistake.
        near = points[np.isfinite(points[:, 0])]
    elif len(near) > 1:
        close = View.round(near, geographic=geographic, margin=0.15)
        if 3 * close.area < whole.area:
            return close
    return View.round(np.concatenate([vertices, near]), geographic=geographic)


def _add_points(
    ax: "Axes", x: FloatArray, y: FloatArray, colour: str | FloatArray, total: int
) -> None:
    """Smaller dots for a fuller picture, though a little less so for the few among many."""
    size = np.clip(250 / (total**0.4 * len(x) ** 0.1 + 1), 0.7, 18)
    ax.scatter(
        x, y, size, color=colour, linewidths=0, zorder=3, rasterized=len(x) > MOST_VECTOR_MARKS
    )


def _rgba(colours: Sequence[str]) -> FloatArray:
    from matplotlib.colors import to_rgba_array

    return to_rgba_array(list(colours))


def _group_colours(count: int, *, named: bool) -> FloatArray:
    """The palette over and over, unless a legend says what its colours mean."""
    colours = np.resize(_rgba(PALETTE), (count, 4))
    if named:
        colours[len(PALETTE) :] = _rgba(["#9aa5b1"])
    return colours


def _add_scale(ax: "Axes", values: FloatArray, label: str, *, from_zero: bool) -> "ScalarMappable":
    """Add a colour bar, logarithmic where positive values differ widely, and return its mapping."""
    from matplotlib import cm, colormaps, colors, ticker

    least, most = (values.min(), values.max()) if len(values) else (1, 1)
    is_skewed = least > 0 and most >= 100 * (1 if from_zero else least)
    is_skewed = is_skewed and most > 10 * np.median(values)
    if from_zero:
        least, most = int(is_skewed), max(most, 2)
    norm = (colors.LogNorm if is_skewed else colors.Normalize)(least, most)
    scale = cm.ScalarMappable(
        norm, colors.ListedColormap(colormaps["YlGnBu"](np.linspace(0.06, 0.95, 128)))
    )
    ticks = ticker.LogLocator(numticks=4) if is_skewed else ticker.MaxNLocator(4, integer=from_zero)
    width, height = np.divide(ax.figure.bbox.size, ax.figure.dpi)  # The bar is placed in inches.
    below = ax.inset_axes((0.5 - 3 / width, -0.75 / height, 6 / width, 0.2 / height))
    bar = ax.figure.colorbar(
        scale, cax=below, orientation="horizontal", ticks=ticks, format="{x:,.12g}", label=label
    )
    bar.minorticks_off()
    return scale


def _add_legend(ax: "Axes", colours: list[str], labels: list[str]) -> None:
    from matplotlib.lines import Line2D

    dots = [
        Line2D([], [], marker="o", markersize=10, linestyle="", color=colour) for colour in colours
    ]
    legend = ax.legend(
        dots,
        ["-"] * len(dots),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=3.2 if ax.get_xlabel() else 1.8,
        ncols=2,
        handletextpad=0,
        frameon=False,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)  # Given at the start, one that begins with "_" could be left out.


def _mark_axes(ax: "Axes", view: View, width: float) -> None:
    from matplotlib.ticker import MaxNLocator

    steps = [1, 2, 3, 6, 10] if view.geographic and view.area > 60**2 else [1, 2, 5, 10]
    ax.xaxis.set_major_locator(MaxNLocator(max(int(width / 1.6), 2), steps=steps))
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=steps))
    ax.tick_params(length=2, labelsize=14)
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
