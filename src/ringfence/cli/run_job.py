"""A job as a command. It checks the paths first, and its outputs appear only if it succeeds."""

import contextlib
import os
import sys
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, Self

from ringfence.cli.arguments import as_flag
from ringfence.cli.process import say
from ringfence.core.threads import thread_count
from ringfence.errors import InputError, Note, import_extra
from ringfence.formats.atomic import (
    check_output,
    check_standard_output,
    overlaps,
    scratch_folder,
    staged,
)
from ringfence.formats.download import showing_progress
from ringfence.formats.output import OutputFormat, output_format
from ringfence.formats.paths import STDIN, display_name, files_read, find_files, is_parquet, is_url
from ringfence.formats.source import Source
from ringfence.jobs.cluster import FileSet
from ringfence.jobs.job import Inputs, Outcome, SummaryJob, about, open_job
from ringfence.jobs.options import JobKind, JobOptions, OutputOptions
from ringfence.jobs.report import Report
from ringfence.jobs.stream import Run

if TYPE_CHECKING:
    from tqdm import tqdm

    from ringfence.jobs.tag import TagJob
    from ringfence.plot.job_figures import Figure


def run_job(
    kind: JobKind, points: str, zones: str | None, options: JobOptions, output: OutputOptions
) -> None:
    console, files = Console(quiet=output.quiet), find_files(points)
    as_parts, file_format = _output_form(kind, options, output, files)
    in_parts = as_parts or output.scheduler is not None
    if in_parts and (files == [STDIN] or is_url(files[0]) or Path(files[0]).is_fifo()):
        raise InputError(
            "a pipe or a URL cannot be split into parts or sent to workers. Name a file"
        )
    if points == zones == STDIN:
        raise InputError("standard input can be POINTS or ZONES, but not both")
    zone_files = [] if zones is None else find_files(zones, prefer_maps=True)
    _check_outputs(output, input_files([*files, *zone_files]), as_parts=as_parts)

    plot_value = getattr(output, "plot_value", None)  # Only count takes it.
    inputs = Inputs(zones, points, file_format.is_map, file_format.to_crs, plot_value=plot_value)
    run = Run(thread_count(options.threads), progress=console.progress, announce=console.note)
    opened = open_job(kind, options, files, inputs, read_ahead=run.threads > 1 and not in_parts)
    with console, opened as (job, source), contextlib.ExitStack() as stack:
        file_format = file_format._replace(compression=source.compression)
        run.samples = output.plot is not None and job.draws_points
        path, picture = (p and stack.enter_context(staged(p)) for p in (output.output, output.plot))
        parts = FileSet(files, points, options.reading(), job.layout, output.scheduler)
        if isinstance(job, SummaryJob):
            summary, draw = _summarise(job, parts if in_parts else source, run)
            run.report.add(summary.save(file_format.writer, path))
        else:
            if job.options.keep == "all" and len(files) == 1 and is_parquet(files[0]):
                _check_rows(source.rows, file_format)
            if in_parts and path:
                _write_parts(job, parts, run, file_format, path)
            else:
                job.write(source, run, file_format, path)
            job.finish(run.report)
            draw = partial(job.assigner.draw, run.report)
        if picture and output.plot:
            draw(_figure(picture, output.plot, points, zones))
    console.summarise(run.report, [str(path) for path in (output.output, output.plot) if path])


def input_files(names: list[str]) -> list[Path]:
    """Every file that reading these may open, and standard input's if that is one."""
    paths = [
        Path("/dev/stdin") if name == STDIN else Path(name) for name in names if not is_url(name)
    ]
    return [file for path in paths for file in (path, *files_read(path)) if file.exists()]


def _output_form(
    kind: JobKind, options: JobOptions, output: OutputOptions, files: list[str]
) -> tuple[bool, OutputFormat]:
    """Whether the output is a folder with a part for each input file, and its format."""
    path, default, as_parts = output.output, kind.load().default_suffix, False
    if not issubclass(kind.load(), SummaryJob):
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


def _check_rows(rows: int, file_format: OutputFormat) -> None:
    """A Parquet file states its rows, so too many for a workbook are refused unread."""
    if file_format.suffix == ".xlsx":
        from ringfence.formats.excel.writer import check_rows

        check_rows(rows)


def _summarise(job: SummaryJob[Any, Any], table: Source | FileSet, run: Run) -> Outcome:
    if job.memory_note:
        run.announce(job.memory_note)
    if isinstance(table, FileSet):
        with contextlib.closing(table.map(job.gather, run)) as parts:
            found = job.merge(parts)
    else:
        with about(job.file):
            found = job.gather(table, run)
    return job.result(found, run)


def _write_parts(
    job: "TagJob", files: FileSet, run: Run, file_format: OutputFormat, folder: Path
) -> None:
    from ringfence.formats.output import draft_format, place_parts

    folder.mkdir()
    # What a killed worker leaves half written stays in the scratch folder.
    with scratch_folder(folder.parent) as scratch:
        write_part = partial(job.write_part, draft_format(file_format), scratch)
        with contextlib.closing(files.map(write_part, run)) as drafts:
            run.report.add(place_parts(drafts, folder, file_format, job.form))


def _figure(draft: Path, final: Path, points: str, zones: str | None) -> "Figure":
    from ringfence.plot.job_figures import Figure

    title = " in ".join(Path(display_name(name)).name for name in (points, zones) if name)
    text = os.fsencode(title).decode(errors="replace")  # A file's name need not be valid text.
    return Figure(draft, final.suffix[1:].lower(), text)


class Console(contextlib.ExitStack):
    """What a command says on standard error: progress, warnings and the closing summary.

    As a context, it lets downloads show their progress, and removes the progress bar at the end.
    """

    def __init__(self, *, quiet: bool) -> None:
        super().__init__()
        self._quiet = quiet
        self._bar: tqdm[NoReturn] | None = None
        self._start = time.perf_counter()

    def __enter__(self) -> Self:
        self.enter_context(showing_progress(not self._quiet))
        return self

    def progress(self, rows: int, share: float | None) -> None:
        if self._quiet or not (sys.stderr and sys.stderr.isatty()):
            return
        if self._bar is None:
            from tqdm import tqdm

            bar = "" if share is None else " {percentage:3.0f}%|{bar}| {remaining} left"
            self._bar = tqdm(total=1, bar_format="{desc}" + bar, leave=False, delay=0.3, miniters=0)
            self.callback(self._bar.close)
        self._bar.set_description_str(f"{rows:,} rows", refresh=False)
        self._bar.update(min(share or 0, 1) - self._bar.n)

    def note(self, message: str) -> None:
        if not self._quiet:
            say(message)

    def summarise(self, report: Report, written: list[str]) -> None:
        self.note(report.headline)
        for example in report.examples:
            self.note(f"  no usable coordinates in {example}")
        for message in report.messages:
            if isinstance(message, Note):
                self.note(message.spelled(as_flag))
        if written:
            seconds = time.perf_counter() - self._start
            self.note(f"Wrote {' and '.join(written)} in {seconds:.1f} s.")
        for message in report.messages:
            if not isinstance(message, Note):
                say(f"Warning: {message.spelled(as_flag)}")
