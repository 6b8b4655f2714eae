"""What the jobs with zones share: choosing the zones and their fields, and each row's zone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ringfence.cells.names import find_column, matching_columns
from ringfence.cells.numbers import MARKS, to_floats
from ringfence.cells.to_text import to_text
from ringfence.coordinates.points import Points
from ringfence.coordinates.resolve import Batch
from ringfence.core.arrays import BoolArray, FloatArray, IntArray
from ringfence.core.ragged import offsets, to_shapely
from ringfence.errors import InputError, InputWarning, Note, Option, counted
from ringfence.formats.read_zones import read_zone_map
from ringfence.formats.source import Source
from ringfence.globe.units import parse_distance
from ringfence.jobs.group_keys import tidy_labels
from ringfence.jobs.job import Inputs, about
from ringfence.jobs.options import Names, Where, ZoneOptions, conditions_of, split_names
from ringfence.jobs.report import Report
from ringfence.jobs.sample import NEAR, SEVERAL, PointSample
from ringfence.jobs.stream import Preview, RowError, Run
from ringfence.plane.locate import count_in_every
from ringfence.shapes.placement import SAMPLE_POINTS, Fit, place_table

if TYPE_CHECKING:
    from ringfence.plot.job_figures import Figure


Rule = Literal["each", "first", "smallest", "all", "error"]

_OUTCOMES = {
    "first": "took the first",
    "smallest": "took the smallest",
    "each": "were counted in each that has them inside",
    "all": "were used once for each",
}
# Where zones overlap, so few of the rows that several cover nearly always show it.
_FEW_SHARED = 64


class Assignment(NamedTuple):
    """A zone (or -1) for each row, how many cover it, and its point in the zones' coordinates."""

    zones: IntArray
    covering: NDArray[np.int32]
    x: FloatArray
    y: FloatArray
    distances: FloatArray | None = None


