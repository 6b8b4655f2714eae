"""The area, length and centroid of what zones cover, also where rings cross and parts overlap."""

import math

import numpy as np

from ringfence.core.arrays import FloatArray, IntArray, frozen
from ringfence.core.lazy import lazy_property
from ringfence.core.outlines import Outlines
from ringfence.core.ragged import Rings
from ringfence.kernels.measure.area import KEY_WORDS, fill_areas
from ringfence.kernels.measure.centroid import centroid_of, fill_lengths
from ringfence.plane.overlay import magnitudes, untangled, zone_totals


class Areas:
    """Each zone's area. Rounding may have moved it by `doubt`, and `keys` sort as the exact do."""

    def __init__(self, values: FloatArray, doubt: FloatArray, keys: IntArray | None = None) -> None:
        self.values, self._doubt, self._keys = frozen(values), doubt, keys

    @lazy_property
    def ranks(self) -> IntArray:
        """From the smallest up. Areas that are equal, or closer than their doubt, share a rank."""
        values, doubt, keys = self.values, self._doubt, self._keys
        order = np.argsort(values, kind="stable") if keys is None else np.lexsort(keys.T[::-1])
        room = doubt[order][1:] + doubt[order][:-1]
        with np.errstate(invalid="ignore"):
            is_larger = np.diff(values[order]) > room
        if keys is not None:
            is_larger |= (room == 0) & np.diff(keys[order], axis=0).any(axis=1)
        ranks = np.zeros(len(values), np.int64)
        ranks[order[1:]] = np.cumsum(is_larger)
        return frozen(ranks)


def planar_areas(outlines: Outlines) -> Areas:
    """Exact, but for the places where a zone's edges cross, which are rounded."""
    simple, was_tangled = untangled(outlines)
    values, keys = shoelace(Rings.of(simple), simple.part_starts[simple.zone_starts])
    doubt = np.zeros(len(values))
    if was_tangled.any():
        length = zone_totals(np.add, np.abs(Rings.of(outlines).steps()).sum(axis=1), outlines)
        with np.errstate(over="ignore", invalid="ignore"):
            doubt[was_tangled] = (np.spacing(magnitudes(outlines)) * length)[was_tangled]
    return Areas(values, doubt, keys)


def shoelace(rings: Rings, starts: IntArray) -> tuple[FloatArray, IntArray]:
    """The area of each run of closed rings, whose holes wind against their shells; and keys that
    sort as the exact areas do."""
    areas, keys = np.empty(len(starts) - 1), np.empty((len(starts) - 1, KEY_WORDS), np.int64)
    fill_areas(rings.vertices, rings.starts, starts, areas, keys)
    return areas, keys


def perimeters(rings: Rings, starts: IntArray) -> FloatArray:
    """The length of each run of closed rings."""
    lengths = np.empty(len(starts) - 1)
    fill_lengths(rings.vertices, rings.starts, starts, lengths)
    return lengths


def centroid(outlines: Outlines, simple: Rings) -> tuple[float, float]:
    """Of one zone's area, given as `untangled` rings; with none, of its edges or its points."""
    found = centroid_of.direct(*simple, False)
    if not math.isfinite(found[0]):
        found = centroid_of(*outlines[:2], True)
    if math.isnan(found[0]) and len(outlines.vertices):
        found = tuple(outlines.edges()[:, :2].mean(axis=0).tolist())
    return found
