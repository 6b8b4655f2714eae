"""A longitude or latitude that is spread over columns: degrees, minutes, seconds, hemisphere."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.angles import HEMISPHERES, from_parts, hemisphere_signs, signed
from ringfence.cells.numbers import as_strings, holds_numbers, holds_text, to_degrees
from ringfence.coordinates.axis_names import Columns, axis_pairs, name_words, other_words
from ringfence.core.arrays import FloatArray
from ringfence.errors import InputError, Note

_PARTS = {
    "degrees": "d|deg|degrees?|grad|grados?|graus?|degres?|도",
    "minutes": "m|mins?|minut[eo]s?|minuten|분",
    "seconds": "s|secs?|seconde?s?|seg|segundos?|sek|sekunden?|초",
    "hemisphere": "h|hemi?|hemisphere|hemisferio|dir|direction|ref|cardinal|sign|ns|ew|n s|e w",
    "maximum": "max|maximum",
}
_HEMISPHERE_NAMES = (
    re.compile(r"(e ?w|w ?e|e or w|east west)( \w+)?|hemi(s[pf]\w+)?( \d)?"),
    re.compile(r"(n ?s|s ?n|n or s|north south)( \w+)?|hemi(s[pf]\w+)?( \d)?"),
)
_SAYS_HEMISPHERE = re.compile(r"\b(hem|sign\b)")
_COUNTED_BACKWARDS = (re.compile(r"\b(w|west)\b"), re.compile(r"\b(s|south)\b"))


class AngleColumns(NamedTuple):
    """Where the parts of a longitude (axis 0) or a latitude are."""

    axis: int
    degrees: int
    minutes: int | None = None
    seconds: int | None = None
    hemisphere: int | None = None
    negated: bool = False  # The column counts west or south, as in Longitude (W).
    packed: bool = False  # A GPS receiver writes 45°30' north as 4530.000,N.

    @property
    def positions(self) -> list[int]:
        parts = (self.degrees, self.minutes, self.seconds, self.hemisphere)
        return [at for at in parts if at is not None]

    def read(self, table: pa.Table) -> FloatArray:
        column = table.column(self.degrees)
        angles = _unpacked(column) if self.packed else to_degrees(column, self.axis)
        if self.minutes is not None:
            minutes, seconds = (_unsigned(table, at) for at in (self.minutes, self.seconds))
            whole = pa.array(np.abs(angles)).cast(pa.string())
            angles = np.copysign(from_parts(whole, minutes, seconds), angles)
        if self.hemisphere is None:
            return -angles if self.negated else angles
        letters = as_strings(table.column(self.hemisphere))
        return signed(angles, hemisphere_signs(letters, self.axis))


def whole_angle_pairs(names: Sequence[str], plane: str | None) -> list[Columns]:
    """`axis_pairs`, less pairs such as lat_min and lon_min that are parts of another."""
    return _whole_angle_pairs(tuple(names), plane)


@functools.lru_cache(maxsize=16)  # A small call asks several times.
def _whole_angle_pairs(names: tuple[str, ...], plane: str | None) -> list[Columns]:
    pairs = axis_pairs(names, plane)
    if not pairs and plane != "xz":
        forwards = [re.sub(r"\b(w|west|s|south)\b", "", name_words(name)) for name in names]
        pairs = [pair for pair in axis_pairs(forwards) if pair.lonlat]
    if len(pairs) > 1:
        whole = [p for p in pairs if _role(names[p.x], 0)[0] == "degrees"]
        parts = {at for pair in whole for at in _named_parts(names, pair.x, 0).values()}
        pairs = [pair for pair in pairs if pair.x not in parts]
    return pairs


def possible_parts(names: Sequence[str], columns: Columns) -> set[int]:
    """The columns that `find_angles` may look into."""
    found = set()
    for axis, at in enumerate(columns[:2]):
        found |= {*_named_parts(names, at, axis).values(), *_hemisphere_names(names, axis)}
    return found | set(_neighbours(names, columns))


def find_angles(
    sample: pa.Table, columns: Columns
) -> tuple[tuple[AngleColumns, AngleColumns], tuple[Note, ...]]:
    """The parts of longitude and latitude, and notes on how they are read."""
    names = sample.column_names
    parts = [_named_parts(names, at, axis) for axis, at in enumerate(columns[:2])]
    split = all(_has_minutes(sample, columns[axis], parts[axis], axis) for axis in range(2))
    beside = _neighbours(names, columns)
    if not all(_holds_letters(sample.column(at), axis, 1) for axis, at in enumerate(beside)):
        beside = []  # One such column alone may be a size, or si and no.
    angles = []
    for axis, (at, named) in enumerate(zip(columns[:2], parts, strict=True)):
        hemisphere = _hemisphere(sample, named.get("hemisphere"), beside[axis:][:1], axis)
        fine = [named["minutes"], named.get("seconds")] if split else [None, None]
        negated = hemisphere is None and _counts_backwards(sample, at, axis)
        angles.append(AngleColumns(axis, at, fine[0], fine[1], hemisphere, negated))
    if all(angle.hemisphere is not None for angle in angles) and _is_packed(sample, columns.y):
        angles = [angle._replace(packed=True) for angle in angles]
    notes = tuple(_note(names, a) for a in angles if a.negated or len(a.positions) > 1)
    return (angles[0], angles[1]), notes


@functools.lru_cache(maxsize=4096)
def _role(name: str, axis: int) -> tuple[str | None, str]:
    """Which part of this axis a column holds, if any, and the rest of its name."""
    words = other_words(name, axis)
    if words is None:
        return None, ""
    for part, pattern in _PARTS.items():
        rest, found = re.subn(rf"\b(?:{pattern})$|^(?:{pattern})\b", "", " ".join(words))
        if found:
            return part, rest.strip()
    return "degrees", " ".join(words)


def _named_parts(names: Sequence[str], degrees: int, axis: int) -> dict[str, int]:
    """The columns named as other parts: lat_min anywhere, or a bare Minutes straight after."""
    parts = {}
    for at, part in zip(range(degrees + 1, len(names)), ("minutes", "seconds"), strict=False):
        if not re.fullmatch(rf"(?:{_PARTS[part]})( \d)?", name_words(names[at])):
            break
        parts[part] = at
    stem = _role(names[degrees], axis)[1]
    for at, name in enumerate(names):
        role, rest = _role(name, axis)
        if role not in (None, "degrees") and rest == stem and at != degrees:
            parts[str(role)] = at
    return parts


def _has_minutes(sample: pa.Table, degrees: int, parts: dict[str, int], axis: int) -> bool:
    """Beside lat_max, or beside degrees with a fraction, lat_min is a minimum or a copy."""
    if "minutes" not in parts or "maximum" in parts:
        return False
    whole = not (to_degrees(sample.column(degrees), axis) % 1 > 0).any()
    return whole and holds_numbers(sample.schema.field(parts["minutes"]).type)


def _hemisphere(sample: pa.Table, named: int | None, beside: list[int], axis: int) -> int | None:
    names = sample.column_names
    for at in [*([] if named is None else [named]), *beside, *_hemisphere_names(names, axis)]:
        if _holds_letters(sample.column(at), axis, 0.5):
            return at
    if named is not None and _SAYS_HEMISPHERE.search(name_words(names[named])):
        if sample.column(named).null_count < len(sample):
            raise InputError(
                f"column {names[named]!r} seems to give the hemisphere, but not as "
                f"{('E or W', 'N or S')[axis]}. Write those, or rename the column"
            )
    return None


def _hemisphere_names(names: Sequence[str], axis: int) -> list[int]:
    pattern = _HEMISPHERE_NAMES[axis]
    return [at for at, name in enumerate(names) if pattern.fullmatch(name_words(name))]


def _neighbours(names: Sequence[str], columns: Columns) -> list[int]:
    after = [columns.x + 1, columns.y + 1]
    return after if max(after) < len(names) and not set(after) & set(columns[:2]) else []


def _holds_letters(column: pa.ChunkedArray, axis: int, share: float) -> bool:
    """Whether at least this share of the cells that are not empty name a hemisphere."""
    if not holds_text(column.type):
        return False
    cells = pc.utf8_trim_whitespace(as_strings(column).drop_null())
    words = "|".join([*HEMISPHERES[axis], *(["o"] if axis == 0 else [])])
    fitting = pc.match_substring_regex(cells, f"^(?:{words})$", ignore_case=True).true_count
    filled = pc.not_equal(cells, "").true_count
    return bool(fitting >= share * filled and (filled or share < 1 or not len(column)))


def _counts_backwards(sample: pa.Table, at: int, axis: int) -> bool:
    """Under Longitude (W), 73.5 is west. Where no value is positive, they are signed already."""
    words = " ".join(other_words(sample.column_names[at], axis) or ())
    last = words.rpartition(" ")[2]
    if not _COUNTED_BACKWARDS[axis].fullmatch(last) or re.search(r"\b[ne] [sw]$", words):
        return False
    return bool((to_degrees(sample.column(at), axis) > 0).any())


def _is_packed(sample: pa.Table, latitude: int) -> bool:
    """Whether most latitudes have three or four digits before the point, as in NMEA."""
    cells = as_strings(sample.column(latitude))
    packed, numbers = (
        pc.match_substring_regex(cells, pattern).true_count
        for pattern in (r"^\s*(\d\d|[2-9])[0-5]\d(\.|$)", r"[1-9]")
    )
    return bool(2 * packed > numbers)


def _unpacked(column: pa.ChunkedArray) -> FloatArray:
    pattern = r"^\s*(?P<degrees>\d*?)(?P<minutes>\d\d?(?:\.\d*)?)\s*$"
    degrees, minutes = pc.extract_regex(as_strings(column), pattern).flatten()
    degrees, minutes = pc.utf8_lpad(degrees, 1, "0").fill_null(""), minutes.fill_null("")
    return from_parts(degrees, minutes, pa.repeat("", len(column)))


def _unsigned(table: pa.Table, at: int | None) -> pa.Array:
    """Minutes or seconds as text. What is no number gets a value that no angle has."""
    cells = pa.nulls(len(table), pa.string()) if at is None else as_strings(table.column(at))
    cells = pc.utf8_trim(cells.fill_null(""), " '\"\N{PRIME}\N{DOUBLE PRIME}")
    return pc.if_else(pc.match_substring_regex(cells, r"^(\d+([.,]\d*)?|[.,]\d+|)$"), cells, "99")


def _note(names: Sequence[str], angle: AngleColumns) -> Note:
    what, side = (("Longitude", "west"), ("Latitude", "south"))[angle.axis]
    used = ", ".join(repr(names[at]) for at in angle.positions)
    how = f", as degrees {side}" if angle.negated else ", as DDMM.MM" if angle.packed else ""
    return Note(f"{what} was read from {used}{how}.")
