"""Reading a bare list of points: two or three numbers a line, perhaps after their count."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ringfence.coordinates.resolve import ReadOptions, lay_out
from ringfence.errors import InputError, InputWarning, Note
from ringfence.formats.csv.records import MAX_RECORD
from ringfence.formats.encodings import SAMPLE_BYTES, Text
from ringfence.formats.header_row import MAX_TITLE_ROWS, numbered, with_numbered_axes
from ringfence.formats.source import Source, batches_of

_NUMBER = "[+\N{MINUS SIGN}-]?" + r"(?:\d+(?:[%s]\d*)?|[%s]\d+)(?:[eE][+-]?\d+)?"
# A decimal mark, and what may then part the numbers.
_NOTATIONS = (
    (".", r"\s*,\s*"),
    (".", r"\s*[;|]\s*"),
    (".", r"\s+"),
    (",", r",\s+"),
    (",", r"\s*[;|]\s*"),
    (",", r"\s+"),
)
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_COUNT = re.compile(r"\s*(\d{1,18})[\s,;]*")
_NOTHING = r"^[\s,;\x1a]*(#|$)"
_ANY_NUMBERS = r"^\W*\d[\d.eE+-]*([\s,;|\"]+[.+-]*\d[\d.eE+-]*)+\W*$"  # Two or more.
_AXES = "xyz"


class NumberList(NamedTuple):
    """How the lines are written, and what stands above them."""

    pattern: str
    decimal: str
    width: int
    start: int
    stated_count: int | None = None
    names: list[str] | None = None


def find_list(sample: str, options: ReadOptions) -> NumberList | None:
    """The form of the list that the text is, if it is one."""
    lines = list(itertools.islice(_LINE.finditer(sample), MAX_TITLE_ROWS))
    filled = [line for line in lines if not re.match(_NOTHING, line[1])]
    # The count may follow the number of dimensions, as in qhull, and names may follow the count.
    for first, line in enumerate(filled[:3]):
        if found := _notation([each[1] for each in filled[first:]]):
            above = [each[1] for each in lines if each.start() < line.start()]
            counts = [int(count[1]) for text in above if (count := _COUNT.fullmatch(text))]
            titles = [each[1] for each in filled[:first] if not _COUNT.fullmatch(each[1])]
            names = _names(above, found[2], options)
            if titles and not (names or all(title.rstrip().endswith(":") for title in titles)):
                return None  # That is a header, though its names say nothing.
            return NumberList(*found, line.start(), counts[-1] if counts else None, names)
    return None


def open_list(text: Text, found: NumberList, options: ReadOptions) -> Source:
    names, reading = _columns(found, options)
    tables = (_parse(lines, found, names) for lines in _lines(text, found))
    sample = next(tables)
    layout = lay_out(sample, replace(reading, decimal=options.decimal or found.decimal))
    if not (found.names or options.columns.x or options.cells_only):
        axes = ", ".join(_AXES[: found.width])
        text.notes.append(Note(f"There is no header, so each line was read as {axes}."))

    def counted() -> Iterator[pa.Table]:
        count, stated = 0, found.stated_count
        for table in itertools.chain([sample], tables):
            count += len(table)
            yield table
        if stated not in (None, count):
            wrong = f"The list starts with the count {stated:,}, but has {count:,} rows."
            text.notes.append(InputWarning(wrong))

    return Source(layout, lambda most, _keep: batches_of(layout, counted(), most), text.notes)


def _notation(lines: list[str]) -> tuple[str, str, int] | None:
    """The pattern, decimal mark and width of the first line, if most lines share them."""
    fitting = {}
    for (decimal, gap), width in itertools.product(_NOTATIONS, (2, 3)):
        number = _NUMBER % (decimal, decimal)
        numbers = gap.join(f'"?(?P<{axis}>{number})"?' for axis in _AXES[:width])
        pattern = rf"^\s*[(\[{{]?\s*{numbers}\s*[)\]}}]?[\s,;]*$"
        matches = pc.match_substring_regex(pa.array(lines), pattern)
        if matches[0].as_py() and 2 * matches.true_count >= len(lines):
            fitting[pattern, decimal, width] = matches.true_count
    return max(fitting, key=fitting.__getitem__, default=None)


def _names(above: list[str], width: int, options: ReadOptions) -> list[str] | None:
    """A line such as `x y` or `# lat lon`."""
    words = (re.findall(r"[^\s,;|#()]+", line) for line in reversed(above))
    return next((w for w in words if len(w) == width and options.columns.fits(w)), None)


def _columns(found: NumberList, options: ReadOptions) -> tuple[list[str], ReadOptions]:
    choice = options.columns
    if found.names:
        return found.names, options
    if choice.plane == "xz" and choice.x is None and found.width == 2:
        raise InputError("its lines have two numbers, and the xz plane needs three")
    if choice.x is None and options.no_header:
        options = with_numbered_axes(options)
    by_number = options.no_header or (choice.x or "").isdigit()
    names = numbered(found.width) if by_number else list(_AXES[: found.width])
    return names, options


def _lines(text: Text, found: NumberList) -> Iterator[pa.Array]:
    rest = text.sample[found.start :]
    while (more := text.read(SAMPLE_BYTES)) is not None:
        stop = max(rest.rfind("\n"), rest.rfind("\r")) + 1
        if len(rest) - stop > MAX_RECORD:
            raise InputError(f"a line has more than {MAX_RECORD:,} characters, which is the limit")
        yield _split(rest[:stop])
        rest = rest[stop:] + more
    lines = _split(rest)
    last = lines[-1:]
    if not pc.match_substring_regex(last, f"{found.pattern}|{_NOTHING}")[0].as_py():
        raise InputError(
            f"the last line is not {found.width} numbers: {last[0].as_py()[:60]!r}. Complete or "
            "remove it; the file may be cut off"
        )
    yield lines


def _split(text: str) -> pa.Array:
    return pc.split_pattern(pa.array([text.replace("\r", "\n")]), "\n").flatten()


def _parse(lines: pa.Array, found: NumberList, names: list[str]) -> pa.Table:
    """A line that is not numbers stays whole in the first cell, as a row without coordinates."""
    lines = lines.filter(pc.invert(pc.match_substring_regex(lines, _NOTHING)))
    first, *others = pc.extract_regex(lines, found.pattern).flatten()
    strays = lines.filter(first.is_null())
    if len(strays := strays.filter(pc.match_substring_regex(strays, _ANY_NUMBERS))):
        raise InputError(
            f"the line {strays[0].as_py()[:60]!r} is not written like the first ones, which have "
            f"{found.width} numbers with {found.decimal!r} as their decimal mark. Write all alike"
        )
    return pa.table([pc.coalesce(first, lines), *(c.fill_null("") for c in others)], names=names)
