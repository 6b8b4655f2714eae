"""JSON, parsed whole or a few rows at a time. Limits are checked before any value is built."""

import contextlib
import gc
import io
import json
import re
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringfence.cells.geometry.geojson import is_geojson, json_list, refuse_incomplete
from ringfence.cells.names import listing
from ringfence.core.arrays import IntArray
from ringfence.core.outlines import check_limits
from ringfence.errors import InputError, Option
from ringfence.formats.encodings import marked_encoding
from ringfence.formats.metadata import JsonObject
from ringfence.formats.registry import JSON_LINES, format_named

MAX_JSON_DEPTH = 100
MAX_JSON_BYTES = 4 * 2**30

_CHUNK = 2**22
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
NESTING = np.zeros(256, dtype=np.int8)
NESTING[list(b"[{")], NESTING[list(b"]}")] = 1, -1
_NOT_GAP = re.compile(r"[^\s\x1e\ufeff]")
MAX_ROW_CHARACTERS = 2**28
MAX_ROW_MARKS = 2**23  # Brackets and commas. Each may stand for an object of 60 bytes or more.

# Small enough that parsed rows are gone before the garbage collector counts them as old.
_PIECE_CHARACTERS = 2**17
_IS_MARK = bytes(byte in b'[]{}",' for byte in range(256))


class BrokenJsonError(InputError):
    """Text that is not JSON. `position` is where that was found out."""

    position = 0


def read_json(
    path: Path, object_hook: Callable[[JsonObject], object], encoding: str | None = None
) -> list[object]:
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
    object_hook: Callable[[JsonObject], object] | None = None,
    lines_before: int = 0,
    values_before: bool = False,
) -> list[object]:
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


class Piece(NamedTuple):
    """Some rows, and the objects whose arrays they are from."""

    rows: list[object]
    containers: list[object]


def stream_rows(
    path: Path, *, layer: str | None, encoding: str | None
) -> Generator[Piece, None, None]:
    """The items of the file's array, or else its values. `layer` names one of several arrays."""
    cutter = _Cutter(layer, is_lines=format_named(path) is JSON_LINES)
    with open_text(path, encoding) as file:
        while more := file.read(max(_PIECE_CHARACTERS, len(cutter.text))):
            cutter.text += more
            yield from cutter.cut()
    yield cutter.finish()


