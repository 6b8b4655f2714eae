"""JSON files, and the limits that are checked before any value is built."""

import contextlib
import gc
import io
import json
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ringfence.core.outlines import check_limits
from ringfence.errors import InputError, Option
from ringfence.formats.encodings import marked_encoding

MAX_JSON_DEPTH = 100
MAX_JSON_BYTES = 4 * 2**30

_CHUNK = 2**22
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
NESTING = np.zeros(256, dtype=np.int8)
NESTING[list(b"[{")], NESTING[list(b"]}")] = 1, -1
_NOT_GAP = re.compile(r"[^\s\x1e\ufeff]")


class BrokenJsonError(InputError):
    """Text that is not JSON. `position` is where that was found out."""

    position = 0


def read_json(
    path: Path, object_hook: Callable[[dict[str, Any]], Any], encoding: str | None = None
) -> list[Any]:
    """The values in a file: one, or one a line."""
    if path.stat().st_size > MAX_JSON_BYTES:
        raise InputError(
            f"it is over the limit of {MAX_JSON_BYTES:,} bytes for JSON: "
            "convert it to GeoPackage or GeoParquet"
        )
    with open_text(path, encoding) as file:
        check_text(iter(partial(file.read, _CHUNK), ""))
    with open_text(path, encoding) as file:
        return parse_values(file.read(), object_hook=object_hook)


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """JSON has no cycles, and looking for them doubles the time that it takes to read.

    The collector serves the whole process, so it is left alone if there is any other thread.
    """
    if pause := gc.isenabled() and threading.active_count() == 1:
        gc.disable()
    try:
        yield
    finally:
        if pause:
            gc.enable()


@contextlib.contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[io.TextIOWrapper]:
    """A file's text. Bytes that are not in its encoding are refused, with their line."""
    with path.open("rb") as file:
        start = file.peek(4)[:4]
        # JSON is Unicode by its standard, so nothing is guessed.
        codec = marked_encoding(start) or encoding or json.detect_encoding(start)
        try:
            yield io.TextIOWrapper(file, "utf-8-sig" if codec == "utf-8" else codec, newline="")
        except UnicodeDecodeError as error:
            before = file.tell() - len(error.object) + error.start
            file.seek(0)
            chunks = (file.read(min(_CHUNK, before - at)) for at in range(0, before, _CHUNK))
            line = sum(chunk.count(b"\n") for chunk in chunks) + 1
            raise InputError(
                f"line {line} is not {codec.upper()}: name its encoding with ", Option("encoding")
            ) from error


def parse_values(
    text: str,
    *,
    object_hook: Callable[[dict[str, Any]], Any] | None = None,
    lines_before: int = 0,
    values_before: bool = False,
) -> list[Any]:
    """The values in text that has one after another, and that may be a later part of a file."""
    decode = json.JSONDecoder(object_hook=object_hook, strict=False).raw_decode
    values, start = [], 0
    try:
        while found := _NOT_GAP.search(text, start):
            value, start = decode(text, start := found.start())
            values.append(value)
    except json.JSONDecodeError as error:
        # A line that was cut short is noticed only on a later one.
        is_record = (values or values_before) and "\n" not in text[start : start + 2]
        line = lines_before + (text.count("\n", 0, start) + 1 if is_record else error.lineno)
        near = text[max(error.pos - 20, start) : error.pos + 10]
        broken = BrokenJsonError(
            f"it is cut off or is not JSON: line {line}: {error.msg.removesuffix(' at')} "
            f"near {near!r}"
        )
        broken.position = error.pos
        raise broken from error
    except ValueError as error:  # An integer of thousands of digits.
        raise InputError("it has a number that is too long to read") from error
    return values


def check_depth(depth: int) -> None:
    if depth > MAX_JSON_DEPTH:
        raise InputError(f"its JSON is nested deeper than the limit of {MAX_JSON_DEPTH} levels")


def check_text(texts: Iterable[str]) -> None:
    """Refuse deep nesting, and too many features or innermost arrays, which may be vertices."""
    depth = quotes = features = innermost = 0
    escape = b""
    for text in texts:
        features += text.count('"Feature"')
        chunk = (escape + text.encode()).replace(b"\\\\", b"")
        escape = b"\\" if chunk.endswith(b"\\") else b""
        marks = np.frombuffer(chunk.replace(b'\\"', b"").translate(None, _NOT_STRUCTURE), np.uint8)
        is_quote = marks == ord('"')
        brackets = marks[np.logical_xor.accumulate(is_quote) == quotes % 2]
        steps = NESTING[brackets]
        check_depth(depth + int(steps.cumsum(dtype=np.int32).max(initial=0)))
        depth += int(steps.sum())
        quotes += int(np.count_nonzero(is_quote))
        innermost += int(np.count_nonzero((brackets[:-1] == ord("[")) & (brackets[1:] == ord("]"))))
    check_limits(zones=features, vertices=innermost)
