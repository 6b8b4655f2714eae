"""A job as steps on the parts of a table, and what an engine must do to run them.

A part is a table in memory. The steps can be pickled, and any thread may call them.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, Protocol, TypeVar

from ringfence.cells.names import find_column
from ringfence.coordinates.resolve import PointSchema
from ringfence.engines.frames import Finished, as_laid_out, wrap
from ringfence.errors import InputError, InputWarning, Note, Option, counted, warn_all
from ringfence.formats.source import LazyBatch, Source, table_source
from ringfence.jobs.assign_zones import JobOptions
from ringfence.jobs.conversions import summary_table
from ringfence.jobs.hull_options import HullOptions
from ringfence.jobs.options import CountOptions
from ringfence.jobs.run_stats import RunStats
from ringfence.jobs.stream import BATCH_ROWS, Job, Run
from ringfence.jobs.tag import TagJob

Found = TypeVar("Found")
Options = JobOptions | HullOptions

_PARTITION = "a partition"


class Engine(Protocol):
    """A table that is read in parts. Its results are tables of the same kind."""

    def empty(self) -> Any:
        """A part with no rows, found without running the table's query."""

    def head(self, rows: int) -> Any:
        """A part with the first rows, which are still there to be read afterwards."""

    def tag(self, steps: "TagSteps") -> Any: ...

    def summarise(self, steps: "SummarySteps[Any]") -> Any: ...


class TagSteps:
    def __init__(self, job: TagJob, layout: PointSchema, threads: int) -> None:
        self._job, self._layout, self._threads = job, layout, threads

    def alone(self, part: Any, *, threaded: bool = False) -> Any:
        """One part, tagged with no knowledge of the others."""
        tagged, stats = self._tagged(part, _PARTITION, self._threads if threaded else 1)
        stats.notes = []  # They are about the whole table, and were told at the call.
        report(stats, stats.warnings(self._layout), stacklevel=1)
        return tagged

    def in_order(self, parts: Iterable[Any]) -> Iterator[Any]:
        """Every part of the table. The warnings come once, at the end."""
        total = RunStats()
        for part in parts:
            place = f"the batch from row {total.rows + 1:,}" if total.rows else ""
            tagged, stats = self._tagged(part, place, self._threads)
            stats.examples = [e._replace(file="", row=total.rows + e.row) for e in stats.examples]
            total.merge(stats)
            yield tagged
        total.notes, told = [], self._job.assigner.notes
        report(total, [w for w in self._job.warnings(total) if w not in told], stacklevel=2)

    def _tagged(self, part: Any, place: str, threads: int) -> tuple[Any, RunStats]:
        frame, used = wrap(part), used_columns(self._layout)
        table = as_laid_out(self._layout, {at: frame.column(at) for at in used})
        source = _placed(table_source(table, self._layout), place)
        run = Run(threads_for(source, threads))
        return frame.appended(*self._job.columns(source, run)), run.stats


class SummarySteps(Generic[Found]):
    """The parts given to `gather` hold only the table's columns at the positions in `used`."""

    def __init__(
        self, job: Job[Found], layout: PointSchema, options: Options, threads: int
    ) -> None:
        self._job, self._layout, self._options, self._threads = job, layout, options, threads
        self.used = used_columns(layout, job.keep)

    def gather(self, parts: Iterable[Any], *, whole: bool = False) -> tuple[Found, RunStats]:
        """What the job finds in one partition's parts, or in those of the `whole` table."""

        def pieces(rows: int, keep: Sequence[str] | None) -> Iterator[LazyBatch]:
            for frame in map(wrap, parts):
                columns = {at: frame.column(own) for own, at in enumerate(self.used)}
                table = as_laid_out(self._layout, columns)
                yield from table_source(table, self._layout).pieces(rows, keep)

        source = _placed(Source(self._layout, pieces), "" if whole else _PARTITION)
        run = Run(self._threads if whole else 1)
        return self._job.gather(source, run), run.stats

    def merge(self, gathered: Sequence[tuple[Found, RunStats]]) -> tuple[Found, RunStats]:
        total = RunStats()
        for _, stats in gathered:
            total.merge(stats)
        return self._job.merge([found for found, _ in gathered]), total

    def finish(self, gathered: tuple[Found, RunStats], like: Any) -> Any:
        """The result, as a table in memory of the same kind as `like`."""
        found, stats = gathered
        summary = finished(self._job, found, stats, self._options)
        stats.add_notes(self._layout.notes)
        report(stats, self._job.warnings(stats, found), stacklevel=1)
        return wrap(like).summarised(summary)

    def blank(self, like: Any) -> Any:
        """The result for no points, which shows a lazy engine its columns."""
        options = self._options
        if isinstance(options, CountOptions | HullOptions) and options.by and options.infer_types:
            raise InputError(
                "a lazy result's types are fixed before its groups are known, so ",
                Option("infer_types"),
                " cannot go with ",
                Option("by"),
                ". Cast the result's columns instead",
            )
        return wrap(like).summarised(finished(self._job, *self.gather([]), options))


def finished(job: Job[Found], found: Found, stats: RunStats, options: Options) -> Finished:
    summary = job.summary(found, stats)
    crs = summary.crs if options.to_crs is None else options.to_crs
    has_geometry = "geometry" in summary.measures.column_names
    return Finished(summary_table(summary, options, stats), has_geometry, crs)


def used_columns(layout: PointSchema, keep: Sequence[str] = ()) -> list[int]:
    kept = (find_column(layout.schema.names, name) for name in keep)
    return sorted({at for at in (*layout.positions, *kept) if at is not None})


def threads_for(source: Source, threads: int) -> int:
    """One batch is done sooner than threads are started."""
    return 1 if 0 < source.rows <= BATCH_ROWS // 2 else threads


def report(stats: RunStats, warnings: list[InputWarning], *, stacklevel: int) -> None:
    """Warn of all that the command's summary would say."""
    skipped = []
    if stats.unusable:
        rows = counted(stats.unusable, "row")
        skipped.append(Note(f"No usable coordinates in {rows}, first in {stats.examples[0]}."))
    warn_all([*warnings, *skipped, *stats.notes], stacklevel=stacklevel + 1)


def _placed(source: Source, place: str) -> Source:
    """Messages then say what their row numbers count from."""
    return source._replace(
        pieces=lambda *how: (piece._replace(file=place) for piece in source.pieces(*how))
    )
