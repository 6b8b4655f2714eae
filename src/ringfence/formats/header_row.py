"""Which of a table's first rows is its header. Those above it are titles."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ringfence.coordinates.resolve import ReadOptions
from ringfence.errors import InputError, InputWarning, Note, Option

MAX_TITLE_ROWS = 100

_FRACTION = re.compile(r"\s*[+-]?\d+[.,]\d+\s*|\s*[NSEW]?\d+°\s*\d.*")


def numbered(width: int) -> list[str]:
    """The names of the columns of a table without a header."""
    return [str(number) for number in range(1, width + 1)]


def with_numbered_axes(options: ReadOptions) -> ReadOptions:
    """The options for two or three numbered columns, which are x, y and z."""
    second = "3" if options.columns.plane == "xz" else "2"
    return replace(options, columns=replace(options.columns, x="1", y=second))


def title_notes(above: int, unit: str, options: ReadOptions) -> list[InputWarning]:
    """What to say of the rows or lines above a table, if there are any."""
    what = "The table starts" if options.no_header else "The header is"
    place = f"{'on' if unit == 'line' else 'in'} {unit} {above + 1}"
    return [Note(f"{what} {place}, and the {unit}s above it were left out.")] if above else []


def likeliest_start(rows: Sequence[Sequence[str]], options: ReadOptions) -> int:
    """Where no names show it: the header, or the first row of a table that has none."""
    if options.no_header:
        return next((at for at, row in enumerate(rows) if sum(map(bool, row)) > 1), 0)
    header = _first_full_row(rows)
    _refuse_data_as_header(rows[header], options)
    return header


def _first_full_row(rows: Sequence[Sequence[str]]) -> int:
    """The first row that is about as wide and as full as the rest, as a title is not."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    counts = Counter(count for count in filled if count)
    usual = max(counts, key=lambda count: (counts[count], count), default=0)
    widths = Counter(len(row) for row, count in zip(rows, filled, strict=True) if count == usual)
    width = widths.most_common(1)[0][0]
    full = (at for at, row in enumerate(rows) if 2 * filled[at] > usual and len(row) >= width)
    return next(full, 0)


def _refuse_data_as_header(cells: Sequence[str], options: ReadOptions) -> None:
    found = [(at, cell.strip()) for at, cell in enumerate(cells, 1) if _FRACTION.fullmatch(cell)]
    if len(found) >= 2 and not options.cells_only:
        shown = " and ".join(f"{cell[:40]!r} in column {at}" for at, cell in found[:2])
        raise InputError(
            f"it seems to have no header: the first row has {shown}. Give ",
            Option("no_header", True),
            ", and the columns' numbers with ",
            *(Option("lon"), " and ", Option("lat"), ", or ", Option("x"), " and ", Option("y")),
        )
