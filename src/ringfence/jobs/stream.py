"""Running a job over a table's batches: in order, on several threads, in bounded memory."""

import contextlib
import itertools
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np

from ringfence.coordinates.resolve import Batch
from ringfence.core.arrays import FloatArray
from ringfence.errors import InputError, InputWarning, Part
from ringfence.formats.results.result import Summary
from ringfence.formats.source import LazyBatch, Source
from ringfence.jobs.run_stats import Picture, RunStats

Result = TypeVar("Result")

BATCH_ROWS = 2**17
SAMPLE_POINTS = 10_000
_BATCH_BYTES = 2**25
_EARLY_BYTES = 3 * 2**24  # More gains a little time, and costs twice its size in peak memory.
_MOST_WORKERS = 6  # One reader and one writer keep no more busy, and each holds a batch.


class RowError(InputError):
    """A complaint about one row of a batch. `Run` knows that row's number in the file."""

    def __init__(self, row: int, *complaint: Part) -> None:
        super().__init__(*complaint)
        self.row = row


@dataclass
class Run:
    """One pass over a table. `stats` grows as the results are taken."""

    threads: int = 1
    new_picture: Callable[[], Picture] | None = None
    on_progress: Callable[[int, float | None], None] | None = None
    stats: RunStats = field(default_factory=RunStats)

    def map(
        self,
        work: Callable[[Batch, RunStats], Result],
        source: Source,
        *,
        keep: Sequence[str] | None = None,
        added_row_bytes: int = 0,
    ) -> Generator[Result, None, None]:
        """Call `work` on each batch, with empty stats for it to fill.

        A caller that stops early must close this before the source, which a thread is reading.
        """

        def process(piece: LazyBatch) -> tuple[Result, RunStats]:
            stats = RunStats(picture=self.new_picture() if self.new_picture else None)
            return work(piece.load(), stats), stats

        # More workers hold more batches at once, so each gets a smaller one.
        rows = batch_rows(added_row_bytes * max(min(self.threads, _MOST_WORKERS), 2) // 2)
        file, before = "", 0
        for piece, outcome in _in_order(process, source.pieces(rows, keep), self.threads):
            if piece.file != file:
                file, before = piece.file, 0
            try:
                result, stats = outcome()
            except RowError as error:
                numbered = InputError(f"row {before + error.row + 1} ", *error.parts)
                raise (numbered.about(file) if file else numbered) from None
            stats.examples = [e._replace(file=file, row=before + e.row) for e in stats.examples]
            before += stats.rows
            self.absorb(stats, piece.progress)
            yield result
        self.stats.add_notes(source.notes)

    def absorb(self, stats: RunStats, progress: float | None) -> None:
        self.stats.merge(stats)
        if self.on_progress:
            self.on_progress(self.stats.rows, progress)


class Job(Protocol[Result]):
    """A job that sums a table up. What it finds merges across batches, threads and machines."""

    @property
    def keep(self) -> Sequence[str]:
        """The columns that it reads, besides the coordinates."""

    def gather(self, source: Source, run: Run) -> Result: ...

    def merge(self, parts: Iterable[Result]) -> Result: ...

    def summary(self, found: Result, stats: RunStats) -> Summary:
        """The finished table. What only the whole can show is added to `stats`."""

    def warnings(self, stats: RunStats, found: Result) -> list[InputWarning]: ...


def first_points(
    source: Source, *, keep: Sequence[str] | None
) -> tuple[FloatArray, FloatArray, Source]:
    """A sample from the start of a table, and a source that still has all the rows."""
    pieces, taken = source.pieces(BATCH_ROWS // 2, keep), []
    x, y, size = np.empty(0), np.empty(0), 0
    while len(x) < SAMPLE_POINTS and size < _BATCH_BYTES and (piece := next(pieces, None)):
        batch = piece.load()
        taken.append(piece._replace(load=partial(Batch, *batch)))
        usable = np.flatnonzero(np.isfinite(batch.x))[: SAMPLE_POINTS - len(x)]
        x, y = np.append(x, batch.x[usable]), np.append(y, batch.y[usable])
        size += batch.table.nbytes
    return x, y, source._replace(pieces=lambda *_: itertools.chain(taken, pieces))


@contextlib.contextmanager
def reading_early(source: Source, threads: int) -> Iterator[Source]:
    """The same table, whose first batches another thread loads until they are asked for.

    That gives an idle core work while the map is read and indexed. All columns are kept.
    """
    if threads == 1 or source.rows < 4 * BATCH_ROWS:  # A pipe, which may block, tells no rows.
        yield source
        return
    rest, wanted = source.pieces(BATCH_ROWS, None), threading.Event()
    loaded: deque[LazyBatch] = deque()

    def read() -> None:
        size = 0
        while size < _EARLY_BYTES and not wanted.is_set() and (piece := next(rest, None)):
            batch = piece.load()
            loaded.append(piece._replace(load=partial(Batch, *batch)))
            size += batch.table.get_total_buffer_size() + 2 * batch.x.nbytes

    def pieces(rows: int, keep: Sequence[str] | None) -> Iterator[LazyBatch]:
        wanted.set()
        error = reading.exception()
        early = (loaded.popleft() for _ in range(len(loaded)))
        for piece in early if error else itertools.chain(early, rest):
            fits = (piece.most_rows or BATCH_ROWS) <= 2 * rows
            yield from [piece] if fits else _cut(piece, rows)
        if error:  # Only now, so that a fault in an earlier row is the one that is told.
            raise error

    with ThreadPoolExecutor(1) as reader:
        reading = reader.submit(read)
        try:
            yield source._replace(pieces=pieces)
        finally:
            wanted.set()


def _cut(piece: LazyBatch, rows: int) -> Iterator[LazyBatch]:
    table, x, y = piece.load()
    size = -(-len(x) // -(-len(x) // rows)) if len(x) else 1  # Even shares.
    for part in (slice(start, start + size) for start in range(0, len(x), size)):
        yield piece._replace(load=partial(Batch, table[part], x[part], y[part]))


def batch_rows(added_row_bytes: int) -> int:
    """How many rows to take at once, if each will grow by so much."""
    return min(BATCH_ROWS, _BATCH_BYTES // (added_row_bytes + 1) + 1)


def _in_order(
    process: Callable[[LazyBatch], Result], pieces: Iterator[LazyBatch], threads: int
) -> Iterator[tuple[LazyBatch, Callable[[], Result]]]:
    """Reading, processing and the caller's writing overlap, a few pieces apart."""
    if threads == 1:
        yield from ((piece, partial(process, piece)) for piece in pieces)
        return
    count = min(threads, _MOST_WORKERS)
    with ThreadPoolExecutor(count) as workers, ThreadPoolExecutor(1) as reader:

        def read() -> tuple[LazyBatch, Callable[[], Result]] | None:
            piece = next(pieces, None)
            return None if piece is None else (piece, workers.submit(process, piece).result)

        ahead: deque[Future[Any]] = deque(reader.submit(read) for _ in range(count + 1))
        try:
            while started := ahead.popleft().result():
                ahead.append(reader.submit(read))
                yield started
        finally:
            for future in ahead:
                future.cancel()
