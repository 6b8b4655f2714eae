"""Make the pictures of docs/how-to/three-dimensions.md, from the page's own examples."""

import contextlib
import doctest
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import ringfence as rf
from ringfence.plot.shapes import INK, PALETTE

DOCS = Path(__file__).parents[1]


def run_examples():
    names, page = {}, (DOCS / "how-to" / "three-dimensions.md").read_text()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for example in doctest.DocTestParser().get_examples(page):
            if not example.exc_msg:
                exec(example.source, names)
    return names


def panels(count, size):
    """One below another, so that a phone can show them at almost full size."""
    figure = Figure(size)
    figure.subplots_adjust(0, 0, 1, 1, 0)
    return figure, figure.subplots(count, squeeze=False, subplot_kw={"projection": "3d"})[:, 0]


def save(figure, name, zoom):
    for ax in figure.axes:
        ax.set_box_aspect(np.ptp([ax.get_xlim(), ax.get_ylim(), ax.get_zlim()], axis=1), zoom=zoom)
        ax.set_axis_off()
        for collection in ax.collections:
            collection.set_clip_on(False)
    path = DOCS / "images" / name
    figure.savefig(path, dpi=125)
    Image.open(path).convert("RGB").quantize(128).save(path, optimize=True)


def draw_hull(points):
    hull = rf.convex_hull_3d(points * (1, 0.6, 0.5))
    figure, axes = panels(3, (4.2, 9))
    axes[0].scatter(*(points * (1, 0.6, 0.5)).T, s=2, color=INK)
    center, radius = hull.min_sphere()
    lon, lat = np.meshgrid(np.radians(range(0, 361, 20)), np.radians(range(-90, 91, 15)))
    globe = np.dstack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    axes[1].plot_wireframe(*(center + radius * globe).T, color=PALETTE[1], linewidth=0.4)
    corners = hull.oriented_box().corners
    for a, b in ((a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit):
        axes[2].plot(*corners[[a, b]].T, color=PALETTE[1], linewidth=1)
    for ax, title in zip(axes, ("convex_hull_3d", "min_sphere", "oriented_box"), strict=True):
        hull.plot(ax).set(
            **{
                f"{axis}lim": (at - radius, at + radius)
                for axis, at in zip("xyz", center, strict=True)
            }
        )
        ax.set_title(title, y=0.91, family="monospace", size=11)
    save(figure, "hull-3d.png", 1.1)


def draw_crowns(returns, crowns):
    figure, (ax,) = panels(1, (4.4, 2.6))
    ax.scatter(*returns.T, s=1, color=PALETTE[2])
    for crown in crowns.values():
        crown.plot(ax)
        top = crown.vertices[crown.vertices[:, 2].argmax()]
        ax.text(*top + np.array([0, 0, 0.8]), f"{crown.volume:.0f} m³", ha="center", size=11)
    ax.view_init(12, -80)
    save(figure, "crowns.png", 1.5)


def draw_voxels(part, filled):
    figure, (top, bottom) = panels(2, (4.4, 5.2))
    part.plot(top)
    bottom.voxels(filled, facecolors=PALETTE[1], edgecolors=INK, linewidth=0.1)
    save(figure, "voxels.png", 1.4)


if __name__ == "__main__":
    names = run_examples()
    draw_hull(np.random.default_rng(0).normal(size=(1000, 3)))
    draw_crowns(names["returns"], names["crowns"])
    draw_voxels(names["part"], names["filled"])
