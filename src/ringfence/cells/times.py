"""Time cells as instants, and as the wall-clock times that were written."""

import contextlib
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ringfence.cells.columns import Column, flat_cells, holds_numbers, holds_text, value_type
from ringfence.cells.numbers import DEGREES, to_floats
from ringfence.errors import InputError, Option

Stamps = NDArray[np.datetime64]

SECOND = 10**6  # Times are kept in microseconds.
UNITS = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}
_LATEST = 10**11 * SECOND  # The year 5138. As milliseconds, that number is in 1973.
_SAMPLE = 2**12
_NO_TIME = np.datetime64("NaT", "us")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_OFFSET = r"(?:Z|UTC|GMT)?(?:(?P<sign>[+-])(?P<zH>\d\d?):?(?P<zM>[0-5]\d)?)?"
_FIELDS = {
    **{code: rf"(?P<{code}>\d\d?)" for code in "mdHMSy"},
    **dict.fromkeys("bB", r"(?P<b>[a-z]{3})[a-z]*\.?"),
    **dict.fromkeys("aA", r"[a-z]+"),
    **dict.fromkeys("zZ", rf"(?P<z>{_OFFSET})"),
    "Y": r"(?P<Y>\d{4})",
    "I": r"(?P<H>\d\d?)",
    "f": r"(?P<f>\d{1,6})\d*",
    "p": r"(?P<p>[ap])\.?m\.?",
    "%": "%",
}
_CLOCK = r"(?:(?:T|,? +|_)%H(?::?%M(?::?%S(?:[.,]%f)?)?)? *(?:%p)? *%z(?:\[.*\])?)?"
_YEAR_FIRST = r"(?P<Y>\d{4})[-/.]%m[-/.]%d"
_DAY_FIRST, _MONTH_FIRST = r"%d[-/.]%m[-/.]%Y", r"%m[-/.]%d[-/.]%Y"
_COMPACT = r"(?P<Y>(?:19|20)\d\d)(?P<m>\d\d)(?P<d>\d\d)(?:T?(?P<H>\d\d)%M%S(?:[.,]%f)?%z)?"
_NAMED = (r"(?:%a,? )?%d[- ]%b[- ]%Y", r"(?:%a,? )?%b %d,? %Y")


class Times(NamedTuple):
    """Arrays of `datetime64[us]`, with NaT where a cell holds no time.

    An instant is in UTC if its cell is `zoned`, and otherwise the same as the wall-clock time.
    """

    instants: Stamps
    wall: Stamps
    zoned: NDArray[np.bool_]


class TimeReader(NamedTuple):
    """How to read one column. Text has a `pattern`, numbers a `unit`, and timestamps neither.

    >>> cells = pa.array(["2024-03-01T00:30:00+02:00", "soon"])
    >>> times = choose_time_reader(cells).read(cells)
    >>> times.instants.astype("M8[m]").astype(str).tolist(), str(times.wall[0])
    (['2024-02-29T22:30', 'NaT'], '2024-03-01T00:30:00.000000')
    """

    pattern: str | None = None
    unit: str | None = None

    def read(self, column: Column) -> Times:
        column = flat_cells(column)
        if _is_temporal(column.type):
            return _read_stamps(column)
        if self.unit:
            ticks = np.rint(to_floats(column, DEGREES) * UNITS[self.unit])
            return _unzoned(np.where(np.abs(ticks) < _LATEST, ticks, np.nan).astype("M8[us]"))
        cells, pattern = column.cast(pa.large_string()), self.pattern or _ISO
        if pattern == _ISO:
            with contextlib.suppress(pa.ArrowInvalid):
                return _read_iso(cells)
        return _read_text(cells, pattern)


