"""Lift the coordinates of polygons out of GeoJSON, and leave the rest to a JSON parser.

Every member called `coordinates` must be a Polygon's or a MultiPolygon's arrays, with none empty.
Anything else rejects the whole file, which the caller then parses in the ordinary way.
"""

import math
from typing import NamedTuple

import numpy as np

from ringfence.cells.parsers.decimals import decimal_in
from ringfence.cells.parsers.spans import CR, LF, QUOTE, SPACE, TAB, Bytes, copy
from ringfence.native.compiler import inlined, kernel
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import OutBytes, OutFloatRows, OutInts

# How deep the numbers lie in the coordinates of a Polygon and of a MultiPolygon.
POLYGON_DEPTH, MULTIPOLYGON_DEPTH = 3, 4
REJECTED = -1

_OPEN, _CLOSE, _COMMA, _COLON, _BACKSLASH, _MINUS, _ZERO, _NINE = b"[],:\\-09"
_KEY = np.frombuffer(b'"coordinates"', np.uint8)
_IN_NUMBER = np.isin(np.arange(256), list(b"0123456789+-.eE"))


class Lifted(NamedTuple):
    """Flat outlines, a zone for each member called `coordinates`, and what is left of the text.

    In `rest`, each such member has its depth for a value. A coordinate that the kernel cannot
    read exactly is NaN in `vertices`, and has its text, and a comma, in `unread`.
    """

    vertices: OutFloatRows
    ring_starts: OutInts
    part_starts: OutInts
    zone_starts: OutInts
    rest: OutBytes
    unread: OutBytes


# How many vertices, rings and parts are written, and how many bytes of `unread`.
Counts = tuple[int, int, int, int]


@inlined
def _byte_at(data: Bytes, at: int) -> int:
    return data[unsigned(at)] if at < len(data) else 0


@inlined
def _past_blanks(data: Bytes, at: int) -> int:
    while _byte_at(data, at) in (SPACE, LF, CR, TAB):
        at += 1
    return at


@inlined
def _is_digit(data: Bytes, at: int) -> bool:
    return _ZERO <= _byte_at(data, at) <= _NINE


@inlined
def _number_at(data: Bytes, start: int) -> tuple[float, int]:
    """A number, and where it ends. NaN for all that JSON might refuse, such as +1, 01 and 1."""
    stop, first = start, start + (_byte_at(data, start) == _MINUS)
    while _IN_NUMBER[unsigned(_byte_at(data, stop))]:
        stop += 1
    has_digits = _is_digit(data, first) and _is_digit(data, stop - 1)
    if not has_digits or (data[first] == _ZERO and _is_digit(data, first + 1)):
        return math.nan, stop
    return decimal_in(data, start, stop, True, False), stop


@inlined
def _read_position(data: Bytes, at: int, out: Lifted, vertex: int, unread: int) -> tuple[int, int]:
    """Read from within a position. Returns the place of its bracket, and the bytes of `unread`."""
    axis = 0
    while True:
        value, stop = _number_at(data, at)
        if stop == at or (axis >= 2 and math.isnan(value)):
            return REJECTED, unread
        if math.isnan(value):
            unread = copy(data, at, stop, out.unread, unread) + 1
            out.unread[unread - 1] = _COMMA
        if axis < 2:
            out.vertices[vertex, axis] = value
        at, axis = _past_blanks(data, stop), axis + 1
        if _byte_at(data, at) != _COMMA:
            return at if axis >= 2 else REJECTED, unread
        at = _past_blanks(data, at + 1)


@inlined
def _read_arrays(data: Bytes, at: int, out: Lifted, counts: Counts) -> tuple[int, int, Counts]:
    """Read arrays that are all full and equally deep. Returns where they end, and their depth."""
    vertices, rings, parts, unread = counts
    level = depth = 0
    while True:
        while _byte_at(data, at) == _OPEN:
            at, level = _past_blanks(data, at + 1), level + 1
        depth = depth or level
        if level != depth or not POLYGON_DEPTH <= depth <= MULTIPOLYGON_DEPTH:
            return REJECTED, 0, counts
        at, unread = _read_position(data, at, out, vertices, unread)
        if at == REJECTED:
            return REJECTED, 0, counts
        vertices += 1
        while level and _byte_at(data, at) == _CLOSE:
            at, level = _past_blanks(data, at + 1), level - 1
            if level == depth - 2:
                rings += 1
                out.ring_starts[rings] = vertices
            elif level == depth - 3:
                parts += 1
                out.part_starts[parts] = rings
        if not level:
            return at, depth, (vertices, rings, parts, unread)
        if _byte_at(data, at) != _COMMA:
            return REJECTED, 0, counts
        at = _past_blanks(data, at + 1)


@inlined
def _past_string(data: Bytes, start: int) -> tuple[int, bool]:
    """Where the string ends, and whether it is `_KEY`."""
    at = start + 1
    while at < len(data) and data[unsigned(at)] != QUOTE:
        at += 1 + (data[unsigned(at)] == _BACKSLASH)
    is_key = at < len(data) and at + 1 - start == len(_KEY)
    for place in range(len(_KEY) if is_key else 0):
        is_key &= data[unsigned(start + place)] == _KEY[place]
    return at + 1, is_key


@kernel
def lift_polygons(data: Bytes, out: Lifted) -> tuple[int, int, int]:
    """Returns the zones, or `REJECTED` if any is no polygon, and the bytes of `rest` and `unread`.

    Those two need room for all of `data`, and `WINDOW` spare bytes.
    """
    at = copied = kept = zones = out.ring_starts[0] = out.part_starts[0] = out.zone_starts[0] = 0
    counts = (0, 0, 0, 0)
    while at < len(data):
        if data[unsigned(at)] != QUOTE:
            at += 1
            continue
        at, is_key = _past_string(data, at)
        colon = _past_blanks(data, at)
        if is_key and _byte_at(data, colon) == _COLON:
            at, depth, counts = _read_arrays(data, _past_blanks(data, colon + 1), out, counts)
            if at == REJECTED:
                return REJECTED, 0, 0
            kept = copy(data, copied, colon + 1, out.rest, kept) + 2
            out.rest[kept - 2], out.rest[kept - 1] = _ZERO + depth, SPACE
            copied, zones = at, zones + 1
            out.zone_starts[zones] = counts[2]
    return zones, copy(data, copied, len(data), out.rest, kept), counts[3]
