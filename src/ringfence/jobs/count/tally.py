"""Counts, sums and extremes for each zone and group, in a form that merges in any order."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ringfence.cells.columns import INT128, TICKS_A_SECOND, UINT128, Integers, from_integers
from ringfence.core.arrays import BoolArray, FloatArray, IntArray, ObjectArray
from ringfence.errors import InputError
from ringfence.jobs.group_keys import encode_labels
from ringfence.jobs.stream import merged_in_order

# `bincount` adds in float64, which holds 2**27 such digits exactly. An int64 holds 2**37.
_BITS = 26
_OVERFLOW = 2**1024 - 2**970  # The least that rounds to infinity.

_CELLS_A_PART = 400  # What merging a part costs beyond its cells.
_EXTREMES = {"min": np.minimum, "max": np.maximum}
# A mean of decimals has six more places than they have, unless that would make over 18.
_MORE_PLACES, _MOST_PLACES = 6, 18

Values = FloatArray | Integers


class ExactSums(NamedTuple):
    """Sums by cell with no rounding until the end, so that the order of the rows cannot matter.

    A value is split into signed digits of 26 bits, whose sums are integers and merge by adding.
    Cell `i` holds the sum over places of `digits[place][i] * 2 ** (26 * place)`. This is a long
    accumulator (Kulisch, "Computer Arithmetic and Validity", 2008) with only the places in use.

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


class ColumnTally(NamedTuple):
    """One column's values, by cell. All but floats are whole numbers of the unit of `kind`.

    Where rows are apportioned, `sums` are of each value as a plain number times its row's share,
    and `shares` are the sums of those shares.
    """

    counts: IntArray
    sums: ExactSums
    extremes: dict[str, Values]
    kind: pa.DataType
    shares: ExactSums | None = None

    @classmethod
    def of(
        cls,
        values: Values,
        cells: IntArray,
        size: int,
        wanted: Collection[str],
        kind: pa.DataType,
        shares: FloatArray | None = None,
    ) -> "ColumnTally":
        ends = {name: _extremes(name, values, cells, size) for name in _EXTREMES if name in wanted}
        tally = cls(np.bincount(cells, minlength=size), ExactSums({}, size), ends, kind)
        if "sum" not in wanted and "mean" not in wanted:
            return tally
        if shares is not None:
            values = values.astype(np.float64) / float(_units_in_one(kind)) * shares
            tally = tally._replace(shares=ExactSums.of(shares, cells, size))
        return tally._replace(sums=ExactSums.of(values, cells, size))

    @classmethod
    def merged(
        cls, parts: Sequence["ColumnTally"], cells: Sequence[IntArray], size: int
    ) -> "ColumnTally":
        kind = _common_type([part.kind for part in parts])
        parts = [part._rescaled(kind) for part in parts]
        every, counts = np.concatenate(cells), np.concatenate([part.counts for part in parts])
        ends = {
            name: np.concatenate(_filled([part.extremes[name][part.counts > 0] for part in parts]))
            for name in parts[0].extremes
        }
        return cls(
            _added(counts, every, size),
            ExactSums.merged([part.sums for part in parts], cells, size),
            {name: _extremes(name, each, every[counts > 0], size) for name, each in ends.items()},
            kind,
            _merged_shares([part.shares for part in parts], cells, size),
        )

    def statistic(self, name: str) -> pa.Array:
        """A cell with no values has a sum of 0, and no mean, minimum or maximum."""
        kind, empty = _result_type(name, self.kind), self.counts == 0
        counts, missing = np.maximum(self.counts, 1), None if name == "sum" else empty
        if name in _EXTREMES:
            values = np.where(empty, 0, self.extremes[name]) + 0  # So that -0.0 and 0.0 are one.
        elif self.shares is not None:
            divisors = np.where(empty, 1, self.shares.floats()) if name == "mean" else 1
            kind, values = pa.float64(), self.sums.floats() / divisors
        elif kind == pa.float64():
            values = self.sums.floats(counts if name == "mean" else None)
        elif name == "sum":
            values = self.sums.integers()
            if kind == pa.int64() and ((values < -(2**63)) | (values >= 2**63)).any():
                kind = pa.decimal128(38)
        else:
            finer = _units_in_one(kind) // _units_in_one(self.kind)
            values = _rounded_quotients(self.sums.integers() * finer, counts)
        if kind == pa.float64():
            return pa.array(values.astype(np.float64), mask=missing)
        try:
            return from_integers(values, kind, missing)
        except OverflowError:
            raise InputError(f"a {name} is too large for its type, {kind}") from None

    def _rescaled(self, kind: pa.DataType) -> "ColumnTally":
        """In a finer unit. Each partition of Python's decimals has its own number of places."""
        if kind == self.kind or not self.counts.any():
            return self
        finer, rest = divmod(_units_in_one(kind), _units_in_one(self.kind))
        if rest:
            raise InputError(f"a column holds {self.kind} in some rows and {kind} in others")
        if finer == 1:
            return self
        size, sums = len(self.counts), self.sums
        if self.shares is None:
            sums = ExactSums.of(sums.integers() * finer, np.arange(size), size)
        ends = {name: values.astype(object) * finer for name, values in self.extremes.items()}
        return self._replace(sums=sums, extremes=ends, kind=kind)


