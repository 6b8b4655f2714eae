"""Faults of clocks: one that was never set, and local time where summer time begins or ends.

Each rule looks at a log whose tracks still have their fixes in the rows' order.
"""

from collections.abc import Callable, Iterator

import numpy as np

from ringfence.cells.time_zones import wall_times
from ringfence.cells.times import DAY, HOUR, SECOND
from ringfence.core.arrays import BoolArray, IntArray
from ringfence.errors import InputError, InputWarning, Option
from ringfence.jobs.visits.fix_log import FixLog
from ringfence.plane.motion.fixes import Fixes

# Where Unix's and GPS's clocks start. In any time zone, that day begins within 14 hours of this.
_EPOCHS = np.array(["1970-01-01", "1980-01-06"], "M8[us]").view(np.int64)
_WIDEST_OFFSET = 14 * HOUR
_YEARS = 2 * 365 * DAY
# Clocks change on the first Sunday from these days, in Europe, North America and Australasia.
_FORWARDS, _BACK = ("03-08", "03-25", "04-01", "09-24", "10-01"), ("04-01", "10-25", "11-01")
_NIGHT_HOURS = 6


def drop_unset_clocks(log: FixLog) -> int:
    """Drop and count the fixes on an epoch's day that are years before the rest of their track."""
    if log.earliest >= _EPOCHS[-1] + DAY or log.latest - log.earliest < _YEARS:
        return 0
    size, starts = len(log), np.full(log.tracks, log.latest + 1)
    for fixes in log.batches():
        rest = fixes.take(~_on_epoch_day(fixes.times))
        np.minimum.at(starts, rest.tracks, rest.times)
    starts[starts > log.latest] = log.earliest  # Such a track has no other fixes.
    log.rewrite(lambda fixes: fixes.take(fixes.times > starts[fixes.tracks] - _YEARS))
    return size - len(log)


def _on_epoch_day(times: IntArray) -> BoolArray:
    unix, gps = ((times >= start - _WIDEST_OFFSET) & (times < start + DAY) for start in _EPOCHS)
    return np.asarray(unix | gps)


