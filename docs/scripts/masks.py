"""Make the picture of docs/reference/masks.md."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import ringfence as rf

ROOT = Path(__file__).parents[2]
INK = "#30363d"


def draw_pixels(ax, image, title):
    height, width = image.shape
    ax.pcolormesh(image, cmap="Blues", vmin=0, vmax=4, edgecolors="#c9d1d9", linewidth=0.5)
    ax.scatter(*np.mgrid[:width, :height] + 0.5, 5, color=INK, linewidths=0, zorder=3)
    ax.set(xlim=(0, width), ylim=(height, 0), aspect=1)
    ax.set_title(title, family="monospace", size=11)
    ax.set_axis_off()


def draw_outline(ax, shape, **style):
    for ring in shape.outlines.parts()[0]:
        ax.plot(*ring.T, **{"color": INK, "linewidth": 1.2} | style)


def draw():
    figure = Figure((4.2, 10.2), layout="constrained")
    top, middle, bottom = figure.subplots(3)

    ring, hole = (
        [(1.5, 1.5), (8.5, 0.8), (9.2, 6), (5.5, 9.5), (1.5, 5.5)],
        [(4, 3), (7, 3), (6, 6)],
    )
    polygon = rf.Polygon(ring, holes=[hole])
    draw_pixels(top, polygon.mask((10, 10)), "poly.mask")
    draw_outline(top, polygon)

    corners = [(0.8, 0.8), (9.2, 1.8), (8.5, 8.5), (1.2, 9.2), (0.8, 0.8)]
    zones = rf.Zones([[*corners[i : i + 2], (4.5, 4.5)] for i in range(4)])
    draw_pixels(middle, np.array([1, 2, 0.5, 1.5, 0])[zones.rasterize((10, 10))], "zones.rasterize")
    for zone in zones:
        draw_outline(middle, zone)

    image = np.zeros((10, 10), int)
    image[1:8, 2:4] = image[6:8, 2:8] = image[3, 4] = 1
    draw_pixels(bottom, image, "rf.label_hulls")
    for enclose, color in [("corners", INK), ("midpoints", "#d1495b"), ("centers", "#00798c")]:
        draw_outline(bottom, rf.label_hulls(image, enclose=enclose)[1], color=color, label=enclose)
    bottom.legend(loc="upper right", fontsize=11, handlelength=0.8, borderaxespad=0)
    figure.savefig(ROOT / "docs" / "images" / "masks.png", dpi=125)


if __name__ == "__main__":
    draw()
