"""`ringfence visits`."""

from argparse import Namespace

from ringfence.cli.commands import output_format, plot_points
from ringfence.cli.session import job_options, open_session
from ringfence.errors import counted
from ringfence.formats import by_extension
from ringfence.jobs.visits.job import open_visits
from ringfence.jobs.visits.options import VisitOptions

_SORTING = "The rows are not in time order, so they are sorted in memory: about 80 bytes a row."


def visits(options: Namespace) -> None:
    file_format = output_format(options, options.output, by_extension.CSV)
    settings = job_options(VisitOptions, options)
    with open_session(options, settings.reading()) as session:
        job, session.source = open_visits(
            options.zones, session.source, settings, as_map=file_format.is_map
        )
        file_format.check_crs(job.assigner.zones.crs_as_given)
        log, stats = session.gather(job), session.run.stats
        if not log.in_order:
            session.report.note(_SORTING)
        summary = job.summary(log, stats)
        stats.add_notes(summary.save(file_format.writer, session.output))
        if session.plot:
            plot_points(session, job.assigner.zones)
        warnings = job.warnings(stats, log)
    headline = (
        f"{counted(stats.rows, 'row')}: {counted(len(summary.measures), 'visit')} by "
        f"{counted(log.tracks, 'track')}, {stats.unusable + log.failed:,} without usable "
        "coordinates."
    )
    session.close(headline, warnings)
