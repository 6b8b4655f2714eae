"""Pack bounding boxes into trees."""

import numpy as np

from ringfence.geometry.arrays import FloatArray, IntArray, frozen
from ringfence.kernels.box_tree import FAN, BoxTree, fill_curve_keys, stack_levels


def pack(leaves: FloatArray) -> BoxTree:
    """A tree over (n, 4) boxes in the order given. It has a root above them even if n is 0 or 1."""
    level_starts, size = [0, len(leaves)], len(leaves)
    while size > 1 or len(level_starts) == 2:
        size = max(-(-size // FAN), 1)
        level_starts.append(level_starts[-1] + size)
    boxes, starts = np.empty((level_starts[-1], 4)), np.array(level_starts, np.int64)
    boxes[: len(leaves)] = leaves
    stack_levels(starts, boxes)
    return BoxTree(frozen(boxes), frozen(starts))


def pack_by_place(leaves: FloatArray) -> tuple[BoxTree, IntArray]:
    """A tree that keeps near boxes together, and which box each of its leaves is."""
    order = np.empty(len(leaves), np.int64)
    fill_curve_keys(leaves, order)
    order.sort()
    order &= (1 << 31) - 1
    return pack(leaves.take(order, axis=0)), frozen(order)


def owners_of(starts: IntArray) -> IntArray:
    """For offsets into a sequence, which run each item is in."""
    return np.arange(len(starts) - 1).repeat(starts[1:] - starts[:-1])
