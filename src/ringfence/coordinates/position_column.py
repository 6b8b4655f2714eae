"""A whole position in one column that no metadata declares: WKT, WKB, or a pair of numbers."""

import re
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.geometry.wkb import (
    check_points,
    decode_points,
    holds_wkb,
    not_points,
    srids_of,
)
from ringfence.cells.names import find_column, listing
from ringfence.cells.numbers import MARKS, as_strings, holds_text, to_degrees, to_floats
from ringfence.coordinates.axis_names import name_words
from ringfence.coordinates.column_names import ColumnChoice
from ringfence.core.arrays import FloatArray
from ringfence.errors import InputError, Note, Option

Form = Literal["wkt", "hex", "wkb", "pair", "angles"]

_NUMBER = r"[+\-\x{2212}]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?"
_DECIMAL = r"[+\-\x{2212}]?\d+\.\d+°?"
_WKT = (
    r"(?i)^\s*(?:srid=(?P<srid>\d{1,9});)?\s*(?:multi)?point\s*(?:zm|z|m)?[\s(]+"
    rf"(?P<a>{_NUMBER})\s+(?P<b>{_NUMBER})(?:\s+\S+?){{0,2}}\s*\)[\s)]*$"
)
_OTHER_WKT = r"(?i)^\s*(?:srid=\d+;)?\s*(?P<kind>(?:multi)?(?:polygon|linestring))\s*[zm]*\s*\("
_HEX = r"(?i)^(?:\\x|0x)?(?:01[0-9a-f]{4}00[0-9a-f]0|00[0-9a-f]000[0-9a-f]{4})(?:[0-9a-f]{2}){16,}$"
# Open-data portals put an address on the lines above the pair.
_PAIR = (
    rf"(?is)^(?:.*\n)?\s*[(\[]?\s*(?P<a>{_NUMBER})°?(?:\s*[,;]\s*|\s+)(?P<b>{_NUMBER})°?"
    rf"(?:\s*,\s*(?P<c>{_NUMBER}))?\s*[)\]]?\s*$"
)
# 45,5 is one number, so a pair shows itself by its brackets or its two decimal points.
_PLAINLY_PAIR = rf"[(\[][^)\]]*,.*[)\]]\s*$|^\s*{_DECIMAL}[\s,;]+{_DECIMAL}\s*$"
_ANGLES = (
    r"^[\s(]*(?P<a>[NS]\s*\d[^A-Z]*?|\d[^A-Z]*[NS])[\s,;/]*"
    r"(?P<b>[EW]\s*\d[^A-Z]*?|\d[^A-Z]*[EW])[\s)]*$"
)
_USUAL_NAME = re.compile(r"geom|wk[tb]|point|location|position|coord|lat ?l[on]|l[on]\w* ?lat")
_LONGITUDE_FIRST = re.compile(r"l(?:on|ng).*lat")
_SAMPLE_ROWS = 1000


class Position(NamedTuple):
    """How the cells of a column give points."""

    form: Form
    lonlat: bool = False
    order: str = "ab"  # Which of a cell's numbers are x and y.
    srid: int | None = None

    @property
    def crs(self) -> str | None:
        return f"EPSG:{self.srid}" if self.srid else None

    def read(self, column: pa.ChunkedArray) -> tuple[FloatArray, FloatArray]:
        if self.form in ("hex", "wkb"):
            wkb = _to_wkb(column)
            self._check_srids(srids_of(wkb))
            return decode_points(pa.chunked_array([wkb]))
        pattern = {"wkt": _WKT, "pair": _PAIR, "angles": _ANGLES}[self.form]
        found = pc.extract_regex(_text(column), pattern)
        x, y = (pc.struct_field(found, name) for name in self.order)
        if self.form == "wkt":
            self._check_srids(_wkt_srids(found))
        if self.lonlat:
            return to_degrees(x, 0), to_degrees(y, 1)
        return to_floats(x, MARKS["."]), to_floats(y, MARKS["."])

    def notes(self, name: str) -> tuple[Note, ...]:
        if self.form != "pair":
            return ()
        axes = {"ba": "latitude, longitude", "ab": "longitude, latitude"} if self.lonlat else {}
        read_as = axes.get(self.order, "x, y, z" if self.order == "ac" else "x, y")
        return (Note(f"Column {name!r} was read as {read_as}."),)

    def _check_srids(self, srids: set[int]) -> None:
        if others := srids - {0, self.srid}:
            raise InputError(
                f"its points are in several CRSs: SRID {min(others)} and {self.srid or 'none'}. "
                "Split the table by CRS"
            )


def find_position(
    sample: pa.Table, choice: ColumnChoice, *, degrees: bool | None
) -> tuple[int, Position] | None:
    """The column of whole positions, unless two columns are named as the coordinates.

    `degrees` is what the user said of the points' CRS, if anything.
    """
    names = sample.column_names
    if choice.x is None:
        looked_at = [] if choice.fits(names) else list(range(len(names)))
    else:
        looked_at = [find_column(names, choice.x)] if choice.x == choice.y else []
    cells = {at: _filled(sample.column(at)) for at in looked_at}
    forms = {at: form for at in looked_at if (form := _form_of(cells[at]))}
    if not forms:
        _refuse_outlines(list(cells.values()))
        forms = _unseen(sample, [at for at in looked_at if not len(cells[at])])
    if len(forms) > 1:
        first = names[min(forms)]
        raise InputError(
            f"several columns hold positions: {listing([names[at] for at in forms])}. Pick one "
            "by giving it as both coordinates: ",
            *(Option("lon", first), " ", Option("lat", first)),
        )
    for at, form in forms.items():
        return at, _position(form, cells[at], names[at], choice, degrees)
    return None


