"""What the names of a table's columns say: which are coordinates, and which are parts of one.

Also the names of the columns that are added to a table.
"""

import functools
import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ringfence.cells.names import find_column, fold_name, listing, matching_columns
from ringfence.errors import InputError, Option, Part

_AXIS_OPTIONS = ("x", "y", "z", "lon", "lat")
_XZ: tuple[Part, ...] = (Option("x"), " and ", Option("z"))
_PAIRS = (Option("lon"), " and ", Option("lat"), ", or ", Option("x"), " and ", Option("y"))
_LIKELY = re.compile(r"lat|lon|lng|coord|geo|pos|east|north|\b[xyz]\b")

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\da-zA-Z_]+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_RUN_TOGETHER = re.compile(r"\b(lat|long?|lng)(deg|min|sec|hem|dir|ref|dd)\b")

# Each pattern finds the word for one axis. Two columns pair up when the rest of their names agree.
_LONGITUDE = r"longitude|longitud|경도|\b(?:long|lon|lng)\b"
_LATITUDE = r"latitude|latitud|위도|\blat\b"
_X = r"\b(?:x|easting)\b"
_Y = r"\b(?:y|northing)\b"
_Z = r"\bz\b"
_OTHER_X = r"\b(?:eastings|rechtswert|xcoord|coordx|xpos|posx)\b"
_OTHER_Y = r"\b(?:northings|hochwert|ycoord|coordy|ypos|posy)\b"
_OTHER_Z = r"\b(?:zcoord|coordz|zpos|posz)\b"

# These say again which axis it is, as in x_lon and Latitude (N).
_REPEATS = r"\b(?:x|y|e|n|east|north)\b"

# Longitude/latitude in other languages.
_TRANSLATIONS = (
    "längengrad/breitengrad, laengengrad/breitengrad, lengtegraad/breedtegraad, "
    "længdegrad/breddegrad, lengdegrad/breddegrad, pituusaste/leveysaste, boylam/enlem, "
    "bujur/lintang, kinh độ/vĩ độ, долгота/широта, довгота/широта, 经度/纬度, 經度/緯度, "
    "経度/緯度, 东经/北纬, 東経/北緯, خط الطول/خط العرض, קו אורך/קו רוחב, देशांतर/अक्षांश, ลองจิจูด/ละติจูด"
)
# These are also the everyday words for length and width, so any other pair comes first.
_LENGTH_AND_WIDTH = (
    "länge/breite, laenge/breite, długość/szerokość, dlugosc/szerokosc, délka/šířka, "
    "dĺžka/šírka, hosszúság/szélesség, μήκος/πλάτος"
)

# An angle may be spread over columns, such as lat_deg, lat_min and N/S.
_PARTS = {
    "degrees": "d|deg|degrees?|grad|grados?|graus?|degres?|도",
    "minutes": "m|mins?|minut[eo]s?|minuten|분",
    "seconds": "s|secs?|seconde?s?|seg|segundos?|sek|sekunden?|초",
    "hemisphere": "h|hemi?|hemisphere|hemisferio|dir|direction|ref|cardinal|sign|ns|ew|n s|e w",
    "maximum": "max|maximum",
}
_HEMISPHERE_NAMES = (
    re.compile(r"(e ?w|w ?e|e or w|east west)( \w+)?|hemi(s[pf]\w+)?( \d)?"),
    re.compile(r"(n ?s|s ?n|n or s|north south)( \w+)?|hemi(s[pf]\w+)?( \d)?"),
)
_BACKWARD_SIDES = ("w|west", "s|south")


class Columns(NamedTuple):
    """The positions of two coordinate columns, and whether they are longitude and latitude."""

    x: int
    y: int
    lonlat: bool


class NoCoordinatesError(InputError):
    """A table in which no columns hold a position."""


