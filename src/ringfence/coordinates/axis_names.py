"""Which of a table's columns are coordinates, by their names."""

import functools
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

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


class Columns(NamedTuple):
    """The positions of two coordinate columns, and whether they are longitude and latitude."""

    x: int
    y: int
    lonlat: bool


def axis_pairs(names: Sequence[str], plane: str | None = None) -> list[Columns]:
    """Every pair of columns whose names say, equally plainly, that they are coordinates.

    >>> axis_pairs(["id", "pickup_lat", "pickup_lon"])
    [Columns(x=2, y=1, lonlat=True)]
    >>> axis_pairs(["Breitengrad", "Längengrad", "accel_x", "accel_y"])
    [Columns(x=1, y=0, lonlat=True)]
    """
    words = [name_words(name) for name in names]
    planar = _pair_up(words, _X, _Z if plane == "xz" else _Y, lonlat=False)
    # Beside plainer names, a pair like accel_x and accel_y is some other vector.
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


def are_lonlat(x: str, y: str) -> bool:
    """Whether these are the names of a longitude and a latitude."""
    return other_words(x, 0) is not None and other_words(y, 1) is not None


def other_words(name: str, axis: int) -> list[str] | None:
    """What a name has beside the word for longitude (axis 0) or latitude. None if it lacks that.

    >>> other_words("GPSLatitudeRef", 1), other_words("GPSLatitudeRef", 0)
    (['gps', 'ref'], None)
    """
    rest, found = re.subn(_geographic_words()[axis], " ", name_words(name))
    return rest.split() if found else None


@functools.lru_cache(maxsize=4096)
def name_words(name: str) -> str:
    """A name's words, in lower case and without accents.

    >>> name_words("decimalLatitude (°N)")
    'decimal latitude n'
    """
    plain = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", name)))
    return _RUN_TOGETHER.sub(r"\1 \2", " ".join(_WORDS.findall(plain)).lower())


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
