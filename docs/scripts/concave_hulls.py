"""Make the picture of docs/reference/hulls.md."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import ringfence as rf

ROOT = Path(__file__).parents[2]
IMAGES = ROOT / "docs" / "images"
RNG = np.random.default_rng(4)


def arc(count, gap):
    angles, squares = RNG.uniform((gap, 0.35), (2 * np.pi - gap, 1), (count, 2)).T
    return np.sqrt(squares)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


def draw_shapes():
    letter, ring = arc(400, 0.7), arc(500, 0)
    clusters = RNG.normal(0, 0.15, (400, 2)) + np.repeat([(-0.6, -0.6), (0.6, 0.6)], 200, axis=0)
    panels = [
        (letter, rf.concave_hull, {}),
        (letter, rf.concave_hull, {"ratio": 0}),
        (letter, rf.concave_hull, {"max_edge": 1}),
        (ring, rf.concave_hull, {"allow_holes": True}),
        (clusters, rf.concave_hull, {}),
        (clusters, rf.alpha_shape, {"radius": 0.12}),
    ]
    figure = Figure((4.4, 7.6), layout="constrained")
    for ax, (points, function, options) in zip(figure.subplots(3, 2).flat, panels, strict=True):
        function(points, **options).plot(ax)
        ax.scatter(*points.T, 3, color="#30363d", linewidths=0, zorder=3)
        arguments = ", ".join(f"{name}={value}" for name, value in options.items())
        ax.set_title(f"{function.__name__}\n{arguments}", family="monospace", size=11)
        ax.set(xlim=(-1.15, 1.15), ylim=(-1.15, 1.15))
        ax.set_axis_off()
    figure.savefig(IMAGES / "concave-hulls.png", dpi=125)


if __name__ == "__main__":
    draw_shapes()