class Skipped(NamedTuple):
    """How many of a column's cells could not be read, and the first that was not just empty."""

    cells: int = 0
    example: str | None = None

    def followed_by(self, later: "Skipped") -> "Skipped":
        return Skipped(self.cells + later.cells, self.example or later.example)


class Tally(NamedTuple):
    """One cell for each row of `keys`, which has a zone's number and then the group's labels."""

    keys: pa.Table
    counts: IntArray
    columns: Sequence[ColumnTally] = ()
    skipped: Sequence[Skipped] = ()
    #: Where rows are apportioned, the sums of their shares.
    shares: ExactSums | None = None

    @property
    def zones(self) -> IntArray:
        return self.keys.column(0).to_numpy()

    def by_zone(self, chosen: BoolArray) -> "Tally":
        """One cell for each chosen zone, in order, with all its groups together."""
        keys = pa.table({"zone": np.flatnonzero(chosen)})
        return _gathered([self], keys, (np.cumsum(chosen) - 1)[self.zones])


def merge_tallies(parts: Iterable[Tally]) -> Tally | None:
    return merged_in_order(parts, _merged, lambda part: len(part.counts) + _CELLS_A_PART)


def _merged(parts: Sequence[Tally]) -> Tally:
    keys = pa.concat_tables([part.keys for part in parts], promote_options="permissive")
    return _gathered(parts, *encode_labels(keys, len(keys)))


def _gathered(parts: Sequence[Tally], keys: pa.Table, targets: IntArray) -> Tally:
    """The parts' cells, one after another, added to their `targets` among the `keys`."""
    size = len(keys)
    cells = np.split(targets, np.cumsum([len(part.counts) for part in parts])[:-1])
    columns = zip(*(part.columns for part in parts), strict=True)
    skipped = parts[0].skipped
    for part in parts[1:]:
        skipped = list(map(Skipped.followed_by, skipped, part.skipped))
    counts = _added(np.concatenate([part.counts for part in parts]), targets, size)
    merged = [ColumnTally.merged(each, cells, size) for each in columns]
    shares = _merged_shares([part.shares for part in parts], cells, size)
    return Tally(keys, counts, merged, skipped, shares)


def _merged_shares(
    parts: Sequence[ExactSums | None], cells: Sequence[IntArray], size: int
) -> ExactSums | None:
    """Either every part has shares, or none has."""
    shares = [part for part in parts if part is not None]
    return ExactSums.merged(shares, cells, size) if shares else None


def _added(values: IntArray, cells: IntArray, size: int) -> IntArray:
    totals = np.zeros(size, np.int64)
    np.add.at(totals, cells, values)
    return totals


def _extremes(name: str, values: np.ndarray, cells: IntArray, size: int) -> Values:
    ends = np.zeros(size, values.dtype)
    ends[cells] = values  # Any of a cell's own values will do to start from.
    _EXTREMES[name].at(ends, cells, values)
    return ends


def _filled(arrays: list[Values]) -> list[Values]:
    """An empty array's type must not make NumPy turn the others' integers into floats."""
    return [array for array in arrays if len(array)] or arrays[:1]


def _common_type(kinds: Sequence[pa.DataType]) -> pa.DataType:
    schemas = [pa.schema({"": kind}) for kind in dict.fromkeys(kinds)]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        listed = " and ".join(str(schema.types[0]) for schema in schemas)
        raise InputError(f"a column holds {listed} in different rows") from None


def _result_type(statistic: str, kind: pa.DataType) -> pa.DataType:
    """It depends on no value, since a lazy engine must be told it before the work."""
    is_integer = pa.types.is_integer(kind) or kind in (INT128, UINT128)
    if pa.types.is_null(kind) or (is_integer and statistic == "mean"):
        return pa.float64()
    if statistic in _EXTREMES or kind in (INT128, UINT128):
        return kind
    if pa.types.is_decimal(kind):
        scale = kind.scale
        if statistic == "mean":
            scale = max(scale, min(scale + _MORE_PLACES, _MOST_PLACES))
        return pa.decimal256(76, scale) if kind.bit_width == 256 else pa.decimal128(38, scale)
    if pa.types.is_duration(kind) and statistic == "mean" and kind.unit != "ns":
        return pa.duration("us")
    return pa.int64() if is_integer else kind


def _units_in_one(kind: pa.DataType) -> Fraction:
    """How many of the type's stored units make 1, or one second."""
    if pa.types.is_decimal(kind):
        return Fraction(10) ** kind.scale
    return Fraction(TICKS_A_SECOND[kind.unit] if hasattr(kind, "unit") else 1)


def _rounded_quotients(dividends: ObjectArray, divisors: IntArray) -> ObjectArray:
    """To the nearest integer, with ties to the even one."""
    below = divisors.astype(object)
    quotients, twice_rest = dividends // below, 2 * (dividends % below)
    return quotients + ((twice_rest > below) | (twice_rest == below) & (quotients % 2 == 1))
