"""The fixes of a table, kept on disk until the last row has shown whether they are in order."""

import tempfile
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from ringfence.core.arrays import BoolArray
from ringfence.jobs.group_keys import encode_labels
from ringfence.jobs.stream import BATCH_ROWS
from ringfence.plane.motion.stays import Fixes, order_by

_IN_MEMORY = 2**25  # Bytes. A million fixes never touch the disk.
_TYPES: tuple[Any, ...] = (np.int64, np.int64, np.float64, np.float64)
_NO_TIME = np.iinfo(np.int64).min

# Some tracks' ids, a row each, and fixes that are numbered by those rows.
Labelled = tuple[pa.Table, Fixes]


class FixLog:
    """Batches of fixes, each sorted by track and time. Tracks are numbered as they first appear."""

    def __init__(self, labels: pa.Table, parts: Iterable[Labelled]) -> None:
        self.labels, self.in_order = labels, True
        #: Rows with a place but no time, those with no id, and failed fixes.
        self.timeless = self.nameless = self.failed = 0
        self._sizes: list[int] = []
        self._latest = np.empty(0, np.int64)
        self._memory: list[Fixes] = []
        self._file: Any = None
        waiting, rows = [], 0
        for part in parts:
            waiting.append(part)
            rows += len(part[1].x)
            if rows >= len(self.labels):  # Numbering takes time for each known track too.
                self._write(waiting)
                waiting, rows = [], 0
        self._write(waiting)

    @property
    def tracks(self) -> int:
        return len(self._latest)

    def __len__(self) -> int:
        return sum(self._sizes)

    def batches(self) -> Iterator[Fixes]:
        yield from self._memory
        place = 0
        for size in self._sizes[len(self._memory) :]:
            self._file.seek(place)
            columns = [np.frombuffer(self._file.read(8 * size), kind) for kind in _TYPES]
            place += 32 * size
            yield Fixes(*columns)

    def by_time(self) -> Iterator[Fixes]:
        """Batches in which each track runs forwards. Unless the rows did, this holds them all."""
        if self.in_order:
            yield from self.batches()
            return
        fixes = in_track_order(Fixes.join(list(self.batches())), self.tracks)
        for start in range(0, len(fixes.x), BATCH_ROWS):
            yield fixes.take(slice(start, start + BATCH_ROWS))

    def _write(self, parts: list[Labelled]) -> None:
        if not parts:
            return
        fixes = self._numbered(parts)
        more = (len(self.labels) if self.labels.num_columns else 1) - self.tracks
        self._latest = np.append(self._latest, np.full(more, _NO_TIME))
        if not len(fixes.x):
            return
        fixes = in_track_order(fixes, self.tracks)
        heads, tails = fixes.track_ends()
        self.in_order &= bool((fixes.times[heads] >= self._latest[fixes.tracks[heads]]).all())
        self._latest[fixes.tracks[tails]] = fixes.times[tails]
        self._sizes.append(len(fixes.x))
        if self._file is None and 32 * len(self) <= _IN_MEMORY:
            self._memory.append(fixes)
            return
        if self._file is None:
            self._file = tempfile.TemporaryFile(prefix="ringfence-")  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        self._file.writelines(np.ascontiguousarray(column).data for column in fixes)

    def _numbered(self, parts: list[Labelled]) -> Fixes:
        if not self.labels.num_columns:
            return Fixes.join([fixes for _, fixes in parts])
        tables = [self.labels, *(labels for labels, _ in parts)]
        together = pa.concat_tables(tables, promote_options="permissive")
        self.labels, numbers = encode_labels(together, len(together))
        _, *own = np.split(numbers, np.cumsum([len(table) for table in tables[:-1]]))
        pairs = zip(own, parts, strict=True)
        return Fixes.join([f._replace(tracks=new[f.tracks]) for new, (_, f) in pairs])

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_memory": list(self.batches()), "_file": None}


def merge_logs(labels: pa.Table, logs: Iterable[FixLog]) -> FixLog:
    """One log of several, in their order. `labels` is an empty table of the ids."""
    skipped = np.zeros(2, np.int64)

    def parts() -> Iterator[Labelled]:
        for log in logs:
            skipped[:] += log.timeless, log.nameless
            yield log.labels, Fixes.join([])  # The order of first appearance.
            for fixes in log.batches():
                heads, tails = fixes.track_ends()
                own = log.labels.take(fixes.tracks[heads]) if labels.num_columns else labels
                yield own, fixes._replace(tracks=np.arange(len(heads)).repeat(tails - heads + 1))

    merged = FixLog(labels, parts())
    merged.timeless, merged.nameless = skipped.tolist()
    return merged


def in_track_order(fixes: Fixes, tracks: int) -> Fixes:
    """Sorted by track and time. Fixes at one time keep their order."""
    if (fixes.tracks[1:] < fixes.tracks[:-1]).any():
        fixes = fixes.take(order_by(fixes.tracks, tracks))
    if not _steps_back(fixes).any():
        return fixes
    order = np.argsort(fixes.times, kind="stable")
    return fixes.take(order[order_by(fixes.tracks[order], tracks)])


def _steps_back(fixes: Fixes) -> BoolArray:
    return (fixes.times[1:] < fixes.times[:-1]) & (fixes.tracks[1:] == fixes.tracks[:-1])
