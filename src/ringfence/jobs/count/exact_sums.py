"""Sums by cell with no rounding until the end, so that the order of the rows cannot matter.

A value is split into signed digits of 26 bits. Sums of digits are integers, and merge by adding.
This is a long accumulator (Kulisch, "Computer Arithmetic and Validity", 2008) that stores only the
places in use.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ringfence.cells.integers import Integers
from ringfence.core.arrays import FloatArray, IntArray, ObjectArray

# `bincount` adds in float64, which holds 2**27 such digits exactly. An int64 holds 2**37.
_BITS = 26
_OVERFLOW = 2**1024 - 2**970  # The least that rounds to infinity.


class ExactSums(NamedTuple):
    """Cell `i` holds the sum over places of `digits[place][i] * 2 ** (26 * place)`.

    >>> ExactSums.of(np.array([1e30, 0.5, -1e30]), np.array([0, 0, 0]), 1).floats()
    array([0.5])
    """

    digits: dict[int, IntArray]
    size: int

    @classmethod
    def of(cls, values: FloatArray | Integers, cells: IntArray, size: int) -> "ExactSums":
        """The sums of one batch of finite floats or of integers."""
        split = _float_digits if values.dtype.kind == "f" else _integer_digits
        sums = {at: np.bincount(cells, each, size).astype(np.int64) for at, each in split(values)}
        return cls(sums, size)

    @classmethod
    def merged(
        cls, parts: Sequence["ExactSums"], cells: Sequence[IntArray], size: int
    ) -> "ExactSums":
        """The sum of the parts, each of which has its `cells` in the result."""
        places = {place for part in parts for place in part.digits}
        digits = {place: np.zeros(size, np.int64) for place in places}
        for part, targets in zip(parts, cells, strict=True):
            for place, sums in part.digits.items():
                np.add.at(digits[place], targets, sums)
        return cls(digits, size)

    def floats(self, divisors: IntArray | None = None) -> FloatArray:
        """The sums, or their quotients by positive numbers, correctly rounded."""
        above, shift = self._scaled()
        below = (np.ones(self.size, int) if divisors is None else divisors).astype(object) << shift
        fits = np.abs(above) < below * _OVERFLOW if max(self.digits, default=0) > 36 else True
        quotients = (np.where(fits, above, 0) / below).astype(np.float64)
        return np.where(fits, quotients, np.where(above > 0, np.inf, -np.inf))

    def integers(self) -> ObjectArray:
        """The sums of whole numbers, as Python's integers."""
        above, shift = self._scaled()
        return above >> shift

    def _scaled(self) -> tuple[ObjectArray, int]:
        """The sums as integers, and by how many bits they were shifted to be so."""
        lowest, total = min([0, *self.digits]), np.zeros(self.size, object)
        for place, sums in self.digits.items():
            total += sums.astype(object) << _BITS * (place - lowest)
        return total, -_BITS * lowest


def _float_digits(values: np.ndarray) -> Iterator[tuple[int, FloatArray]]:
    rest = values.astype(np.float64)
    while largest := max(rest.max(initial=0), -rest.min(initial=0)):
        place = (int(np.frexp(largest)[1]) - 1) // _BITS
        with np.errstate(under="ignore"):  # What underflows is less than one digit.
            digits = np.trunc(np.ldexp(rest, -_BITS * place))
            rest -= np.ldexp(digits, _BITS * place)
        yield place, digits


def _integer_digits(values: np.ndarray) -> Iterator[tuple[int, FloatArray]]:
    """The highest digit carries the sign."""
    place, limit = 0, 1 << _BITS
    while int(values.max(initial=0)) >= limit or int(values.min(initial=0)) < -limit:
        yield place, (values & (limit - 1)).astype(np.float64)
        place, values = place + 1, values >> _BITS
    yield place, values.astype(np.float64)
