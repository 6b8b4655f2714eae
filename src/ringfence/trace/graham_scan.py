"""The Graham scan: sort the points by angle, then walk round and drop each wrong turn.

The stack that is left is the convex hull, without repeated points or points along its edges.
See Graham, "An efficient algorithm for determining the convex hull of a finite planar set" (1972).
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cmp_to_key
from numbers import Integral
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ringfence.coordinates.points import Plane, PointsLike, read_vertices
from ringfence.core.arrays import FloatArray, IntArray, frozen
from ringfence.errors import InputError
from ringfence.trace.common import Point, turn
from ringfence.trace.record import Trace


class Step(NamedTuple):
    """One push or pop of the input's `point`.

    `turn` is the orientation of `tested`: the top two of the stack and the next point. While the
    stack holds fewer than two there is nothing to test, and both are None.

    Examples
    --------
    >>> graham_scan([(0, 0), (4, 0), (0, 4)]).steps[2]
    Step(kind='push', point=2, turn=1, tested=(0, 1, 2))
    """

    kind: Literal["push", "pop"]
    point: int
    turn: int | None = None
    tested: tuple[int, int, int] | None = None


@dataclass(frozen=True, eq=False)
class GrahamScan(Trace):
    """The record of a scan. `pivot`, `order` and `stack` are indices into the input.

    `order` has every point, with the pivot first. A repeat of an earlier point takes no step.
    With no points, `pivot` is None.

    Examples
    --------
    >>> graham_scan([(4, 4), (0, 0), (4, 0)]).order
    array([1, 2, 0])
    """

    pivot: int | None
    order: IntArray
    steps: tuple[Step, ...]
    stack: IntArray
    complete: bool
    points: FloatArray = field(repr=False)
    plane: Plane = field(repr=False)

    def stack_after(self, steps: int) -> list[int]:
        """The stack as it stood after the first so many steps. It starts empty.

        Examples
        --------
        >>> graham_scan([(0, 0), (4, 0), (2, 1), (0, 4)]).stack_after(3)
        [0, 1, 2]
        """
        return _replay(self.steps[:steps])


def graham_scan(
    points: PointsLike, y: ArrayLike | None = None, *, depth: int | None = None, plane: Plane = None
) -> GrahamScan:
    """Find the convex hull. A complete scan's `stack` equals `convex_hull(points).indices`.

    With `depth`, the scan stops as soon as the stack holds that many points while points remain.
    No points, one point and collinear points end with a stack of 0, 1 and 2.

    Examples
    --------
    >>> scan = graham_scan([(0, 0), (4, 0), (2, 1), (0, 4)])
    >>> [(step.kind, step.point, step.turn) for step in scan.steps]
    [('push', 0, None), ('push', 1, None), ('push', 2, 1), ('pop', 2, -1), ('push', 3, 1)]
    >>> scan.stack, scan.complete
    (array([0, 1, 3]), True)
    """
    check_depth(depth)
    vertices = frozen(read_vertices(points, y, plane=plane))
    pairs = vertices.tolist()
    order = angular_order(pairs, plane)
    queue = [i for k, i in enumerate(order) if k == 0 or pairs[i] != pairs[order[k - 1]]]

    steps, height, complete = [], 0, True
    for step in walk(pairs, queue, plane):
        steps.append(step)
        height += 1 if step.kind == "push" else -1
        if height == depth and step.point != queue[-1]:
            complete = False
            break
    pivot = order[0] if order else None
    stack = _indices(_replay(steps))
    return GrahamScan(pivot, _indices(order), tuple(steps), stack, complete, vertices, plane)


def angular_order(points: list[Point], plane: Plane) -> list[int]:
    """Sort round the lowest point, with no angle computed: a turn says which of two is first."""
    heights = [(y, x) for x, y in points]
    pivot = min(heights, default=(0.0, 0.0))[::-1]

    def compare(i: int, j: int) -> int:
        # On one ray from the pivot, the lower point is the nearer.
        farther = (heights[i] > heights[j]) - (heights[i] < heights[j])
        return -turn(pivot, points[i], points[j], plane) or farther

    return sorted(range(len(points)), key=cmp_to_key(compare))


def walk(points: list[Point], queue: list[int], plane: Plane) -> Iterator[Step]:
    """Push each point, after popping those that it shows to be no corners."""
    stack: list[int] = []
    for point in queue:
        while len(stack) >= 2:
            tested = stack[-2], stack[-1], point
            sign = turn(points[stack[-2]], points[stack[-1]], points[point], plane)
            if sign > 0:
                yield Step("push", point, sign, tested)
                break
            yield Step("pop", stack.pop(), sign, tested)
        else:
            yield Step("push", point)
        stack.append(point)


def check_depth(depth: object) -> None:
    if depth is not None and not (isinstance(depth, Integral) and int(depth) >= 1):
        raise InputError(f"depth must be a whole number of 1 or more, not {depth!r}")


def _replay(steps: Iterable[Step]) -> list[int]:
    stack = []
    for step in steps:
        if step.kind == "push":
            stack.append(step.point)
        else:
            stack.pop()
    return stack


def _indices(values: list[int]) -> IntArray:
    return frozen(np.array(values, np.int64))
