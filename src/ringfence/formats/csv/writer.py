"""Writing CSV: UTF-8, with quotes only where a cell needs them.

Arrow's own writer quotes every string. Joining the columns here also lets each zone's fields be
rendered once, however many points fall in it.
"""

import gzip
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.columns import Column
from ringfence.cells.parsers.spans import WINDOW, quote_cells
from ringfence.cells.text_buffers import (
    LookedUp,
    as_cells,
    as_texts,
    bytes_of,
    joined,
    new_offsets,
    scratch,
)
from ringfence.cells.to_text import to_text, to_wkt
from ringfence.errors import InputWarning, Note
from ringfence.formats.atomic import open_output
from ringfence.formats.result import ResultSchema, Rows, Writer

_FORMULA = r"^\s*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]\s*\S|^[\t\r]"
_NUMBER = r"^ *[+-]?((\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?|inf) *$"
_CELL_BYTES = 100  # A typical cell as text, quoted, gathered and joined, with its offsets.
_GUARD_NOTE = "Added text that a spreadsheet would run as a formula got a leading apostrophe."


class CsvWriter(Writer):
    delimiter = ","

    def __init__(self, form: ResultSchema) -> None:
        super().__init__(form)
        self._guarded = np.zeros(len(form.lookup) + 1, bool)
        fields = []
        for column in form.lookup.columns:
            cells, guarded = _defused(to_text(column))
            self._guarded[:-1] |= guarded
            fields.append(self._quoted(pa.concat_arrays([cells, pa.nulls(1, cells.type)])))
        # One text a zone, and a last one of empty cells for no zone.
        self._lookup = self._joined(fields, len(fields[0]), "") if fields else None
        self.row_bytes += _CELL_BYTES * len(form.own)

    def encode(self, rows: Rows) -> tuple[pa.Buffer, bool]:
        own = [self._cells(column, at) for at, column in enumerate(rows.own)]
        start = len(own) + self.form.lookup.num_columns
        measures = [self._cells(column, at) for at, column in enumerate(rows.measures, start)]
        if self._lookup is not None:
            own.append(LookedUp(self._lookup, rows.keys))
        lines = self._joined(own + measures, len(rows.keys), "\n")
        has_formula = bool(self._guarded.any() and self._guarded[rows.keys].any())
        return pa.py_buffer(bytes_of(lines)), has_formula

    def save(
        self, encoded: Iterable[tuple[pa.Buffer, bool]], path: Path | None
    ) -> list[InputWarning]:
        own = pa.array(self.form.own.names, pa.large_string())
        added, formulas = _defused(pa.array(self.form.schema.names[len(own) :], own.type))
        names = self._quoted(pa.concat_arrays([own, added])).to_pylist()
        guarded = formulas.any()
        pack = _gzipped if path and path.suffix.lower() == ".gz" else memoryview
        with open_output(path) as file:
            file.write(pack((self.delimiter.join(names) + "\n").encode()))
            for lines, has_formula in encoded:
                file.write(pack(lines))
                guarded |= has_formula
        return [Note(_GUARD_NOTE)] if guarded else []

    def _cells(self, column: Column, position: int) -> pa.Array:
        return self._quoted(to_wkt(column) if position == self.form.geometry else to_text(column))

    def _quoted(self, cells: pa.Array) -> pa.Array:
        cells = cells.fill_null("") if cells.null_count else cells
        data = bytes_of(cells).tobytes()
        if not any(mark in data for mark in f'{self.delimiter}"\r\n'.encode()):
            return cells
        out, offsets = scratch(2 * (len(data) + len(cells)) + WINDOW), new_offsets(len(cells))
        quote_cells(as_texts(cells), ord(self.delimiter), out, offsets[1:])
        return as_cells(out, offsets)

    def _joined(self, columns: list[pa.Array | LookedUp], rows: int, end: str) -> pa.Array:
        parts = [part for column in columns for part in (self.delimiter, column)]
        return joined([*parts[1:], end], rows)


class TsvWriter(CsvWriter):
    delimiter = "\t"


def _defused(cells: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """Put an apostrophe before text that a spreadsheet would run, and say where."""
    formula = pc.match_substring_regex(cells, _FORMULA)
    if not pc.any(formula).as_py():
        return cells, np.zeros(len(cells), bool)
    formula = pc.and_not(formula, pc.match_substring_regex(cells, _NUMBER)).fill_null(False)
    defused = pc.if_else(formula, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)
    return defused, formula.to_numpy(zero_copy_only=False)


def _gzipped(data: bytes) -> bytes:
    return gzip.compress(data, compresslevel=3, mtime=0)