def choose_time_reader(
    sample: Column, time_format: str | None = None, *, name: str = "time"
) -> TimeReader:
    """The reader for a column that starts with these cells. `name` is for error messages.

    `time_format` has the codes of `strptime`, or is the unit of numbers: s, ms, us or ns.
    """
    given = None if time_format is None else _from_format(time_format)
    if _is_temporal(value_type(sample.type)):
        return TimeReader()
    if not holds_numbers(sample.type):
        raise InputError(f"the column {name!r} holds {sample.type}, not dates with times")
    sample = flat_cells(sample).drop_null()
    cells = pc.utf8_trim_whitespace(sample.cast(pa.large_string()))
    cells = cells.filter(pc.not_equal(cells, ""))
    if not len(cells):
        return given or TimeReader(unit=None if holds_text(sample.type) else "s")
    cells = cells.take(np.linspace(0, len(cells) - 1, min(len(cells), _SAMPLE)).astype(np.int64))
    scores: dict[TimeReader, int] = {}
    for reader in [given] if given else _GUESSES:
        scores[reader] = int(np.count_nonzero(~np.isnat(reader.read(cells).wall)))
        if scores[reader] == len(cells) and reader != _EITHER_WAY[0]:
            break
    best, cell = max(scores, key=scores.__getitem__), cells[0].as_py()
    said = f"the column {name!r} has {cell!r:.60}, "
    if not scores[best]:
        raise InputError(said, *_unreadable(time_format))
    if not given and best in _EITHER_WAY and scores[_EITHER_WAY[0]] == scores[_EITHER_WAY[1]]:
        mark, clock = re.findall("[-/.]", cell + "/")[0], ("", " %H:%M", " %H:%M:%S")
        rest = f"{mark}%Y{clock[min(cell.count(':'), 2)]}"
        if cell.lower().endswith("m"):
            rest = rest.replace("%H", "%I") + " %p"
        raise InputError(
            said + "whose day and month could be either way round. Give ",
            Option("time_format", f"%d{mark}%m{rest}"),
            " or ",
            Option("time_format", f"%m{mark}%d{rest}"),
        )
    return best


def _unreadable(time_format: str | None) -> tuple[str | Option, ...]:
    if time_format is not None:
        return "which does not fit ", Option("time_format", time_format)
    return (
        "which is neither an ISO 8601 time nor a likely number of seconds. Describe it, as in ",
        Option("time_format", "%d/%m/%y %H:%M"),
        f", or give a number's unit there: {', '.join(UNITS)}",
    )


def _from_format(time_format: str) -> TimeReader:
    if time_format in (*UNITS, "%s"):
        return TimeReader(unit=time_format.lstrip("%"))
    spelled = str(time_format).replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S")
    codes = re.findall("%(.?)", spelled)
    if codes and set(codes) <= set(_FIELDS):
        with contextlib.suppress(re.error):  # A field that is there twice.
            return TimeReader(re.compile(_expand(re.escape(spelled))).pattern)
    raise InputError(
        Option("time_format", time_format),
        f" must be one of {', '.join(UNITS)}, or be made of these codes, each at most once: ",
        " ".join(f"%{code}" for code in "YymbBdaAHIpMSfzFT"),
    )


def _expand(template: str) -> str:
    return "(?i)^" + re.sub("%(.)", lambda code: _FIELDS[code[1]], template) + "$"


_ISO = _expand(_YEAR_FIRST + _CLOCK)
_EITHER_WAY = [TimeReader(_expand(date + _CLOCK)) for date in (_DAY_FIRST, _MONTH_FIRST)]
_GUESSES = [
    TimeReader(_ISO),
    TimeReader(_expand(_COMPACT)),
    TimeReader(unit="s"),
    *_EITHER_WAY,
    *(TimeReader(_expand(date + _CLOCK)) for date in _NAMED),
]


def _is_temporal(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))


def _unzoned(wall: Stamps) -> Times:
    return Times(wall, wall, np.zeros(len(wall), bool))


def _stamps(column: Column) -> Stamps:
    return np.asarray(column.to_numpy(zero_copy_only=False)).astype("M8[us]", copy=False)


