"""The radii of circles: from an option, or from a field of the features."""

import contextlib
import re
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ringfence.cells.geometry.features import Features
from ringfence.core.arrays import FloatArray
from ringfence.errors import InputError, Option
from ringfence.globe.units import Distance, parse_distance

if TYPE_CHECKING:
    import pyarrow as pa

_UNIT_WORD = re.compile(
    r"(?i)(?:(?P<km>kilomet(?:er|re))|(?P<m>met(?:er|re))|(?P<ft>feet|foot)|(?P<mi>mile)"
    r"|(?P<yd>yard))s?$"
)
_NO_VALUE = r"^(|null|na|#?n/a|nan|none|\\n)$"


class Radii(NamedTuple):
    """One a feature, or NaN. With a unit, they are in metres."""

    values: FloatArray
    has_unit: bool
    source: str


def read_radii(features: Features, radius: float | str | None) -> Radii | None:
    """From the option, which is a field's name or a distance, or else from a `radius` field."""
    table = features.attributes
    names = [] if table is None else table.column_names
    wanted = "radius" if radius is None else str(radius)
    fitting = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    if fitting and isinstance(radius, str | None):
        name = wanted if wanted in fitting else fitting[0]
        return _field_radii(features, name, strict=radius is not None)
    if radius is None:
        return None
    if isinstance(radius, str) and not re.match(r"\s*([-+.\d]|inf$)", radius):
        fields = ", ".join(repr(name[:40]) for name in names[:12]) or "none"
        raise InputError(
            Option("radius", radius), f" is neither a distance nor a field. The fields are {fields}"
        )
    value, has_unit = parse_distance(radius, option="radius")
    return Radii(np.full(features.outlines.zone_count, value), has_unit, str(radius))


def _field_radii(features: Features, name: str, *, strict: bool) -> Radii | None:
    """A field that was not asked for may mean something else, so its words are passed over."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from ringfence.cells.columns import flat_cells

    assert features.points is not None and features.attributes is not None
    column = features.attributes.column(features.attributes.column_names.index(name))
    if pa.types.is_nested(column.type):
        column = pa.nulls(len(column))
    text = pc.utf8_trim_whitespace(flat_cells(column).cast(pa.large_string()))
    text = pc.if_else(pc.match_substring_regex(text, _NO_VALUE, ignore_case=True), None, text)
    text = pc.if_else(np.isnan(features.points).any(axis=1), None, text)
    text = _with_decimal_point(text, features.attributes)
    for other in features.attributes.column_names:
        if re.fullmatch(rf"(?i){re.escape(name)}[ _]?units?", other):
            units = flat_cells(features.attributes[other]).cast(text.type).fill_null("")
            text = pc.binary_join_element_wise(text, units, pa.scalar("", text.type))
    is_bare = pc.match_substring_regex(text, r"^\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$")
    values = pc.if_else(is_bare, text, None).cast(pa.float64()).to_numpy(False).copy()
    unit = _unit_of(name)
    values *= unit.value
    others = pc.dictionary_encode(pc.if_else(is_bare, None, text))
    parsed = [_parse_cell(cell, name, strict) for cell in others.dictionary.to_pylist()]
    rows = others.is_valid().to_numpy(False)
    values[rows] = np.array(parsed)[others.indices.drop_null().to_numpy()]
    if not strict and np.isnan(values).all():
        return None
    return Radii(values, unit.has_unit or bool(np.isfinite(parsed).any()), f"the field {name!r}")


def _with_decimal_point(text: "pa.Array", table: "pa.Table") -> "pa.Array":
    """Where a table's coordinates have decimal commas, 2.000 is two thousand and 1,5 is not 15."""
    import pyarrow as pa
    import pyarrow.compute as pc

    text = pc.replace_substring_regex(text, r"(\d)\pZ(\d{3})", r"\1\2")
    cells = [c[:100] for c in table.columns if c.type in (pa.string(), pa.large_string())]
    comma = r"^\s*-?\d+,(\d\d?|\d{4,})\s*$"
    if sum(bool(pc.any(pc.match_substring_regex(c, comma)).as_py()) for c in cells) < 2:
        return text
    return pc.replace_substring(pc.replace_substring_regex(text, r"\.(\d{3})\b", r"\1"), ",", ".")


def _parse_cell(cell: str, name: str, strict: bool) -> float:
    try:
        return parse_distance(_UNIT_WORD.sub(_symbol, cell)).value
    except InputError:
        if strict or re.match(r"[-+.\d]", cell):
            raise InputError(
                f"the field {name!r} holds {cell[:40]!r}, which is no radius such as 500 or 1.5km"
            ) from None
    return np.nan


def _unit_of(name: str) -> Distance:
    """The unit that ends a name such as `radius_km` or `Radius (miles)`."""
    words = re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name.strip(" )]"))
    with contextlib.suppress(InputError):
        if len(words) > 1 and words[-1].isalpha():
            return parse_distance("1" + _UNIT_WORD.sub(_symbol, words[-1]))
    return Distance(1)


def _symbol(word: re.Match[str]) -> str:
    return str(word.lastgroup)
