"""The ways in which a table's columns hold a position, and how each is told from the first rows.

Two columns hold numbers, or angles whose parts may be in further columns. One column holds
geometry, or pairs as text. A reader refuses any later row that contradicts what it guessed.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.columns import Column, flat_cells, holds_bytes, holds_numbers, holds_text
from ringfence.cells.geometry.geometry_column import (
    column_points,
    decode_cells,
    geometry_types,
    holds_geometry,
)
from ringfence.cells.names import find_column, listing
from ringfence.cells.numbers import (
    DEGREES,
    HEMISPHERES,
    MARKS,
    Notation,
    from_parts,
    hemisphere_signs,
    signed,
    to_degrees,
    to_floats,
)
from ringfence.coordinates.column_names import (
    ColumnChoice,
    Columns,
    columns_after,
    hemisphere_columns,
    is_positive_backwards,
    name_words,
    named_parts,
    scale_power,
)
from ringfence.coordinates.crs import MAX_LONGITUDE, CrsLike, same_crs
from ringfence.coordinates.row_shapes import RowShapes, row_shapes
from ringfence.core.arrays import BoolArray, FloatArray
from ringfence.errors import InputError, Note, Option

_SAYS_HEMISPHERE = re.compile(r"\b(hem|sign\b)")
_AXES = ("Longitude", "Latitude")
_BACKWARDS = ("west", "south")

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
_ORDERS = {"ab": "longitude, latitude", "ba": "latitude, longitude"}
_MARKERS = (999, 9_999, 99_999, 999_999)  # The whole parts of codes for a missing position.

XY = tuple[FloatArray, FloatArray]
WithShapes = tuple[FloatArray, FloatArray, RowShapes | None]


class Reader(NamedTuple):
    """What gives a batch's x and y, the columns that it uses, and what was guessed of them."""

    read: Callable[[pa.Table], XY | WithShapes]
    positions: list[int]
    notes: Sequence[Note] = ()
    lonlat: bool = False
    crs: CrsLike | None = None
    has_shapes: bool = False


def number_reader(columns: Columns, notation: Notation) -> Reader:
    """x and y as two columns of numbers, or of their text."""
    commas = notation.guessed and notation.comma
    notes = [Note("The coordinates were read with a decimal comma.")] if commas else []
    return Reader(partial(_read_numbers, columns, notation), [columns.x, columns.y], notes)


def _read_numbers(columns: Columns, notation: Notation, table: pa.Table) -> XY:
    x, y = (to_floats(table.column(at), notation) for at in columns[:2])
    return x, y


class Angle(NamedTuple):
    """Where the parts of a longitude (axis 0) or a latitude are."""

    axis: int
    degrees: int
    minutes: int | None = None
    seconds: int | None = None
    hemisphere: int | None = None
    #: Under a name such as Longitude (W), whether positive values are to the west or south.
    #: It is False where the first rows had none, and so seemed to be signed already.
    negated: bool | None = None
    #: Under a name such as latitudeE7, the power of ten that whole numbers were multiplied by.
    power: int = 0

    @property
    def positions(self) -> list[int]:
        parts = (self.degrees, self.minutes, self.seconds, self.hemisphere)
        return [at for at in parts if at is not None]

    def read(self, table: pa.Table, packed: bool | None) -> FloatArray:
        column, name = table.column(self.degrees), table.field(self.degrees).name
        if self.power:
            if _has_fractions(scaled := to_floats(column, DEGREES)):
                raise InputError(
                    f"column {name!r} has whole numbers in its first rows and fractions later, so "
                    "only some may be degrees already. Write all rows in one way"
                )
            return scaled / 10**self.power
        angles = _unpacked(column) if packed else to_degrees(column, self.axis)
        if self.minutes is not None:
            if _has_fractions(angles):
                raise InputError(
                    f"column {name!r} has whole degrees in its first rows and fractions later, so "
                    f"{table.field(self.minutes).name!r} may or may not be its minutes. Write "
                    "all rows in one way, or rename that column"
                )
            minutes, seconds = (_unsigned(table, at) for at in (self.minutes, self.seconds))
            whole = pa.array(np.abs(angles)).cast(pa.string())
            angles = np.copysign(from_parts(whole, minutes, seconds), angles)
        if self.hemisphere is not None:
            return signed(angles, hemisphere_signs(_text(table.column(self.hemisphere)), self.axis))
        if self.negated is False and (angles > 0).any():
            raise InputError(
                f"column {name!r} has no positive value in its first rows and some later, so "
                f"{_BACKWARDS[self.axis]} could be either sign. Make it negative, and call the "
                f"column {_AXES[self.axis]!r}"
            )
        return -angles if self.negated else angles

    def note(self, names: list[str], packed: bool | None) -> Note | None:
        if self.power:
            source = f"{names[self.degrees]!r}, divided by {10**self.power:,}"
            return Note(f"{_AXES[self.axis]} was read from {source}.")
        if self.negated is None and len(self.positions) == 1:
            return None
        side = _BACKWARDS[self.axis]
        how = {True: f", as degrees {side}", False: f", with {side} already negative", None: ""}
        used = ", ".join(repr(names[at]) for at in self.positions)
        form = ", as DDMM.MM" if packed else how[self.negated]
        return Note(f"{_AXES[self.axis]} was read from {used}{form}.")