class ZoneAssigner:
    """Reads the zones, settles the points' CRS, and then looks batches up.

    `overlap` is the user's rule for a point in several zones, and `default` the job's own. A point
    in none takes the nearest within `max_distance`.
    """

    def __init__(
        self,
        options: ZoneOptions,
        points: Preview,
        inputs: Inputs,
        *,
        overlap: Rule | None,
        default: Rule = "first",
        max_distance: float | str | None,
    ) -> None:
        assert inputs.zones is not None
        layout = points.layout
        distance = None if max_distance is None else parse_distance(max_distance)
        zones, notes = read_zone_map(
            inputs.zones,
            layer=options.layer,
            crs=options.zones_crs,
            encoding=options.zones_encoding,
            radius=options.radius,
            # Bare x and y say nothing of the Earth, so only the zones themselves can.
            geographic=None if layout.lonlat or layout.crs is not None else "declared",
            antimeridian=options.antimeridian,
            planar_points=options.points_crs is not None and layout.crs is None,
            pick=partial(_fields_used, options),
        )
        is_undeclared = options.points_crs is None and layout.crs is None and not layout.lonlat
        first_rows = _first_points(points) if is_undeclared else None
        self._placement = placement = place_table(
            zones,
            crs=layout.crs,
            lonlat=layout.lonlat,
            first_rows=first_rows,
            distance=distance,
        )
        self._first_fit = Fit() if first_rows is None else placement.tally(*first_rows)
        self.move, self.degrees = placement.move, placement.degrees
        self.layout = layout if placement.crs is layout.crs else replace(layout, crs=placement.crs)
        self.notes = [*notes, *placement.notes]
        self.chosen = _chosen_zones(placement.zones.attributes, options.where)
        self.zones = placement.zones if self.chosen is None else placement.zones.only(self.chosen)
        with about(inputs.zones if isinstance(inputs.zones, str) else ""):
            self.fields = _zone_fields(self.zones.attributes, len(self.zones), options.fields)
        self.overlap, self._has_rule = overlap or default, overlap is not None
        self._limit = None if max_distance is None else self.zones.distance_limit(max_distance)
        if max_distance is not None:
            self.note_distance_unit()

    def note_distance_unit(self) -> None:
        """Say which unit distances are in, where the coordinates could suggest another."""
        if self.zones.is_on_globe and not self.zones.geographic:
            unit = "Distances are in metres on the ground, not in the units of the zones' CRS."
            self.notes.append(Note(unit))

    def prepare(self, source: Source, run: Run) -> None:
        """Build the index that suits so many rows, on all the threads."""
        self.zones.index.for_total(source.rows, run.threads)

    def screen(self, batch: Batch, report: Report) -> BoolArray | None:
        """Count a batch's rows, and return which have usable coordinates: None if all do."""
        report.fit = self._placement.tally(batch.x, batch.y)
        return report.screen(batch, self.layout, degrees=self.degrees)

    def assign(self, batch: Batch, report: Report) -> Assignment:
        """Under the rules that give a row several zones, this has the first of them."""
        usable = self.screen(batch, report)
        x, y = self.move(batch.x if usable is None else np.where(usable, batch.x, np.nan), batch.y)
        found = Assignment(*self.zones.match(self.zones.points(x, y)), x, y)
        shared = np.flatnonzero(found.covering > 1)
        report.matched, report.several = int(np.count_nonzero(found.covering)), len(shared)
        report.in_box = report.matched > 0 or self.zones.any_in_box(x, y)
        if len(shared):
            self._settle_overlaps(found, shared, report)
        if self._limit is not None:
            distances, lost = np.zeros(len(x)), np.flatnonzero(found.zones < 0)
            found.zones[lost], distances[lost] = self.zones.nearest(
                self.at(found, lost), self._limit
            )
            report.near = int(np.count_nonzero(found.zones >= 0)) - report.matched
            found = found._replace(distances=distances)
        if report.sample is not None:
            is_near = (found.covering == 0) & (found.zones >= 0)
            report.sample.add(x, y, np.where(is_near, NEAR, np.minimum(found.covering, SEVERAL)))
        return found

    def _settle_overlaps(self, found: Assignment, shared: IntArray, report: Report) -> None:
        if self.overlap == "error":
            first, second, *_ = self.zones.join(self.at(found, shared[:1]))[1]
            cause = f"is in zones {first} and {second}. Choose between them with "
            raise RowError(int(shared[0]), cause, Option("overlap", "first"), ", smallest or all")
        if self.overlap == "smallest":
            found.zones[shared] = self.zones.lookup(self.at(found, shared), "smallest")
        if not self._has_rule:
            # By the rule "each", a row counts more than once only if it is inside several zones.
            parts = filter(len, np.split(shared, [_FEW_SHARED]))
            report.overlapping = any(
                self.totals(found, rows, "each").sum() > len(rows) for rows in parts
            )

    def at(self, found: Assignment, rows: IntArray | BoolArray | slice) -> Points:
        """These rows' points, as the zones' queries take them."""
        return self.zones.points(found.x[rows], found.y[rows])

    def totals(self, found: Assignment, rows: IntArray | BoolArray, rule: Rule) -> IntArray:
        """How many of these rows each zone gets, under the rule "each" or "all"."""
        return count_in_every(self.zones.index, self.at(found, rows), rule == "all", 1)

    def pairs(self, found: Assignment, most: int) -> Iterator[tuple[IntArray, IntArray]]:
        """Rows, each once for every zone that covers it, and those zones: about `most` at once."""
        copies = np.maximum(found.covering, 1)
        for start, stop in _ranges_of(copies, most):
            rows = np.arange(start, stop).repeat(copies[start:stop])
            shared, zones = start + np.flatnonzero(copies[start:stop] > 1), found.zones[rows]
            zones[copies[rows] > 1] = self.zones.join(self.at(found, shared))[1]
            yield rows, zones

    def counted(self, found: Assignment, most: int) -> Iterator[tuple[IntArray, IntArray]]:
        """Each row and zone that `count` counts, in no order: about `most` at once."""
        several = (found.covering > 1) & (self.overlap in ("each", "all"))
        single, shared = np.flatnonzero((found.zones >= 0) & ~several), np.flatnonzero(several)
        yield single, found.zones[single]
        join = self.zones.join_as_counted if self.overlap == "each" else self.zones.join
        for start, stop in _ranges_of(found.covering[shared], most):
            rows = shared[start:stop]
            points, zones = join(self.at(found, rows))
            yield rows[points], zones

    def outlines(self) -> pa.ChunkedArray:
        """Each zone's outline, as WKB."""
        import shapely

        return pa.chunked_array(
            [pa.array(shapely.to_wkb(to_shapely(self.zones.drawn)), pa.binary())]
        )

    def finish(self, report: Report, *, whole: bool = True) -> None:
        """Refuse rows that contradict the first ones, and add the signs of a wrong result.

        If the report is not of the `whole` table, it is of one partition.
        """
        self._placement.confirm(report.fit if whole else self._first_fit + report.fit)
        warnings = report.coordinate_warnings(
            self.layout, swapped=whole and self._look_swapped(report)
        )
        if report.usable and not (warnings or report.in_box or report.near):
            warnings.append(self._far_away(whole=whole))
        report.add([*warnings, *self.notes])

    def count_matches(self, report: Report) -> None:
        """Put into words how many rows got a zone."""
        near = f" ({report.near:,} by distance)" if report.near else ""
        matched = report.matched + report.near
        outcome = f" and {_OUTCOMES[self.overlap]}" if report.several else ""
        hint = " (see --overlap)" if report.several and self.overlap == "first" else ""
        report.headline = (
            f"{counted(report.rows, 'row')}: {matched:,} matched{near}, "
            f"{report.usable - matched:,} unmatched, {report.unusable:,} without usable "
            f"coordinates. {report.several:,} lay in several zones{outcome}{hint}."
        )
        if report.overlapping:
            several = f"{counted(report.several, 'row')} lay in several zones{outcome}; "
            report.overlap_note = Note(several, Option("overlap"), " chooses the rule.")

    def draw(self, report: Report, figure: "Figure") -> None:
        figure.draw_matches(self.zones, report.sample or PointSample())

    def _look_swapped(self, report: Report) -> bool:
        """Whether at most 5% of the rows match, but a quarter of a sample would if swapped."""
        if report.matched + report.near > 0.05 * report.usable:
            return False
        x, y = report.probes[np.isfinite(report.probes).all(axis=1)].T.copy()
        if not len(x):
            return False
        return bool(np.mean(self.zones.lookup(self.zones.points(*self.move(y, x))) >= 0) >= 0.25)

    def _far_away(self, *, whole: bool) -> InputWarning:
        """One partition of a sound table may well be far away, so that gets only a `Note`."""
        west, south, east, north = self.zones.box
        box = f"({west:.7g}, {south:.7g}) to ({east:.7g}, {north:.7g})"
        kind, rows = (InputWarning, "row") if whole else (Note, "row of a partition")
        cause = f"No {rows} lies in the zones' bounding box, {box}. If a CRS is wrong, give "
        return kind(cause, Option("points_crs"), " or ", Option("zones_crs"), ".")


