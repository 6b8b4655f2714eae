"""Counts, sums and extremes for each zone and group, in a form that merges in any order."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ringfence.core.arrays import BoolArray, IntArray
from ringfence.jobs.count.exact_sums import ExactSums
from ringfence.jobs.group_keys import encode_labels

_EXTREMES = {"min": np.minimum, "max": np.maximum}
_FEWEST_MERGED = 2**14


class ColumnTally(NamedTuple):
    """One column's numbers, by cell. `whole` says that they are all to be taken as integers."""

    counts: IntArray
    sums: ExactSums
    extremes: dict[str, NDArray[Any]]
    whole: bool

    @classmethod
    def of(
        cls, values: NDArray[Any], cells: IntArray, size: int, wanted: Collection[str], whole: bool
    ) -> "ColumnTally":
        is_summed = "sum" in wanted or "mean" in wanted
        sums = ExactSums.of(values, cells, size) if is_summed else ExactSums({}, size)
        ends = {name: _extremes(name, values, cells, size) for name in _EXTREMES if name in wanted}
        return cls(np.bincount(cells, minlength=size), sums, ends, whole)

    @classmethod
    def merged(
        cls, parts: Sequence["ColumnTally"], cells: Sequence[IntArray], size: int
    ) -> "ColumnTally":
        every, counts = np.concatenate(cells), np.concatenate([part.counts for part in parts])
        ends = {
            name: np.concatenate([part.extremes[name] for part in parts])[counts > 0]
            for name in parts[0].extremes
        }
        return cls(
            _added(counts, every, size),
            ExactSums.merged([part.sums for part in parts], cells, size),
            {name: _extremes(name, each, every[counts > 0], size) for name, each in ends.items()},
            all(part.whole for part in parts),
        )

    def statistic(self, name: str) -> pa.Array:
        """A cell with no numbers has a sum of 0, and no mean, minimum or maximum."""
        empty = self.counts == 0
        if name == "mean":
            return pa.array(self.sums.floats(np.maximum(self.counts, 1)), mask=empty)
        if name == "sum":
            return _integers(self.sums.integers()) if self.whole else pa.array(self.sums.floats())
        ends = np.where(empty, 0, self.extremes[name]) + 0  # So that -0.0 and 0.0 are one.
        is_text_of_integers = self.whole and ends.dtype.kind == "f"
        return pa.array(ends.astype(np.int64) if is_text_of_integers else ends, mask=empty)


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

    @property
    def zones(self) -> IntArray:
        return self.keys.column(0).to_numpy()

    def by_zone(self, chosen: BoolArray) -> "Tally":
        """One cell for each chosen zone, in order, with all its groups together."""
        keys = pa.table({"zone": np.flatnonzero(chosen)})
        return _gathered([self], keys, (np.cumsum(chosen) - 1)[self.zones])


def merge_tallies(parts: Iterable[Tally]) -> Tally:
    """Parts wait until they are as large as the total, so that time is linear in their cells."""
    waiting: list[Tally] = []
    cells = 0
    for part in parts:
        waiting.append(part)
        cells += len(part.counts) + 100
        if cells > 2 * len(waiting[0].counts) + _FEWEST_MERGED:
            waiting = [_merged(waiting)]
            cells = len(waiting[0].counts)
    return _merged(waiting)


def _merged(parts: Sequence[Tally]) -> Tally:
    if len(parts) == 1:
        return parts[0]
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
    return Tally(keys, counts, [ColumnTally.merged(each, cells, size) for each in columns], skipped)


def _added(values: IntArray, cells: IntArray, size: int) -> IntArray:
    totals = np.zeros(size, np.int64)
    np.add.at(totals, cells, values)
    return totals


def _extremes(name: str, values: NDArray[Any], cells: IntArray, size: int) -> NDArray[Any]:
    ends = np.zeros(size, values.dtype)
    ends[cells] = values  # Any of a cell's own values will do to start from.
    _EXTREMES[name].at(ends, cells, values)
    return ends


def _integers(sums: NDArray[Any]) -> pa.Array:
    try:
        return pa.array(sums.astype(np.int64))
    except OverflowError:
        return pa.array(sums, pa.decimal128(38))