class _Cutter:
    """Cuts a long array at a comma, and closes it, which makes a short document for `json`.

    The text before the array is kept, so that the rest of the file is such a document too.
    """

    def __init__(self, layer: str | None, *, is_lines: bool) -> None:
        self.text = ""
        self._layer = layer
        self._lines = 0  # How many have been cut out.
        self._is_sequence = is_lines
        self._key: str | None = None  # The array that is being cut.

    def cut(self) -> Iterator[Piece]:
        """Take out of the text as many rows as are whole. No piece is over the limit for a row."""
        while True:
            at, marks, depth = _structure(self.text)
            check_depth(int(depth.max(initial=0)))
            if piece := self._piece(
                at[:MAX_ROW_MARKS], marks[:MAX_ROW_MARKS], depth[:MAX_ROW_MARKS]
            ):
                yield piece
            if len(at) <= MAX_ROW_MARKS:
                break
            if piece is None:
                raise InputError(
                    f"a row is over the limit of {MAX_ROW_MARKS:,} brackets and commas"
                )
        if piece is None:
            self._check_start(at[-1] + 1 if len(at) else 0)

    def _piece(
        self, at: IntArray, marks: NDArray[np.uint8], depth: NDArray[np.int32]
    ) -> Piece | None:
        if len(ends := at[:-1][depth[:-1] <= 0]):
            return self._whole(ends[-1] + 1, more=True)
        # The rows are the items of the outermost array, or of one that is a member of an object.
        level = 1 if len(marks) and marks[0] == ord("[") else 2
        opening = np.flatnonzero((depth == level) & (NESTING[marks] > 0))[-1:]
        if len(opening) and marks[opening[0]] == ord("["):
            inside = slice(opening[0], None)
            commas = at[inside][(marks[inside] == ord(",")) & (depth[inside] == level)]
            if len(commas):
                return self._part(at[opening[0]] + 1, commas[-1], level)
        return None

    def finish(self) -> Piece:
        return self._whole(len(self.text), more=False)

    def _whole(self, end: int, *, more: bool) -> Piece:
        values = self._parse(self.text[:end])
        self._is_sequence |= more or len(values) > 1
        rows, containers = [], []
        for value in values:
            is_row = type(value) is dict and self._is_sequence and "features" not in value
            if is_row or (items := self._items(value)) is None:
                rows.append(value)
            else:
                rows += items
                containers.append(value)
        if self._key not in (None, "features") and self._is_sequence:
            raise InputError(f"more JSON follows the object that holds {self._key!r}")
        self._drop(0, end)
        return Piece(rows, containers)

    def _part(self, start: int, comma: int, level: int) -> Piece | None:
        document = self._parse(self.text[:comma] + "]}"[:level])[-1]
        items = self._items(document, partial=True)
        key, last = next(reversed(document.items())) if type(document) is dict else (None, items)
        if items is None or items is not last:
            return None
        self._key = key
        self._drop(start, comma + 1)
        return Piece(items, [document])

    def _items(self, value: object, *, partial: bool = False) -> list[object] | None:
        """The rows in a value, or None if it is a row itself."""
        if not isinstance(value, dict):
            return value if isinstance(value, list) and (not value or _holds_rows(value)) else None
        keys = [key for key, member in value.items() if _holds_rows(member)]
        if _is_collection(value):
            keys = ["features"] if "features" in value or not partial else []
        elif self._is_sequence or is_geojson(value):
            return None
        elif self._layer is not None:
            if not partial and self._layer not in keys:
                raise InputError(f"it has no array {self._layer!r}; it has {listing(keys)}")
            keys = [key for key in keys if key == self._layer]
        refuse_incomplete(value)
        if len(found := list(dict.fromkeys(filter(None, [self._key, *keys])))) > 1:
            raise InputError(
                "it has several arrays: choose with ",
                Option("points_layer"),
                f" from {listing(found)}",
            )
        return json_list(value.get(keys[0]), f'the "{keys[0]}"') if keys else None

    def _check_start(self, end: int) -> None:
        """Find a fault now, rather than after reading the rest of the file as one broken row."""
        try:
            self._parse(self.text[:end])
        except BrokenJsonError as error:
            if error.position < end:
                raise
        if len(self.text) > MAX_ROW_CHARACTERS:
            raise InputError(f"a row is over the limit of {MAX_ROW_CHARACTERS:,} characters")

    def _parse(self, text: str) -> list[object]:
        is_later_record = self._is_sequence and self._key is None
        return parse_values(text, lines_before=self._lines, values_before=is_later_record)

    def _drop(self, start: int, end: int) -> None:
        self._lines += self.text.count("\n", start, end)
        self.text = self.text[:start] + self.text[end:]


def _structure(text: str) -> tuple[IntArray, NDArray[np.uint8], NDArray[np.int32]]:
    """Where the brackets and commas outside strings are, which they are, and the depth after."""
    data = text.encode("ascii", "replace")  # One byte a character.
    if b"\\" in data:
        data = data.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    at = np.flatnonzero(np.frombuffer(data.translate(_IS_MARK), bool))
    marks = np.frombuffer(data, np.uint8)[at]
    is_quote = marks == ord('"')
    outside = ~(np.logical_xor.accumulate(is_quote) | is_quote)
    return at[outside], marks[outside], NESTING[marks[outside]].cumsum(dtype=np.int32)


def _is_collection(value: JsonObject) -> bool:
    features = value.get("features")
    has_features = isinstance(features, list) and bool(features) and is_geojson(features[0])
    return has_features or value.get("type") == "FeatureCollection"


def _holds_rows(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict | list)
