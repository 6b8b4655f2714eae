"""Columns whose form depends on all of their values: times, and the numbers of rows."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

#: What programs call a primary key that they add by themselves.
AUTOMATIC_KEYS = ("fid", "ogc_fid", "objectid")


def time_columns(schema: pa.Schema) -> list[str]:
    """Those that GDAL was asked to give as text, since as timestamps it drops their offsets."""
    return [f.name for f in schema if (f.metadata or {}).get(b"GDAL:OGR:type") == b"DateTime"]


def survey(
    batches: Iterable[pa.RecordBatch], times: list[str], key: str | None
) -> tuple[dict[str, pa.DataType], bool]:
    """The type for each of `times`, and whether `key` does no more than count the rows from 1.

    Times that share an offset, or all lack one, are timestamps. Any others stay text, since a
    column of timestamps has one time zone.
    """
    offsets: dict[str, set[str | None]] = {name: set() for name in times}
    rows, counts = 0, key is not None
    for batch in batches:
        for name in times:
            offsets[name] |= _offsets(batch[name].drop_null())
        if counts:
            counts = np.array_equal(batch[key].to_numpy(), rows + 1 + np.arange(len(batch)))
        rows += len(batch)
    return {name: _time_type(found) for name, found in offsets.items()}, counts


def _offsets(text: pa.Array) -> set[str | None]:
    """The offsets that occur: "" for none, and None for text that is no timestamp."""
    ends = pc.unique(pc.utf8_slice_codeunits(text, -6)) if len(text) else text
    found = set(pc.unique(pc.replace_substring_regex(ends, r"^[^+-]*?(Z?)$", r"\1")).to_pylist())
    try:
        text.cast(_time_type(found))
    except pa.ArrowInvalid:  # Such as a leap second.
        return {None}
    return found


def _time_type(offsets: set[str | None]) -> pa.DataType:
    if len(offsets) > 1 or None in offsets:
        return pa.string()
    offset = next(iter(offsets), "")
    return pa.timestamp("ms", "UTC" if offset == "Z" else offset or None)