def _first_points(points: Preview) -> tuple[FloatArray, FloatArray]:
    x, y = np.empty(0), np.empty(0)
    for batch in points.batches():
        usable = np.flatnonzero(np.isfinite(batch.x))[: SAMPLE_POINTS - len(x)]
        x, y = np.append(x, batch.x[usable]), np.append(y, batch.y[usable])
        if len(x) == SAMPLE_POINTS:
            break
    return x, y


def _ranges_of(copies: NDArray[np.integer], most: int) -> Iterator[tuple[int, int]]:
    """Consecutive ranges of rows, each of one row or with at most `most` copies in all."""
    totals, start = offsets(copies), 0
    while start < len(copies):
        stop = max(int(np.searchsorted(totals, totals[start] + most, "right")) - 1, start + 1)
        yield start, stop
        start = stop


def _fields_used(options: ZoneOptions, names: list[str]) -> set[int] | None:
    """None for all: circles look to other fields for their units, and a refusal lists them all."""
    if options.fields is None or options.radius is not None or matching_columns(names, "radius"):
        return None
    wanted = [*split_names(options.fields, names), *dict(conditions_of(options.where))]
    found = [matching_columns(names, name) for name in wanted]
    return {at for at, *_ in found} if all(len(each) == 1 for each in found) else None


def _zone_fields(attributes: pa.Table | None, zones: int, fields: Names) -> pa.Table:
    """`zone_index` and the chosen fields, one row a zone. None chooses them all."""
    table = pa.table({}) if attributes is None else attributes
    known = table.column_names
    chosen: Sequence[int] = range(len(known))
    if fields is not None:
        wanted = split_names(fields, known)
        chosen = list(dict.fromkeys(find_column(known, name, what="field") for name in wanted))
    columns = [
        column.cast(pa.large_string()) if column.type == pa.string_view() else column
        for column in map(table.column, chosen)
    ]
    names = ["zone_index", *(known[at] for at in chosen)]
    return pa.table([pa.array(np.arange(zones)), *columns], names=names)


def _chosen_zones(attributes: pa.Table | None, where: Where) -> BoolArray | None:
    """Which zones have one of the values given for each field. None stands for all."""
    table = pa.table({}) if attributes is None else attributes
    wanted: dict[int, BoolArray] = {}
    for field, values in conditions_of(where):
        at = find_column(table.column_names, field, what="field")
        found = _having(table.column(at), values, table.column_names[at])
        wanted[at] = found | wanted.get(at, False)
    if not wanted:
        return None
    chosen = np.logical_and.reduce(list(wanted.values()))
    if not chosen.any():
        raise InputError("no zone meets every condition of ", Option("where"))
    return chosen


def _having(column: pa.ChunkedArray, given: object, field: str) -> BoolArray:
    cells = tidy_labels(to_text(column)).fill_null("")
    known = cells.unique().to_pylist()
    if isinstance(given, str):
        given = split_names(given, known) or [""]
    values = list(given) if np.iterable(given) and not isinstance(given, Mapping) else [given]
    texts = _as_cells(values, column.type)
    present = set(known)
    what = f"zone with the {field}"
    found = [
        text if text in present else known[find_column(known, text, what=what)] for text in texts
    ]
    return np.asarray(pc.is_in(cells, pa.array(found, cells.type)))


def _as_cells(values: Sequence[object], kind: pa.DataType) -> list[str]:
    """The values as a field of this type is written, so that 7, "7" and "7.0" are one number."""
    texts = pa.array(["" if value is None else str(value) for value in values], pa.large_string())
    if pa.types.is_floating(kind) or pa.types.is_integer(kind):
        numbers = to_floats(texts, MARKS["."])
        texts = pc.if_else(np.abs(numbers) < 2**53, to_text(pa.array(numbers)), texts)
    return tidy_labels(texts).to_pylist()
