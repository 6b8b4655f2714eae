"""`ringfence visits` as a function on tables and files."""

from functools import partial
from typing import Any

from ringfence.engines.signatures import with_zones
from ringfence.engines.tables import open_table
from ringfence.jobs.visits.columns import wanted_names
from ringfence.jobs.visits.job import open_visits
from ringfence.jobs.visits.options import VisitOptions


@with_zones(VisitOptions)
def visits(table: Any, zones: Any, options: VisitOptions) -> Any:
    """List each stay of a track in a zone, with its times interpolated to the border.

    Rows may come in any order. A move between two fixes is straight and at an even speed, so a
    zone that lies between them gets a visit with no points. The boundary counts as in.

    Parameters
    ----------
    table, zones
        As for `tag`, and so are the options that read them.
    id
        The column, or columns, that name a track, or "none" for a single track. By default it is
        found by its name, such as `vehicle_id`.
    time
        The column of ISO 8601 text, timestamps or numbers of seconds, or a date's and a time's.
        By default it is found by its name, such as `timestamp`.
    time_format
        The codes of `strptime` for other text, or the unit of numbers: "s", "ms", "us" or "ns".
    max_gap
        A move that takes longer is not followed. In seconds, a `timedelta`, or as in "5min".
    min_stay
        Leave out shorter stays.
    margin
        As for `Trigger`: a stay ends only this far outside its zone. It may carry a unit.

    Returns
    -------
    table
        Of the same kind, with the id, `zone_index`, the zone's fields, `enter`, `leave`, `seconds`,
        `points`, `entered` and `left`. The last two are false where the track's end or a gap cut
        the stay short. Tracks are in order of first appearance, and their stays by time. A lone
        fix in a zone is a stay of 0 seconds, and with no fixes there are no rows.

    Examples
    --------
    >>> import ringfence as rf
    >>> zones = rf.Zones(["POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))"])
    >>> track = {"time": [0, 60], "x": [-1, 5], "y": [1, 1]}
    >>> rf.visits(track, zones).select(["enter", "leave", "points"]).to_pylist()
    [{'enter': 10.0, 'leave': 50.0, 'points': 0}]
    """
    keep = partial(wanted_names, options=options)
    # The first rows tell how times are written.
    with open_table(table, options, keep=keep, needs_rows=lambda layout: True) as opened:
        as_map = options.to_crs is not None
        return opened.summarise(*open_visits(zones, opened.source, options, as_map=as_map))
