"""Visits in plain fractions: cut each move wherever it meets an edge, and look at every piece."""

from fractions import Fraction
from itertools import pairwise
from statistics import median_low

from tests import reference


def edges(rings):
    return [tuple(map(reference.exact, edge)) for ring in rings for edge in reference.edges(ring)]


def cross(a, b, c):
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def covers(rings, point):
    """Unlike `reference.locate`, this takes points that no float can hold."""
    odd = False
    for a, b in edges(rings):
        if cross(a, b, point) == 0 and min(a, b) <= point <= max(a, b):
            return True
        odd ^= (a[0] > point[0]) != (b[0] > point[0]) and cross(min(a, b), max(a, b), point) < 0
    return odd


def cuts(start, end, parts):
    """The shares of a move at which it may go in or out of a zone."""
    found = {Fraction(0), Fraction(1)}
    for a, b in (edge for rings in parts for edge in edges(rings)):
        before, after = cross(a, b, start), cross(a, b, end)
        if before != after:
            found.add(before / (before - after))
        elif start != end:
            axis = int(start[0] == end[0])
            found.add((a[axis] - start[axis]) / (end[axis] - start[axis]))
    return sorted(share for share in found if 0 <= share <= 1)


def looks(fixes, parts):
    """The time, place and whether it is a fix, at each cut and halfway to the next."""
    yield *fixes[0], True
    for (time, start), (later, end) in pairwise(fixes):
        for low, high in pairwise(cuts(start, end, parts)):
            for share in (low + high) / 2, high:
                place = tuple(a + (b - a) * share for a, b in zip(start, end, strict=True))
                yield time + (later - time) * share, place, share == 1


def stays(fixes, parts):
    found, was_in = [], False
    for number, (time, place, is_fix) in enumerate(looks(fixes, parts)):
        is_in = any(covers(rings, place) for rings in parts)
        if is_in and not was_in:
            found.append({"enter": time, "points": 0, "entered": number > 0})
        if is_in:
            found[-1].update(leave=time, points=found[-1]["points"] + is_fix, left=False)
        elif was_in:
            found[-1]["left"] = True
        was_in = is_in
    return found


def default_gap(times):
    moves = [later - time for time, later in pairwise(sorted(set(times)))]
    return max(300, 10 * median_low(moves or [0]))


def stays_over_gaps(runs, parts):
    """A stay that lasts to a gap is one with a stay that begins right after it."""
    found, is_open = [], False
    for run in runs:
        own = stays(run, parts)
        if is_open and own and not own[0]["entered"]:
            last = found.pop()
            own[0].update(
                enter=last["enter"],
                entered=last["entered"],
                points=last["points"] + own[0]["points"],
            )
        found += own
        is_open = bool(own) and not own[-1]["left"]
    return found


def visits(rows, zones, max_gap=float("inf")):
    """The stays of rows of id, time, x and y, in no particular order. None is the default gap."""
    found = []
    for track in dict.fromkeys(row[0] for row in rows):
        runs = []
        limit = default_gap(r[1] for r in rows if r[0] == track) if max_gap is None else max_gap
        for _, time, *place in sorted((r for r in rows if r[0] == track), key=lambda r: r[1]):
            if not runs or time - runs[-1][-1][0] > limit:
                runs.append([])
            runs[-1].append((Fraction(time), reference.exact(place)))
        for zone, parts in enumerate(zones):
            own = [stay for run in runs for stay in stays(run, parts)]
            own = stays_over_gaps(runs, parts) if max_gap is None else own
            found += [{"id": track, "zone_index": zone, **stay} for stay in own]
    return found
