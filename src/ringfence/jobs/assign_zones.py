"""What the jobs with zones share: choosing the zones and their fields, and each row's zone."""

import math
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.names import find_column, matching_columns
from ringfence.cells.numbers import MARKS, to_floats
from ringfence.cells.to_text import to_text
from ringfence.coordinates.resolve import Batch
from ringfence.core.arrays import BoolArray, FloatArray
from ringfence.errors import InputError, InputWarning, Note, Option, Part, counted
from ringfence.formats.read_zones import read_zone_map
from ringfence.formats.source import Source
from ringfence.globe.ellipsoid import ellipsoid_of
from ringfence.globe.units import Distance, parse_distance
from ringfence.jobs.group_keys import tidy_labels
from ringfence.jobs.job import Inputs, about
from ringfence.jobs.options import (
    MatchOptions,
    Names,
    TagOptions,
    Where,
    ZoneOptions,
    conditions_of,
    split_names,
)
from ringfence.jobs.pairs import Matcher, Matches, Rule, ShapeRows
from ringfence.jobs.report import Report
from ringfence.jobs.sample import NEAR, SEVERAL, PointSample
from ringfence.jobs.stream import Preview, Result, RowError, Run
from ringfence.shapes.placement import SAMPLE_POINTS, Fit, place_table
from ringfence.shapes.zone_map import ZoneMap

if TYPE_CHECKING:
    from ringfence.plot.job_figures import Figure


_NO_FIELDS = pa.table({})
_OUTCOMES = {
    "first": "took the first",
    "smallest": "took the smallest",
    "nearest": "took the one with the nearest centre",
    "each": "were counted in each that has them inside",
    "all": "were used once for each",
}


