"""The one parser of times: cells as instants, and as the wall-clock times that were written.

A column's form is chosen from its first cells. Arrow reads clean ISO 8601. Other text is split by a
regular expression that is made from `strptime`'s codes, since Arrow's own `strptime` has no `%f`.
"""

import contextlib
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ringfence.cells.columns import Column, flat_cells, holds_numbers, holds_text, value_type
from ringfence.cells.local_times import local_times
from ringfence.cells.numbers import DEGREES, to_floats
from ringfence.errors import InputError, Note, Option

Stamps = NDArray[np.datetime64]

SECOND = 10**6  # Times are kept in microseconds.
HOUR = 3600 * SECOND
DAY = 24 * HOUR
UNITS = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}
EXCEL = "excel"
_EXCEL_1970 = 25569  # Excel's number for 1 January 1970.
_EXCEL_DAYS = 25_000, 55_000  # The years 1968 to 2050.
_EPOCH_TICKS = 10**8 * SECOND, 10**10 * SECOND  # The years 1973 to 2286.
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
_COMPACT = r"(?P<Y>(?:1[89]|20)\d\d)(?P<m>\d\d)(?P<d>\d\d)"
_NAMED = (r"(?:%a,? )?%d[- ]%b[- ]%Y", r"(?:%a,? )?%b %d,? %Y", r"%d[- ]%b[- ]%y")
# The end of an ISO 8601 range may leave out what it shares with the start.
_SHORT_ENDS = (
    r"^(\d{4}-\d\d-)(\d\d)/(\d\d)$",
    r"^(\d{4}-)([\d-]+)/(\d\d(?:-\d\d)?)$",
    r"^([\d-]{10}T)([^/]+)/(\d\d:.*)$",
)


class Times(NamedTuple):
    """Arrays of `datetime64[us]`, with NaT where a cell holds no time.

    An instant is in UTC if its cell is `zoned`, and otherwise the same as the wall-clock time. A
    cell with no time of day, such as 2019-08, lasts from `wall` to `last`.
    """

    instants: Stamps
    wall: Stamps
    zoned: NDArray[np.bool_]
    last: Stamps


