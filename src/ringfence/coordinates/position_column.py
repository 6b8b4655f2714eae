"""A whole position in one column: a geometry, a pair of numbers, or a pair of angles."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.columns import Column, flat_cells, holds_bytes, holds_text
from ringfence.cells.geometry.geometry_column import column_points, geometry_types
from ringfence.cells.names import find_column, listing
from ringfence.cells.numbers import MARKS, to_degrees, to_floats
from ringfence.coordinates.axis_names import name_words
from ringfence.coordinates.column_names import ColumnChoice
from ringfence.coordinates.crs import MAX_LONGITUDE, CrsLike, same_crs
from ringfence.core.arrays import BoolArray, FloatArray
from ringfence.errors import InputError, Note, Option

_NUMBER = r"[+\-\x{2212}]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?"
_DECIMAL = r"[+\-\x{2212}]?\d+\.\d+°?"
# Open-data portals put an address on the lines above the pair.
_PAIR = (
    rf"(?is)^(?:.*\n)?\s*[(\[]?\s*(?P<a>{_NUMBER})°?(?:\s*[,;]\s*|\s+)(?P<b>{_NUMBER})°?"
    rf"(?:\s*,\s*(?P<c>{_NUMBER}))?\s*[)\]]?\s*$"
)
# 45,5 is one number, so a pair shows itself by its brackets or its two decimal points.
_CLEARLY_PAIR = rf"[(\[][^)\]]*,.*[)\]]\s*$|^\s*{_DECIMAL}[\s,;]+{_DECIMAL}\s*$"
_ANGLES = (
    r"^[\s(]*(?P<a>[NS]\s*\d[^A-Z]*?|\d[^A-Z]*[NS])[\s,;/]*"
    r"(?P<b>[EW]\s*\d[^A-Z]*?|\d[^A-Z]*[EW])[\s)]*$"
)
_USUAL_NAME = re.compile(r"geom|wk[tb]|point|location|position|coord|lat ?l[on]|l[on]\w* ?lat")
_LONGITUDE_FIRST = re.compile(r"l(?:on|ng).*lat")
_FEW_BAD_ROWS = 10  # So many rows may be bad, and say nothing against a guess.


class GeometryCells(NamedTuple):
    """A column of points as geometry. `crs` is from its first rows' SRIDs, or else declared."""

    at: int
    crs: CrsLike | None = None

    @property
    def positions(self) -> list[int]:
        return [self.at]

    def read(self, table: pa.Table) -> tuple[FloatArray, FloatArray]:
        x, y, crss = column_points(table.column(self.at))
        if others := [crs for crs in crss if not same_crs(crs, self.crs)]:
            raise InputError(
                f"its points are in several CRSs: {min(others)[:60]} and "
                f"{str(self.crs or 'none')[:60]}. Split the table by CRS"
            )
        return x, y

    def notes(self, names: list[str]) -> list[Note]:
        return []


class PairCells(NamedTuple):
    """A column of text such as (40.5, -74.5) or 40°30'N 74°30'W."""

    at: int
    pattern: str
    #: Which of the pattern's groups are x and y.
    order: str
    lonlat: bool = False
    #: What only the first rows suggested, and so must be checked in the others.
    guessed_degrees: bool = False
    guessed_order: bool = False

    @property
    def positions(self) -> list[int]:
        return [self.at]

    def read(self, table: pa.Table) -> tuple[FloatArray, FloatArray]:
        found = pc.extract_regex(_text(table.column(self.at)), self.pattern)
        first, second = (pc.struct_field(found, name) for name in self.order)
        if not self.lonlat:
            return to_floats(first, MARKS["."]), to_floats(second, MARKS["."])
        x, y = to_degrees(first, 0), to_degrees(second, 1)
        name = table.field(self.at).name
        if self.guessed_degrees and _are_mostly_not_degrees(x, y):
            raise InputError(
                f"the first pairs in column {name!r} look like degrees, and later ones do not. "
                "Name their CRS with ",
                *(Option("points_crs"), ", or give ", Option("points_crs", "none")),
            )
        if self.guessed_order:
            for row in np.flatnonzero(_fit_only_as_lonlat(y, x))[:1]:
                raise InputError(
                    f"column {name!r} seemed to be {self._meaning}, but "
                    f"{table.column(self.at)[row].as_py()[-60:]!r} can only be the other way "
                    "round. To say which it is, call the column 'lat_lon' or 'lon_lat'"
                )
        return x, y

    def notes(self, names: list[str]) -> list[Note]:
        read_as = Note(f"Column {names[self.at]!r} was read as {self._meaning}.")
        return [read_as] if self.pattern == _PAIR else []

    @property
    def _meaning(self) -> str:
        if self.lonlat:
            return "longitude, latitude" if self.order == "ab" else "latitude, longitude"
        return "x, y" if self.order == "ab" else "x, y, z"


def geometry_cells(sample: pa.Table, at: int, declared: CrsLike | None = None) -> GeometryCells:
    """A column that is known to be geometry. It is refused if its first rows hold no point."""
    x, _, crss = column_points(sample.column(at))
    if np.isnan(x).all() and (types := (geometry_types(sample.column(at)) or set()) - {"Point"}):
        raise InputError(
            f"it holds {max(types)}s, not single points. For tag and count, POINTS comes before "
            "ZONES"
        )
    return GeometryCells(at, min(crss) if crss else declared)