def _read_stamps(column: Column) -> Times:
    instants = _stamps(column)
    if not getattr(column.type, "tz", None):
        return _unzoned(instants)
    return Times(instants, _stamps(pc.local_timestamp(column)), ~np.isnat(instants))


def _read_iso(cells: pa.Array) -> Times:
    """Arrow's own parser, which is quick, but takes only a whole column of clean cells."""
    with contextlib.suppress(pa.ArrowInvalid):
        cells[:1].cast(pa.timestamp("us"))  # A cast that fails on every cell is slow.
        return _unzoned(_stamps(cells.cast(pa.timestamp("us"))))
    cells[:1].cast(pa.timestamp("us", "UTC"))
    instants = _stamps(cells.cast(pa.timestamp("us", "UTC")))
    ends = pc.binary_slice(cells.fill_null("").cast(pa.binary()), -6, 2**30).dictionary_encode()
    found = pc.extract_regex(ends.dictionary.cast(pa.string()), r"(?:^|[\d:.T ])" + _OFFSET + "$")
    offsets = _offsets(_named_fields(found))[ends.indices.to_numpy()]
    return Times(instants, instants + offsets, ~np.isnat(instants))


def _named_fields(found: pa.StructArray) -> dict[str, pa.Array]:
    return {f.name: c.fill_null("") for f, c in zip(found.type, found.flatten(), strict=True)}


def _number(fields: dict[str, pa.Array], code: str, default: int = 0) -> NDArray[np.int64]:
    if code not in fields:
        return np.array(default)
    return np.asarray(pc.ascii_lpad(fields[code], 1, "0").cast(pa.int64()))


def _is(fields: dict[str, pa.Array], code: str, text: str) -> NDArray[np.bool_]:
    return np.asarray(pc.equal(pc.ascii_lower(fields[code]), text) if code in fields else not text)


def _offsets(fields: dict[str, pa.Array]) -> NDArray[np.timedelta64]:
    minutes = 60 * _number(fields, "zH") + _number(fields, "zM")
    return np.where(_is(fields, "sign", "-"), -minutes, minutes).astype("m8[m]")


def _read_text(cells: pa.Array, pattern: str) -> Times:
    """Unlike Arrow's `strptime`, this keeps fractions and offsets, and refuses 30 February."""
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        cells = pc.utf8_normalize(cells, "NFKC")  # Some locales put a narrow space before PM.
    found = pc.extract_regex(pc.utf8_trim_whitespace(cells), pattern)
    if not pa.types.is_struct(found.type) or not found.type.num_fields:
        return _unzoned(np.full(len(cells), _NO_TIME))
    fields = _named_fields(found)
    year, month, day = _number(fields, "Y", 1970), _number(fields, "m", 1), _number(fields, "d", 1)
    if "y" in fields:
        year = (_number(fields, "y") + 31) % 100 + 1969  # As POSIX has it.
    if "b" in fields:
        named = pc.index_in(pc.ascii_lower(fields["b"]), pa.array(_MONTHS))
        month = np.asarray(named.fill_null(-1), np.int64) + 1
    if "f" in fields:
        fields["f"] = pc.ascii_rpad(fields["f"], 6, "0")
    hour, minute, second = (_number(fields, code) for code in "HMS")
    all_day = _is(fields, "p", "")
    valid = np.asarray(found.is_valid()) & (all_day | (hour <= 12)) & (month >= 1) & (month <= 12)
    hour = np.where(all_day, hour, hour % 12 + 12 * _is(fields, "p", "p"))
    months = np.asarray((year - 1970) * 12 + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + np.asarray(day - 1).astype("m8[D]")
    seconds = (hour * 60 + minute) * 60 + second
    valid &= (days.astype("M8[M]") == months) & (minute < 60) & (second <= 60) & (seconds <= 86400)
    clock = np.asarray(seconds * SECOND + _number(fields, "f")).astype("m8[us]")
    wall: Stamps = np.where(valid, days + clock, _NO_TIME)
    return Times(wall - _offsets(fields), wall, valid & ~_is(fields, "z", ""))
