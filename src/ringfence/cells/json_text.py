"""Columns as JSON, and geometry as GeoJSON and WKT, with every digit of every number."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.geometry.wkb import flat_points, to_shapes
from ringfence.cells.parsers.decimals import MOST_CHARACTERS, write_decimals
from ringfence.cells.text_buffers import as_cells, bytes_of, joined, new_offsets, scratch
from ringfence.cells.to_text import Column, plain_cells, to_json, to_text
from ringfence.core.arrays import FloatArray

_QUOTE, _BACKSLASH = b'"\\'

# From GeoJSON in capitals. Dropping the brackets between positions drops a level of all the others.
_TO_WKT = (
    (r'"COORDINATES":[\[\],]*}', "EMPTY}"),
    (r'"GEOMETRIES":\[\]', "EMPTY"),
    (r'"POINT","COORDINATES":([^}]*)', r'"POINT","COORDINATES":[\1]'),
    (r'"COORDINATES":(\[+[^\[\],]+,[^\[\],]+,)', r'Z "COORDINATES":\1'),
)
_TO_WKT_LITERALLY = (
    *(('"COORDINATES":[', ""), ('"GEOMETRIES":', ""), (".0,", ","), (".0]", "]"), ("],[", ";")),
    *(("]]}", "]"), ("},{", ";{"), ("],{", "];{"), ('{"TYPE":"', ""), ('",', " "), ("}", "")),
    *((",", " "), (";", ", "), ("[", "("), ("]", ")"), ("E+", "e+"), ("E-", "e-")),
)


def json_parts(column: Column) -> list[str | pa.Array]:
    """Each cell as JSON, in parts for `joined`. NaN and infinity become null."""
    cells = plain_cells(column)
    if pa.types.is_floating(cells.type):
        return [float_text(cells.cast(pa.float64()).to_numpy(zero_copy_only=False))]
    text, bare = to_text(column), (pa.types.is_integer, pa.types.is_boolean, pa.types.is_nested)
    if any(test(cells.type) for test in bare):
        return [text.fill_null("null")]
    if not text.null_count:
        return ['"', _escaped(text), '"']
    quoted = joined(['"', _escaped(text.fill_null("")), '"'], len(text))
    return [pc.if_else(text.is_valid(), quoted, "null")]


def geojson_parts(wkb: Column) -> list[str | pa.Array]:
    """Each geometry as GeoJSON, in parts for `joined`."""
    cells = plain_cells(wkb)
    is_point, x, y = flat_points(cells)
    parts = ['{"type":"Point","coordinates":[', float_text(x), ",", float_text(y), "]}"]
    if is_point.all():
        return parts
    import shapely

    # RFC 7946: outer rings run counterclockwise, and holes clockwise.
    shapes = shapely.orient_polygons(_shapes(cells, ~is_point))
    others = pa.array(shapely.to_geojson(shapes), pa.large_string()).fill_null("null")
    return [_merged(is_point, joined(parts, len(x)), others)]


def to_wkt(wkb: Column) -> pa.Array:
    """WKT with every digit. GEOS's own writer stops at 16, which moves points."""
    cells = plain_cells(wkb)
    is_point, x, y = flat_points(cells)
    points = joined(["POINT (", float_text(x), " ", float_text(y), ")"], len(x))
    points = pc.replace_substring(pc.replace_substring(points, ".0 ", " "), ".0)", ")")
    if is_point.all():
        return points
    import shapely

    text = pc.ascii_upper(pa.array(shapely.to_geojson(_shapes(cells, ~is_point)), points.type))
    for pattern, replacement in _TO_WKT:
        text = pc.replace_substring_regex(text, pattern, replacement)
    for old, new in _TO_WKT_LITERALLY:
        text = pc.replace_substring(text, old, new)
    return _merged(is_point, points, text)


def _shapes(wkb: pa.Array, chosen: np.ndarray) -> np.ndarray:
    return to_shapes(wkb.cast(pa.large_binary()).filter(chosen))


def float_text(values: FloatArray) -> pa.Array:
    """As `repr` writes them, so that a whole number stays a float. NaN and infinity are null."""
    values = np.ascontiguousarray(values)
    out, offsets = scratch(MOST_CHARACTERS * len(values)), new_offsets(len(values))
    if not write_decimals(values, out, offsets[1:]):
        return as_cells(out, offsets)
    is_long = np.diff(offsets) == 0
    long = values[is_long]
    text = pa.array(long).cast(pa.large_string())
    # Arrow is far quicker than NumPy, but has its own idea of when to use an exponent.
    if (odd := ~((np.abs(long) >= 1e-4) & (np.abs(long) < 1e10))).any():
        finite = np.isfinite(long[odd])
        spelled = pa.array(long[odd][finite].astype(str), text.type)
        spelled = _merged(finite, spelled, pa.repeat("null", (~finite).sum()).cast(text.type))
        text = pc.replace_with_mask(text, pa.array(odd), spelled)
    return pc.replace_with_mask(as_cells(out, offsets), pa.array(is_long), text)


def _merged(is_first: np.ndarray, first: pa.Array, second: pa.Array) -> pa.Array:
    """Two arrays dealt into one, each in its order."""
    order = np.where(is_first, np.cumsum(is_first), len(first) + np.cumsum(~is_first)) - 1
    return pa.concat_arrays([first, second]).take(order)


def _escaped(text: pa.Array) -> pa.Array:
    data = bytes_of(text)
    found = set(np.flatnonzero(np.bincount(data[(data < 32) | (data == _QUOTE)])).tolist())
    # Backslashes go first, since every escape adds one.
    for byte in [_BACKSLASH] * bool((data == _BACKSLASH).any()) + sorted(found):
        text = pc.replace_substring(text, chr(byte), to_json(chr(byte))[1:-1])
    return text
