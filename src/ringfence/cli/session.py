"""What `tag`, `count` and `hull` share: checked paths, open points, drafts and a way to run."""

import contextlib
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

from ringfence.cli.report import Report
from ringfence.coordinates.resolve import ReadOptions
from ringfence.core.threads import thread_count
from ringfence.engines import dask_cluster
from ringfence.errors import InputError, InputWarning
from ringfence.formats.atomic import check_output, check_standard_output, overlaps, staged
from ringfence.formats.dataset import STDIN, blaming, find_files, is_parquet, is_table, open_points
from ringfence.formats.gdal.datasets import files_read
from ringfence.formats.source import Source
from ringfence.jobs.options import PointOptions
from ringfence.jobs.stream import Job, Run, reading_early

Found = TypeVar("Found")
Options = TypeVar("Options", bound=PointOptions)


@dataclass
class Session:
    """`output` and `plot` are drafts, which take their real names when the session ends well."""

    options: Namespace
    files: list[str]
    reading: ReadOptions
    source: Source
    output: Path | None
    plot: Path | None
    run: Run
    report: Report

    @contextlib.contextmanager
    def each_file(self, step: Callable[[Source, Run], Any]) -> Iterator[Iterator[Any]]:
        """The step's result for each input file, from the cluster if there is one."""
        options, layout = self.options, self.source.layout
        if options.scheduler is None:
            task = dask_cluster.Task(
                step, options.points, self.reading, layout, self.run.new_picture
            )
            yield dask_cluster.map_here(task, self.files, self.run)
            return
        # A worker has its own working folder.
        root, *files = (str(Path(name).absolute()) for name in [options.points, *self.files])
        task = dask_cluster.Task(step, root, self.reading, layout, self.run.new_picture)
        with dask_cluster.connect(options.scheduler, workers=self.run.threads) as client:
            yield dask_cluster.map_on_cluster(client, task, files, self.run)

    def gather(self, job: Job[Found]) -> Found:
        if self.options.scheduler is None:
            with blaming(self.options.points):
                return job.gather(self.source, self.run)
        with self.each_file(job.gather) as parts:
            return job.merge(parts)

    def plot_target(self) -> tuple[Path, str]:
        assert self.plot is not None
        return self.plot, self.options.plot.suffix[1:].lower()

    def close(self, headline: str, warnings: list[InputWarning]) -> None:
        written = [str(path) for path in (self.options.output, self.options.plot) if path]
        self.report.close(headline, self.run.stats, warnings, written)


@contextlib.contextmanager
def open_session(
    options: Namespace, reading: ReadOptions, *, parts: bool = False
) -> Iterator[Session]:
    report = Report(quiet=options.quiet)
    files = find_files(options.points)
    _check_paths(options, files, parts=parts)
    run = Run(thread_count(options.threads), _picture_maker(options), report.progress)
    with contextlib.ExitStack() as stack:
        stack.enter_context(report.watching())
        source = stack.enter_context(open_points(files, reading, root=options.points))
        _check_rows(options, files, source)
        if options.command == "tag" and not parts and is_table(files[0]):  # GDAL reads the map.
            source = stack.enter_context(reading_early(source, run.threads))
        output, plot = (
            path and stack.enter_context(staged(path)) for path in (options.output, options.plot)
        )
        yield Session(options, files, reading, source, output, plot, run, report)


def job_options(kind: type[Options], arguments: Namespace) -> Options:
    """A job's options from the arguments. Those that were not given keep the job's defaults."""
    given = {field.name: getattr(arguments, field.name, None) for field in fields(kind)}
    return kind(**{name: value for name, value in given.items() if value is not None})


def input_files(names: list[str]) -> list[Path]:
    """Every file that reading these may open, and standard input's if that is one."""
    paths = [Path("/dev/stdin") if name == STDIN else Path(name) for name in names]
    return [file for path in paths for file in (path, *files_read(path)) if file.exists()]


def _check_paths(options: Namespace, files: list[str], *, parts: bool) -> None:
    if (options.scheduler or parts) and (files == [STDIN] or Path(files[0]).is_fifo()):
        raise InputError("a pipe cannot be split into parts or sent to workers. Name a file")
    inputs = input_files([*files, *([options.zones] if "zones" in options else [])])
    if options.output:
        check_output(options.output, inputs, parts=parts)
    else:
        check_standard_output(inputs)
    if options.plot:
        if options.plot.suffix.lower() not in (".png", ".svg"):
            raise InputError(f"{options.plot}: --plot draws .png or .svg")
        check_output(options.plot, inputs)
        if options.output and overlaps(options.plot, options.output):
            raise InputError(f"{options.plot}: -o would overwrite the picture. Choose another name")


def _check_rows(options: Namespace, files: list[str], source: Source) -> None:
    """A Parquet file states its rows, so too many for a workbook are refused unread."""
    keeps_all = options.command == "tag" and getattr(options, "keep", None) in (None, "all")
    to_excel = options.output and options.output.suffix.lower() == ".xlsx"
    if keeps_all and to_excel and len(files) == 1 and is_parquet(files[0]):
        from ringfence.formats.excel.writer import check_rows

        check_rows(source.rows)


def _picture_maker(options: Namespace) -> Any:
    if options.plot is None:
        return None
    from ringfence.plot import job_figures

    job_figures.require()
    return job_figures.PointSample
