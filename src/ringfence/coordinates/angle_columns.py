"""Longitude and latitude in two or more columns: degrees, minutes, seconds and hemisphere."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.angles import HEMISPHERES, from_parts, hemisphere_signs, signed
from ringfence.cells.columns import Column, flat_cells, holds_numbers, holds_text
from ringfence.cells.numbers import to_degrees
from ringfence.coordinates.axis_names import (
    Columns,
    columns_after,
    hemisphere_columns,
    is_positive_backwards,
    name_words,
    named_parts,
)
from ringfence.core.arrays import FloatArray
from ringfence.errors import InputError, Note

_SAYS_HEMISPHERE = re.compile(r"\b(hem|sign\b)")
_AXES = ("Longitude", "Latitude")
_BACKWARDS = ("west", "south")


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

    @property
    def positions(self) -> list[int]:
        parts = (self.degrees, self.minutes, self.seconds, self.hemisphere)
        return [at for at in parts if at is not None]

    def read(self, table: pa.Table, *, packed: bool) -> FloatArray:
        column, name = table.column(self.degrees), table.field(self.degrees).name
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


class AngleColumns(NamedTuple):
    """How a table's columns give longitude and latitude."""

    longitude: Angle
    latitude: Angle
    #: Beside hemispheres, whether 45°30' is written 4530.000, as a GPS receiver does in NMEA.
    packed: bool | None = None

    @property
    def positions(self) -> list[int]:
        return self.longitude.positions + self.latitude.positions

    def read(self, table: pa.Table) -> tuple[FloatArray, FloatArray]:
        latitudes = table.column(self.latitude.degrees)
        # As numbers, packed latitudes near the equator have lost the zeros that show them.
        if self.packed is False or (self.packed and holds_text(latitudes.type)):
            if _is_packed(latitudes) is (not self.packed):
                raise InputError(
                    "some latitudes are in degrees, and others packed as DDMM.MM. Write all rows "
                    "in one way"
                )
        x, y = (angle.read(table, packed=bool(self.packed)) for angle in self[:2])
        return x, y

    def notes(self, names: list[str]) -> list[Note]:
        notes = []
        for angle in self[:2]:
            if angle.negated is None and len(angle.positions) == 1:
                continue
            side = _BACKWARDS[angle.axis]
            how = {True: f", as degrees {side}", False: f", with {side} already negative", None: ""}
            used = ", ".join(repr(names[at]) for at in angle.positions)
            form = ", as DDMM.MM" if self.packed else how[angle.negated]
            notes.append(Note(f"{_AXES[angle.axis]} was read from {used}{form}."))
        return notes


def find_angles(sample: pa.Table, columns: Columns) -> AngleColumns:
    """The parts of longitude and latitude, by the names and the first rows."""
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
        angles.append(angle)
    if any(angle.hemisphere is None for angle in angles):
        return AngleColumns(angles[0], angles[1])
    return AngleColumns(angles[0], angles[1], bool(_is_packed(sample.column(columns.y))))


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
    fitting = pc.match_substring_regex(cells, f"^(?:{words})$", ignore_case=True).true_count
    filled = pc.not_equal(cells, "").true_count
    return bool(fitting >= share * filled and (filled or share < 1 or not len(column)))


def _is_packed(latitudes: Column) -> bool | None:
    """Whether more latitudes have three or four digits before the point than one or two.

    None if there are as many of each.
    """
    cells = _text(latitudes)
    packed, short = (
        pc.match_substring_regex(cells, pattern).true_count
        for pattern in (r"^\s*(\d\d|[2-9])[0-5]\d(\.|$)", r"^\s*-?([1-9]\d?(\D|$)|0[.,]0*[1-9])")
    )
    return None if packed == short else packed > short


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


def _text(column: Column) -> pa.Array:
    return flat_cells(column, pa.string())
