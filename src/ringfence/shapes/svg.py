"""How shapes show themselves in a notebook, with no extra installed."""

import numpy as np

from ringfence.core.arrays import FloatArray
from ringfence.core.outlines import Outlines

WIDTH, HEIGHT, BORDER = 480, 300, 6
# A picture of this size cannot show more, and a notebook should stay small.
MAX_PARTS = 5000
_COLOURS = ("#4c9be8", "#f2a541", "#57b88a", "#d9739f", "#9b87d6", "#5fc4cf")


def svg_of(outlines: Outlines) -> str:
    """A small picture, with a colour for each zone. Of very many parts it shows the largest."""
    pixels = outlines._replace(vertices=_to_pixels(outlines))
    boxes = pixels.part_bounds()
    sizes = (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
    paths = []
    for part in np.sort(np.argsort(-sizes, kind="stable")[:MAX_PARTS]):
        starts = pixels.ring_starts[pixels.part_starts[part] : pixels.part_starts[part + 1] + 1]
        rings = np.split(pixels.vertices[starts[0] : starts[-1]], starts[1:-1] - starts[0])
        zone = np.searchsorted(pixels.zone_starts, part, "right") - 1
        steps = "".join(_path_steps(ring) for ring in rings if len(ring))
        paths.append(f'<path fill="{_COLOURS[zone % len(_COLOURS)]}" d="{steps}"/>')
    width, height = pixels.vertices.max(axis=0) + BORDER
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}" height="{height:g}" '
        f'viewBox="0 0 {width:g} {height:g}" fill-rule="evenodd" fill-opacity="0.6" '
        f'stroke="#35506b" stroke-width="0.7" stroke-linejoin="round" stroke-linecap="round">'
        f"{''.join(paths)}</svg>"
    )


def _to_pixels(outlines: Outlines) -> FloatArray:
    """Vertices in half pixels, with y down. Halving first keeps every difference finite."""
    left, bottom, right, top = np.array(outlines.bounds()) / 2
    extent = max(right - left, top - bottom) or 1.0
    shares = (outlines.vertices / 2 - (left, top)) / extent * (1, -1)
    zoom = 1 / max(shares[:, 0].max() / WIDTH, shares[:, 1].max() / HEIGHT, 1 / WIDTH)
    return np.round(shares * zoom * 2) / 2 + BORDER


def _path_steps(ring: FloatArray) -> str:
    moved = ring[np.append(True, (ring[1:] != ring[:-1]).any(axis=1))]
    return "M" + " ".join(f"{x:g},{y:g}" for x, y in moved.tolist()) + "Z"
