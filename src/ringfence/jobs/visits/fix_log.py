"""The fixes of a table, kept on disk until the last row has shown whether they are in order."""

import sys
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from ringfence.formats.spool import Spool
from ringfence.jobs.group_keys import encode_labels
from ringfence.jobs.stream import BATCH_ROWS
from ringfence.plane.motion.stays import Fixes

_IN_MEMORY = 2**25  # Bytes. A million fixes never touch the disk.
_NO_TIME = np.iinfo(np.int64).min

# Some tracks' ids, a row each, and fixes that are numbered by those rows.
Labelled = tuple[pa.Table, Fixes]


class FixLog:
    """Batches of fixes, each sorted by track and time. Tracks are numbered as they first appear."""

    def __init__(self, labels: pa.Table, parts: Iterable[Labelled]) -> None:
        self.labels, self.in_order = labels, True
        #: Rows with a place but no time, those with no id, and failed fixes.
        self.timeless = self.nameless = self.failed = 0
        self._latest = np.empty(0, np.int64)
        self._batches: Spool[Fixes] = Spool(memory=_IN_MEMORY)
        self._size = 0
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
        return self._size

    def batches(self) -> Iterator[Fixes]:
        return iter(self._batches)

    def sort(self) -> None:
        """Make each track run forwards through the batches. Unless it did, that takes memory for
        all the fixes at once."""
        if not self.in_order:
            fixes = Fixes.join(list(self._batches)).in_track_order(self.tracks)
            starts = range(0, self._size, BATCH_ROWS)
            batches = (fixes.take(slice(start, start + BATCH_ROWS)) for start in starts)
            self._batches, self.in_order = Spool(batches, memory=sys.maxsize), True

    def _write(self, parts: list[Labelled]) -> None:
        if not parts:
            return
        fixes = self._numbered(parts)
        more = (len(self.labels) if self.labels.num_columns else 1) - self.tracks
        self._latest = np.append(self._latest, np.full(more, _NO_TIME))
        if not len(fixes.x):
            return
        fixes = fixes.in_track_order(self.tracks)
        heads, tails = fixes.track_ends()
        self.in_order &= bool((fixes.times[heads] >= self._latest[fixes.tracks[heads]]).all())
        self._latest[fixes.tracks[tails]] = fixes.times[tails]
        self._size += len(fixes.x)
        self._batches.append(fixes)

    def _numbered(self, parts: list[Labelled]) -> Fixes:
        if not self.labels.num_columns:
            return Fixes.join([fixes for _, fixes in parts])
        tables = [self.labels, *(labels for labels, _ in parts)]
        together = pa.concat_tables(tables, promote_options="permissive")
        self.labels, numbers = encode_labels(together, len(together))
        _, *own = np.split(numbers, np.cumsum([len(table) for table in tables[:-1]]))
        pairs = zip(own, parts, strict=True)
        return Fixes.join([f._replace(tracks=new[f.tracks]) for new, (_, f) in pairs])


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