def angle_reader(sample: pa.Table, columns: Columns) -> Reader:
    """Longitude and latitude, with their parts found by the names and the first rows."""
    names = sample.column_names
    parts = [named_parts(names, at, axis) for axis, at in enumerate(columns[:2])]
    split = all(_has_minutes(sample, columns[axis], parts[axis], axis) for axis in range(2))
    beside = columns_after(names, columns)
    if not all(_holds_letters(sample.column(at), axis, 1) for axis, at in enumerate(beside)):
        beside = []  # One such column alone may be a size, or si and no.
    angles = []
    for axis, (at, named) in enumerate(zip(columns[:2], parts, strict=True)):
        hemisphere = _hemisphere(sample, named.get("hemisphere"), beside[axis:][:1], axis)
        angle = Angle(axis, at, hemisphere=hemisphere)
        if split:
            angle = angle._replace(minutes=named["minutes"], seconds=named.get("seconds"))
        if hemisphere is None and is_positive_backwards(names[at], axis):
            angle = angle._replace(negated=bool((to_degrees(sample.column(at), axis) > 0).any()))
        # People often divide such a column and keep its name.
        if (power := scale_power(names[at])) and not _has_fractions(
            to_floats(sample.column(at), DEGREES)
        ):
            angle = Angle(axis, at, power=power)
        angles.append(angle)
    packed = None  # Whether 45°30' is written 4530.000, as a GPS receiver does beside hemispheres.
    if all(angle.hemisphere is not None for angle in angles):
        packed_rows, other_rows = _packed_and_not(sample, angles)
        packed = bool(packed_rows.sum() > other_rows.sum())
    notes = [note for angle in angles if (note := angle.note(names, packed))]
    positions = [at for angle in angles for at in angle.positions]
    return Reader(partial(_read_angles, angles, packed), positions, notes)


def _read_angles(angles: list[Angle], packed: bool | None, table: pa.Table) -> XY:
    if packed is not None and (other := _packed_and_not(table, angles)[packed]).any():
        cell = table.column(angles[1].degrees)[other.argmax()].as_py()
        raise InputError(
            f"some positions are in degrees, and others packed as DDMM.MM: the one at latitude "
            f"{cell!r} is {'not ' if packed else ''}packed. Write all rows in one way"
        )
    x, y = (angle.read(table, packed) for angle in angles)
    return x, y


def _packed_and_not(table: pa.Table, angles: list[Angle]) -> tuple[BoolArray, BoolArray]:
    """The rows that are packed, and those that are in degrees. A marker is neither.

    Packed positions are too large for degrees, except at sea near 0°N 0°E. There it takes the
    leading zeros to tell.
    """
    x, y = (to_floats(table.column(angle.degrees), DEGREES) for angle in angles)
    small = (x <= 360) & (y < 200)
    if holds_text((latitudes := table.column(angles[1].degrees)).type):
        small &= ~_matches(_text(latitudes), r"^\s*0\d{3}")
    possible = (x >= 0) & (y >= 0) & (x + y > 0)
    packed = possible & ~small & (x <= 36000) & (y <= 9000)
    packed[packed] = (x[packed] % 100 < 60) & (y[packed] % 100 < 60)
    return packed, possible & small & (y <= 90)