@dataclass(frozen=True)
class ColumnChoice:
    """What the user said about the coordinate columns.

    On the xz plane, `y` names the z column. A column of whole positions is both `x` and `y`.
    """

    x: str | None = None
    y: str | None = None
    lonlat: bool | None = None  # Whether they were named as degrees, or as x and y.
    plane: str | None = None
    prefix: str = ""  # Of several pairs that fit, the one whose names start with this is taken.

    @classmethod
    def from_options(cls, options: Mapping[str, str | None]) -> "ColumnChoice":
        """From those of a job's options that were given."""
        x, y, z, lon, lat = map(options.get, _AXIS_OPTIONS)
        given = {axis for axis in _AXIS_OPTIONS if options.get(axis) is not None}
        plane, prefix = options.get("plane"), options.get("prefix") or ""
        if (position := options.get("geometry_column")) is not None:
            if given:
                both = Option("geometry_column"), " and ", Option(min(given))
                raise InputError(*both, " both name the coordinates. Keep one")
            return cls(position, position, plane=plane)
        if plane == "xz":
            if given - {"y"} not in (set(), {"x", "z"}):
                raise InputError("on the xz plane, name the columns with ", *_XZ)
            return cls(x, z, plane=plane, prefix=prefix)
        if not given:
            return cls(prefix=prefix)
        if given == {"lon", "lat"}:
            return cls(lon, lat, lonlat=True)
        if given != {"x", "y"}:
            raise InputError("name both coordinate columns: ", *_PAIRS)
        return cls(x, y, lonlat=False)

    @property
    def position(self) -> str | None:
        """The column that was named as holding whole positions, if one was."""
        return self.x if self.x == self.y else None

    def fits(self, names: Sequence[str]) -> bool:
        """Whether these cells could be the table's header."""
        if self.x is None or self.y is None:
            return bool(axis_pairs(names, self.plane))
        return bool(matching_columns(names, self.x) and matching_columns(names, self.y))

    def find(self, names: Sequence[str], *, numeric: Container[int] = ()) -> Columns:
        """The coordinate columns. `numeric` ones come early in the message if there are none."""
        if self.x is not None and self.y is not None:
            try:
                x, y = find_column(names, self.x), find_column(names, self.y)
            except InputError as error:
                raise error if self.fits(names) else NoCoordinatesError(*error.parts) from None
            if x == y:
                raise InputError(f"column {names[x]!r} cannot be both coordinates")
            are_degrees = None not in (other_words(names[x], 0), other_words(names[y], 1))
            return Columns(x, y, self.lonlat or are_degrees)
        pairs = axis_pairs(names, self.plane)
        start = fold_name(self.prefix)
        hinted = [
            pair for pair in pairs if all(fold_name(names[at]).startswith(start) for at in pair[:2])
        ]
        pairs = hinted or pairs
        if len(pairs) == 1:
            return pairs[0]
        options = _XZ if self.plane == "xz" else _PAIRS
        if not pairs:
            likely = listing(_likeliest_first(names, numeric))
            cause = f"no coordinate columns among {likely}"
            raise NoCoordinatesError(cause, ". Name them with ", *options)
        if len({(names[x], names[y]) for x, y, _ in pairs}) == 1:
            raise InputError("a coordinate column appears twice in the header. Rename one")
        found = "; ".join(f"{names[x]!r} and {names[y]!r}" for x, y, _ in pairs[:6])
        raise InputError(f"several pairs of columns fit: {found}", ". Pick one with ", *options)


@functools.lru_cache(maxsize=64)
def columns_to_sample(names: tuple[str, ...], choice: ColumnChoice) -> frozenset[int] | None:
    """The columns whose cells may bear on the coordinates, or None if that may be any."""
    if choice.position is not None:
        return frozenset([find_column(names, choice.position)])
    if not choice.fits(names):
        return None
    columns = choice.find(names)
    return frozenset([*columns[:2], *_possible_parts(names, columns)])


@functools.lru_cache(maxsize=64)
def settled_by_names(
    names: tuple[str, ...], choice: ColumnChoice, *, has_crs: bool = False
) -> Columns | None:
    """The two columns that are x and y just as they stand, if they hold numbers.

    None if it takes the cells to tell, as under Longitude (W) or beside a column of hemispheres.
    Under other names than those of degrees, that can be so only if the user gave a CRS.
    """
    if choice.position is not None or not choice.fits(names):
        return None
    columns = choice.find(names)
    axes = [names[at] for at in columns[:2]]
    may_be_degrees = columns.lonlat or has_crs
    if may_be_degrees and (_possible_parts(names, columns) or any(map(scale_power, axes))):
        return None
    return None if any(map(is_positive_backwards, axes, (0, 1))) else columns