class TimeReader(NamedTuple):
    """How to read one column. Text has a `pattern`, numbers a `unit`, and timestamps neither.

    >>> cells = pa.array(["2024-03-01T00:30:00+02:00", "soon"])
    >>> times = choose_time_reader(cells).read(cells)
    >>> times.instants.astype("M8[m]").astype(str).tolist(), str(times.wall[0])
    (['2024-02-29T22:30', 'NaT'], '2024-03-01T00:30:00.000000')
    """

    pattern: str | None = None
    unit: str | None = None
    #: What was guessed, if that is worth saying.
    guess: str = ""
    #: Whether the unit comes from the size of the first numbers, which later ones must bear out.
    checks_unit: bool = False

    @property
    def counts_ticks(self) -> bool:
        """Whether the cells count the ticks of a clock that never changes for summer time."""
        return self.unit in UNITS

    def read(self, column: Column) -> Times:
        column = flat_cells(column)
        if _is_temporal(column.type):
            return _read_stamps(column)
        if self.unit:
            return self._read_numbers(column, self.unit)
        cells, pattern = column.cast(pa.large_string()), self.pattern or _ISO
        if pattern in (_ISO, _ISO_PERIOD):
            with contextlib.suppress(pa.ArrowInvalid):
                return _read_iso(cells)
        return _read_ranges(cells) if pattern == _ISO_PERIOD else _read_text(cells, pattern)

    def notes(self, name: str) -> list[Note]:
        return [Note(f"Column {name!r} was read as {self.guess}.")] if self.guess else []

    def _read_numbers(self, cells: pa.Array, unit: str) -> Times:
        if unit == "ns":
            with contextlib.suppress(pa.ArrowInvalid):  # A float cannot hold them all.
                cells = pc.divide(cells.cast(pa.int64()), 1000)
                unit = "us"
        numbers = _floats(cells)
        if unit == EXCEL:  # It keeps times to the millisecond.
            ticks = 1000 * np.rint((numbers - _EXCEL_1970) * (DAY // 1000))
        else:
            ticks = np.rint(numbers * UNITS[unit])
        if self.checks_unit:
            odd = numbers[~_fit_epoch(ticks)]
            for other in UNITS.keys() - {unit}:
                if len(found := odd[_fit_epoch(odd * UNITS[other])]):
                    raise InputError(
                        f"the times begin in {self.unit}, but {found[0]:.0f} looks like {other}. "
                        "Write them in one unit, or name it with ",
                        Option("time_format"),
                    )
        return _unzoned(np.where(np.abs(ticks) < _LATEST, ticks, np.nan).astype("M8[us]"))


def choose_time_reader(
    sample: Column, time_format: str | None = None, *, name: str = "time", periods: bool = False
) -> TimeReader:
    """The reader for a column that starts with these cells. `name` is the column's.

    `time_format` has the codes of `strptime`, or is the unit of numbers. For `periods`, a cell may
    be a year, a month or a range. Otherwise small numbers are the seconds of some clock.
    """
    given = None if time_format is None else _from_format(time_format)
    if _is_temporal(value_type(sample.type)):
        return TimeReader()
    if not holds_numbers(sample.type):
        raise InputError(f"the column {name!r} holds {sample.type}, not dates with times")
    if not len(cells := sample_cells(sample)):
        return given or TimeReader(unit=None if holds_text(sample.type) else "s")
    guesses = [given] if given else _guesses(cells, periods=periods)
    scores: dict[TimeReader, int] = {}
    for reader in guesses:
        scores[reader] = _score(reader._replace(checks_unit=False), cells)
        if scores[reader] == len(cells):
            break
    best = max(scores, key=scores.__getitem__)
    said = f"the column {name!r} has {cells[0].as_py()!r:.60}, "
    # Among other numbers, a few may look like years.
    if not scores[best] or (not given and 2 * scores[best] < np.isfinite(_floats(cells)).sum()):
        raise InputError(said, *_unreadable(time_format))
    if not given and (doubt := _doubt(best, cells, name)):
        raise InputError(said, *doubt)
    return best


def sample_cells(column: Column) -> pa.Array:
    """Some cells that are not empty, from all over the column, as text."""
    cells = flat_cells(column).drop_null()
    if holds_text(cells.type):
        cells = cells.filter(pc.not_equal(pc.utf8_trim_whitespace(cells), ""))
    cells = cells.take(np.linspace(0, len(cells) - 1, min(len(cells), _SAMPLE)).astype(np.int64))
    return pc.utf8_trim_whitespace(cells.cast(pa.large_string()))


def _guesses(cells: pa.Array, *, periods: bool) -> list[TimeReader]:
    sizes = np.abs(_floats(cells))
    sizes = sizes[(sizes > 0) & np.isfinite(sizes)]
    middle = np.asarray(np.median(sizes) if len(sizes) else 0.0)
    numbers = [
        TimeReader(None, unit, "" if unit == "s" else f"{unit} since 1970", checks_unit=True)
        for unit, ticks in UNITS.items()
        if _fit_epoch(middle * ticks) or (unit == "s" and middle < 10**11 and not periods)
    ]
    partial = [TimeReader(_ISO_PERIOD), _COMPACT_PERIOD] if periods else []
    return [*partial, TimeReader(_ISO), *_COMPACT_TIMES, *numbers, *_OTHER_TEXT]


def _score(reader: TimeReader, cells: pa.Array) -> int:
    return int(np.count_nonzero(~np.isnat(reader.read(cells).wall)))


def _doubt(reader: TimeReader, cells: pa.Array, name: str) -> tuple[str | Option, ...]:
    """Another ordinary reading that the cells do not rule out, and the formats that settle it."""
    if reader.unit:
        return _doubt_of_numbers(reader.unit, cells, name)
    if (order := _ORDERS.get(reader)) is None:
        return ()
    cell, score = cells[0].as_py(), _score(reader, cells)
    rivals = [
        other
        for rival, other in _ORDERS.items()
        if other != order
        and _score(rival, cells) == score
        # Any early day could be a year, as in 13/05/24. That is rare unless it has dashes, or
        # brings the times closer together.
        and (other != "ymd" or "-" in cell[:3] or _extent(rival, cells) < _extent(reader, cells))
    ]
    if not rivals:
        return ()
    mark, clock = re.findall("[-/.]", cell + "/")[0], ("", " %H:%M", " %H:%M:%S")
    rest = clock[min(cell.count(":"), 2)]
    if cell.lower().endswith("m"):
        rest = rest.replace("%H", "%I") + " %p"
    one, other = (mark.join(f"%{code}" for code in each) + rest for each in (order, rivals[0]))
    parts = "day and year" if "ymd" in (order, rivals[0]) else "day and month"
    cause = f"whose {parts} could be either way round. Give "
    return cause, Option("time_format", one), " or ", Option("time_format", other)


def _doubt_of_numbers(unit: str, cells: pa.Array, name: str) -> tuple[str | Option, ...]:
    numbers = _floats(cells)
    numbers = numbers[numbers > 0]
    if not len(numbers):
        return ()
    codes = {"s": "%Y%m%d%H", "ms": "%Y%m%d%H%M"}.get(unit, "")
    is_epoch = _fit_epoch(numbers * UNITS[unit]).any()
    if is_epoch and codes and _score(_from_format(codes), cells) == len(numbers):
        rival, meaning = codes, "a date and a time of day"
    elif _EXCEL_DAYS[0] < numbers.min() <= numbers.max() < _EXCEL_DAYS[1] and (
        re.search("(?i)dat[eu]", name) or ((numbers % 1).any() and "sec" not in name.lower())
    ):
        rival, meaning = EXCEL, "Excel's days"
    else:
        return ()
    cause = f"which could be {meaning}, or a number of {'seconds' if unit == 's' else unit}. Give "
    return cause, Option("time_format", rival), " or ", Option("time_format", unit)


def _extent(reader: TimeReader, cells: pa.Array) -> int:
    wall = reader.read(cells).wall
    return int(np.ptp(wall[~np.isnat(wall)].view(np.int64)))


def _unreadable(time_format: str | None) -> tuple[str | Option, ...]:
    if time_format is not None:
        return "which does not fit ", Option("time_format", time_format)
    return (
        "which is neither a date in a usual form nor a likely time since 1970. Describe it, as in ",
        Option("time_format", "%d/%m/%y %H:%M"),
        f", or give a number's unit there: {', '.join(UNITS)} or {EXCEL}",
    )


def _from_format(time_format: str) -> TimeReader:
    if time_format in (*UNITS, EXCEL, "%s"):
        return TimeReader(unit=time_format.lstrip("%"))
    spelled = str(time_format).replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S")
    codes = re.findall("%(.?)", spelled)
    if codes and set(codes) <= set(_FIELDS):
        with contextlib.suppress(re.error):  # A field that is there twice.
            return TimeReader(re.compile(_expand(re.escape(spelled))).pattern)
    raise InputError(
        Option("time_format", time_format),
        f" must be one of {', '.join(UNITS)}, {EXCEL}, or have these codes, each at most once: ",
        " ".join(f"%{code}" for code in "YymbBdaAHIpMSfzFT"),
    )


def _expand(template: str) -> str:
    return "(?i)^" + re.sub("%(.)", lambda code: _FIELDS[code[1]], template) + "$"


_ISO = _expand(_YEAR_FIRST + _CLOCK)
_ISO_PERIOD = _expand(r"(?P<Y>[12]\d{3})(?:[-/]%m(?:-%d" + _CLOCK + ")?)?")
_COMPACT_PERIOD = TimeReader(_expand(_COMPACT + "?"))
_COMPACT_TIMES = [
    TimeReader(_expand(_COMPACT + clock))
    for clock in (_CLOCK, r"(?P<H>\d\d)(?P<M>\d\d)(?P<S>\d\d)(?:[.,]%f)?%z")
]
TIME_OF_DAY = TimeReader(_expand(r"%H:%M(?::%S(?:[.,]%f)?)? *(?:%p)?"))
_ORDERS = {
    TimeReader(
        _expand("[-/.]".join(f"%{code}" for code in order) + _CLOCK),
        guess=f"{'/'.join(2 * code for code in order)}" if "y" in order else "",
    ): order
    for order in ("dmY", "mdY", "dmy", "mdy", "ymd")
}
_OTHER_TEXT = [*_ORDERS, *(TimeReader(_expand(date + _CLOCK)) for date in _NAMED)]


def _is_temporal(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))


def _floats(cells: pa.Array) -> NDArray[np.float64]:
    is_whole = pa.types.is_integer(cells.type)
    return to_floats(cells.cast(pa.float64(), safe=False) if is_whole else cells, DEGREES)


def _fit_epoch(ticks: NDArray[np.float64]) -> NDArray[np.bool_]:
    return (ticks >= _EPOCH_TICKS[0]) & (ticks < _EPOCH_TICKS[1])


def _unzoned(wall: Stamps, is_date: NDArray[np.bool_] | bool = False) -> Times:
    last = wall + np.where(is_date, DAY - 1, 0) if np.any(is_date) else wall
    return Times(wall, wall, np.zeros(len(wall), bool), last)


def _stamps(column: Column) -> Stamps:
    return np.asarray(column.to_numpy(zero_copy_only=False)).astype("M8[us]", copy=False)


def _read_stamps(column: Column) -> Times:
    instants = _stamps(column)
    if not getattr(column.type, "tz", None):
        return _unzoned(instants, pa.types.is_date(column.type))
    wall = _stamps(local_times(column))
    return Times(instants, wall, ~np.isnat(instants), wall)


def _read_iso(cells: pa.Array) -> Times:
    """Arrow's own parser, which is quick, but takes only a whole column of clean cells."""
    with contextlib.suppress(pa.ArrowInvalid):
        cells[:1].cast(pa.timestamp("us"))  # A cast that fails on every cell is slow.
        is_date = np.asarray(pc.binary_length(cells).fill_null(0)) == len("2024-03-01")
        return _unzoned(_stamps(cells.cast(pa.timestamp("us"))), is_date)
    cells[:1].cast(pa.timestamp("us", "UTC"))
    instants = _stamps(cells.cast(pa.timestamp("us", "UTC")))
    ends = pc.binary_slice(cells.fill_null("").cast(pa.binary()), -6, 2**30).dictionary_encode()
    found = pc.extract_regex(ends.dictionary.cast(pa.string()), r"(?:^|[\d:.T ])" + _OFFSET + "$")
    wall = instants + _offsets(_named_fields(found))[ends.indices.to_numpy()]
    return Times(instants, wall, ~np.isnat(instants), wall)


def _read_ranges(cells: pa.Array) -> Times:
    """ISO 8601 times, dates, months and years, and ranges from one to another."""
    times = _read_text(cells, _ISO_PERIOD)
    rows = np.flatnonzero(np.isnat(times.wall))
    ranges = pc.utf8_trim_whitespace(cells.take(rows))
    for short in _SHORT_ENDS:
        ranges = pc.replace_substring_regex(ranges, short, r"\1\2/\1\3")
    ends = _named_fields(pc.extract_regex(ranges, "^(?P<start>[^/]+)/(?P<end>[^/]+)$"))
    start, end = (_read_text(each, _ISO_PERIOD) for each in ends.values())
    valid = start.wall <= end.last
    for whole, part in zip(times, start._replace(last=end.last), strict=True):
        whole[rows[valid]] = part[valid]
    return times


def _named_fields(found: pa.StructArray) -> dict[str, pa.Array]:
    return {f.name: c.fill_null("") for f, c in zip(found.type, found.flatten(), strict=True)}


def _number(fields: dict[str, pa.Array], code: str, default: int = 0) -> NDArray[np.int64]:
    if code not in fields:
        return np.array(default)
    return np.asarray(pc.ascii_lpad(fields[code], 1, str(default)[0]).cast(pa.int64()))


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
    # A cell lasts until the next of the smallest unit that it names.
    next_month = months + np.where(_is(fields, "m", "") & _is(fields, "b", ""), 12, 1)
    after = np.where(_is(fields, "d", ""), next_month, days + 1).astype("M8[us]")
    last = np.where(valid & _is(fields, "H", ""), after - 1, wall)
    return Times(wall - _offsets(fields), wall, valid & ~_is(fields, "z", ""), last)
