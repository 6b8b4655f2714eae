"""The radii of circles: from an option, or from a field of the features."""

import re
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ringfence.cells.geometry.features import Features
from ringfence.core.arrays import FloatArray
from ringfence.errors import InputError, Option
from ringfence.globe.units import METRES, parse_distance

if TYPE_CHECKING:
    import pyarrow as pa

_UNIT_WORD = re.compile(
    r"(?i)(?:(?P<km>kilomet(?:er|re))|(?P<m>met(?:er|re))|(?P<ft>feet|foot)|(?P<mi>mile)"
    r"|(?P<yd>yard))s?$"
)
_NUMBER_AND_UNIT = r"(?s)^(?P<number>(?:.*[\d.]|inf)?)\s*(?P<unit>.*)$"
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

    from ringfence.cells.columns import flat_cells, holds_text
    from ringfence.cells.numbers import MARKS, Notation, to_floats

    table = features.attributes
    assert features.points is not None and table is not None
    column = table.column(table.column_names.index(name))
    if pa.types.is_nested(column.type):
        column = pa.nulls(len(column))
    text = pc.utf8_trim_whitespace(flat_cells(column).cast(pa.large_string()))
    is_blank = pc.match_substring_regex(text, _NO_VALUE, ignore_case=True)
    text = pc.if_else(pc.or_(is_blank, np.isnan(features.points).any(axis=1)), None, text)
    for other in table.column_names:
        if re.fullmatch(rf"(?i){re.escape(name)}[ _]?units?", other):
            units = flat_cells(table[other]).cast(text.type).fill_null("")
            text = pc.binary_join_element_wise(text, units, pa.scalar("", text.type))

    numbers, units = pc.extract_regex(text.fill_null(""), _NUMBER_AND_UNIT).flatten()
    has_commas = holds_text(column.type) and _has_decimal_commas(table)
    try:
        values = to_floats(numbers, MARKS[","] if has_commas else Notation())
    except InputError:
        cause = "a comma that could be a decimal mark or between thousands: write 1.5 or 1500"
        raise InputError(f"the field {name!r} has {cause}") from None
    words = re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name.strip(" )]"))
    named = _metres_in(words[-1]) if len(words) > 1 else None  # As in `Radius (miles)`.
    units = units.dictionary_encode()
    scales = [_metres_in(unit) if unit else named or 1 for unit in units.dictionary.to_pylist()]
    values = values * np.array(scales, np.float64)[units.indices.to_numpy()]

    for cell in text.filter(~(values >= 0)).drop_null().unique().to_pylist():
        if strict or re.match(r"[-+.\d]", cell):
            raise InputError(
                f"the field {name!r} holds {cell[:40]!r}, which is no radius such as 500 or 1.5km"
            )
    if not strict and np.isnan(values).all():
        return None
    has_unit = bool(named) or any(units.filter(values >= 0).unique().to_pylist())
    return Radii(values, has_unit, f"the field {name!r}")


def _has_decimal_commas(table: "pa.Table") -> bool:
    """Whether two columns, such as the coordinates, show that 2.000 is two thousand."""
    from ringfence.cells.columns import is_text
    from ringfence.cells.numbers import Notation, notation_of

    texts = [column[:100] for column in table.columns if is_text(column.type)]
    return sum(bool(notation_of(cells, otherwise=Notation()).comma) for cells in texts) >= 2


def _metres_in(unit: str) -> float | None:
    """The length of a unit, given by its symbol or its name."""
    word = _UNIT_WORD.fullmatch(unit.strip())
    return METRES.get(str(word.lastgroup) if word else unit.strip().lower())
