"""Values of any Arrow type, for the formats that know only text, or only JSON."""

import json
import math
import re
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from ringfence.files.arrow.parse_numbers import is_text
from ringfence.files.arrow.wkb_points import to_shapes

Column: TypeAlias = pa.Array | pa.ChunkedArray


def to_text(column: Column) -> pa.Array:
    """One array of large strings. Lists and records become JSON, and bytes hexadecimal."""
    cells = _plain(column)
    if is_text(cells.type):
        return cells.cast(pa.large_string())
    if column.type == pa.uuid():
        text = [None if cell is None else str(cell) for cell in column.to_pylist()]
    elif pa.types.is_nested(cells.type):
        text = [None if cell is None else to_json(cell) for cell in cells.to_pylist()]
    elif "binary" in str(cells.type) or pa.types.is_interval(cells.type):
        text = [None if cell is None else _as_text(cell) for cell in cells.to_pylist()]
    elif pa.types.is_duration(cells.type):
        return suffixed(cells.cast(pa.large_string()), cells.type.unit)
    else:
        return cells.cast(pa.large_string())
    return pa.array(text, pa.large_string())


def to_json_values(column: Column) -> list[Any]:
    cells = _plain(column)
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_nested)
    return (cells if any(test(cells.type) for test in kinds) else to_text(column)).to_pylist()


def to_json(value: Any) -> str:
    """JSON has no NaN or infinity, so they become null."""
    try:
        return _ENCODER.encode(value)
    except ValueError:
        return _ENCODER.encode(_finite(value))


def to_wkt(wkb: Column) -> pa.Array:
    """WKT with every digit. GEOS's own writer stops at 16, which moves points."""
    import shapely

    text = [
        shape and _wkt(json.loads(shape)) for shape in shapely.to_geojson(to_shapes(_plain(wkb)))
    ]
    return pa.array(text, pa.large_string())


def _wkt(shape: dict[str, Any]) -> str:
    if "geometries" in shape:
        body = "(" + ", ".join(map(_wkt, shape["geometries"])) + ")"
    else:
        body = _wkt_coordinates(shape["coordinates"])
        body = f"({body})" if shape["type"] == "Point" and body != "()" else body
    height = " Z" if re.match(r"\(+[^ ,]+ [^ ,]+ ", body) and "coordinates" in shape else ""
    return f"{shape['type'].upper()}{height} {body if body.strip('()') else 'EMPTY'}"


def _wkt_coordinates(nested: list[Any]) -> str:
    if nested and not isinstance(nested[0], list):
        return " ".join(repr(number).removesuffix(".0") for number in nested)
    return "(" + ", ".join(map(_wkt_coordinates, nested)) + ")"


def _plain(column: Column) -> pa.Array:
    cells = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if isinstance(cells, pa.DictionaryArray):
        cells = cells.dictionary_decode()
    return getattr(cells, "storage", cells)


def suffixed(text: pa.Array, suffix: str) -> pa.Array:
    end, nothing = (pa.scalar(part, pa.large_string()) for part in (suffix, ""))
    return pc.binary_join_element_wise(text, end, nothing)


def _as_text(value: Any) -> str:
    return value.hex() if isinstance(value, bytes) else str(value)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_as_text)