def added_names(taken: Iterable[str], wanted: Iterable[str], *, prefix: str = "zone_") -> list[str]:
    """Prefix each wanted name until it clashes with no other, in any letter case.

    >>> added_names(["Name", "zone_index"], ["zone_index", "name", "code"])
    ['zone_zone_index', 'zone_name', 'code']
    """
    seen = set(map(fold_name, taken))
    names = []
    for name in wanted:
        while fold_name(name) in seen:
            name = prefix + name
        seen.add(fold_name(name))
        names.append(name)
    return names


def distinct_names(names: Iterable[str], *, fold: Callable[[str], str] = str) -> list[str]:
    """Names for the formats that allow no empty or repeated one.

    >>> distinct_names(["id", "", "id", "id_2"])
    ['id', 'column_2', 'id_2', 'id_2_2']
    """
    distinct: dict[str, str] = {}
    for position, name in enumerate(names, 1):
        stem = name = name if name.strip() else f"column_{position}"
        copies = 1
        while fold(name) in distinct:
            copies += 1
            name = f"{stem}_{copies}"
        distinct[fold(name)] = name
    return list(distinct.values())


def _likeliest_first(names: Sequence[str], numeric: Container[int]) -> list[str]:
    def signs(at: int) -> int:
        return bool(_LIKELY.search(name_words(names[at]))) + (at in numeric)

    return [names[at] for at in sorted(range(len(names)), key=signs, reverse=True)]


def axis_pairs(names: Sequence[str], plane: str | None = None) -> list[Columns]:
    """Every pair of columns whose names say, equally clearly, that they are coordinates.

    A pair such as lat_min and lon_min is left out if it is part of another.

    >>> axis_pairs(["id", "pickup_lat", "pickup_lon"])
    [Columns(x=2, y=1, lonlat=True)]
    >>> axis_pairs(["Breitengrad", "Längengrad", "accel_x", "accel_y"])
    [Columns(x=1, y=0, lonlat=True)]
    """
    return _whole_pairs(tuple(names), plane)


@functools.lru_cache(maxsize=64)  # A small call asks several times.
def _whole_pairs(names: tuple[str, ...], plane: str | None) -> list[Columns]:
    words = [name_words(name) for name in names]
    pairs = _best_pairs(words, plane)
    if not pairs and plane != "xz":
        forwards = [re.sub(rf"\b({'|'.join(_BACKWARD_SIDES)})\b", "", each) for each in words]
        pairs = [pair for pair in _best_pairs(forwards, None) if pair.lonlat]
    if len(pairs) > 1:
        whole = [pair for pair in pairs if _role(names[pair.x], 0)[0] == "degrees"]
        parts = {at for pair in whole for at in named_parts(names, pair.x, 0).values()}
        pairs = [pair for pair in pairs if pair.x not in parts]
    return pairs


def _best_pairs(words: list[str], plane: str | None) -> list[Columns]:
    planar = _pair_up(words, _X, _Z if plane == "xz" else _Y, lonlat=False)
    # Beside bare x and y, a pair like accel_x and accel_y is some other vector.
    bare = [pair for pair in planar if re.fullmatch(_X, words[pair.x])]
    if plane == "xz":
        return bare or planar or _pair_up(words, _OTHER_X, _OTHER_Z, lonlat=False)
    return (
        _pair_up(words, _LONGITUDE, _LATITUDE, lonlat=True) + bare
        or _pair_up(words, *_geographic_words(), lonlat=True, ignored=_REPEATS)
        or planar
        or _pair_up(words, _OTHER_X, _OTHER_Y, lonlat=False)
        or _pair_up(words, *_patterns(_LENGTH_AND_WIDTH), lonlat=True)
    )


def other_words(name: str, axis: int) -> list[str] | None:
    """What a name has beside the word for longitude (axis 0) or latitude. None if it lacks that.

    >>> other_words("GPSLatitudeRef", 1), other_words("GPSLatitudeRef", 0)
    (['gps', 'ref'], None)
    """
    rest, found = re.subn(_geographic_words()[axis], " ", name_words(name))
    return rest.split() if found else None