class ZoneAssigner:
    """Reads the zones, settles the points' CRS, and then looks batches up.

    `overlap` is the user's rule for a point in several zones, and `default` the job's own. A point
    in none takes the nearest within `max_distance`. The other keywords are the options.
    """

    def __init__(
        self,
        options: ZoneOptions,
        points: Preview,
        inputs: Inputs,
        *,
        overlap: Rule | None,
        default: Rule | None = None,
        max_distance: float | str | None,
        nearest: int | None = None,
        apportion: bool = False,
        density: bool = False,
    ) -> None:
        assert inputs.zones is not None
        layout, self._antimeridian = points.layout, options.antimeridian
        max_distance = math.inf if nearest and max_distance is None else max_distance
        distance = None if max_distance is None else parse_distance(max_distance)
        if density and distance is None:
            # Its unit tells what bare x and y are, as that of a distance does.
            distance = Distance(0, has_unit=True)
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
            self.fields = _zone_fields(
                self.zones.attributes, len(self.zones), options.written_fields
            )
            has_no_inside = self.zones.dimension in (0, 1)
            if has_no_inside and max_distance is None and isinstance(options, MatchOptions):
                raise _no_inside(self.zones, inputs.file, rows_are_shapes=layout.has_shapes)
        if has_no_inside and overlap == "nearest":
            overlap = "first"  # Points and lines are taken by their distance already.
        if overlap == "nearest" and self.zones.centers is None:
            raise InputError(
                Option("overlap", "nearest"),
                " is for circles, and the zones are not circles. For the nearest zone, give ",
                Option("max_distance"),
            )
        self.matcher = Matcher(
            self.zones,
            overlap or default or ("first" if self.zones.centers is None else "nearest"),
            finds_overlaps=overlap is None,
            limit=None if max_distance is None else self.zones.distance_limit(max_distance),
            nearest=nearest and min(nearest, max(len(self.zones), 1)),
            shares=apportion or layout.has_shapes,
            splits_shapes=apportion,
        )
        self._writes_shares = isinstance(options, TagOptions)
        self._from_points = options.measuring_from_points()
        if layout.has_shapes and self._from_points:
            raise InputError("the rows are polygons or lines", *self._only_points())
        if max_distance is not None:
            self.note_distance_unit()

    def note_distance_unit(self) -> None:
        """Say which unit distances are in, where the coordinates could suggest another."""
        if self.zones.is_on_globe and not self.zones.geographic:
            unit = "Distances are in metres on the ground, not in the units of the zones' CRS."
            self.notes.append(Note(unit))

    def map(
        self,
        work: Callable[[Batch, Report], Result],
        source: Source,
        run: Run,
        *,
        keep: Sequence[str] | None = None,
        row_bytes: int = 0,
    ) -> Generator[Result, None, None]:
        """`Run.map`, with an index that suits so many rows, and batches that suit the rule."""
        self.matcher.zones.index.for_total(source.rows, run.threads)
        return run.map(work, source, keep=keep, added_row_bytes=row_bytes + self.matcher.row_bytes)

    def screen(self, batch: Batch, report: Report) -> BoolArray | None:
        """Count a batch's rows, and return which have usable coordinates: None if all do."""
        report.fit = self._placement.tally(batch.x, batch.y)
        return report.screen(batch, self.layout, degrees=self.degrees)

    def assign(self, batch: Batch, report: Report) -> Matches:
        """Match a batch's rows, and report on them."""
        usable = self.screen(batch, report)
        x, y = batch.x, batch.y
        shapes = self._shape_rows(batch, usable)
        if shapes is not None and (report.sample or self.matcher.overlap == "nearest"):
            x, y = _inner_points(batch, shapes)
        x, y = self.move(x if usable is None else np.where(usable, x, np.nan), y)
        found = self.matcher.match(x, y, shapes)
        report.matched = int(np.count_nonzero(found.covering))
        report.several = int(np.count_nonzero(found.covering > 1))
        report.in_box = report.matched > 0 or self.zones.any_in_box(x, y)
        report.has_shapes, report.overlapping = shapes is not None, found.overlapping
        if self.matcher.limit is not None:
            report.near = int(np.count_nonzero(found.zones >= 0)) - report.matched
        if report.sample is not None:
            is_near = (found.covering == 0) & (found.zones >= 0)
            report.sample.add(x, y, np.where(is_near, NEAR, np.minimum(found.covering, SEVERAL)))
        return found

    def _shape_rows(self, batch: Batch, usable: BoolArray | None) -> ShapeRows | None:
        if batch.shapes is None:
            return None
        rows = np.flatnonzero(batch.shapes.are_shapes & (True if usable is None else usable))
        if not len(rows):
            return None
        if self._from_points:
            raise RowError(int(rows[0]), "is not one point", *self._only_points())
        if self._writes_shares and not self.matcher.shares:
            cause = "is not one point, though all the first rows are, so zone_share has no column"
            raise RowError(int(rows[0]), cause, ". Put a polygon or a line first in the table")
        crs = self.zones.crs if self.zones.geographic else None
        if self.move:
            crs = self.layout.crs or ellipsoid_of(self.zones.crs).degrees_crs
        try:
            outlines = batch.shapes.outlines(rows)
            return ShapeRows(rows, ZoneMap.of(outlines, crs=crs, antimeridian=self._antimeridian))
        except InputError as error:  # It knows each shape only as a zone of this batch's.
            if error.zone is not None:
                raise RowError(int(rows[error.zone]), *error.parts[1:]) from None
            raise

    def _only_points(self) -> tuple[Part, ...]:
        advice = " measures from points. Leave it out, or give a point for each row"
        return ", and ", Option(str(self._from_points)), advice

    def outlines(self) -> pa.ChunkedArray:
        return written_shapes(self.zones)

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
        matcher = self.matcher
        outcome = f" and {_OUTCOMES[matcher.overlap]}"
        if report.has_shapes and matcher.splits_shapes:
            outcome = " and were divided by their shares"
        elif report.has_shapes and matcher.overlap != "all":
            outcome = " and took the one that holds most of each"
        several = f"{report.several:,} lay in several zones{outcome if report.several else ''}"
        if matcher.nearest:
            several = f"Each took up to {counted(matcher.nearest, 'zone')}, nearest first"
        elif matcher.takes_all_within:
            several = "Each was used once for every zone within the distance"
        elif report.several and matcher.overlap == "first":
            several += " (see --overlap)"
        report.headline = (
            f"{counted(report.rows, 'row')}: {matched:,} matched{near}, "
            f"{report.usable - matched:,} unmatched, {report.unusable:,} without usable "
            f"coordinates. {several}."
        )
        if report.overlapping:
            several = f"{counted(report.several, 'row')} lay in several zones{outcome}; "
            report.overlap_note = Note(several, Option("overlap"), " chooses the rule.")

    def draw(self, report: Report, figure: "Figure") -> None:
        figure.draw_matches(self.zones, report.sample or PointSample(), noun=report.noun)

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


