"""Columns as JSON, and geometry as GeoJSON and WKT, with every digit of every number."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.columns import INTERVAL, PERIOD, Column, extension_name, flat_cells, value_type
from ringfence.cells.geometry.geometry_column import to_shapes
from ringfence.cells.geometry.wkb import flat_points
from ringfence.cells.text_buffers import LookedUp, bytes_of, joined
from ringfence.cells.to_text import to_json, to_text
from ringfence.core.arrays import BoolArray, FloatArray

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
    cells = flat_cells(column)
    if pa.types.is_floating(cells.type):
        return [float_text(cells.cast(pa.float64()).to_numpy(zero_copy_only=False))]
    text, bare = to_text(column), (pa.types.is_integer, pa.types.is_boolean, pa.types.is_nested)
    is_pandas = extension_name(value_type(column.type)) in (PERIOD, INTERVAL)
    if not is_pandas and any(test(cells.type) for test in bare):
        return [text.fill_null("null")]
    if not text.null_count:
        return ['"', _escaped(text), '"']
    quoted = joined(['"', _escaped(text.fill_null("")), '"'], len(text))
    return [pc.if_else(text.is_valid(), quoted, "null")]


def geojson_parts(wkb: Column) -> list[str | pa.Array]:
    """Each geometry as GeoJSON, in parts for `joined`."""
    cells = flat_cells(wkb)
    is_point, x, y = flat_points(cells)
    parts = ['{"type":"Point","coordinates":[', float_text(x), ",", float_text(y), "]}"]
    if is_point.all():
        return parts
    import shapely

    # RFC 7946: outer rings run counterclockwise, and holes clockwise.
    shapes = shapely.orient_polygons(to_shapes(cells.filter(~is_point)))
    others = pa.array(shapely.to_geojson(shapes), pa.large_string()).fill_null("null")
    return [_merged(is_point, joined(parts, len(x)), others)]


def to_wkt(wkb: Column) -> pa.Array:
    """WKT with every digit. GEOS's own writer stops at 16, which moves points."""
    cells = flat_cells(wkb)
    is_point, x, y = flat_points(cells)
    points = joined(["POINT (", float_text(x), " ", float_text(y), ")"], len(x))
    points = pc.replace_substring(pc.replace_substring(points, ".0 ", " "), ".0)", ")")
    if is_point.all():
        return points
    import shapely

    shapes = to_shapes(cells.filter(~is_point))
    text = pc.ascii_upper(pa.array(shapely.to_geojson(shapes), points.type))
    for pattern, replacement in _TO_WKT:
        text = pc.replace_substring_regex(text, pattern, replacement)
    for old, new in _TO_WKT_LITERALLY:
        text = pc.replace_substring(text, old, new)
    return _merged(is_point, points, text)


def float_text(values: FloatArray) -> pa.Array:
    """As `repr` writes them, so that a whole number stays a float. NaN and infinity are null."""
    text, sizes = pa.array(values).cast(pa.large_string()), np.abs(values)
    # Arrow is far quicker than NumPy, but drops ".0" and has its own rule for exponents.
    is_odd = ~((sizes >= 1e-4) & (sizes < 1e10) | (sizes == 0))
    with np.errstate(invalid="ignore"):
        is_whole = values == np.trunc(values)
    if is_whole.any():
        text = joined([text, LookedUp(pa.array(["", ".0"], text.type), is_whole)], len(text))
    if not is_odd.any():
        return text
    odd = values[is_odd]
    spelled = pa.array(np.where(np.isfinite(odd), odd.astype(str), "null"), text.type)
    return pc.replace_with_mask(text, pa.array(is_odd), spelled)


def _merged(is_first: BoolArray, first: pa.Array, second: pa.Array) -> pa.Array:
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
