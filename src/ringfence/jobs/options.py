"""The jobs and their options, for the command and the `rf.` functions alike.

To add an option, declare it here and use it in its job. The flag, the keyword, their help and
their checks follow. `--help` loads this module, so it imports neither NumPy nor Arrow.
"""

import functools
import math
import operator
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, get_args

from ringfence.cells.names import find_column
from ringfence.errors import InputError, Option
from ringfence.jobs.declare import Check, Options, option

if TYPE_CHECKING:
    from ringfence.coordinates.crs import CrsLike
    from ringfence.coordinates.resolve import ReadOptions
    from ringfence.jobs.job import Job

Names: TypeAlias = str | Sequence[str] | None
Where: TypeAlias = Mapping[str, object] | Names
Percents: TypeAlias = float | str | Sequence[float | str]
Duration: TypeAlias = float | str | timedelta
Period = Literal["hour", "day", "week", "month", "year", "weekday", "hour_of_day"]
AreaUnit = Literal["m2", "km2", "ha", "acre", "mi2"]

#: Each unit's name, and its square metres. The acre and the mile are the international ones.
AREA_UNITS = {
    "m2": ("square metres", 1.0),
    "km2": ("square kilometres", 1e6),
    "ha": ("hectares", 1e4),
    "acre": ("acres", 4046.8564224),
    "mi2": ("square miles", 2_589_988.110336),
}
_SECONDS = {"ms": 0.001, "s": 1, "min": 60, "h": 3600, "d": 86400}


def split_names(names: Names, known: Sequence[str]) -> list[str]:
    """The names in a list. Commas part them too, except in a name that is known to hold one.

    >>> split_names(["a,b", "c, d"], known=["a", "b", "c, d"])
    ['a', 'b', 'c, d']
    """
    listed = [names] if isinstance(names, str) else map(str, names or ())
    parted = ([text] if text in known else filter(str.strip, text.split(",")) for text in listed)
    return [name for part in parted for name in part]


def conditions_of(where: Where) -> list[tuple[str, object]]:
    """Each field, and the value or values that it may have.

    >>> conditions_of(["name=A,B", "kind=x=y"]), conditions_of({"code": [1, 2]})
    ([('name', 'A,B'), ('kind', 'x=y')], [('code', [1, 2])])
    """
    if isinstance(where, Mapping):
        return [(str(field), values) for field, values in where.items()]
    texts = [where] if isinstance(where, str) else where or ()
    parted = [str(text).partition("=") for text in texts]
    for field, sign, _ in parted:
        if not sign:
            raise InputError(Option("where", field), " needs a field and values, as in name=A,B")
    return [(field, values) for field, _, values in parted]


def read_percents(given: Percents) -> list[float]:
    """The distinct percents, in the order given.

    >>> read_percents("50, 95"), read_percents([95, "50,95"])
    ([50.0, 95.0], [95.0, 50.0])
    """
    listed = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    parted = (each.split(",") if isinstance(each, str) else [each] for each in listed)
    percents = [float(each) for part in parted for each in part]
    _require(bool(percents) and all(0 < each <= 100 for each in percents))
    return list(dict.fromkeys(percents))


def read_seconds(given: Duration) -> float:
    """A duration in seconds, which is also what a bare number means.

    >>> read_seconds("1.5 min"), read_seconds(timedelta(seconds=2))
    (90.0, 2.0)
    """
    text = str(given.total_seconds() if isinstance(given, timedelta) else given).strip().lower()
    found = re.fullmatch(rf"(.+?)\s*({'|'.join(_SECONDS)})?", text)
    seconds = float(found[1]) * _SECONDS[found[2] or "s"] if found else math.nan
    _require(seconds >= 0)
    return seconds


def _read_count(given: int | str) -> int:
    count = int(given) if isinstance(given, str) else operator.index(given)
    _require(count >= 1)
    return count


def _read_ratio(given: float | str) -> float:
    _require(0 <= float(given) <= 1)
    return float(given)


def _read_delimiter(given: str) -> str:
    character = {"tab": "\t", r"\t": "\t", "space": " "}.get(given, given)
    _require(len(character) == 1 and str.isascii(character) and character not in '"\r\n')
    return character


def _read_picture(given: str | Path) -> Path:
    _require(Path(given).suffix.lower() in (".png", ".svg"))
    return Path(given)


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError


def _either(first: Option, second: Option, purpose: str) -> InputError:
    return InputError(first, " and ", second, f" both {purpose}. Keep one")