def written_shapes(zones: ZoneMap) -> pa.ChunkedArray:
    """Each zone's shape, as WKB."""
    import shapely

    return pa.chunked_array([pa.array(shapely.to_wkb(zones.shapes()), pa.binary())])


def _first_points(points: Preview) -> tuple[FloatArray, FloatArray]:
    x, y = np.empty(0), np.empty(0)
    for batch in points.batches():
        usable = np.flatnonzero(np.isfinite(batch.x))[: SAMPLE_POINTS - len(x)]
        x, y = np.append(x, batch.x[usable]), np.append(y, batch.y[usable])
        if len(x) == SAMPLE_POINTS:
            break
    return x, y


def _inner_points(batch: Batch, shapes: ShapeRows) -> tuple[FloatArray, FloatArray]:
    """The rows' x and y, with each shape's taken from well within it."""
    import shapely

    assert batch.shapes is not None
    x, y, inner = (
        batch.x.copy(),
        batch.y.copy(),
        shapely.point_on_surface(batch.shapes.geometries[shapes.rows]),
    )
    x[shapes.rows], y[shapes.rows] = shapely.get_coordinates(inner).T
    return x, y


def _no_inside(zones: ZoneMap, file: str, *, rows_are_shapes: bool) -> InputError:
    cause = f"the zones have no polygons, only {'lines' if zones.dimension else 'points'}. "
    advice: list[Part] = [
        "For the nearest one, give ",
        Option("max_distance"),
        ", as in 500m or inf",
    ]
    if rows_are_shapes:
        advice = [f"POINTS comes before ZONES: if {file or 'the table'} has the zones, swap them"]
    if zones.dimension == 0:
        advice += [". For circles round its points, give ", Option("radius")]
    return InputError(cause, *advice)


def _fields_used(options: ZoneOptions, names: list[str]) -> set[int] | None:
    """None for all: circles look to other fields for their units, and a refusal lists them all."""
    fields = options.written_fields
    if fields is None or options.radius is not None or matching_columns(names, "radius"):
        return None
    wanted = [*split_names(fields, names), *dict(conditions_of(options.where))]
    found = [matching_columns(names, name) for name in wanted]
    return {at for at, *_ in found} if all(len(each) == 1 for each in found) else None


def _zone_fields(attributes: pa.Table | None, zones: int, fields: Names) -> pa.Table:
    """`zone_index` and the chosen fields, one row a zone. None chooses them all."""
    table = _NO_FIELDS if attributes is None else attributes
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
    return pa.Table.from_arrays([_numbers_below(zones), *columns], names)


@lru_cache(maxsize=1)
def _numbers_below(count: int) -> pa.Array:
    """They are kept, so that one small job after another takes no time for each zone."""
    return pa.array(np.arange(count))


def _chosen_zones(attributes: pa.Table | None, where: Where) -> BoolArray | None:
    """Which zones have one of the values given for each field. None stands for all."""
    table = _NO_FIELDS if attributes is None else attributes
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