def _filled(column: pa.ChunkedArray) -> pa.Array:
    """The first cells that hold something, if they are text or bytes."""
    if not (holds_text(column.type) or holds_wkb(column.type)):
        return pa.array([], pa.string())
    cells = _text(column) if holds_text(column.type) else _to_wkb(column)
    return cells.filter(pc.greater(pc.binary_length(cells), 0))[:_SAMPLE_ROWS]


def _text(column: pa.ChunkedArray) -> pa.Array:
    return pc.replace_substring(as_strings(column), "\N{NO-BREAK SPACE}", " ")


def _form_of(cells: pa.Array) -> Form | None:
    def most_match(pattern: str) -> bool:
        return bool(2 * pc.match_substring_regex(cells, pattern).true_count >= len(cells) > 0)

    if not holds_text(cells.type):
        return "wkb" if most_match(r"(?s)^(?:\x01..\x00.|\x00.\x00..).{16}") else None
    if most_match(_WKT):
        return "wkt"
    if most_match(_HEX):
        return "hex"
    if most_match(_ANGLES):
        return "angles"
    return "pair" if most_match(_PAIR) and most_match(_PLAINLY_PAIR) else None


def _unseen(sample: pa.Table, empty: list[int]) -> dict[int, Form]:
    """With no rows to judge by, a column is taken at its name."""
    fields = {at: sample.schema.field(at) for at in empty if not len(sample)}
    named = {at: f.type for at, f in fields.items() if _USUAL_NAME.search(name_words(f.name))}
    kinds = [(at, kind) for at, kind in named.items() if holds_wkb(kind) or holds_text(kind)]
    return {at: "wkb" if holds_wkb(kind) else "wkt" for at, kind in kinds[:1]}


def _refuse_outlines(columns: list[pa.Array]) -> None:
    for cells in columns:
        if holds_text(cells.type) and len(found := pc.extract_regex(cells, _OTHER_WKT).drop_null()):
            raise not_points(found[0]["kind"].as_py().title())


def _position(
    form: Form, cells: pa.Array, name: str, choice: ColumnChoice, degrees: bool | None
) -> Position:
    if form == "angles":
        return Position(form, lonlat=True, order="ba")
    if form == "pair":
        return _pair(cells, name_words(name), choice, degrees)
    if choice.plane == "xz":
        raise InputError(f"column {name!r} holds geometries, which lie on the xy plane")
    if form == "wkt":
        srids = _wkt_srids(pc.extract_regex(cells, _WKT))
    else:
        check_points(pa.chunked_array([_to_wkb(cells)]))
        srids = srids_of(_to_wkb(cells))
    return Position(form, lonlat=choice.lonlat, srid=min(srids - {0}, default=None))


def _pair(cells: pa.Array, words: str, choice: ColumnChoice, degrees: bool | None) -> Position:
    """(lat, lon), as maps and portals write it, unless the name, brackets or values differ."""
    found = pc.extract_regex(cells, _PAIR).drop_null()
    a, b, c = (np.abs(to_floats(part, MARKS["."])) for part in found.flatten())
    if choice.plane == "xz":
        return Position("pair", order="ac")
    names_latitude = re.search(r"\blat|l(?:on|ng|ong)lat", words) is not None
    if degrees is None:
        planar = re.search(r"\bx ?y", words) or (choice.x is not None and not choice.lonlat)
        fitting = (np.minimum(a, b) <= 90) & (np.maximum(a, b) <= 360) & np.isnan(c)
        degrees = names_latitude or bool(not planar and fitting.mean() > 0.5)
    if not degrees:
        return Position("pair")
    if names_latitude:
        longitude_first = bool(_LONGITUDE_FIRST.search(words))
    elif (a > 90).any() != (b > 90).any():
        longitude_first = bool((a > 90).any())
    else:
        longitude_first = cells[0].as_py().lstrip().startswith("[")  # GeoJSON's order.
    return Position("pair", lonlat=True, order="ab" if longitude_first else "ba")


def _wkt_srids(found: pa.StructArray) -> set[int]:
    return {int(code) for code in pc.unique(pc.struct_field(found, "srid")).to_pylist() if code}


def _to_wkb(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not holds_text(column.type):
        cells = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        return getattr(cells, "storage", cells).cast(pa.large_binary())
    cells = pc.utf8_trim_whitespace(as_strings(column))
    valid = pc.match_substring_regex(cells, _HEX).fill_null(False)
    digits = pc.replace_substring_regex(pc.if_else(valid, cells, ""), r"^.[xX]", "")
    ends = np.frombuffer(digits.buffers()[1], np.int32, len(digits) + 1).astype(np.int64)
    data = bytes.fromhex(digits.buffers()[2][: ends[-1]].to_pybytes().decode())
    buffers = [None, pa.py_buffer(ends // 2), pa.py_buffer(data)]
    return pc.if_else(valid, pa.Array.from_buffers(pa.large_binary(), len(digits), buffers), None)
