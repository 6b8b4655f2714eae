"""`ringfence tag`, `count` and `hull`. Each loads only its own job, to start sooner."""

import os
from argparse import Namespace
from pathlib import Path

from ringfence.cells.to_text import to_text
from ringfence.cli.report import zones_headline
from ringfence.cli.session import Session, job_options, open_session
from ringfence.engines.dask_cluster import TagPart
from ringfence.errors import InputError, naming
from ringfence.formats import by_extension
from ringfence.formats.atomic import scratch_folder
from ringfence.formats.by_extension import Format, format_of
from ringfence.formats.dataset import blaming, display_name, find_files, is_parquet
from ringfence.formats.results.parts import draft_format, place_parts
from ringfence.formats.results.result import Summary
from ringfence.jobs.assign_zones import open_assigner, zone_fields
from ringfence.jobs.options import CountOptions, TagOptions
from ringfence.jobs.tag import TagJob
from ringfence.shapes.zones import Zones


def tag(options: Namespace) -> None:
    parts, file_format = _tag_output(options)
    settings = job_options(TagOptions, options)
    with open_session(options, settings.reading(), parts=parts) as session:
        assigner, session.source = open_assigner(options.zones, session.source, settings)
        with naming(options.zones):
            job = TagJob(assigner, settings.fields, as_map=file_format.is_map)
        if parts:
            _write_parts(session, job, file_format)
        else:
            job.write(session.source, session.run, file_format, session.output)
        stats = session.run.stats
        if session.plot:
            plot_points(session, assigner.zones)
        warnings = assigner.warnings(stats)
    session.close(zones_headline(stats, overlap=settings.overlap), warnings)


def count(options: Namespace) -> None:
    from ringfence.jobs.count import CountJob

    file_format = output_format(options, options.output, by_extension.CSV)
    settings = job_options(CountOptions, options)
    if options.plot_value is not None and options.plot is None:
        raise InputError("--plot-value colours a picture. Name one with --plot")
    with open_session(options, settings.reading()) as session:
        session.run.new_picture = None  # The picture shows the counts, not the points.
        assigner, session.source = open_assigner(options.zones, session.source, settings)
        with naming(options.zones):
            zone_fields(assigner.zones, settings.fields)
        with blaming(options.points):
            job = CountJob(assigner, settings.fields, as_map=file_format.is_map)
        plotted = job.plottable(options.plot_value or "count")
        file_format.check_crs(assigner.zones.crs_as_given)
        tally, stats = session.gather(job), session.run.stats
        summary = job.summary(tally, stats)
        stats.add_notes(summary.save(file_format.writer, session.output))
        if session.plot:
            from ringfence.plot.job_figures import save_count

            save_count(
                *session.plot_target(),
                assigner.zones,
                job.by_zone(tally, "count"),
                title=_title(options),
                value=None if plotted == "count" else (plotted, job.by_zone(tally, plotted)),
            )
        warnings = job.warnings(stats, tally)
    session.close(zones_headline(stats, overlap=settings.overlap), warnings)


def hull(options: Namespace) -> None:
    from ringfence.jobs.hull import HullJob
    from ringfence.jobs.hull_options import HullOptions

    file_format = output_format(options, options.output, by_extension.GEOJSON)
    settings = job_options(HullOptions, options)
    with open_session(options, settings.reading()) as session:
        layout, stats = session.source.layout, session.run.stats
        with blaming(options.points):
            job = HullJob(layout, settings)
        file_format.check_crs(job.crs)
        if job.holds_all:
            cause, size = ("--shape concave", 300) if job.shape == "concave" else ("--percent", 160)
            session.report.note(f"{cause} holds every point in memory: about {size} bytes a row.")
        groups = session.gather(job)
        with blaming(options.points):
            summary, shapes = job.enclose(groups, stats)
        stats.add_notes(summary.save(file_format.writer, session.output))
        if session.plot:
            from ringfence.plot.job_figures import PointSample, save_hull

            save_hull(
                *session.plot_target(),
                shapes,
                _legend(summary, each=len(job.percents)),
                groups.picture if isinstance(groups.picture, PointSample) else PointSample(),
                geographic=job.geographic,
                title=_title(options),
                axes=("x", "z" if options.plane == "xz" else "y"),
            )
    headline = job.headline(stats, len(summary.measures))
    session.close(headline, job.warnings(stats, groups))


def _tag_output(options: Namespace) -> tuple[bool, Format]:
    """Whether OUT is a folder with a part for each input file, and the format to write."""
    output = options.output
    if output is None and options.scheduler:
        raise InputError("on a cluster, tag writes a folder of parts. Name it with -o")
    folder = output is not None and (output.is_dir() or not (output.suffix or output.exists()))
    if folder and not output.suffix:
        alike = is_parquet(find_files(options.points)[0])
        return True, output_format(
            options, None, by_extension.PARQUET if alike else by_extension.CSV
        )
    return folder or bool(options.scheduler), output_format(options, output, by_extension.CSV)


def plot_points(session: Session, zones: Zones) -> None:
    from ringfence.plot.job_figures import PointSample, save_tag

    picture = session.run.stats.picture
    sample = picture if isinstance(picture, PointSample) else PointSample()
    save_tag(*session.plot_target(), zones, sample, title=_title(session.options))


def output_format(options: Namespace, path: Path | None, default: Format) -> Format:
    return format_of(path, default=default, to_crs=options.to_crs, infer_types=options.infer_types)


def _write_parts(session: Session, job: TagJob, file_format: Format) -> None:
    folder = session.output
    assert folder is not None
    folder.mkdir()
    # What a killed worker leaves half written stays in the scratch folder.
    with (
        scratch_folder(folder.parent) as scratch,
        session.each_file(TagPart(job, draft_format(file_format), scratch)) as paths,
    ):
        notes = place_parts(paths, folder, file_format, job.form)
    session.run.stats.add_notes(notes)


def _legend(summary: Summary, *, each: int) -> list[str] | None:
    """A name for each group, which has `each` rows."""
    columns = [to_text(column[::each]).fill_null("").to_pylist() for column in summary.labels]
    return [", ".join(row) for row in zip(*columns, strict=True)] if columns else None


def _title(options: Namespace) -> str:
    points = Path(display_name(options.points)).name
    title = f"{points} in {Path(options.zones).name}" if "zones" in options else points
    return os.fsencode(title).decode(errors="replace")  # A file's name need not be valid text.