def _has_minutes(sample: pa.Table, degrees: int, parts: dict[str, int], axis: int) -> bool:
    """Beside lat_max, or beside degrees with a fraction, lat_min is a minimum or a copy."""
    if "minutes" not in parts or "maximum" in parts:
        return False
    whole = not _has_fractions(to_degrees(sample.column(degrees), axis))
    return whole and holds_numbers(sample.field(parts["minutes"]).type)


def _has_fractions(angles: FloatArray) -> bool:
    return bool((np.abs(angles) > np.floor(np.abs(angles))).any())


def _hemisphere(sample: pa.Table, named: int | None, beside: list[int], axis: int) -> int | None:
    names = sample.column_names
    for at in [*([] if named is None else [named]), *beside, *hemisphere_columns(names, axis)]:
        if _holds_letters(sample.column(at), axis, 0.5):
            return at
    if named is not None and _SAYS_HEMISPHERE.search(name_words(names[named])):
        if sample.column(named).null_count < len(sample):
            raise InputError(
                f"column {names[named]!r} seems to give the hemisphere, but not as "
                f"{('E or W', 'N or S')[axis]}. Write those, or rename the column"
            )
    return None


def _holds_letters(column: Column, axis: int, share: float) -> bool:
    """Whether at least this share of the cells that are not empty name a hemisphere."""
    if not holds_text(column.type):
        return False
    cells = pc.utf8_trim_whitespace(_text(column).drop_null())
    words = "|".join([*HEMISPHERES[axis], *(["o"] if axis == 0 else [])])
    fitting = _matches(cells, f"(?i)^(?:{words})$").sum()
    filled = pc.not_equal(cells, "").true_count
    return bool(fitting >= share * filled and (filled or share < 1 or not len(column)))


def _unpacked(column: Column) -> FloatArray:
    pattern = r"^\s*(?P<degrees>\d*?)(?P<minutes>\d\d?(?:\.\d*)?)\s*$"
    degrees, minutes = pc.extract_regex(_text(column), pattern).flatten()
    degrees, minutes = pc.utf8_lpad(degrees, 1, "0").fill_null(""), minutes.fill_null("")
    return from_parts(degrees, minutes, pa.repeat("", len(column)))


def _unsigned(table: pa.Table, at: int | None) -> pa.Array:
    """Minutes or seconds as text. What is no number gets a value that no angle has."""
    cells = pa.nulls(len(table), pa.string()) if at is None else _text(table.column(at))
    cells = pc.utf8_trim(cells.fill_null(""), " '\"\N{PRIME}\N{DOUBLE PRIME}")
    return pc.if_else(pc.match_substring_regex(cells, r"^(\d+([.,]\d*)?|[.,]\d+|)$"), cells, "99")


def geometry_reader(
    sample: pa.Table,
    at: int,
    declared: CrsLike | None = None,
    encoding: str = "wkb",
    *,
    shapes: bool,
) -> Reader:
    """A column that is known to be geometry. Its CRS is from its SRIDs, or else the `declared` one.

    Without `shapes` it is refused if its first rows hold no point.
    """
    column = sample.column(at)
    is_nested = encoding not in ("wkb", "wkt", "point")
    if is_nested and not shapes:
        raise _not_points(encoding)
    x, _, found, crss = _decoded(column, encoding, try_points=not is_nested, shapes=shapes)
    if not shapes and np.isnan(x).all():
        if types := (geometry_types(column) or set()) - {"Point"}:
            raise _not_points(max(types))
    crs, has_shapes = min(crss) if crss else declared, is_nested or found is not None
    read = partial(_read_geometry, at, crs, encoding, not has_shapes, shapes)
    return Reader(read, [at], crs=crs, has_shapes=has_shapes)


def _not_points(kind: str) -> InputError:
    if "line" in kind.lower():
        return InputError(
            f"it holds {kind}s, not single points, with no time for each vertex. A track needs a "
            "row for each fix, with its time: export it as GPX, or as CSV"
        )
    return InputError(f"it holds {kind}s, not single points. POINTS comes before ZONES")