COUNT = Check("a whole number of 1 or more", _read_count)
RATIO = Check("a number from 0 to 1", _read_ratio)
PATH = Check("a path", Path)
_DURATION = Check(f"a duration of 0 or more, bare or in {', '.join(_SECONDS)}", read_seconds)
_GAP = Check(
    f"none, or {_DURATION.wanted}",
    lambda given: math.inf if str(given).lower() == "none" else read_seconds(given),
)


class PointOptions(Options, section="points (found from the table unless given)"):
    lon: str | None = option(None, "The longitude column.", "COL")
    lat: str | None = option(None, "The latitude column.", "COL")
    x: str | None = option(None, "The x column, for planar coordinates.", "COL")
    y: str | None = option(None, "The y column.", "COL")
    geometry_column: str | None = option(
        None, "The one column that holds whole positions or geometry, such as WKB or WKT.", "COL"
    )
    points_crs: "CrsLike | None" = option(
        None,
        "The points' CRS, such as EPSG:32633, or 'none' to take the coordinates as they are. "
        "By default, longitude and latitude are WGS 84, and x and y are in the zones' CRS.",
        "CRS",
    )
    points_layer: str | None = option(None, "The layer or sheet that holds the points.", "NAME")
    encoding: str | None = option(None, "The text encoding of a file, such as cp1252.", "NAME")
    delimiter: str | None = option(
        None,
        "What separates a file's cells: a punctuation mark, 'tab' or 'space'.",
        "CHAR",
        check=Check("one punctuation mark, tab or space", _read_delimiter),
    )
    decimal: Literal[".", ","] | None = option(
        None, "The decimal mark of numbers that are held as text: '.' or ','.", "MARK"
    )
    no_header: bool = option(False, "The file has no header, and its columns are numbered from 1.")

    def reading(self) -> "ReadOptions":
        from ringfence.coordinates.column_names import ColumnChoice
        from ringfence.coordinates.resolve import ReadOptions

        return ReadOptions(
            ColumnChoice.from_options(vars(self)),
            crs=self.points_crs,
            layer=self.points_layer,
            encoding=self.encoding,
            delimiter=self.delimiter,
            decimal=self.decimal,
            no_header=self.no_header,
            shapes=isinstance(self, MatchOptions | HullOptions),
            tracks=isinstance(self, VisitOptions),
        )


class PlaneOptions(PointOptions):
    """The same, for points that may have three components."""

    plane: Literal["xy", "xz"] | None = option(
        None, "'xz' reads columns x and z, the ground of a y-up engine such as Unity."
    )
    z: str | None = option(None, "The z column, with `x` and `plane`.", "COL")


class JobOptions(PointOptions, section="result"):
    """What every job takes."""

    to_crs: "CrsLike | None" = option(None, "Give the result a geometry, in this CRS.", "CRS")
    infer_types: bool = option(
        False,
        "Convert text columns that hold only numbers to numbers. The columns of a table in "
        "memory stay as they are.",
    )
    threads: int | None = option(
        None, "The most threads, or local workers, to use. All CPUs by default.", "N", check=COUNT
    )


class TimeOptions(Options, section="times"):
    time_format: str | None = option(
        None,
        "How times are written: the codes of strptime, as in '%d/%m/%Y %H:%M', or for numbers "
        "their unit, which is s, ms, us, ns or excel.",
        "FORMAT",
    )
    time_zone: str | None = option(
        None,
        "The time zone of times that have no offset, such as Europe/Berlin. Periods, and the times "
        "of visits, are given in this zone.",
        "NAME",
    )


class ZoneOptions(JobOptions, section="zones"):
    """What every job with zones takes."""

    fields: Names = option(None, "The zone fields to write. All by default.", "A,B", repeats=True)
    where: Where = option(
        None,
        "Use only the zones that have one of these values, as in name=A,B. They keep their "
        "numbers.",
        "FIELD=A,B",
        repeats=True,
    )
    layer: str | None = option(None, "The layer of the zones' file, if it has several.", "NAME")
    zones_crs: "CrsLike | None" = option(None, "The zones' CRS, if it is missing or wrong.", "CRS")
    zones_encoding: str | None = option(None, "The encoding of the zones' text.", "NAME")
    radius: float | str | None = option(
        None,
        "Make a circle around each point of the zones. Give a column of radii, or a distance such "
        "as 500m.",
        "COLUMN|D",
    )
    antimeridian: Literal["short", "long"] | None = option(
        None, "Which way around the globe an edge of over 180 degrees goes."
    )

    def check_together(self) -> None:
        conditions_of(self.where)

    @property
    def written_fields(self) -> Names:
        return self.fields

    def measuring_from_points(self) -> str | None:
        """The name of an option that was given, and that rows of polygons or lines cannot have."""
        names = "nearest", "max_distance", "border_distance"
        given = (n for n in names if getattr(self, n, None) is not getattr(type(self), n, None))
        return next(given, None)


