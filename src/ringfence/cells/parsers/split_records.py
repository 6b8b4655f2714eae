"""Cutting well-formed CSV into columns. Anything untidy is declined, and left to other code."""

from ringfence.cells.parsers.spans import (
    CR,
    LF,
    QUOTE,
    SPACE,
    TAB,
    WINDOW,
    Bytes,
    copy,
    places_of,
    places_of_marks,
)
from ringfence.native.compiler import inlined, kernel
from ringfence.native.intrinsics import lowest_bit, unsigned
from ringfence.native.types import Int32s, OutBytes, OutInt32s, OutInts


@inlined
def _ends_cell(byte: int, delimiter: int) -> bool:
    return (byte == delimiter) | (byte == LF) | (byte == CR)


@kernel
def has_regular_quotes(data: Bytes, delimiter: int) -> bool:
    """Whether, in these whole lines, each cell that starts with a quote ends with its partner.

    Spaces before an opening quote are irregular, as are tabs or line ends in quotes between tabs.
    """
    inside, doubled = False, -1
    for window in range(0, len(data), WINDOW):
        bits = places_of(data, window, QUOTE)
        if delimiter == TAB:
            bits = places_of_marks(data, window, TAB)
        while bits:
            at = window + lowest_bit(bits)
            bits &= bits - 1
            if data[at] != QUOTE:
                if inside:
                    return False
            elif not inside:
                before = at - 1
                while before >= 0 and data[before] == SPACE and delimiter != SPACE:
                    before -= 1
                inside = before < 0 or _ends_cell(data[before], delimiter)
                if inside and before < at - 1:
                    return False
            elif at != doubled:
                following = data[at + 1] if at + 1 < len(data) else SPACE
                if following == QUOTE:
                    doubled = at + 1
                elif _ends_cell(following, delimiter):
                    inside = False
                else:
                    return False
    return not inside


@kernel
def find_cells(data: Bytes, delimiter: int, spans: OutInt32s, sizes: OutInts) -> int:
    """Note where each cell starts and stops, in whole lines that have regular quotes.

    A stop is negated if the cell has doubled quotes. `sizes` has a zero for each column, and gets
    its bytes. Returns the number of rows, or -1 if one has too many or too few cells, or `spans`
    is too short. Empty lines are no rows.
    """
    width, start, column, count, quotes = len(sizes), 0, 0, 0, 0
    for window in range(0, len(data), WINDOW):
        bits = places_of_marks(data, window, delimiter)
        while bits:
            at = window + lowest_bit(bits)
            bits &= bits - 1
            byte = data[unsigned(at)]
            if byte == QUOTE:
                quotes += quotes > 0 or at == start
                continue
            if quotes & 1:
                continue
            ends_row = byte != delimiter
            if not (ends_row and column == 0 and at == start):
                if ends_row != (column == width - 1) or count + 2 > len(spans):
                    return -1
                first, stop = start + (quotes > 0), at - (quotes > 0)
                spans[unsigned(count)] = first
                spans[unsigned(count + 1)] = -stop if quotes > 2 else stop
                sizes[unsigned(column)] += stop - first
                count, column = count + 2, 0 if ends_row else column + 1
            start, quotes = at + 1, 0
    return count // (2 * width) if start == len(data) and column == 0 else -1


@kernel
def gather_columns(
    data: Bytes, spans: Int32s, rows: int, offsets: OutInt32s, out: OutBytes
) -> None:
    """Copy the cells that `find_cells` found to `out`, with each column's together.

    `offsets` has `rows + 1` for each column, the first of which says where that column goes. A
    column needs `WINDOW` spare bytes after it.
    """
    width = len(offsets) // (rows + 1)
    tile = max(2**12 // width, 16)  # So many rows stay in the cache from one column to the next.
    for top in range(0, rows, tile):
        for column in range(width):
            first = column * (rows + 1)
            at = int(offsets[first + top])
            for row in range(top, min(top + tile, rows)):
                cell = 2 * (row * width + column)
                start, stop = int(spans[unsigned(cell)]), int(spans[unsigned(cell + 1)])
                if stop >= 0:
                    at = copy(data, start, stop, out, at)
                while start < -stop:
                    out[at] = data[start]
                    at, start = at + 1, start + 1 + (data[start] == QUOTE)
                offsets[unsigned(first + row + 1)] = at
