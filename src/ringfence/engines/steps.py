"""A job as steps on the parts of a table, and what an engine must do to run them.

A part is a table in memory. The steps can be pickled, and any thread may call them.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar, cast

import pyarrow as pa

from ringfence.cells.frames import Frame, as_frame
from ringfence.cells.names import find_column
from ringfence.coordinates.resolve import PointSchema, padded_table
from ringfence.engines.frames import summarised, tagged
from ringfence.errors import InputError, Option
from ringfence.formats.result import Summary
from ringfence.formats.source import LazyBatch, Source, table_source
from ringfence.jobs.job import SummaryJob
from ringfence.jobs.report import Report
from ringfence.jobs.stream import Run, threads_for

if TYPE_CHECKING:
    from ringfence.jobs.tag import TagJob

Found = TypeVar("Found")
Part = TypeVar("Part")

_PARTITION = "a partition"


class Engine(Protocol):
    """A table that is read in parts. Its results are tables of the same kind."""

    def empty(self) -> object:
        """A part with no rows, found without running the table's query."""

    def head(self, rows: int) -> object:
        """A part with the first rows, which are still there to be read afterwards."""

    def tag(self, steps: "TagSteps") -> object: ...

    def summarise(self, steps: "SummarySteps[Found]") -> object: ...


class TagSteps:
    """The parts are whole rows, and come back with the zones' columns added."""

    def __init__(self, job: "TagJob", threads: int) -> None:
        self._job, self._threads, self._used = job, threads, _used_columns(job.layout, ())

    def alone(self, part: Part, *, threaded: bool = False) -> Part:
        """One part, tagged with no knowledge of the others."""
        result, report = self._tagged(part, _PARTITION, self._threads if threaded else 1)
        self._job.finish(report, whole=False)
        report.warn(stacklevel=2)
        return result

    def in_order(self, parts: Iterable[Part]) -> Iterator[Part]:
        """Every part of the table. The warnings come once, at the end."""
        total = Report()
        for part in parts:
            place = f"the batch from row {total.rows + 1:,}" if total.rows else ""
            result, report = self._tagged(part, place, self._threads)
            report.locate("", total.rows)
            total.merge(report)
            yield result
        self._job.finish(total)
        total.warn(stacklevel=2)

    def _tagged(self, part: Part, place: str, threads: int) -> tuple[Part, Report]:
        frame = frame_of(part)
        run = Run(threads_for(len(frame), threads))
        columns = {at: frame.column(at) for at in self._used}
        source = _source(self._job.layout, [columns], place)._replace(rows=len(frame))
        return cast(Part, tagged(self._job, frame, source, run)), run.report


class SummarySteps(Generic[Found]):
    """The parts given to `gather` hold only the table's columns at the positions in `used`."""

    def __init__(self, job: SummaryJob[Any, Found], threads: int) -> None:
        self._job, self._threads = job, threads
        self.used = _used_columns(job.layout, job.keep or ())

    def gather(self, parts: Iterable[object], *, whole: bool = False) -> tuple[Found, Report]:
        """What the job finds in one partition's parts, or in those of the `whole` table."""
        run, place = (Run(self._threads), "") if whole else (Run(), _PARTITION)
        columns = (
            {at: frame.column(own) for own, at in enumerate(self.used)}
            for frame in map(frame_of, parts)
        )
        found = self._job.gather(_source(self._job.layout, columns, place), run)
        return found, run.report

    def merge(self, gathered: Sequence[tuple[Found, Report]]) -> tuple[Found, Report]:
        total = Report()
        for _, report in gathered:
            total.merge(report)
        return self._job.merge([found for found, _ in gathered]), total

    def finish(self, gathered: tuple[Found, Report], like: Part, *, as_blank: bool = False) -> Part:
        """The result, as a table in memory of the same kind as `like`.

        `as_blank` says that the engine holds it to the types of `blank`.
        """
        result = self._result(*gathered)
        promised = self._result(*self.gather([])).table().schema if as_blank else ()
        for was, now in zip(promised, result.table().schema, strict=False):
            if pa.types.is_integer(was.type) and pa.types.is_decimal(now.type):
                cause = "is too large for 64-bit integers. Cast the summed column to a decimal type"
                raise InputError(f"column {now.name!r} {cause}")
        gathered[1].warn(stacklevel=1)
        return self._table_like(like, result)

    def blank(self, like: Part) -> Part:
        """The result for no points, which shows a lazy engine its columns."""
        if self._job.options.infer_types and getattr(self._job.options, "by", None):
            raise InputError(
                "a lazy result's types are fixed before its groups are known, so ",
                Option("infer_types"),
                " cannot go with ",
                Option("by"),
                ". Cast the result's columns instead",
            )
        result = self._result(*self.gather([]))
        return self._table_like(like, result)

    def _table_like(self, like: Part, result: Summary) -> Part:
        return cast(Part, summarised(frame_of(like), result, self._job.options.infer_types))

    def _result(self, found: Found, report: Report) -> Summary:
        return self._job.result(found, Run(report=report)).summary


def frame_of(part: object) -> Frame:
    frame = as_frame(part)
    assert frame is not None
    return frame


def _used_columns(layout: PointSchema, keep: Sequence[str]) -> list[int]:
    kept = (find_column(layout.schema.names, name) for name in keep)
    return sorted({at for at in (*layout.positions, *kept) if at is not None})


def _source(
    layout: PointSchema, parts: Iterable[dict[int, pa.Array | pa.ChunkedArray]], place: str
) -> Source:
    """Parts, as their columns by position, in one table. Messages count rows from `place`."""

    def pieces(rows: int, keep: Sequence[str] | None) -> Iterator[LazyBatch]:
        for columns in parts:
            table = padded_table(layout.schema.names, columns)
            for piece in table_source(table, layout).pieces(rows, keep):
                yield piece._replace(file=place)

    return Source(layout, pieces)
