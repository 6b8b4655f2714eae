"""What a job is, and how one is started, for the command and the library alike.

A job is made once, from its options and the table's first rows. After that it does not change, so
it can be pickled, and any thread may use it. `tag` gives rows as it reads them. The other jobs are
`SummaryJob`s.
"""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from os import PathLike
from typing import IO, TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeAlias, TypeVar, cast

from ringfence.formats.dataset import blaming, open_points
from ringfence.formats.paths import is_table
from ringfence.formats.result import Summary
from ringfence.formats.source import Source
from ringfence.jobs.options import JobKind, JobOptions
from ringfence.jobs.stream import Preview, Run
from ringfence.jobs.to_crs import GeometryMover, result_crs

if TYPE_CHECKING:
    from ringfence.coordinates.crs import CrsLike
    from ringfence.jobs.tag import TagJob
    from ringfence.plot.job_figures import Figure
    from ringfence.shapes.zone_inputs import PolygonsLike
    from ringfence.shapes.zones import Zones

ZonesLike: TypeAlias = "Zones | PolygonsLike | str | PathLike[str] | IO[bytes] | IO[str]"
AnyJob: TypeAlias = "TagJob | SummaryJob[Any, Any]"
Settings = TypeVar("Settings", bound=JobOptions)
Found = TypeVar("Found")


class Inputs(NamedTuple):
    """What a job is made from, besides its options and the table's first rows."""

    zones: "ZonesLike | None"
    file: str = ""  # The points' path, if they have one.
    as_map: bool = False  # Whether every row of the result needs a geometry.
    to_crs: "CrsLike | None" = None  # The option, or else what the output's format demands.
    fixed_types: bool = False  # Whether an engine must be told the result's types before the work.
    plot_value: str | None = None


def about(file: str) -> contextlib.AbstractContextManager[None]:
    """Put the name of an input's file, if it has one, before the message of an error."""
    return blaming(file) if file else contextlib.nullcontext()


class Outcome(NamedTuple):
    summary: Summary
    draw: Callable[["Figure"], None]


class Job(ABC, Generic[Settings]):
    #: The format that goes to standard output.
    default_suffix: ClassVar[str] = ".csv"
    #: Whether its figure shows the points, so that a sample of them must be kept.
    draws_points: ClassVar[bool] = True
    #: Whether it learns from the first rows how the cells of `columns_read` are written.
    samples_cells: ClassVar[bool] = True

    def __init__(self, options: Settings, points: Preview, inputs: Inputs) -> None:
        self.options, self.layout, self.keep = options, points.layout, points.keep
        self.file, self.to_crs = inputs.file, inputs.to_crs

    @staticmethod
    def columns_read(options: Settings, names: Sequence[str]) -> Sequence[str] | None:
        """The columns that it reads besides the coordinates, or None if it passes them all on."""
        return None


class SummaryJob(Job[Settings], Generic[Settings, Found]):
    """A job that sums a table up. What it finds merges across batches, threads and machines."""

    #: Of the result's geometry.
    crs: "CrsLike | None"
    #: What to say before the work, if its memory grows with the rows.
    memory_note = ""

    @abstractmethod
    def gather(self, source: Source, run: Run) -> Found:
        """What is in a table, or in one of its parts."""

    @abstractmethod
    def merge(self, parts: Iterable[Found]) -> Found:
        """What is in consecutive parts, taken together."""

    @abstractmethod
    def finish(self, found: Found, run: Run) -> Outcome:
        """The result for the whole table. It also completes the run's report, or refuses."""

    def result(self, found: Found, run: Run) -> Outcome:
        """What `finish` gives, in the CRS that was asked for."""
        with about(self.file):
            summary, draw = self.finish(found, run)
        if self.to_crs is not None:
            mover = GeometryMover(summary.crs, self.to_crs)
            summary = summary.in_crs(mover.crs, mover.move(summary.measures["geometry"]))
            run.report.add(mover.warnings())
        return Outcome(summary, draw)


def new_job(kind: JobKind, options: JobOptions, points: Preview, inputs: Inputs) -> AnyJob:
    job = kind.load()(options, points, inputs)
    if isinstance(job, SummaryJob) and inputs.to_crs is not None:
        result_crs(job.crs, inputs.to_crs)  # It may refuse, and the work has not yet begun.
    return cast(AnyJob, job)


@contextlib.contextmanager
def open_job(
    kind: JobKind, options: JobOptions, files: list[str], inputs: Inputs, *, read_ahead: bool
) -> Iterator[tuple[AnyJob, Source]]:
    """A job for the files that `inputs.file` stands for, and their rows, to be read once."""
    with contextlib.ExitStack() as stack:
        source = stack.enter_context(open_points(files, options.reading(), root=inputs.file))
        with about(inputs.file):
            points = Preview(source, kind.load().columns_read(options, source.layout.schema.names))
        # Whole rows are slow to read, so begin while the zones load. GDAL cannot do both at once.
        if read_ahead and points.keep is None and is_table(files[0]):
            stack.enter_context(points.reading_ahead())
        yield new_job(kind, options, points, inputs), points.source()
