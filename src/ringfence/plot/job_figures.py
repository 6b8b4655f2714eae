"""The pictures of `tag`, `count` and `hull`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringfence.cells.geometry.geometries import outlines_from_shapely
from ringfence.core.arrays import FloatArray
from ringfence.errors import counted
from ringfence.globe.antimeridian.unwrap import fold
from ringfence.globe.enclose.groups import Enclosures
from ringfence.jobs.sample import MATCHED, NEAR, SEVERAL, UNMATCHED, PointSample
from ringfence.plot.page import MUTED, View, add_legend, page
from ringfence.plot.shapes import PALETTE, add_zones, edge_width
from ringfence.shapes.zone_map import ZoneMap
from ringfence.trace.drawing.literal import literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.cm import ScalarMappable

_OUTCOMES = {
    MATCHED: ("in a zone", "#2b7bba"),
    SEVERAL: ("in several zones", "#8663c4"),
    NEAR: ("near a zone", "#e3a008"),
    UNMATCHED: ("in no zone", "#d1435b"),
}
_LAND, _BORDER = "#e9e6dc", "#8f959b"


class Figure(NamedTuple):
    """A picture for a job to draw. The path is a draft's, so `format` says "png" or "svg"."""

    path: Path
    format: str
    title: str

    def draw_matches(self, zones: ZoneMap, sample: PointSample) -> None:
        """Draw the zones, and the points coloured by outcome."""
        x = fold(sample.x) if zones.geographic else sample.x
        view = _view_of_matches(zones, np.column_stack([x, sample.y]))
        counts = np.pad(sample.counts, (0, len(_OUTCOMES)))
        caption = (
            f"{counted(counts.sum(), 'point')}, {counted(len(zones), 'zone')}{_sampled(sample)}"
        )
        if not view.shows(x, sample.y).all():
            caption += "; some points are out of view"
        kinds = [kind for kind in _OUTCOMES if counts[kind]]
        with page(self.path, self.format, view, title=self.title, caption=caption) as ax:
            width = edge_width(zones.drawn)
            add_zones(ax, zones.drawn, faces=_LAND, edges=_BORDER, width=width, turns=view.turns)
            for kind in sorted(kinds, key=lambda kind: -counts[kind]):  # The rarest goes on top.
                own = sample.kinds == kind
                _add_points(ax, view.place(x[own]), sample.y[own], _OUTCOMES[kind][1], len(x))
            labels = [f"{_OUTCOMES[kind][0]}: {counts[kind]:,}" for kind in kinds]
            add_legend(ax, [_OUTCOMES[kind][1] for kind in kinds], labels)

    def draw_counts(
        self, zones: ZoneMap, counts: FloatArray, value: tuple[str, FloatArray] | None = None
    ) -> None:
        """Draw the zones, coloured by a named `value`, or else by how many points each has.

        A zone that was left out has a count of NaN.
        """
        view = View.round(zones.drawn.vertices, geographic=zones.geographic)
        used = counts[~np.isnan(counts)]
        label, values = value or ("points in zone", np.where(counts > 0, counts, np.nan))
        known, label = np.isfinite(values), literal(label)
        caption = f"{counted(int(used.sum()), 'point')} in {counted(len(used), 'zone')}"
        if known.sum() < len(used):
            caption += "; grey zones have " + ("no value" if value else "none")
        with page(
            self.path, self.format, view, title=self.title, caption=caption, labels=[label]
        ) as ax:
            faces = np.tile((0.86, 0.87, 0.88, 1), (len(values), 1))
            scale = _add_scale(ax, values[known], label, from_zero=value is None)
            faces[known] = scale.to_rgba(values[known])
            width = edge_width(zones.drawn)
            add_zones(ax, zones.drawn, faces=faces, edges=MUTED, width=width, turns=view.turns)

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

        shapes = shapely.from_wkb(enclosures.geometries.to_numpy())
        x = fold(sample.x) if geographic else sample.x
        spots = np.concatenate([shapely.get_coordinates(shapes), np.column_stack([x, sample.y])])
        view = View.round(spots[np.isfinite(spots[:, 0])], geographic=geographic)
        groups, owners = np.unique(enclosures.groups, return_inverse=True)
        caption = f"{counted(sample.counts.sum(), 'point')}, {counted(len(groups), 'group')}"
        names = [
            literal(str(label)) for label in ([] if labels is None else labels[: len(PALETTE)])
        ]
        if 0 < len(names) < len(groups):
            caption += f", of which the first {len(names)} are named"
        axis_names = [literal(name) for name in axes]
        text = {"title": self.title, "caption": caption + _sampled(sample)}
        with page(self.path, self.format, view, **text, labels=names + axis_names) as ax:
            colours = _group_colours(len(groups), named=bool(names))
            _add_outlines(ax, shapes, colours[owners], view)
            codes = max(groups.max(initial=0) + 1, len(sample.counts))
            by_code = np.tile(_rgba([MUTED]), (codes, 1))
            by_code[groups] = colours
            _add_points(ax, view.place(x), sample.y, by_code[sample.kinds], len(x))
            if names:
                add_legend(ax, list(PALETTE[: len(names)]), names)
            if not geographic:
                ax.set(xlabel=axis_names[0], ylabel=axis_names[1])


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
    ax.scatter(x, y, size, color=colour, linewidths=0, zorder=3, rasterized=len(x) > 5000)


def _rgba(colours: Sequence[str]) -> FloatArray:
    from matplotlib.colors import to_rgba_array

    return to_rgba_array(list(colours))


def _group_colours(count: int, *, named: bool) -> FloatArray:
    """The palette over and over, unless a legend says what its colours mean."""
    colours = np.resize(_rgba(PALETTE), (count, 4))
    if named:
        colours[len(PALETTE) :] = _rgba(["#9aa5b1"])
    return colours


def _add_outlines(ax: "Axes", shapes: NDArray[np.object_], colours: FloatArray, view: View) -> None:
    """Draw polygons, and the lines that stand for groups with no area."""
    import shapely
    from matplotlib.collections import LineCollection

    if not len(shapes):
        return
    outlines = outlines_from_shapely(shapes)
    width = 1.3 * edge_width(outlines)
    add_zones(ax, outlines, faces=colours, edges=colours, width=width, alpha=0.13, turns=view.turns)
    parts, groups = shapely.get_parts(shapes, return_index=True)
    is_line = shapely.get_dimensions(parts) == 1
    vertices, lines = shapely.get_coordinates(parts[is_line], return_index=True)
    steps = np.flatnonzero(np.diff(lines) == 0)
    ends, colours = vertices[steps[:, None] + (0, 1)], colours[groups[is_line][lines[steps]]]
    for turn in view.turns:
        segments = list(ends + np.array([360 * turn, 0]))
        ax.add_collection(LineCollection(segments, colors=colours, lw=width))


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
    ticks = ticker.LogLocator() if is_skewed else ticker.MaxNLocator(6, integer=from_zero)
    side = ax.inset_axes((1.03, 0.15, 0.2 * ax.figure.dpi / ax.figure.bbox.width, 0.7))
    bar = ax.figure.colorbar(scale, cax=side, ticks=ticks, format="{x:,.12g}", label=label)
    bar.minorticks_off()
    return scale
