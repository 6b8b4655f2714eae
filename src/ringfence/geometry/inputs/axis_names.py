"""Which of a table's columns are coordinates, by their names."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

# Each pattern finds the word for one axis. Two columns pair up when the rest of their names agree.
_LONGITUDE = re.compile(r"longitude|longitud|경도|\b(?:long|lon|lng)\b")
_LATITUDE = re.compile(r"latitude|latitud|위도|\blat\b")
_X = re.compile(r"\b(?:x|easting)\b")
_Y = re.compile(r"\b(?:y|northing)\b")
_Z = re.compile(r"\bz\b")
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\da-zA-Z_]+")


class Columns(NamedTuple):
    """The positions of two coordinate columns, and whether they are longitude and latitude."""

    x: int
    y: int
    lonlat: bool


def axis_pairs(names: Sequence[str], plane: str | None = None) -> list[Columns]:
    """Every pair of columns whose names say that they are coordinates.

    >>> axis_pairs(["id", "pickup_lat", "pickup_lon"])
    [Columns(x=2, y=1, lonlat=True)]
    """
    words = [_words(name) for name in names]
    second = _Z if plane == "xz" else _Y
    planar = [Columns(x, y, False) for x, y in _pair_up(words, _X, second)]
    lonlat = [Columns(x, y, True) for x, y in _pair_up(words, _LONGITUDE, _LATITUDE)]
    # Beside plainer names, a pair like accel_x and accel_y is some other vector.
    bare = [pair for pair in planar if _X.fullmatch(words[pair.x])]
    return ([] if plane == "xz" else lonlat) + bare or planar


def are_lonlat(x: str, y: str) -> bool:
    """Whether these are the names of a longitude and a latitude."""
    return bool(_LONGITUDE.search(_words(x)) and _LATITUDE.search(_words(y)))


def _pair_up(
    words: list[str], first: re.Pattern[str], second: re.Pattern[str]
) -> list[tuple[int, int]]:
    def stems(axis: re.Pattern[str]) -> list[tuple[int, str]]:
        fitting = [at for at, name in enumerate(words) if axis.search(name)]
        return [(at, axis.sub("", words[at]).replace(" ", "")) for at in fitting]

    seconds = stems(second)
    return [(x, y) for x, stem in stems(first) for y, other in seconds if stem == other]


def _words(name: str) -> str:
    return " ".join(_WORDS.findall(unicodedata.normalize("NFKC", name))).lower()
