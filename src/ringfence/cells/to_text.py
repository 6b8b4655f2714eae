"""Values of any Arrow type as text or JSON, and geometry as GeoJSON and WKT, with every digit."""

import json
import math
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.columns import (
    INTERVAL,
    PERIOD,
    TICKS_A_SECOND,
    Column,
    extension_name,
    flat_cells,
    is_text,
    value_type,
)
from ringfence.cells.geometry.geometry_column import to_shapes
from ringfence.cells.geometry.wkb import flat_points
from ringfence.cells.local_times import local_times
from ringfence.cells.text_buffers import LookedUp, bytes_of, joined
from ringfence.core.arrays import BoolArray, FloatArray, IntArray
from ringfence.core.ragged import offsets

_MOST_SECONDS = 9 * 10**11  # Arrow's years wrap round at 32767.
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
# NumPy's names for pandas' units, where they differ. Most are those of pandas before 2.2.
_UNITS = {"min": "m", "T": "m", "A": "Y", "H": "h", "S": "s", "L": "ms", "U": "us", "N": "ns"}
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


def to_text(column: Column) -> pa.Array:
    """One array of large strings. Lists and records become JSON, and bytes hexadecimal."""
    cells, declared = flat_cells(column), value_type(column.type)
    if is_text(cells.type):
        return cells
    if extension_name(declared) == PERIOD:
        unit = json.loads(declared.__arrow_ext_serialize__())["freq"]
        periods = _periods_to_text(cells.fill_null(0).to_numpy(), unit)
        return pa.array(periods, pa.large_string(), mask=np.asarray(cells.is_null(), bool))
    if extension_name(declared) == INTERVAL:
        values = declared.to_pandas_dtype().__from_arrow__(declared.wrap_array(cells.drop_null()))
        text = pa.array(list(map(str, values)), pa.large_string())
        return pc.replace_with_mask(pa.nulls(len(cells), text.type), cells.is_valid(), text)
    if pa.types.is_timestamp(cells.type):
        return _times_to_text(cells)
    if declared == pa.uuid():
        text = [None if cell is None else str(cell) for cell in column.to_pylist()]
    elif pa.types.is_nested(cells.type):
        values = _with_times_as_text(cells).to_pylist()
        text = [None if cell is None else to_json(cell) for cell in values]
    elif "binary" in str(cells.type) or pa.types.is_interval(cells.type):
        text = [None if cell is None else _as_text(cell) for cell in cells.to_pylist()]
    elif pa.types.is_duration(cells.type):
        return pc.replace_substring_regex(
            cells.cast(pa.large_string()), r"\d$", rf"\0{cells.type.unit}"
        )
    else:
        return cells.cast(pa.large_string())
    return pa.array(text, pa.large_string())


def to_json(value: object) -> str:
    """JSON has no NaN or infinity, so they become null."""
    try:
        return _ENCODER.encode(value)
    except ValueError:
        return _ENCODER.encode(_finite(value))


def _periods_to_text(ordinals: IntArray, frequency: str) -> np.ndarray:
    """As pandas writes them. It counts periods from 1970, as NumPy does."""
    unit, _, end = frequency.lstrip("0123456789").partition("-")
    if unit == "Q":
        years, quarters = np.divmod(ordinals, 4)
        return (1970 + years).astype(str) + "Q" + (quarters + 1).astype(str)
    if unit == "W":
        last = (7 * ordinals + _WEEKDAYS.index(end) - 4).astype("M8[D]")
        return (last - 6).astype(str) + "/" + last.astype(str)
    if unit == "B":
        return np.busday_offset(np.zeros(1, "M8[D]"), ordinals).astype(str)
    times = ordinals.astype(f"M8[{_UNITS.get(unit, unit)}]")
    text = np.datetime_as_string(times, "m" if unit in ("h", "H") else None)
    return np.strings.replace(text, "T", " ") if len(text) else text


def _times_to_text(times: pa.Array) -> pa.Array:
    """RFC 3339, with a space before the time, and with the offset if the column has a zone."""
    kind, ticks = times.type, times.view(pa.int64()).fill_null(0).to_numpy()
    far = np.abs(ticks // TICKS_A_SECOND[kind.unit]) > _MOST_SECONDS
    if not far.any():
        return _with_offsets(times)
    spelled = np.datetime_as_string(ticks[far].view(f"M8[{kind.unit}]"))
    spelled = np.strings.replace(spelled, "T", " ") + ("Z" if kind.tz else "")
    endless = [ticks[far] == 2**63 - 1, ticks[far] <= 1 - 2**63]  # As databases store them.
    spelled = np.select(endless, ["infinity", "-infinity"], spelled)
    text = _with_offsets(pc.if_else(far, None, times))
    return pc.replace_with_mask(text, pa.array(far), pa.array(spelled, text.type))


def _with_offsets(times: pa.Array) -> pa.Array:
    kind = times.type
    if not kind.tz:
        return times.cast(pa.large_string())
    if kind.tz == "UTC":
        return _in_utc(times)
    shifts = pc.subtract(local_times(times).view(pa.int64()), times.view(pa.int64()))
    text = pc.binary_replace_slice(times.cast(pa.large_string()), -2, -2, ":")
    # Local mean times, such as +00:09:21, have no offset that other programs read.
    odd = shifts.fill_null(0).to_numpy() % (900 * TICKS_A_SECOND[kind.unit]) != 0
    return pc.if_else(odd, _in_utc(times), text) if odd.any() else text


def _in_utc(times: pa.Array) -> pa.Array:
    """Arrow would look even UTC up in the time zone database, which a system may lack."""
    text = times.view(pa.timestamp(times.type.unit)).cast(pa.large_string())
    mark, separator = pa.array(["Z", ""], text.type)
    return pc.binary_join_element_wise(text, mark, separator)


def _with_times_as_text(cells: pa.Array) -> pa.Array:
    """Python's own times have no nanoseconds, and no year beyond 9999."""
    kind = cells.type
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind) or pa.types.is_time(kind):
        return to_text(cells)
    if not re.search(r"\b(time|date)", str(kind)):
        return cells
    if isinstance(cells, pa.StructArray):
        parts = [_with_times_as_text(part) for part in cells.flatten()]
        return pa.StructArray.from_arrays(parts, kind.names, mask=cells.is_null())
    if isinstance(cells, pa.MapArray):
        entry = pa.struct([kind.key_field, kind.item_field])
        pairs = cells.cast(pa.list_(entry))
        ends, (keys, items) = _list_ends(pairs), map(_with_times_as_text, pairs.flatten().flatten())
        return pa.MapArray.from_arrays(ends.astype(np.int32), keys, items, mask=cells.is_null())
    if isinstance(cells, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        items = _with_times_as_text(cells.flatten())
        return pa.LargeListArray.from_arrays(_list_ends(cells), items, mask=cells.is_null())
    return cells


def _list_ends(lists: pa.Array) -> IntArray:
    return offsets(pc.list_value_length(lists).fill_null(0).to_numpy())


def _as_text(value: object) -> str:
    return value.hex() if isinstance(value, bytes) else str(value)


def _finite(value: object) -> object:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_as_text)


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
