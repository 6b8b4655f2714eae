"""Cutting CSV into columns, once its quotes are known to be well formed."""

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
from ringfence.native.compiler import helper, inlined, kernel
from ringfence.native.intrinsics import lowest_bit, unsigned
from ringfence.native.types import Int32s, OutBytes, OutInt32s, OutInts

_END_OF_FILE = 0x1A  # DOS ends a text file with it.


@inlined
def _ends_cell(byte: int, delimiter: int) -> bool:
    return (byte == delimiter) | (byte == LF) | (byte == CR)


@helper
def _is_blank(data: Bytes, start: int, stop: int, delimiter: int) -> bool:
    for at in range(start, stop):
        byte = data[at]
        if byte != delimiter and byte not in (QUOTE, SPACE, TAB, _END_OF_FILE):
            return False
    return True


@helper
def _is_spaces(data: Bytes, start: int, stop: int) -> bool:
    while start < stop and data[start] == SPACE:
        start += 1
    return start == stop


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
def find_cells(
    data: Bytes, delimiter: int, spans: OutInt32s, sizes: OutInts, uneven: OutInts
) -> int:
    """Note where each cell starts and stops, in whole records with no spaces round their quotes.

    A stop is negated if the cell has doubled quotes. `sizes` has a zero for each column, and gets
    a bound on its bytes. Returns the number of rows, or -1 if `spans` is too short.

    An empty line is no row, and nor is a blank one with too few or too many cells. A short row is
    filled with empty cells, and a long one loses its empty cells at the end. `uneven` gets the
    start, the stop and the cells of the last short row, or of one that is too long even so, at
    which the search ends.
    """
    width, count = len(sizes), 0
    row_start, start, column, quotes, is_long = 0, 0, 0, 0, False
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
            if count + 2 * width > len(spans):
                return -1
            first, stop = start + (quotes > 0), at - (quotes > 0)
            if column < width:
                spans[unsigned(count + 2 * column)] = first
                spans[unsigned(count + 2 * column + 1)] = -stop if quotes > 2 else stop
                sizes[unsigned(column)] += stop - first
            else:
                is_long |= not _is_spaces(data, first, stop)
            start, quotes, column = at + 1, 0, column + 1
            if byte == delimiter:
                continue
            if at > row_start and column == width:
                count += 2 * width
            elif at > row_start and not _is_blank(data, row_start, at, delimiter):
                if is_long or column < width:
                    uneven[0], uneven[1], uneven[2] = row_start, at, column
                if is_long:
                    return count // (2 * width)
                for missing in range(count + 2 * column, count + 2 * width):
                    spans[missing] = 0
                count += 2 * width
            row_start, column, is_long = start, 0, False
    return count // (2 * width)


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
