"""`ringfence tag`, `count` and `hull`."""

import os
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from ringfence.adapters.dask_cluster import TagPart
from ringfence.cli.report import counted, hull_headline, zones_headline
from ringfence.cli.session import Session, open_session
from ringfence.errors import InputError
from ringfence.files.arrow.to_text import to_text
from ringfence.files.atomic import part_name, scratch_folder
from ringfence.files.points.open import blaming, display_name, find_files, is_parquet
from ringfence.files.write import by_extension
from ringfence.files.write.by_extension import Format, format_of
from ringfence.files.write.result import Summary
from ringfence.jobs.assign_zones import ZoneAssigner, load_zones
from ringfence.jobs.count import CountJob
from ringfence.jobs.hull import HullJob
from ringfence.jobs.tag import TagJob


def tag(options: Namespace) -> None:
    parts, file_format = _tag_output(options)
    with open_session(options, parts=parts) as session:
        assigner = _assigner(session)
        with blaming(options.zones):
            job = TagJob(assigner, _fields(options, assigner), as_map=file_format.is_map)
        if parts:
            _write_parts(session, job, file_format)
        else:
            job.write(session.source, session.run, file_format, session.output)
        stats = session.run.stats
        if session.plot:
            from ringfence.plot.job_figures import PointSample, save_tag

            sample = stats.picture if isinstance(stats.picture, PointSample) else PointSample()
            save_tag(*session.plot_target(), assigner.zones, sample, title=_title(options))
        warnings = assigner.warnings(stats)
    session.close(zones_headline(stats, overlap=options.overlap), warnings)


def count(options: Namespace) -> None:
    file_format = format_of(options.output, default=by_extension.CSV)
    with open_session(options) as session:
        session.run.new_picture = None  # The picture shows the counts, not the points.
        assigner = _assigner(session)
        with blaming(options.zones):
            job = CountJob(assigner, _fields(options, assigner))
        counts, stats = session.gather(job), session.run.stats
        summary = job.summary(counts, as_map=file_format.is_map)
        stats.notes += summary.save(file_format.writer, session.output)
        if session.plot:
            from ringfence.plot.job_figures import save_count

            save_count(*session.plot_target(), assigner.zones, counts, title=_title(options))
        warnings = job.warnings(stats, counts)
    session.close(zones_headline(stats, overlap=options.overlap), warnings)


def hull(options: Namespace) -> None:
    file_format = format_of(options.output, default=by_extension.GEOJSON)
    with open_session(options) as session:
        layout, stats = session.source.layout, session.run.stats
        with blaming(options.points):
            by = _names(options.by, layout.schema.names) or []
            job = HullJob(layout, by=by, shape=options.shape, percent=options.percent)
        if job.percent is not None:
            session.report.note("--percent holds every point in memory: about 160 bytes a row.")
        groups = session.gather(job)
        with blaming(options.points):
            summary, shapes = job.enclose(groups)
        stats.notes += summary.save(file_format.writer, session.output)
        if session.plot:
            from ringfence.plot.job_figures import PointSample, save_hull

            save_hull(
                *session.plot_target(),
                shapes,
                _legend(summary),
                groups.picture if isinstance(groups.picture, PointSample) else PointSample(),
                geographic=job.geographic,
                title=_title(options),
                axes=("x", "z" if options.plane == "xz" else "y"),
            )
    if not (options.plane or options.x or job.crs) and {"z", "Z"} & set(layout.schema.names):
        stats.notes.append(
            "Column z was not used. For the ground of a y-up engine, add --plane xz."
        )
    headline = hull_headline(stats, outlines=len(summary.measures), geographic=job.geographic)
    session.close(headline, job.warnings(stats, groups))


def _assigner(session: Session) -> ZoneAssigner:
    options, layout = session.options, session.source.layout
    with blaming(options.zones):
        zones = load_zones(
            options.zones,
            layout,
            crs=options.zones_crs,
            layer=options.layer,
            antimeridian=options.antimeridian,
        )
        assigner = ZoneAssigner(
            zones, layout, overlap=options.overlap, max_distance=options.max_distance
        )
    if zones.non_polygons:
        session.run.stats.notes.append(
            f"{options.zones} has {counted(zones.non_polygons, 'feature')} with no polygon, "
            "which keep their numbers and cover nothing."
        )
    return assigner


def _tag_output(options: Namespace) -> tuple[bool, Format]:
    """Whether OUT is a folder with a part for each input file, and the format to write."""
    output = options.output
    if output is None and options.scheduler:
        raise InputError("on a cluster, tag writes a folder of parts. Name it with -o")
    folder = output is not None and (output.is_dir() or not (output.suffix or output.exists()))
    if folder and not output.suffix:
        return True, by_extension.PARQUET if is_parquet(
            find_files(options.points)[0]
        ) else by_extension.CSV
    return folder or bool(options.scheduler), format_of(output, default=by_extension.CSV)


def _write_parts(session: Session, job: TagJob, file_format: Format) -> None:
    folder = session.output
    assert folder is not None
    folder.mkdir()
    # What a killed worker leaves half written stays in the scratch folder.
    with (
        scratch_folder(folder.parent) as scratch,
        session.each_file(TagPart(job, file_format, scratch)) as paths,
    ):
        for number, path in enumerate(paths):
            path.rename(folder / part_name(number, file_format.suffix))


def _fields(options: Namespace, assigner: ZoneAssigner) -> list[str] | None:
    attributes = assigner.zones.attributes
    return _names(options.fields, [] if attributes is None else attributes.column_names)


def _names(text: str | None, known: Sequence[str]) -> list[str] | None:
    """Split a list of names at its commas, unless it is one name that holds a comma."""
    if text is None:
        return None
    return [text] if text in known else [name for name in text.split(",") if name.strip()]


def _legend(summary: Summary) -> list[str] | None:
    columns = [to_text(column).fill_null("").to_pylist() for column in summary.labels.columns]
    return [", ".join(row) for row in zip(*columns, strict=True)] if columns else None


def _title(options: Namespace) -> str:
    points = Path(display_name(options.points)).name
    title = f"{points} in {Path(options.zones).name}" if "zones" in options else points
    return os.fsencode(title).decode(errors="replace")  # A file's name need not be valid text.
