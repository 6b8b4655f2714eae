"""The one runner of jobs, for the command and for the library.

A `Runner` takes a job through a table's rows. `run_to_files` is a whole command: it checks the
paths first, and its outputs appear only if the job succeeds.
"""

import contextlib
import pkgutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from ringfence.core.threads import thread_count
from ringfence.errors import InputError, import_extra
from ringfence.formats.atomic import (
    check_output,
    check_standard_output,
    overlaps,
    scratch_folder,
    staged,
)
from ringfence.formats.dataset import open_points
from ringfence.formats.output import OutputFormat, output_format
from ringfence.formats.paths import (
    STDIN,
    files_read,
    find_files,
    is_parquet,
    is_table,
)
from ringfence.formats.source import Source
from ringfence.jobs.job import Inputs, Job, Outcome, SummaryJob, about
from ringfence.jobs.options import JobKind, JobOptions, OutputOptions, TagOptions
from ringfence.jobs.report import Report
from ringfence.jobs.stream import Listener, Preview, Run, threads_for

if TYPE_CHECKING:
    from ringfence.jobs.cluster import FileSet
    from ringfence.jobs.tag import TagJob
    from ringfence.plot.job_figures import Figure


class Runner(NamedTuple):
    """A job, and its table, which can be read once. The report grows in `run`."""

    job: Job[Any]
    source: Source
    run: Run
    file: str | None = None

    def summarise(self, files: "FileSet | None" = None) -> Outcome:
        """Run a `SummaryJob` on the table, or else on each of its `files`."""
        job, run = self.job, self.run
        assert isinstance(job, SummaryJob)
        if job.memory_note:
            run.announce(job.memory_note)
        if files is None:
            with about(self.file):
                found = job.gather(self.source, run)
        else:
            with files.map(job.gather, run) as parts:
                found = job.merge(parts)
        with about(self.file):
            return job.finish(found, run)


def job_class(kind: JobKind) -> type[Job[Any]]:
    return cast(type[Job[Any]], pkgutil.resolve_name(kind.job))


def on_table(kind: JobKind, options: JobOptions, source: Source, inputs: Inputs) -> Runner:
    """Make a job for a table in memory."""
    preview = _preview(kind, options, source)
    job = job_class(kind)(options, preview, inputs)
    threads = threads_for(source.rows, thread_count(options.threads))
    return Runner(job, preview.source(), Run(threads))


@contextlib.contextmanager
def on_files(
    kind: JobKind, options: JobOptions, files: list[str], inputs: Inputs, *, in_parts: bool = False
) -> Iterator[Runner]:
    """Make a job for the files that `inputs.file` stands for.

    `in_parts` says that each will be opened again, on its own.
    """
    assert inputs.file is not None
    run = Run(thread_count(options.threads))
    with contextlib.ExitStack() as stack:
        source = stack.enter_context(open_points(files, options.reading(), root=inputs.file))
        with about(inputs.file):
            preview = _preview(kind, options, source)
        # Whole rows are slow to read, so begin while the zones load. GDAL cannot do both at once.
        if preview.keep is None and run.threads > 1 and is_table(files[0]) and not in_parts:
            stack.enter_context(preview.reading_ahead())
        yield Runner(job_class(kind)(options, preview, inputs), preview.source(), run, inputs.file)


def _preview(kind: JobKind, options: JobOptions, source: Source) -> Preview:
    return Preview(source, job_class(kind).columns_read(options, source.layout.schema.names))


