"""JSON files, and the limits that are checked before any value is built."""

import contextlib
import gc
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ringfence.errors import (
    InputError,
)
from ringfence.geometry.core.outlines import check_limits

MAX_JSON_DEPTH = 100
MAX_JSON_BYTES = 4 * 2**30

_CHUNK = 2**22
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_NESTING = np.zeros(256, dtype=np.int8)
_NESTING[list(b"[{")], _NESTING[list(b"]}")] = 1, -1
_GAP = re.compile(r"[\s\x1e]*")


def read_json(path: Path, object_hook: Callable[[dict[str, Any]], Any]) -> list[Any]:
    """The values in a file: one, or one a line."""
    text = _read_text(path)
    check_limits(zones=text.count('"Feature"'), vertices=_survey(text))
    decoder = json.JSONDecoder(object_hook=object_hook, strict=False)
    try:
        return list(_values(decoder, text))
    except json.JSONDecodeError as error:
        raise InputError(
            f"it is cut off or is not JSON: line {error.lineno}, column {error.colno}: {error.msg}"
        ) from error
    except ValueError as error:  # An integer of thousands of digits.
        raise InputError("it has a number that is too long to read") from error


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """JSON has no cycles, and looking for them doubles the time that it takes to read."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


def _read_text(path: Path) -> str:
    if path.stat().st_size > MAX_JSON_BYTES:
        raise InputError(
            f"it is over the limit of {MAX_JSON_BYTES:,} bytes for JSON: "
            "convert it to GeoPackage or GeoParquet"
        )
    data = path.read_bytes()
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not UTF-8, as JSON must be: save it as UTF-8") from error


def _values(decoder: json.JSONDecoder, text: str) -> Iterator[Any]:
    end = 0
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        value, end = decoder.raw_decode(text, gap.end())
        yield value


def _survey(text: str) -> int:
    """Refuse deep nesting, and count the innermost arrays, each of which may be a vertex."""
    depth = quotes = innermost = 0
    escape = b""
    for start in range(0, len(text), _CHUNK):
        chunk = (escape + text[start : start + _CHUNK].encode()).replace(b"\\\\", b"")
        escape = b"\\" if chunk.endswith(b"\\") else b""
        marks = np.frombuffer(chunk.replace(b'\\"', b"").translate(None, _NOT_STRUCTURE), np.uint8)
        is_quote = marks == ord('"')
        brackets = marks[np.logical_xor.accumulate(is_quote) == quotes % 2]
        steps = _NESTING[brackets]
        if depth + steps.cumsum(dtype=np.int32).max(initial=0) > MAX_JSON_DEPTH:
            raise InputError(f"its JSON is nested deeper than the limit of {MAX_JSON_DEPTH} levels")
        depth += int(steps.sum())
        quotes += int(np.count_nonzero(is_quote))
        innermost += int(np.count_nonzero((brackets[:-1] == ord("[")) & (brackets[1:] == ord("]"))))
    return innermost
