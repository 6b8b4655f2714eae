"""Finding the coordinate columns of a table, and naming the columns that are added to it."""

import functools
import re
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass

from ringfence.cells.names import find_column, fold_name, listing, matching_columns
from ringfence.coordinates.axis_names import (
    Columns,
    are_lonlat,
    axis_pairs,
    is_positive_backwards,
    name_words,
    possible_parts,
)
from ringfence.errors import InputError, Option, Part

_XZ: tuple[Part, ...] = (Option("x"), " and ", Option("z"))
_PAIRS = (Option("lon"), " and ", Option("lat"), ", or ", Option("x"), " and ", Option("y"))
_LIKELY = re.compile(r"lat|lon|lng|coord|geo|pos|east|north|\b[xyz]\b")


class NoCoordinatesError(InputError):
    """A table in which no columns hold a position."""


@dataclass(frozen=True)
class ColumnChoice:
    """What the user said about the coordinate columns. On the xz plane, `y` names the z column."""

    x: str | None = None
    y: str | None = None
    lonlat: bool = False
    plane: str | None = None
    prefix: str = ""  # Of several pairs that fit, the one whose names start with this is taken.

    @classmethod
    def from_options(
        cls,
        *,
        x: str | None = None,
        y: str | None = None,
        z: str | None = None,
        lon: str | None = None,
        lat: str | None = None,
        plane: str | None = None,
    ) -> "ColumnChoice":
        if plane not in (None, "xy", "xz"):
            raise InputError(f"plane must be 'xy' or 'xz', not {plane!r}")
        options = {"x": x, "y": y, "z": z, "lon": lon, "lat": lat}
        given = {axis for axis, name in options.items() if name is not None}
        if plane == "xz":
            if given - {"y"} not in (set(), {"x", "z"}):
                raise InputError("on the xz plane, name the columns with ", *_XZ)
            return cls(x, z, plane=plane)
        if given == {"lon", "lat"}:
            return cls(lon, lat, lonlat=True)
        if given not in (set(), {"x", "y"}):
            raise InputError("name both coordinate columns: ", *_PAIRS)
        return cls(x, y)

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
            return Columns(x, y, self.lonlat or are_lonlat(names[x], names[y]))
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


def columns_to_sample(names: Sequence[str], choice: ColumnChoice) -> set[int] | None:
    """The columns whose cells may bear on the coordinates, or None if that may be any."""
    if choice.x is not None and choice.x == choice.y:
        return {find_column(names, choice.x)}
    if choice.x is None and not choice.fits(names):
        return None
    columns = choice.find(names)
    return {*columns[:2], *possible_parts(names, columns)}


@functools.lru_cache(maxsize=64)
def settled_by_names(
    names: tuple[str, ...], choice: ColumnChoice, *, has_crs: bool = False
) -> Columns | None:
    """The two columns that are x and y just as they stand, if they hold numbers.

    None if it takes the cells to tell, as under Longitude (W) or beside a column of hemispheres.
    Under other names than those of degrees, that can be so only if the user gave a CRS.
    """
    if not choice.fits(names) or (choice.x is not None and choice.x == choice.y):
        return None
    columns = choice.find(names)
    if (columns.lonlat or has_crs) and possible_parts(names, columns):
        return None
    backwards = any(is_positive_backwards(names[at], axis) for axis, at in enumerate(columns[:2]))
    return None if backwards else columns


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