def run_to_files(
    kind: JobKind,
    points: str,
    zones: str | None,
    options: JobOptions,
    output: OutputOptions,
    listener: Listener,
    new_figure: Callable[[Path], "Figure"],
) -> Report:
    files = find_files(points)
    as_parts, file_format = _output_form(kind, options, output, files)
    in_parts = as_parts or output.scheduler is not None
    if in_parts and (files == [STDIN] or Path(files[0]).is_fifo()):
        raise InputError("a pipe cannot be split into parts or sent to workers. Name a file")
    if points == zones == STDIN:
        raise InputError("standard input can be POINTS or ZONES, but not both")
    zone_files = [] if zones is None else find_files(zones, prefer_maps=True)
    _check_outputs(output, input_files([*files, *zone_files]), as_parts=as_parts)
    inputs = Inputs(zones, points, as_map=file_format.is_map, output=output)
    with contextlib.ExitStack() as stack:
        runner = stack.enter_context(on_files(kind, options, files, inputs, in_parts=in_parts))
        job, run, file_set = runner.job, runner.run, None
        run.listener, run.samples = listener, output.plot is not None and job.draws_points
        path, picture = (p and stack.enter_context(staged(p)) for p in (output.output, output.plot))
        if in_parts:
            from ringfence.jobs.cluster import FileSet

            file_set = FileSet(files, points, options.reading(), job.layout, output.scheduler)
        if isinstance(job, SummaryJob):
            file_format.check_crs(job.crs)
            summary, draw = runner.summarise(file_set)
            run.report.add(summary.save(file_format.writer, path))
        else:
            _check_rows(runner, files, file_format)
            draw = _write_rows(runner, file_set, file_format, path)
        if picture:
            draw(new_figure(picture))
    return run.report


def input_files(names: list[str]) -> list[Path]:
    """Every file that reading these may open, and standard input's if that is one."""
    paths = [Path("/dev/stdin") if name == STDIN else Path(name) for name in names]
    return [file for path in paths for file in (path, *files_read(path)) if file.exists()]


def _output_form(
    kind: JobKind, options: JobOptions, output: OutputOptions, files: list[str]
) -> tuple[bool, OutputFormat]:
    """Whether the output is a folder with a part for each input file, and its format."""
    path, default, as_parts = output.output, job_class(kind).default_suffix, False
    if not issubclass(job_class(kind), SummaryJob):
        if path is None and output.scheduler:
            raise InputError("on a cluster, tag writes a folder of parts. Name it with -o")
        is_folder = path is not None and (path.is_dir() or not (path.suffix or path.exists()))
        as_parts = is_folder or bool(output.scheduler)
        if path and is_folder and not path.suffix:
            path, default = None, ".parquet" if is_parquet(files[0]) else ".csv"
    return as_parts, output_format(
        path, default=default, to_crs=options.to_crs, infer_types=options.infer_types
    )


def _check_outputs(output: OutputOptions, inputs: list[Path], *, as_parts: bool) -> None:
    if output.output:
        check_output(output.output, inputs, parts=as_parts)
    else:
        check_standard_output(inputs)
    if output.plot:
        check_output(output.plot, inputs)
        if output.output and overlaps(output.plot, output.output):
            raise InputError(f"{output.plot}: -o would overwrite the picture. Choose another name")
        import_extra("matplotlib", extra="plot")  # Now, rather than after the work is done.


def _check_rows(runner: Runner, files: list[str], file_format: OutputFormat) -> None:
    """A Parquet file states its rows, so too many for a workbook are refused unread."""
    keeps_all = cast(TagOptions, runner.job.options).keep == "all"
    if keeps_all and file_format.suffix == ".xlsx" and len(files) == 1 and is_parquet(files[0]):
        from ringfence.formats.excel.writer import check_rows

        check_rows(runner.source.rows)


def _write_rows(
    runner: Runner, files: "FileSet | None", file_format: OutputFormat, path: Path | None
) -> Callable[["Figure"], None]:
    """Write `tag`'s rows to one file, or to a folder with a part for each of `files`."""
    job, run = cast("TagJob", runner.job), runner.run
    if files is None:
        job.write(runner.source, run, file_format, path)
    else:
        from ringfence.formats.results.parts import draft_format, place_parts

        assert path is not None
        path.mkdir()
        # What a killed worker leaves half written stays in the scratch folder.
        with scratch_folder(path.parent) as scratch:
            write_part = partial(job.write_part, draft_format(file_format), scratch)
            with files.map(write_part, run) as drafts:
                run.report.add(place_parts(drafts, path, file_format, job.form))
    job.finish(run.report)
    return partial(job.assigner.draw, run.report)
