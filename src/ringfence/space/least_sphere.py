"""The smallest enclosing sphere, by pivoting (Gärtner, "Fast and Robust Smallest Enclosing Balls").

Keep the least sphere of up to four points. While some point is outside it, take in the farthest,
and keep those of the five that the new least sphere rests on. That takes a dozen rounds or so.

Spheres are solved and compared in integers, so the result is exact, and floats only pass over the
points that are surely inside. The centre is then rounded to nearest, and the radius up.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from ringfence.core.arrays import FloatArray, ObjectArray

# Floats measure a squared distance to within this share of the squared size of the points.
_DOUBT = 2.0**-45


class _Ball(NamedTuple):
    """A sphere in Python's integers. Its centre and radius are to be divided by `weight`."""

    support: ObjectArray
    center: ObjectArray
    weight: int
    squared_radius: int

    def excess(self, points: ObjectArray) -> ObjectArray:
        """Positive for each point that is outside."""
        return ((points * self.weight - self.center) ** 2).sum(axis=1) - self.squared_radius


def least_sphere(points: FloatArray) -> tuple[FloatArray, float]:
    """The centre and the radius, for one or more points."""
    whole, unit = _as_integers(points)
    # Floats work from the first point, in units of the points' size, so that none overflows.
    size = max(np.abs(whole - whole[0]).max(), 1)
    near = ((whole - whole[0]) / size).astype(np.float64)
    ball = _Ball(whole[:1], whole[0], 1, 0)
    while True:
        offset = (ball.center - whole[0] * ball.weight) / (ball.weight * size)
        squares = ((near - offset.astype(np.float64)) ** 2).sum(axis=1)
        farthest = whole[[squares.argmax()]]
        if ball.excess(farthest)[0] <= 0:
            doubtful = whole[squares > squares.max() - _DOUBT]
            excess = ball.excess(doubtful)
            if excess.max() <= 0:
                center = (ball.center / (ball.weight * unit)).astype(np.float64)
                return center, _radius_about(center, points)
            farthest = doubtful[[excess.argmax()]]
        ball = _take_in(ball.support, farthest)


def _as_integers(values: FloatArray) -> tuple[ObjectArray, int]:
    """The values times a power of two that makes them all whole, and that power."""
    fractions, exponents = np.frexp(values)
    least = min(int(exponents.min()), 53)
    significands = np.ldexp(fractions, 53).astype(np.int64).astype(object)
    return significands << (exponents - least).astype(object), 1 << 53 - least


def _take_in(support: ObjectArray, point: ObjectArray) -> _Ball:
    """The least sphere of a support and a point outside its sphere, which must lie on the new."""
    balls = (
        _ball_on(np.concatenate([point, support[list(rows)]]))
        for count in (1, 2, 3)
        for rows in itertools.combinations(range(len(support)), count)
    )
    return next(ball for ball in balls if ball and ball.excess(support).max() <= 0)


def _ball_on(support: ObjectArray) -> _Ball | None:
    """The sphere through the points whose centre is in their hull, if any, by Cramer's rule."""
    steps = support[1:] - support[0]
    gram = (steps @ steps.T).tolist()
    squares = [row[at] for at, row in enumerate(gram)]
    shares = [_determinant([*gram[:at], squares, *gram[at + 1 :]]) for at in range(len(gram))]
    weight = 2 * _determinant(gram)
    if not weight or min(shares) < 0 or sum(shares) > weight:
        return None
    offset = np.array(shares, object) @ steps
    return _Ball(support, support[0] * weight + offset, weight, (offset**2).sum())


def _determinant(rows: list[list[int]]) -> int:
    if len(rows) == 1:
        return rows[0][0]
    minors = (
        _determinant([row[:at] + row[at + 1 :] for row in rows[1:]]) for at in range(len(rows))
    )
    return sum((-1) ** at * rows[0][at] * minor for at, minor in enumerate(minors))


def _radius_about(center: FloatArray, points: FloatArray) -> float:
    """A radius that covers the points: exactly, and as a caller's floats measure them."""
    with np.errstate(over="ignore"):
        steps = points - center
        distances = np.hypot(np.hypot(steps[:, 0], steps[:, 1]), steps[:, 2])
        radius, norm = float(distances.max()), float(np.linalg.norm(steps, axis=1).max())
    whole, unit = _as_integers(
        np.vstack([center, points[distances >= radius * (1 - _DOUBT) - 2e-323]])
    )
    farthest = ((whole[1:] - whole[0]) ** 2).sum(axis=1).max()
    if norm <= radius * (1 + _DOUBT):  # Else the squares overflowed or underflowed.
        radius = max(radius, norm)
    while radius < math.inf:
        top, bottom = radius.as_integer_ratio()
        if (top * unit) ** 2 >= farthest * bottom**2:
            break
        radius = math.nextafter(radius, math.inf)
    return radius
