"""Running a job over a table's batches: in order, on several threads, in bounded memory."""

import contextlib
import itertools
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from ringfence.coordinates.resolve import Batch
from ringfence.core.pipeline import MOST_WORKERS, in_order
from ringfence.errors import InputError, Part
from ringfence.formats.source import LazyBatch, Source
from ringfence.jobs.report import Report
from ringfence.jobs.sample import PointSample

Result = TypeVar("Result")

BATCH_ROWS = 2**17
_BATCH_BYTES = 2**25
_PREVIEW_BYTES = 3 * 2**24  # More gains a little time, and costs twice its size in peak memory.
_LEAST_BACKLOG = 2**16


class RowError(InputError):
    """A complaint about one row of a batch. `Run` knows that row's number in the file."""

    def __init__(self, row: int, *complaint: Part) -> None:
        super().__init__(*complaint)
        self.row = row


@dataclass
class Run:
    """One pass over a table. `report` grows as the results are taken."""

    threads: int = 1
    samples: bool = False  # Whether to keep a sample of the points, for drawing.
    progress: Callable[[int, float | None], None] = lambda rows, share: None
    # Says at once, and not in the report, why the work may take much memory.
    announce: Callable[[str], None] = lambda message: None
    report: Report = field(default_factory=Report)

    def map(
        self,
        work: Callable[[Batch, Report], Result],
        source: Source,
        *,
        keep: Sequence[str] | None = None,
        added_row_bytes: int = 0,
    ) -> Generator[Result, None, None]:
        """Call `work` on each batch, with an empty report for it to fill.

        A caller that stops early must close this before the source, which a thread is reading.
        """

        def process(piece: LazyBatch) -> tuple[Result, Report]:
            report = Report(sample=PointSample() if self.samples else None)
            return work(piece.load(), report), report

        # More workers hold more batches at once, so each gets a smaller one.
        rows = batch_rows(added_row_bytes * max(min(self.threads, MOST_WORKERS), 2) // 2)
        file, before = "", 0
        for piece, outcome in in_order(process, source.pieces(rows, keep), self.threads):
            if piece.file != file:
                file, before = piece.file, 0
            try:
                result, report = outcome()
            except RowError as error:
                numbered = InputError(f"row {before + error.row + 1} ", *error.parts)
                raise (numbered.about(file) if file else numbered) from None
            report.locate(file, before)
            before += report.rows
            self.report.merge(report)
            self.progress(self.report.rows, piece.progress)
            yield result
        self.report.add(source.notes)


class Preview:
    """A look at the first batches of a table that can be read only once.

    The batches that were looked at are kept, up to a limit, and `source` gives them again.
    """

    def __init__(self, source: Source, keep: Sequence[str] | None) -> None:
        self.layout, self.keep, self._source = source.layout, keep, source
        # A file that can be read again may turn out to be copied, with no need of its other cells.
        self._read = [] if keep is None and source.stored else keep
        self._rest: Iterator[LazyBatch] | None = None
        self._loaded: deque[LazyBatch] = deque()
        self._bytes = 0
        self._error: Exception | None = None
        self._is_over = False
        self._lock = threading.Lock()

    def batches(self) -> Iterator[Batch]:
        """The first batches, each read only when it is asked for."""
        for number in itertools.count():
            if not self._load(number):
                break
            yield self._loaded[number].load()
        if self._error:
            raise self._error

    @contextlib.contextmanager
    def reading_ahead(self) -> Iterator[None]:
        """Have another thread load batches, until `source` is read."""
        if self._source.rows < 4 * BATCH_ROWS:  # A pipe, which may block, tells no rows.
            yield
            return
        with ThreadPoolExecutor(1) as reader:
            reader.submit(all, map(self._load, itertools.count()))
            try:
                yield
            finally:
                self._is_over = True

    def source(self) -> Source:
        """The whole table. Reading it ends the preview."""
        return self._source._replace(pieces=self._pieces)

    def _load(self, number: int) -> bool:
        """Whether the preview has the batch with this number, which is at most the next one."""
        with self._lock:
            if number < len(self._loaded):
                return not self._is_over
            if self._is_over or self._error or self._bytes >= _PREVIEW_BYTES:
                return False
            try:
                self._rest = self._rest or self._source.pieces(BATCH_ROWS, self._read)
                if (piece := next(self._rest, None)) is None:
                    return False
                batch = piece.load()
            except Exception as error:
                self._error = error
                return False
            self._loaded.append(piece._replace(load=partial(Batch, *batch)))
            self._bytes += batch.table.nbytes + 2 * batch.x.nbytes
            return True

    def _pieces(self, rows: int, keep: Sequence[str] | None) -> Iterator[LazyBatch]:
        self._is_over = True
        with self._lock:  # Wait for a batch that is being loaded.
            rest = iter(()) if self._error else self._rest
        if rest is None or self._read not in (self.keep, keep):
            self._loaded.clear()
            yield from self._source.pieces(rows, keep)
            return
        loaded = (self._loaded.popleft() for _ in range(len(self._loaded)))
        for piece in itertools.chain(loaded, rest):
            fits = (piece.most_rows or BATCH_ROWS) <= 2 * rows
            yield from [piece] if fits else _cut(piece, rows)
        if self._error:  # Only now, so that a fault in an earlier row is the one that is told.
            raise self._error


def _cut(piece: LazyBatch, rows: int) -> Iterator[LazyBatch]:
    table, x, y, shapes = piece.load()
    size = -(-len(x) // -(-len(x) // rows)) if len(x) else 1  # Even shares.
    for part in (slice(start, start + size) for start in range(0, len(x), size)):
        own_shapes = None if shapes is None else shapes[part]
        yield piece._replace(load=partial(Batch, table[part], x[part], y[part], own_shapes))


def merged_in_order(
    parts: Iterable[Result], merge: Callable[[list[Result]], Result], size: Callable[[Result], int]
) -> Result | None:
    """All the parts as one, if there are any.

    Parts wait until they are as large as the total so far, so that time is linear in their sizes.
    """
    waiting, backlog = [], 0
    for part in parts:
        waiting.append(part)
        backlog += size(part)
        if backlog > 2 * size(waiting[0]) + _LEAST_BACKLOG:
            waiting = [merge(waiting)]
            backlog = size(waiting[0])
    return merge(waiting) if len(waiting) > 1 else next(iter(waiting), None)


def threads_for(rows: int, threads: int) -> int:
    """For a table in memory. One batch is done sooner than threads are started."""
    return 1 if rows <= BATCH_ROWS // 2 else threads


def batch_rows(added_row_bytes: int) -> int:
    """How many rows to take at once, if each will grow by so much."""
    return min(BATCH_ROWS, _BATCH_BYTES // (added_row_bytes + 1) + 1)
