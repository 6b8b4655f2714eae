"""Copying cells of text: joined as lines, quoted for CSV, or picked by their numbers."""

from ringfence.cells.parsers.spans import QUOTE, WINDOW, Texts, copy, places_of, places_of_marks
from ringfence.native.compiler import inlined, kernel
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import Ints, OutBytes, OutInts


@inlined
def _append(texts: Texts, number: int, out: OutBytes, at: int) -> int:
    start, stop = texts.offsets[unsigned(number)], texts.offsets[unsigned(number + 1)]
    return copy(texts.data, start, stop, out, at)


@kernel
def join_rows(
    cells: Texts, glue: Texts, lookup: Texts, keys: Ints, place: int, out: OutBytes, ends: OutInts
) -> None:
    """Write each row's cells with `glue` before, between and after them, and note where it ends.

    `cells` has one column after another. At column `place` comes the text that the row's key has
    in `lookup`, whose last is for the key -1. `out` needs `WINDOW` spare bytes.
    """
    rows, width, at = len(ends), len(glue.offsets) - 2, 0
    for row in range(rows):
        cell = row
        for column in range(width):
            at = _append(glue, column, out, at)
            if column == place:
                key = keys[row]
                at = _append(lookup, key + (key < 0) * (len(lookup.offsets) - 1), out, at)
            else:
                at = _append(cells, cell, out, at)
                cell += rows
        at = _append(glue, width, out, at)
        ends[row] = at


@kernel
def quote_cells(cells: Texts, delimiter: int, out: OutBytes, ends: OutInts) -> None:
    """Copy cells, in quotes if CSV needs them, and note where each ends.

    `out` needs room for twice their bytes, two more for each cell, and `WINDOW` spare ones.
    """
    data, at = cells.data, 0
    for row in range(len(ends)):
        start, stop = cells.offsets[row], cells.offsets[row + 1]
        marks = quotes = 0
        for window in range(start, stop, WINDOW):
            own = -1 if stop - window >= WINDOW else (1 << (stop - window)) - 1
            marks |= places_of_marks(data, window, delimiter) & own
            quotes |= places_of(data, window, QUOTE) & own
        out[unsigned(at)] = QUOTE  # Overwritten, if it is not needed.
        at += marks != 0
        if quotes:
            for source in range(start, stop):
                out[at] = out[at + 1] = data[source]
                at += 1 + (data[source] == QUOTE)
        else:
            at = copy(data, start, stop, out, at)
        out[unsigned(at)] = QUOTE
        at += marks != 0
        ends[row] = at


@inlined
def _span(texts: Texts, key: int) -> tuple[int, int]:
    """Where a key's cell starts and stops. The key -1 has an empty one, with no branch."""
    return texts.offsets[unsigned(key + (key < 0))], texts.offsets[unsigned(key + 1)]


@kernel
def find_ends(texts: Texts, keys: Ints, ends: OutInts) -> None:
    """Where each key's cell will end, when they are laid end to end."""
    end = 0
    for row in range(len(keys)):
        start, stop = _span(texts, keys[row])
        end += stop - start
        ends[row] = end


@kernel
def take_texts(texts: Texts, keys: Ints, out: OutBytes) -> None:
    """Lay the keys' cells end to end. `out` needs `WINDOW` spare bytes."""
    at = 0
    for key in keys:
        start, stop = _span(texts, key)
        at = copy(texts.data, start, stop, out, at)
