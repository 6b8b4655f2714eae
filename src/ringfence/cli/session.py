"""What `tag`, `count` and `hull` share: checked paths, open points, drafts and a way to run."""

import contextlib
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ringfence.adapters import dask_cluster
from ringfence.cli.report import Report
from ringfence.errors import InputError
from ringfence.files.arrow.column_names import ColumnChoice
from ringfence.files.atomic import check_output, staged
from ringfence.files.points.open import STDIN, blaming, find_files, open_points
from ringfence.files.points.source import ReadOptions, Source
from ringfence.geometry.runtime.threads import thread_count
from ringfence.jobs.stream import Run


@dataclass
class Session:
    """`output` and `plot` are drafts, which take their real names when the session ends well."""

    options: Namespace
    files: list[str]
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
                step, options.points, read_options(options), layout, self.run.new_picture
            )
            yield dask_cluster.map_here(task, self.files, self.run)
            return
        # A worker has its own working folder.
        root, *files = (str(Path(name).absolute()) for name in [options.points, *self.files])
        task = dask_cluster.Task(step, root, read_options(options), layout, self.run.new_picture)
        with dask_cluster.connect(options.scheduler, workers=self.run.threads) as client:
            yield dask_cluster.map_on_cluster(client, task, files, self.run)

    def gather(self, job: Any) -> Any:
        if self.options.scheduler is None:
            with blaming(self.options.points):
                return job.gather(self.source, self.run)
        with self.each_file(job.gather) as parts:
            return job.merge(parts)

    def plot_target(self) -> tuple[Path, str]:
        assert self.plot is not None
        return self.plot, self.options.plot.suffix[1:].lower()

    def close(self, headline: str, warnings: list[str]) -> None:
        written = [str(path) for path in (self.options.output, self.options.plot) if path]
        self.report.close(headline, self.run.stats, warnings, written)


@contextlib.contextmanager
def open_session(options: Namespace, *, parts: bool = False) -> Iterator[Session]:
    report = Report(quiet=options.quiet)
    files = find_files(options.points)
    _check_paths(options, files, parts=parts)
    run = Run(thread_count(options.threads), _picture_maker(options), report.progress)
    with contextlib.ExitStack() as stack:
        stack.enter_context(report.watching())
        source = stack.enter_context(open_points(files, read_options(options), root=options.points))
        output, plot = (
            path and stack.enter_context(staged(path)) for path in (options.output, options.plot)
        )
        yield Session(options, files, source, output, plot, run, report)


def read_options(options: Namespace) -> ReadOptions:
    named = {axis: getattr(options, axis) for axis in ("x", "y", "z", "lon", "lat", "plane")}
    return ReadOptions(
        ColumnChoice.from_options(**named),
        options.points_crs,
        options.points_layer,
        options.encoding,
        options.delimiter,
        options.decimal,
    )


def _check_paths(options: Namespace, files: list[str], *, parts: bool) -> None:
    if (options.scheduler or parts) and (files == [STDIN] or Path(files[0]).is_fifo()):
        raise InputError("a pipe cannot be split into parts or sent to workers. Name a file")
    inputs = [*files, *([options.zones] if "zones" in options else [])]
    if options.output:
        check_output(options.output, inputs, parts=parts)
    if options.plot:
        if options.plot.suffix.lower() not in (".png", ".svg"):
            raise InputError(f"{options.plot}: --plot draws .png or .svg")
        check_output(options.plot, inputs)


def _picture_maker(options: Namespace) -> Any:
    if options.plot is None:
        return None
    from ringfence.plot import job_figures

    job_figures.require()
    return job_figures.PointSample
