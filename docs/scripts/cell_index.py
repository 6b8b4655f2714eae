"""Draw the pictures of docs/how-it-works/cell-index.md, from real indexes."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.patches import Patch, Rectangle

import ringfence as rf
from ringfence.kernels.index import grid_layout
from ringfence.plane import cell_grid, rtree

ROOT = Path(__file__).parents[2]
INK, PALE, RED, BLUE = "#22303f", "#aab4bf", "#d1495b", "#1f6fb2"
FILLS = {"in no zone": "#f3f5f7", "in one zone": "#bcd9f2", "a list of edges": "#f6c177"}


def leaves(built):
    """The box and word of every cell that is not split."""
    grid = built.grid
    size = np.array([1 / grid.x_scale, 1 / grid.y_scale])
    waiting = [
        (grid_layout.TOP_GRID, grid.columns, grid.rows, (grid.x_offset, grid.y_offset) * size, size)
    ]
    while waiting:
        table, columns, rows, origin, size = waiting.pop()
        for cell, word in enumerate(built.words[table : table + columns * rows].tolist()):
            corner, side = origin + size * divmod(cell, columns)[::-1], 1 << (~word & 7)
            if word < grid_layout.NO_ZONE and side > 1:
                waiting.append((~word >> 3, side, side, corner, size / side))
            else:
                yield Rectangle(corner, *size), word


def draw_cells(ax, zones, built, view):
    boxes, words = zip(*leaves(built), strict=True)
    fills = [list(FILLS.values())[1 if word >= 0 else 0 if word == -1 else 2] for word in words]
    ax.add_collection(PatchCollection(boxes, facecolor=fills, edgecolor="white", linewidth=0.5))
    ax.add_collection(LineCollection(zones.outlines.edges().reshape(-1, 2, 2), color=INK, lw=0.7))
    ax.set(xlim=view[::2], ylim=view[1::2], aspect="equal", xticks=[], yticks=[])


def draw_index(path):
    world = rf.read_zones(ROOT / "examples" / "data" / "countries_110m.geojson")
    continents = world.attributes["continent"].to_pylist()
    zones = rf.Zones([world[at] for at, name in enumerate(continents) if name == "South America"])
    built, close = (
        cell_grid.build(rtree.part_tree_of(zones.outlines), cell_grid.Plan(250, 4)),
        (-66, -36, -48, -17),
    )
    figure, (whole, part) = plt.subplots(
        2, figsize=(4.4, 9), height_ratios=(5, 4), layout="constrained"
    )
    draw_cells(whole, zones, built, (-82, -56, -33, 14))
    draw_cells(part, zones, built, close)
    whole.add_patch(Rectangle(close[:2], 18, 19, fill=False, edgecolor=RED, linewidth=1.5))
    keys = [Patch(facecolor=fill, edgecolor=PALE, label=label) for label, fill in FILLS.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=2, frameon=False, fontsize=12)
    figure.savefig(path, dpi=125)


def draw_list(path):
    ring = np.array(
        [(0.6, 0.2), (2.6, 1.5), (4.9, 2.3), (6.3, 1.2), (7.2, 3.2), (8.6, 0.6), (9.4, 4), (1, 4.2)]
    )
    figure, ax = plt.subplots(figsize=(4.4, 3), layout="tight")
    ax.fill(*ring.T, facecolor="#eaf2fa", edgecolor=PALE, linewidth=1.5)
    ax.add_patch(Rectangle((2, 1), 2, 2, facecolor=FILLS["a list of edges"], alpha=0.55))
    ax.plot(*ring[:3].T, color=BLUE, linewidth=3)
    ax.plot(*ring[2], "o", color=BLUE, markersize=10)
    for x, y, count in (2.5, 2.7, "3 others:\nodd"), (3.6, 1.35, "4 others:\neven"):
        ax.plot(x, y, "o", color=RED)
        ax.annotate("", (10, y), (x, y), arrowprops={"arrowstyle": "->", "color": RED})
        ax.text(10.1, y, count, color=RED, va="center")
    ax.text(1.9, 3.2, "the cell", color="#9a6410")
    ax.text(1.4, 0.1, "its listed edges", color=BLUE)
    pointer = {"arrowstyle": "-", "color": BLUE, "shrinkB": 7}
    note = "a flagged end: the count of other edges\nturns odd or even only at this height"
    ax.annotate(note, ring[2], (1.6, 4.6), color=BLUE, arrowprops=pointer)
    ax.set(xlim=(0.3, 12.4), ylim=(0, 5.8), aspect="equal")
    ax.axis("off")
    figure.savefig(path, dpi=125, bbox_inches="tight")


if __name__ == "__main__":
    draw_index(ROOT / "docs" / "images" / "cell_index.png")
    draw_list(ROOT / "docs" / "images" / "cell_list.png")