class MatchOptions(ZoneOptions):
    """What the jobs that give each point a zone take."""

    max_distance: float | str | None = option(
        None,
        "Give an unmatched point the nearest zone within this distance, such as 100m, 25km or inf. "
        "With `overlap` all, give a point every zone within it. With a CRS, a number with no "
        "unit is in metres.",
        "D",
    )


class TagOptions(MatchOptions, section="rows and columns"):
    overlap: Literal["first", "smallest", "nearest", "all", "error"] | None = option(
        None,
        "What to do for a point in several zones: take the 'first' (the default), the 'smallest', "
        "or the circle with the 'nearest' centre (the default for circles); repeat the row for "
        "'all'; or stop with an 'error'. A polygon or a line takes the zone that holds most of it, "
        "or 'all'.",
    )
    nearest: int | None = option(
        None,
        "Give each point K rows, for its K nearest zones, within `max_distance` if that is given.",
        "K",
        check=COUNT,
    )
    prefix: str | None = option(
        None,
        "Put this before the name of every added column. Of several pairs of coordinate "
        "columns, use the pair whose names start with it.",
        "P",
    )
    keep: Literal["all", "inside", "outside"] = option(
        "all", "Keep 'all' the rows, those that get a zone ('inside'), or the others ('outside')."
    )
    border_distance: bool = option(
        False, "Add the distance to the outline of the point's zone, or else of the nearest."
    )

    def check_together(self) -> None:
        super().check_together()
        if self.nearest is not None and self.overlap is not None:
            raise _either(Option("nearest"), Option("overlap"), "choose a point's zones")


class CountOptions(MatchOptions, TimeOptions, section="groups and sums"):
    overlap: Literal["each", "first", "smallest", "nearest", "all", "error"] | None = option(
        None,
        "Where a point in several zones counts. 'each' (the default) counts it in every zone that "
        "contains it, but only once on a shared border. 'all' counts it on every border too. "
        "'first', 'smallest' and 'nearest' count it once, and 'error' stops. A polygon or a line "
        "counts in the zone that holds most of it, or in 'all'.",
    )
    per: Names = option(
        None,
        "Write one row for each value of this field, instead of one for each zone. A point counts "
        "once in it.",
        "FIELD",
        repeats=True,
    )
    density: AreaUnit | None = option(None, "Add the count for each unit of the zone's area.")
    apportion: bool = option(
        False, "Divide the count and sums of each polygon or line among the zones that it overlaps."
    )
    by: Names = option(
        None,
        "Write one row for each zone and each value of these columns. To group times, add a "
        f"period, as in time:day. The periods are {', '.join(get_args(Period))}.",
        "COL[:PERIOD]",
        repeats=True,
    )
    sum: Names = option(None, "Add the sum of these columns.", "A,B", repeats=True)
    mean: Names = option(None, "Add the mean of these columns.", "A,B", repeats=True)
    min: Names = option(None, "Add the smallest value of these columns.", "A,B", repeats=True)
    max: Names = option(None, "Add the largest value of these columns.", "A,B", repeats=True)
    # In the command, the output's format decides.
    geometry: bool = option(False, "Add each zone's outline.", has_flag=False)

    def check_together(self) -> None:
        super().check_together()
        if self.per and self.fields is not None:
            raise _either(Option("per"), Option("fields"), "choose the zones' fields")
        if self.apportion and self.max_distance is not None:
            raise _either(Option("apportion"), Option("max_distance"), "choose a row's zones")
        if self.apportion and self.overlap in ("first", "smallest", "nearest"):
            rule = Option("overlap", self.overlap)
            raise _either(Option("apportion"), rule, "choose a row's zones")

    @property
    def written_fields(self) -> Names:
        return self.per or self.fields

    def statistics(self, names: Sequence[str]) -> list[tuple[int, str]]:
        """The position of the column, and the statistic, for each that is asked for."""
        asked = (
            (find_column(names, name), statistic)
            for statistic in ("sum", "mean", "min", "max")
            for name in split_names(getattr(self, statistic), names)
        )
        return list(dict.fromkeys(asked))