def settle_repeated_hours(log: FixLog, zone: str, describe: Callable[[int], str]) -> None:
    """Move to the hour's second turn the fixes that were taken in it, or refuse.

    Around that hour a track's rows must run one way in time, except for one step the other way,
    which is where the clock went back. `describe` names a track.
    """
    doubted = (each.times[each.doubts > 0] for each in log.batches() if each.doubts is not None)
    if not (parts := [np.unique(times // HOUR) for times in doubted if len(times)]):
        return
    hours = np.unique(np.concatenate(parts))
    near = _fixes_in(log, (hours[:, None] + np.arange(-3, 4)).ravel())
    assert near.doubts is not None
    nights = np.searchsorted(hours[:-1][np.diff(hours) > 24] + 12, near.times // HOUR)
    order = np.lexsort((nights, near.tracks))
    tracks, times, in_doubt = near.tracks[order], near.times[order], near.doubts[order] > 0

    # A run is one track's rows on one night. Each row has the step that leads to it.
    goes_on = np.append(False, (np.diff(tracks) == 0) & (np.diff(nights[order]) == 0))
    runs, steps = np.cumsum(~goes_on) - 1, np.diff(times, prepend=0) * goes_on
    within = goes_on & in_doubt & np.roll(in_doubt, 1)

    def in_run(rows: BoolArray) -> IntArray:
        return np.bincount(runs, rows).astype(np.int64)[runs]

    newest_first = (in_run(steps < 0) > 1) | (in_run((steps < 0) & ~within) > 0)
    against = np.where(newest_first, steps > 0, steps < 0)
    turns = against | (within & (steps == 0) & (in_run(in_doubt) == 2))  # One fix an hour.
    if (unsettled := in_doubt & ((in_run(turns) != 1) | (in_run(turns & within) != 1))).any():
        row = unsettled.argmax()
        wall = wall_times(times[row : row + 1], zone).view("M8[us]")[0].item()
        raise InputError(
            f"{wall} occurs twice in {zone}, and the order of the rows{describe(tracks[row])} does "
            "not show which is meant. Put them in the order in which they were recorded, write "
            "that hour's times with their offsets, or leave that hour out"
        )
    turned = np.cumsum(turns)
    is_second = np.empty(len(order), bool)
    is_second[order] = (turned > turned[~goes_on][runs]) != newest_first
    waiting = is_second[near.doubts > 0]

    def settled(fixes: Fixes) -> Fixes:
        nonlocal waiting
        if fixes.doubts is None:
            return fixes
        rows, times = np.flatnonzero(fixes.doubts), fixes.times.copy()
        own, waiting = np.split(waiting, [len(rows)])
        times[rows] += own * fixes.doubts[rows]
        return fixes._replace(times=times, doubts=None)

    log.rewrite(settled)


def clock_change_warnings(log: FixLog) -> Iterator[InputWarning]:
    """Warn of times with no offset that skip or repeat an hour, on a night when clocks do."""
    for starts, shows, did in (_FORWARDS, _skips, "skip"), (_BACK, _repeats, "repeat"):
        for day in _sundays(starts, log.earliest, log.latest):
            midnight = int(day.astype("M8[us]").view(np.int64))
            night = _fixes_in(log, midnight // HOUR + np.arange(_NIGHT_HOURS)).by_track(log.tracks)
            if any(shows(night, midnight + hour * HOUR, log.tracks) for hour in (1, 2, 3)):
                yield InputWarning(
                    f"Times {did} an hour early on {day}, as clocks do for summer time, so stays "
                    "over that night may be wrong. Say where they were taken, as in ",
                    Option("time_zone", "Europe/Berlin"),
                    " or ",
                    Option("time_zone", "UTC"),
                    ".",
                )
                break


def _sundays(starts: tuple[str, ...], earliest: int, latest: int) -> list[np.datetime64]:
    first, last = np.array([earliest, latest], "M8[us]").astype("M8[D]")
    years = np.arange(first.astype("M8[Y]"), last.astype("M8[Y]") + 1)
    dates = np.array([f"{year}-{start}" for year in years for start in starts], "M8[D]")
    days = np.busday_offset(dates, 0, roll="forward", weekmask="Sun")
    return list(days[(days >= first) & (days <= last)])


def _skips(night: Fixes, hour: int, tracks: int) -> bool:
    """Whether no fix is in the hour, and moves across it are an hour longer than the others."""
    starts, spans = _moves(night, tracks)
    across = (starts < hour) & (starts + spans >= hour + HOUR)
    if not across.any() or (night.times // HOUR == hour // HOUR).any():
        return False
    usual = 0 if across.all() else np.median(spans[~across])
    return bool(usual - HOUR / 4 <= np.median(spans[across]) - HOUR <= max(2 * usual, 300 * SECOND))


def _repeats(night: Fixes, hour: int, tracks: int) -> bool:
    """Whether rows step back once in the hour, or it has twice the fixes of the other hours."""
    back = np.flatnonzero((np.diff(night.times) < 0) & (np.diff(night.tracks) == 0))
    back = back[np.bincount(night.tracks[back])[night.tracks[back]] == 1]
    if ((night.times[back + 1] >= hour) & (night.times[back] < hour + HOUR)).any():
        return True
    starts, spans = _moves(night, tracks)
    is_inside = starts // HOUR == hour // HOUR
    inside, others = spans[is_inside], spans[~is_inside & (spans <= HOUR)]
    if not len(others):
        return len(inside) > 2 and bool((inside == 0).mean() >= 1 / 3)
    return len(inside) > 1 and bool(0.35 * others.mean() < inside.mean() < 0.65 * others.mean())


def _moves(fixes: Fixes, tracks: int) -> tuple[IntArray, IntArray]:
    """When each move begins, and how long it takes."""
    fixes = fixes.by_track_and_time(tracks)
    is_move = np.diff(fixes.tracks) == 0
    return fixes.times[:-1][is_move], np.diff(fixes.times)[is_move]


def _fixes_in(log: FixLog, hours: IntArray) -> Fixes:
    """The fixes in these hours since 1970, in the log's order."""
    return Fixes.join([each.take(np.isin(each.times // HOUR, hours)) for each in log.batches()])