def find_position(
    sample: pa.Table, choice: ColumnChoice, *, degrees: bool | None
) -> GeometryCells | PairCells | None:
    """The column of whole positions, unless two columns are named as the coordinates.

    `degrees` is what the user said of the points' CRS, if anything.
    """
    names = sample.column_names
    if choice.x is None:
        looked_at = [] if choice.fits(names) else list(range(len(names)))
    else:
        looked_at = [find_column(names, choice.x)] if choice.x == choice.y else []
    if not len(sample):
        return _by_name(sample.schema, looked_at)
    found: list[GeometryCells | PairCells] = []
    refusals = []
    for at in looked_at:
        if geometry_types(sample.column(at)) is not None:
            try:
                found.append(geometry_cells(sample, at))
            except InputError as error:  # Another column may hold the points.
                refusals.append(error)
        elif pairs := _pair_cells(sample, at, choice, degrees):
            found.append(pairs)
    if not found:
        if refusals:
            raise refusals[0]
        return None
    first = names[found[0].at]
    if len(found) > 1:
        raise InputError(
            f"several columns hold positions: {listing([names[each.at] for each in found])}",
            ". Pick one by giving it as both coordinates: ",
            *(Option("lon", first), " ", Option("lat", first)),
        )
    if choice.plane == "xz" and isinstance(found[0], GeometryCells):
        raise InputError(f"column {first!r} holds geometries, which lie on the xy plane")
    return found[0]


def _by_name(schema: pa.Schema, looked_at: list[int]) -> GeometryCells | None:
    """With no rows to judge by, a column is taken at its name."""
    for at in looked_at:
        field = schema.field(at)
        if _USUAL_NAME.search(name_words(field.name)):
            if holds_bytes(field.type) or holds_text(field.type):
                return GeometryCells(at)
    return None


def _pair_cells(
    sample: pa.Table, at: int, choice: ColumnChoice, degrees: bool | None
) -> PairCells | None:
    """(lat, lon), as maps and portals write it, unless the name, brackets or values differ."""
    if not holds_text(sample.field(at).type):
        return None
    cells = _text(sample.column(at))
    cells = cells.filter(pc.greater(pc.binary_length(cells), 0))

    def most_match(pattern: str) -> bool:
        return bool(2 * pc.match_substring_regex(cells, pattern).true_count >= len(cells) > 0)

    if most_match(_ANGLES):
        return PairCells(at, _ANGLES, "ba", lonlat=True)
    if not (most_match(_PAIR) and most_match(_CLEARLY_PAIR)):
        return None
    if choice.plane == "xz":
        return PairCells(at, _PAIR, "ac")
    found = pc.extract_regex(cells, _PAIR).drop_null()
    a, b, c = (to_floats(part, MARKS["."]) for part in found.flatten())
    words = name_words(sample.field(at).name)
    names_latitude = re.search(r"\blat|l(?:on|ng|ong)lat", words) is not None
    guessed = degrees is None and not names_latitude
    if degrees is None:
        planar = re.search(r"\bx ?y", words) or (choice.x is not None and not choice.lonlat)
        fitting = (_fit_as_lonlat(a, b) | _fit_as_lonlat(b, a)) & np.isnan(c)
        degrees = names_latitude or bool(not planar and fitting.mean() > 0.5)
    if not degrees:
        return PairCells(at, _PAIR, "ab")
    if names_latitude:
        longitude_first = bool(_LONGITUDE_FIRST.search(words))
    elif _fit_only_as_lonlat(a, b).any() or _fit_only_as_lonlat(b, a).any():
        longitude_first = _fit_only_as_lonlat(a, b).sum() > _fit_only_as_lonlat(b, a).sum()
    else:
        longitude_first = cells[0].as_py().lstrip().startswith("[")  # GeoJSON's order.
    order = "ab" if longitude_first else "ba"
    return PairCells(at, _PAIR, order, True, guessed, guessed_order=not names_latitude)


def _fit_as_lonlat(x: FloatArray, y: FloatArray) -> BoolArray:
    return (np.abs(x) <= MAX_LONGITUDE) & (np.abs(y) <= 90)


def _fit_only_as_lonlat(x: FloatArray, y: FloatArray) -> BoolArray:
    return _fit_as_lonlat(x, y) & (np.abs(x) > 90)


def _are_mostly_not_degrees(x: FloatArray, y: FloatArray) -> bool:
    """A marker for a missing position, such as -999, -999, repeats and so counts once."""
    fitting = _fit_as_lonlat(x, y) | _fit_as_lonlat(y, x)
    others = np.unique((x + 1j * y)[~fitting & np.isfinite(x) & np.isfinite(y)])
    return len(others) > max(int(fitting.sum()), _FEW_BAD_ROWS)


def _text(column: Column) -> pa.Array:
    return pc.replace_substring(flat_cells(column, pa.string()), "\N{NO-BREAK SPACE}", " ")