class HullOptions(JobOptions, PlaneOptions, TimeOptions, section="outlines"):
    by: Names = option(
        None,
        "Draw an outline for each value of these columns, or for each period of a time, as in "
        "time:month. Without it there is one group.",
        "COL[:PERIOD]",
        repeats=True,
    )
    shape: Literal["hull", "concave", "box", "rectangle", "circle"] = option(
        "hull",
        "The convex 'hull' (the default), the 'concave' hull, the bounding 'box', the "
        "minimum-area 'rectangle' or the minimum enclosing 'circle'.",
    )
    ratio: float | None = option(
        None,
        "How concave, from 0 to 1, which is convex. By default the points' spacing decides.",
        "R",
        check=RATIO,
    )
    max_edge: float | str | None = option(
        None,
        "In place of `ratio`, remove the outer edges that are longer than this, such as 500m. "
        "With a CRS, a number with no unit is in metres.",
        "D",
    )
    percent: Percents | None = option(
        None,
        "Outline only this percentage of each group's points, those nearest to its mean. Several, "
        "as in 50,95, give one row each. Every point is held in memory.",
        "P",
        check=Check("above 0 and at most 100", read_percents),
        repeats=True,
    )
    area_unit: AreaUnit | None = option(
        None, "The unit of the area, for points with a CRS. The perimeter stays in metres."
    )

    def check_together(self) -> None:
        if self.shape != "concave" and (self.ratio is not None or self.max_edge is not None):
            given = Option("max_edge" if self.ratio is None else "ratio")
            raise InputError(given, " is for concave hulls: add ", Option("shape", "concave"))


class VisitOptions(ZoneOptions, TimeOptions, section="tracks"):
    id: Names = option(
        None,
        "The columns that name a track, 'file' for a track in each file, or 'none' for a single "
        "track. By default the column is found by its name, such as vehicle_id.",
        "COL",
        repeats=True,
    )
    time: Names = option(
        None,
        "The column of ISO 8601 text, timestamps or seconds, or a date's and a time's. By default "
        "it is found by its name, such as timestamp.",
        "COL",
    )
    max_gap: Duration | None = option(
        None,
        "Treat a move that takes longer than this, such as 5min, as a gap in the track. 'none' "
        "follows every move. By default a gap is over 5 minutes and over ten times the track's "
        "median move.",
        "T",
        check=_GAP,
    )
    min_stay: Duration = option(0, "Leave out shorter stays, such as 30s.", "T", check=_DURATION)
    margin: float | str = option(
        0, "End a stay only when the track is this far outside its zone, as in 20m.", "D"
    )


class OutputOptions(Options, section="output and running"):
    """What only the command takes, since a function returns its result."""

    output: Path | None = option(
        None,
        "The file to write, whose extension gives the format: .csv, .parquet, .xlsx, .geojson, "
        ".gpkg, .shp, .kml and more. By default the result goes to standard output.",
        "OUT",
        check=Check("a path", lambda given: None if given == "-" else Path(given)),
        short="-o",
    )
    plot: Path | None = option(
        None,
        "Also draw the result.",
        "OUT.png|svg",
        check=Check("the name of a .png or .svg file", _read_picture),
    )
    scheduler: str | None = option(
        None, "Run on this Dask cluster, or on a new 'local' one.", "ADDRESS"
    )
    quiet: bool = option(False, "Print only warnings and errors.", short="-q")


class CountOutputOptions(OutputOptions):
    plot_value: str | None = option(None, "Colour `plot` by this column, not the count.", "COLUMN")

    def check_together(self) -> None:
        if self.plot_value is not None and self.plot is None:
            cause = " colours a picture. Name one with "
            raise InputError(Option("plot_value"), cause, Option("plot"))


class JobKind(NamedTuple):
    job: str  # Its class, by name, so that a run loads only its own job.
    options: type[JobOptions]
    purpose: str
    output_options: type[OutputOptions] = OutputOptions

    def load(self) -> "type[Job[Any]]":
        return _class_named(self.job)


@functools.cache
def _class_named(path: str) -> "type[Job[Any]]":
    module, _, name = path.partition(":")
    found: type[Job[Any]] = getattr(import_module(module), name)
    return found


JOBS = {
    "tag": JobKind(
        "ringfence.jobs.tag:TagJob", TagOptions, "append to each row the zone that its point is in"
    ),
    "count": JobKind(
        "ringfence.jobs.count.job:CountJob",
        CountOptions,
        "count the points in each zone, and sum their columns",
        CountOutputOptions,
    ),
    "hull": JobKind("ringfence.jobs.hull:HullJob", HullOptions, "outline each group of points"),
    "visits": JobKind(
        "ringfence.jobs.visits.job:VisitsJob",
        VisitOptions,
        "list each stay of a track in a zone, with its times",
    ),
}