def is_positive_backwards(name: str, axis: int) -> bool:
    """Whether a name, such as Longitude (W), says that values are positive to the west or south."""
    words = " ".join(other_words(name, axis) or ())
    names_both_sides = re.search(r"\b[ne] [sw]$", words)
    return not names_both_sides and bool(re.search(rf"\b({_BACKWARD_SIDES[axis]})$", words))


def scale_power(name: str) -> int:
    """The power of ten by which a name says that degrees were multiplied, or 0.

    >>> scale_power("latitudeE7"), scale_power("lng_e6"), scale_power("lat")
    (7, 6, 0)
    """
    found = re.search(r"\be ([5-7])$", name_words(name))
    return int(found[1]) if found else 0


def _possible_parts(names: Sequence[str], columns: Columns) -> set[int]:
    """The other columns that may hold minutes, seconds or a hemisphere."""
    found = set(columns_after(names, columns))
    for axis, at in enumerate(columns[:2]):
        found |= {*named_parts(names, at, axis).values(), *hemisphere_columns(names, axis)}
    return found


def named_parts(names: Sequence[str], degrees: int, axis: int) -> dict[str, int]:
    """The columns named as other parts: lat_min anywhere, or a bare Minutes straight after."""
    parts = {}
    for at, part in zip(range(degrees + 1, len(names)), ("minutes", "seconds"), strict=False):
        if not re.fullmatch(rf"(?:{_PARTS[part]})( \d)?", name_words(names[at])):
            break
        parts[part] = at
    stem = _role(names[degrees], axis)[1]
    for at, name in enumerate(names):
        role, rest = _role(name, axis)
        if role not in (None, "degrees") and rest == stem and at != degrees:
            parts[str(role)] = at
    return parts


def hemisphere_columns(names: Sequence[str], axis: int) -> list[int]:
    """The columns with names such as N/S."""
    pattern = _HEMISPHERE_NAMES[axis]
    return [at for at, name in enumerate(names) if pattern.fullmatch(name_words(name))]


def columns_after(names: Sequence[str], columns: Columns) -> list[int]:
    """The column straight after each coordinate, if both have one."""
    after = [columns.x + 1, columns.y + 1]
    return after if max(after) < len(names) and not set(after) & set(columns[:2]) else []


@functools.lru_cache(maxsize=4096)
def _role(name: str, axis: int) -> tuple[str | None, str]:
    """Which part of this axis a column holds, if any, and the rest of its name."""
    words = other_words(name, axis)
    if words is None:
        return None, ""
    for part, pattern in _PARTS.items():
        rest, found = re.subn(rf"\b(?:{pattern})$|^(?:{pattern})\b", "", " ".join(words))
        if found:
            return part, rest.strip()
    return "degrees", " ".join(words)


@functools.lru_cache(maxsize=4096)
def name_words(name: str) -> str:
    """A name's words, in lower case and without accents.

    >>> name_words("decimalLatitude (°N)")
    'decimal latitude n'
    """
    bare = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", name)))
    return _RUN_TOGETHER.sub(r"\1 \2", " ".join(_WORDS.findall(bare)).lower())


def _pair_up(
    words: list[str], first: str, second: str, *, lonlat: bool, ignored: str = " "
) -> list[Columns]:
    def stems(axis: str) -> list[tuple[int, str]]:
        pattern = re.compile(axis)
        rests = [(at, pattern.sub("", name)) for at, name in enumerate(words)]
        fitting = [(at, rest) for at, rest in rests if rest != words[at]]
        return [(at, re.sub(f"{ignored}| ", "", rest)) for at, rest in fitting]

    seconds = stems(second)
    pairs = [(x, y) for x, stem in stems(first) for y, other in seconds if stem == other]
    return [Columns(x, y, lonlat) for x, y in pairs]


@functools.cache
def _geographic_words() -> tuple[str, str]:
    longitude, latitude = _patterns(_TRANSLATIONS)
    return f"{_LONGITUDE}|{longitude}", f"{_LATITUDE}|{latitude}"


@functools.cache
def _patterns(pairs: str) -> tuple[str, str]:
    first, second = zip(*(pair.split("/") for pair in pairs.split(", ")), strict=True)
    return "|".join(map(name_words, first)), "|".join(map(name_words, second))
