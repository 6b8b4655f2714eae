"""The fixes of a table, kept on disk until the last row has shown whether they are in order."""

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ringfence.formats.spool import Spool
from ringfence.jobs.group_keys import encode_labels
from ringfence.jobs.stream import BATCH_ROWS
from ringfence.plane.motion.fixes import Fixes, TrackRuns, durations

_IN_MEMORY = 2**25  # Bytes. A million fixes never touch the disk.


class Labelled(NamedTuple):
    """Some tracks' ids, a row each, and fixes that are numbered by those rows."""

    labels: pa.Table
    fixes: Fixes
    #: How many other rows have a place but no time, and how many have no id.
    timeless: int = 0
    nameless: int = 0


class FixLog:
    """Batches of fixes, each sorted by track. Tracks are numbered as they first appear.

    Until `sort`, each track's fixes are in the rows' order.
    """

    _batches: Spool[Fixes]
    _size: int

    def __init__(self, labels: pa.Table, parts: Iterable[Labelled]) -> None:
        self.labels = labels
        self.timeless = self.nameless = 0
        self._clear()
        waiting, rows = [], 0
        for part in parts:
            waiting.append(part)
            rows += len(part.fixes.x)
            self.timeless += part.timeless
            self.nameless += part.nameless
            if rows >= len(self.labels):  # Numbering takes time for each known track too.
                self._write(waiting)
                waiting, rows = [], 0
        self._write(waiting)

    @property
    def tracks(self) -> int:
        return len(self.labels) if self.labels.num_columns else min(self._size, 1)

    def __len__(self) -> int:
        return self._size

    def batches(self) -> Iterator[Fixes]:
        return iter(self._batches)

    def parts(self) -> Iterator[Labelled]:
        """All of it, for another log to take in. First come the ids, in their order."""
        yield Labelled(self.labels, Fixes.join([]), self.timeless, self.nameless)
        for fixes in self.batches():
            runs = TrackRuns(fixes)
            own = self.labels.take(runs.tracks) if self.labels.num_columns else self.labels
            tracks = np.arange(len(runs.sizes)).repeat(runs.sizes)
            yield Labelled(own, fixes._replace(tracks=tracks))

    def rewrite(self, change: Callable[[Fixes], Fixes]) -> None:
        """Put each batch through `change`, in order."""
        batches = self.batches()
        self._clear()
        for fixes in batches:
            self._append(change(fixes))

    def sort(self, announce: Callable[[], None]) -> None:
        """Make each track run forwards through the batches. If it is not enough to sort each batch,
        `announce` that this takes memory for all the fixes at once."""
        tracks = self.tracks
        if self._runs_forwards():
            return
        self.rewrite(lambda fixes: fixes.by_track_and_time(tracks))
        if not self._runs_forwards():
            announce()
            fixes = Fixes.join(list(self._batches)).by_track_and_time(tracks)
            starts = range(0, self._size, BATCH_ROWS)
            batches = (fixes.take(slice(start, start + BATCH_ROWS)) for start in starts)
            self._batches = Spool(batches, memory=sys.maxsize)

    def _runs_forwards(self) -> bool:
        return all(spans.min() >= 0 for _, spans in durations(self.batches(), self.tracks))

    def _clear(self) -> None:
        self._batches = Spool(memory=_IN_MEMORY)
        #: The least and the greatest time, or 0 if there is no fix.
        self._size = self.earliest = self.latest = 0

    def _append(self, fixes: Fixes) -> None:
        if not len(fixes.x):
            return
        ends = [fixes.times.min(), fixes.times.max()]
        ends += [self.earliest, self.latest] if self._size else []
        self.earliest, self.latest = int(min(ends)), int(max(ends))
        self._size += len(fixes.x)
        self._batches.append(fixes)

    def _write(self, parts: list[Labelled]) -> None:
        if parts:
            self._append(self._numbered(parts).by_track(self.tracks))

    def _numbered(self, parts: list[Labelled]) -> Fixes:
        if not self.labels.num_columns:
            return Fixes.join([part.fixes for part in parts])
        tables = [self.labels, *(part.labels for part in parts)]
        together = pa.concat_tables(tables, promote_options="permissive")
        self.labels, numbers = encode_labels(together, len(together))
        _, *own = np.split(numbers, np.cumsum([len(table) for table in tables[:-1]]))
        pairs = zip(own, (part.fixes for part in parts), strict=True)
        return Fixes.join([f._replace(tracks=new[f.tracks]) for new, f in pairs])