def _read_geometry(
    at: int, crs: CrsLike | None, encoding: str, try_points: bool, shapes: bool, table: pa.Table
) -> WithShapes:
    x, y, found, crss = _decoded(table.column(at), encoding, try_points=try_points, shapes=shapes)
    if others := [other for other in crss if not same_crs(other, crs)]:
        raise InputError(
            f"its points are in several CRSs: {min(others)[:60]} and "
            f"{str(crs or 'none')[:60]}. Split the table by CRS"
        )
    return x, y, found


def _decoded(
    column: Column, encoding: str, *, try_points: bool, shapes: bool
) -> tuple[FloatArray, FloatArray, RowShapes | None, set[str]]:
    """Each cell's first vertex, the shapes unless all are lone points, and the CRSs they name.

    A shape with a vertex that is not finite counts as missing, as does any without `shapes`.
    """
    if try_points:
        x, y, crss = column_points(column)
        if not (shapes and (missing := np.isnan(x)).any()):
            return x, y, None, crss
        rest = flat_cells(column).filter(missing).drop_null()
        if not len(rest) or not decode_cells(rest, encoding).geometries.astype(bool).any():
            return x, y, None, crss
    found, crss = row_shapes(flat_cells(column), encoding)
    x, y = found.first_vertices()
    return x, y, found if found.are_shapes.any() else None, crss


def position_reader(
    sample: pa.Table, choice: ColumnChoice, degrees: bool | None, *, shapes: bool
) -> Reader | None:
    """The one column of whole positions, unless two columns are named as the coordinates.

    `degrees` is what the user said of the points' CRS, if anything. With `shapes`, lines and
    polygons will do where no column holds points.
    """
    names = sample.column_names
    if choice.position is not None:
        looked_at = [find_column(names, choice.position)]
    else:
        looked_at = [] if choice.x is not None or choice.fits(names) else list(range(len(names)))
    if not len(sample):  # With no rows to judge by, a column is taken at its name.
        usual = (at for at in looked_at if _is_usual(sample, at, choice))
        return next((geometry_reader(sample, at, shapes=shapes) for at in usual), None)
    found, refusals = [], []
    for at in looked_at:
        if not holds_geometry(sample.column(at)):
            if pairs := _pair_reader(sample, at, choice, degrees):
                found.append(pairs)
            continue
        try:
            if choice.plane == "xz":
                raise InputError(f"column {names[at]!r} holds geometry, which lies on the xy plane")
            reader = geometry_reader(sample, at, shapes=shapes)
            found.append(reader._replace(lonlat=bool(choice.lonlat)))
        except InputError as error:  # Another column may hold the points.
            refusals.append(error)
    found = [reader for reader in found if not reader.has_shapes] or found
    if len(found) > 1:
        several = [names[reader.positions[0]] for reader in found]
        raise InputError(
            f"several columns hold positions: {listing(several)}",
            ". Pick one, as with ",
            Option("geometry_column", several[0]),
        )
    if refusals and not found:
        raise refusals[0]
    if not found and choice.position is not None:
        raise InputError(
            f"column {names[looked_at[0]]!r} cannot be both coordinates: its first rows hold "
            "neither geometry, such as WKB or WKT, nor pairs of numbers"
        )
    return found[0] if found else None


def _is_usual(sample: pa.Table, at: int, choice: ColumnChoice) -> bool:
    field = sample.field(at)
    is_encoded = holds_bytes(field.type) or holds_text(field.type)
    return is_encoded and bool(choice.position or _USUAL_NAME.search(name_words(field.name)))


