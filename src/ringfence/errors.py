"""Errors that a user can fix, and warnings.

A message is made of text and `Option`s. So the library can say `points_crs=` where the command
says `--points-crs`, and neither has to rewrite the other's words.
"""

import contextlib
import warnings
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from os import PathLike
from types import ModuleType
from typing import NamedTuple, Self, SupportsIndex


class Option(NamedTuple):
    """An option that a message names, by its keyword in a job such as `rf.tag`."""

    name: str
    value: object = None

    def __str__(self) -> str:
        return f"{self.name}={'' if self.value is None else repr(self.value)}"


Part = str | Option


class Message(Exception):
    """What errors and warnings share. As text it speaks to a caller in Python."""

    #: The file that it is about, once that is known.
    file: str | None = None
    #: The zone that its first part names, if it is from `zone_error`.
    zone: int | None = None

    def __init__(self, *parts: Part) -> None:
        self._set(parts)

    def _set(self, parts: Iterable[Part]) -> Self:
        self.parts = tuple(parts)
        self.args = (self.spelled(str),)
        return self

    def spelled(self, spell: Callable[[Option], str]) -> str:
        """The text, with each option as `spell` writes it."""
        return "".join(part if isinstance(part, str) else spell(part) for part in self.parts)

    def at(self, place: str) -> Self:
        """Put a place, such as "feature 3", before the message."""
        return self._set((f"{place}: ", *self.parts))

    def about(self, file: str) -> Self:
        """Put a file's name before the message, unless it has one."""
        if self.file is None and not str(self).startswith((f"{file}:", f"{file} ")):
            self.at(file)
        self.file = self.file or file
        return self

    def rename(self, **names: str) -> Self:
        """Call some options by other names, for a function whose keywords differ."""
        return self._set(
            part if isinstance(part, str) else part._replace(name=names.get(part.name, part.name))
            for part in self.parts
        )


class InputError(Message, ValueError):
    """Input that cannot be used. The error message names the cause and, if there is one, the fix.

    Examples
    --------
    >>> import ringfence as rf
    >>> rf.convex_hull([(0, 0), (1, float("nan"))])
    Traceback (most recent call last):
    ringfence.errors.InputError: point 1 is not finite: (1.0, nan)
    """


def zone_error(zone: SupportsIndex, *complaint: Part) -> InputError:
    """An error about one zone, for which a caller may have a better name, such as its row."""
    error = InputError(f"zone {zone} ", *complaint)
    error.zone = int(zone)
    return error


class InputWarning(Message, UserWarning):
    """A sign that a result is not what was wanted. The command shows it even with `--quiet`.

    Examples
    --------
    >>> import warnings, ringfence as rf
    >>> with warnings.catch_warnings(action="error", category=rf.InputWarning):
    ...     rf.count({"lon": [41], "lat": [95]}, [[(0, 0), (9, 0), (0, 9)]])
    Traceback (most recent call last):
    ringfence.errors.InputWarning: Latitude is beyond ±90 in 1 of 1 rows...
    """


class Note(InputWarning):
    """A row that was skipped, a guess that was made, or a unit that was used.

    The command puts these in its summary. The library warns of them.

    Examples
    --------
    >>> import warnings, ringfence as rf
    >>> with warnings.catch_warnings(action="ignore", category=rf.Note):
    ...     rf.hull({"x": [0, 400, 0, None], "y": [0, 0, 300, 0]})["points"].to_pylist()
    [3]
    """


class InstallError(ImportError):
    """Ringfence cannot run as it is installed. The message names the fix."""


class MissingExtraError(InstallError):
    """An optional part of Ringfence is not installed."""


def warn_all(messages: Iterable[InputWarning], *, stacklevel: int) -> None:
    """Warn of each. `stacklevel` counts from the caller, as in `warnings.warn`."""
    for message in messages:
        warnings.warn(message, stacklevel=stacklevel + 1)


@contextlib.contextmanager
def naming(file: str | PathLike[str]) -> Iterator[None]:
    """Put a file's name before the message of whatever goes wrong in reading it."""
    try:
        yield
    except InputError as error:
        error.about(str(file))
        raise
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(reason_of(error)).about(str(file)) from error


@contextlib.contextmanager
def within(place: str) -> Iterator[None]:
    """Put a place in a file or list before the message of an `InputError`."""
    try:
        yield
    except InputError as error:
        error.at(place)
        raise


def reason_of(error: OSError) -> str:
    """The system's own words, without the number or what Arrow puts before them."""
    return (error.strerror or str(error)).rpartition("] ")[2].strip()


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def import_extra(module: str, *, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'this needs {error.name}: in Ringfence\'s folder, run pip install ".[{extra}]"'
        ) from error
