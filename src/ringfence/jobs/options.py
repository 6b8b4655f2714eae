"""Each job's options. The command and the `rf.` function fill in the same class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

from ringfence.cells.names import find_column
from ringfence.coordinates.column_names import ColumnChoice
from ringfence.coordinates.crs import CrsLike
from ringfence.coordinates.points import Plane
from ringfence.coordinates.resolve import ReadOptions
from ringfence.errors import InputError, Option
from ringfence.globe.antimeridian.unwrap import Way

Names = str | Sequence[str] | None
Where = Mapping[str, object] | Names
Keep = Literal["all", "inside", "outside"]
Period = Literal["hour", "day", "month", "year"]
TagOverlap = Literal["first", "smallest", "all", "error"]
CountOverlap = Literal["each", "first", "smallest", "all", "error"]


@dataclass(frozen=True, kw_only=True)
class PointOptions:
    """How to find and read a table's coordinates."""

    lon: str | None = None
    lat: str | None = None
    x: str | None = None
    y: str | None = None
    points_crs: CrsLike | None = None
    points_layer: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    no_header: bool = False
    threads: int | None = None

    def reading(self) -> ReadOptions:
        return ReadOptions(
            self._columns(),
            crs=self.points_crs,
            layer=self.points_layer,
            encoding=self.encoding,
            delimiter=self.delimiter,
            decimal=self.decimal,
            no_header=self.no_header,
        )

    def _columns(self) -> ColumnChoice:
        return ColumnChoice.from_options(x=self.x, y=self.y, lon=self.lon, lat=self.lat)


@dataclass(frozen=True, kw_only=True)
class PlaneOptions(PointOptions):
    """The same, for points that may have three components."""

    plane: Plane = None
    z: str | None = None

    def _columns(self) -> ColumnChoice:
        return ColumnChoice.from_options(
            x=self.x, y=self.y, z=self.z, lon=self.lon, lat=self.lat, plane=self.plane
        )


@dataclass(frozen=True, kw_only=True)
class ZoneOptions(PointOptions):
    """How to read zones, and which to give a point."""

    fields: Names = None
    where: Where = None
    max_distance: float | str | None = None
    layer: str | None = None
    zones_crs: CrsLike | None = None
    zones_encoding: str | None = None
    radius: float | str | None = None
    antimeridian: Way = None


@dataclass(frozen=True, kw_only=True)
class ResultOptions:
    """How to convert a result."""

    to_crs: CrsLike | None = None
    infer_types: bool = False


@dataclass(frozen=True, kw_only=True)
class TagOptions(ResultOptions, ZoneOptions):
    overlap: TagOverlap = "first"
    prefix: str | None = None
    keep: Keep = "all"
    border_distance: bool = False

    def __post_init__(self) -> None:
        check_choice("overlap", self.overlap, TagOverlap)
        check_choice("keep", self.keep, Keep)
        conditions_of(self.where)

    def _columns(self) -> ColumnChoice:
        return replace(super()._columns(), prefix=self.prefix or "")


@dataclass(frozen=True, kw_only=True)
class CountOptions(ResultOptions, ZoneOptions):
    overlap: CountOverlap = "each"
    by: Names = None
    sum: Names = None
    mean: Names = None
    min: Names = None
    max: Names = None
    time_format: str | None = None
    geometry: bool = False

    def __post_init__(self) -> None:
        check_choice("overlap", self.overlap, CountOverlap)
        conditions_of(self.where)

    @property
    def needs_sample(self) -> bool:
        """Whether the first rows are wanted, to tell how times and numbers are written."""
        return any(each is not None for each in (self.by, self.sum, self.mean, self.min, self.max))

    def groups(self, names: Sequence[str]) -> list[tuple[int, str | None]]:
        """The position of each column in `by`, and its period if it has one."""
        known = [*names, *(f"{name}:{period}" for name in names for period in get_args(Period))]
        return list(dict.fromkeys(_group(text, names) for text in split_names(self.by, known)))

    def statistics(self, names: Sequence[str]) -> list[tuple[int, str]]:
        """The position of the column, and the statistic, for each that is asked for."""
        asked = (
            (find_column(names, name), statistic)
            for statistic in ("sum", "mean", "min", "max")
            for name in split_names(getattr(self, statistic), names)
        )
        return list(dict.fromkeys(asked))

    def columns_read(self, names: Sequence[str]) -> list[str]:
        """The columns that the job reads, besides the coordinates."""
        used = dict.fromkeys(at for at, _ in [*self.groups(names), *self.statistics(names)])
        return [names[at] for at in used]


def _group(text: str, names: Sequence[str]) -> tuple[int, str | None]:
    name, colon, period = text.rpartition(":")
    if not colon or text in names:
        return find_column(names, text), None
    at, period = find_column(names, name), period.strip().lower()
    if period not in get_args(Period):
        periods = ", ".join(get_args(Period))
        raise InputError(Option("by", text), f": after the colon comes one of {periods}")
    return at, period


def check_choice(name: str, value: object, choices: object) -> None:
    """Refuse a value that is not one of a `Literal`'s."""
    if value not in get_args(choices):
        raise InputError(
            Option(name), f" must be one of {', '.join(get_args(choices))}, not {value!r}"
        )


def conditions_of(where: Where) -> list[tuple[str, object]]:
    """Each field, and the value or values that it may have.

    >>> conditions_of(["name=A,B", "kind=x=y"]), conditions_of({"code": [1, 2]})
    ([('name', 'A,B'), ('kind', 'x=y')], [('code', [1, 2])])
    """
    if isinstance(where, Mapping):
        return [(str(field), values) for field, values in where.items()]
    parted = [
        str(text).partition("=") for text in ([where] if isinstance(where, str) else where or ())
    ]
    for field, sign, _ in parted:
        if not sign:
            raise InputError(Option("where", field), " needs a field and values, as in name=A,B")
    return [(field, values) for field, _, values in parted]


def split_names(names: Names, known: Sequence[str]) -> list[str]:
    """The names in a list. Commas part them too, except in a name that is known to hold one.

    >>> split_names(["a,b", "c, d"], known=["a", "b", "c, d"])
    ['a', 'b', 'c, d']
    """
    listed = [names] if isinstance(names, str) else map(str, names or ())
    parted = ([text] if text in known else filter(str.strip, text.split(",")) for text in listed)
    return [name for part in parted for name in part]