def _pair_reader(
    sample: pa.Table, at: int, choice: ColumnChoice, degrees: bool | None
) -> Reader | None:
    """(lat, lon), as maps and portals write it, unless the name, brackets or values differ."""
    if not holds_text(sample.field(at).type):
        return None
    name, cells = sample.field(at).name, _spaced(sample.column(at))
    cells = cells.filter(pc.greater(pc.binary_length(cells), 0))

    def most_match(pattern: str) -> bool:
        return bool(2 * _matches(cells, pattern).sum() >= len(cells) > 0)

    def reader(read: Callable[[pa.Table], XY], meaning: str) -> Reader:
        return Reader(read, [at], [Note(f"Column {name!r} was read as {meaning}.")])

    if most_match(_ANGLES):
        return Reader(partial(_read_degree_pairs, at, _ANGLES, "ba"), [at], lonlat=True)
    if not (most_match(_PAIR) and most_match(_CLEARLY_PAIR)):
        return None
    if choice.plane == "xz":
        return reader(partial(_read_planar_pairs, at, "ac"), "x, y, z")
    found = pc.extract_regex(cells, _PAIR).drop_null()
    a, b, c = (to_floats(part, MARKS["."]) for part in found.flatten())
    words, crs_given = name_words(name), degrees is not None
    names_latitude = re.search(r"\blat|l(?:on|ng|ong)lat", words) is not None
    if degrees is None:
        planar = re.search(r"\bx ?y", words) or choice.lonlat is False
        fitting = (_fit_as_lonlat(a, b) | _fit_as_lonlat(b, a)) & np.isnan(c)
        degrees = names_latitude or bool(not planar and fitting.mean() > 0.5)
    if not degrees:
        return reader(partial(_read_planar_pairs, at, "ab"), "x, y")
    if names_latitude:
        longitude_first = bool(_LONGITUDE_FIRST.search(words))
    elif _fit_only_as_lonlat(a, b).any() or _fit_only_as_lonlat(b, a).any():
        longitude_first = _fit_only_as_lonlat(a, b).sum() > _fit_only_as_lonlat(b, a).sum()
    else:
        longitude_first = cells[0].as_py().lstrip().startswith("[")  # GeoJSON's order.
    order = "ab" if longitude_first else "ba"
    if names_latitude:
        read = partial(_read_degree_pairs, at, _PAIR, order)
    else:
        read = partial(_read_guessed_pairs, at, order, crs_given)
    return reader(read, _ORDERS[order])._replace(lonlat=True)


def _read_planar_pairs(at: int, order: str, table: pa.Table) -> XY:
    """`order` says which of the pattern's groups are x and y."""
    found = pc.extract_regex(_spaced(table.column(at)), _PAIR)
    x, y = (to_floats(pc.struct_field(found, group), MARKS["."]) for group in order)
    return x, y


def _read_degree_pairs(at: int, pattern: str, order: str, table: pa.Table) -> XY:
    found = pc.extract_regex(_spaced(table.column(at)), pattern)
    x, y = (to_degrees(pc.struct_field(found, group), axis) for axis, group in enumerate(order))
    return x, y


def _read_guessed_pairs(at: int, order: str, crs_given: bool, table: pa.Table) -> XY:
    """Pairs whose order is a guess, as is their being degrees if no CRS was given."""
    x, y = _read_degree_pairs(at, _PAIR, order, table)
    name, cells = table.field(at).name, table.column(at)
    for row in np.flatnonzero(_fit_only_as_lonlat(y, x))[:1]:
        raise InputError(
            f"column {name!r} seemed to be {_ORDERS[order]}, but {cells[row].as_py()[-60:]!r} can "
            "only be the other way round. To say which, call the column 'lat_lon' or 'lon_lat'"
        )
    rows = np.flatnonzero(~_fit_as_lonlat(x, y) & np.isfinite(x) & np.isfinite(y) & (x != y))
    rows = rows[~np.isin(np.floor(np.abs([x[rows], y[rows]])), _MARKERS).any(axis=0)]
    if len(rows) and not crs_given:
        raise InputError(
            f"the first pairs in column {name!r} look like degrees, and later ones do not, such "
            f"as {cells[rows[0]].as_py()[-60:]!r}. Name their CRS with ",
            *(Option("points_crs"), ", or give ", Option("points_crs", "none")),
        )
    return x, y


def _fit_as_lonlat(x: FloatArray, y: FloatArray) -> BoolArray:
    return (np.abs(x) <= MAX_LONGITUDE) & (np.abs(y) <= 90)


def _fit_only_as_lonlat(x: FloatArray, y: FloatArray) -> BoolArray:
    return _fit_as_lonlat(x, y) & (np.abs(x) > 90)


def _text(column: Column) -> pa.Array:
    return flat_cells(column, pa.string())


def _spaced(column: Column) -> pa.Array:
    return pc.replace_substring(_text(column), "\N{NO-BREAK SPACE}", " ")


def _matches(cells: pa.Array, pattern: str) -> BoolArray:
    return pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy(False)
