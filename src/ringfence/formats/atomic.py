"""Output that appears whole or not at all: it is written beside its place, then renamed."""

import contextlib
import errno
import os
import re
import shutil
import stat
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from ringfence.errors import InputError, Option, reason_of
from ringfence.formats import paths
from ringfence.formats.registry import SHAPEFILE

_PART = re.compile(r"part-\d{5,}\.[a-z.]+")

_unfinished: set[Path] = set()
_lock = threading.Lock()


@contextlib.contextmanager
def staged(path: Path) -> Iterator[Path]:
    """A path to make a file or folder at, which takes the place of `path` if all goes well."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        yield path  # A pipe or a device is not ours to replace.
        return
    target = path.resolve()
    with _writing(path), scratch_folder(target.parent) as folder:
        draft = folder / path.name
        yield draft
        with _lock:
            _replace(draft, target)


@contextlib.contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A folder for drafts. Without a `parent`, it is in the system's temporary folder.

    On Windows a file takes its access rights from the folder that it was made in, and keeps them
    when it is moved. So there the folder has those of its parent, where `mkdtemp` allows only the
    owner.
    """
    folder = Path(parent or tempfile.gettempdir()).absolute() / f".ringfence-{os.urandom(6).hex()}"
    with _lock:
        folder.mkdir(0o777 if parent and sys.platform == "win32" else 0o700)
        _unfinished.add(folder)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _unfinished.discard(folder)


def abandon_all() -> None:
    """Remove every draft, and let none be finished. For a process that is about to exit."""
    _lock.acquire()
    for folder in list(_unfinished):
        shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def open_output(path: Path | None) -> Iterator[IO[bytes]]:
    """The file, or standard output."""
    if path is None:
        with _closed_pipe_named():
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
    else:
        with path.open("wb") as file:
            yield file


@contextlib.contextmanager
def _closed_pipe_named() -> Iterator[None]:
    """Windows reports a write to a pipe that its reader has closed as an invalid argument."""
    try:
        yield
    except OSError as error:
        if sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None:
            raise BrokenPipeError from error
        raise


def part_name(number: int, suffix: str) -> str:
    return f"part-{number:05}{suffix}"


def sidecars(path: Path) -> list[Path]:
    """Of the formats that are written, only a Shapefile is several files."""
    return paths.sidecars(path) if _is_shapefile(path) else []


def renames(draft: Path, target: Path) -> list[tuple[Path, Path]]:
    """What moves a file and its sidecars. The file is last, so that it never lacks them."""
    ends = {file: file.name[len(draft.stem) :] for file in sidecars(draft)}
    return [*((f, target.with_name(target.stem + end)) for f, end in ends.items()), (draft, target)]


def overlaps(first: Path, second: Path) -> bool:
    """Whether two paths lead to one place, or one is inside the other. They need not exist."""
    first, second = first.resolve(), second.resolve()
    return first.is_relative_to(second) or second.is_relative_to(first)


def check_standard_output(inputs: Sequence[Path]) -> None:
    """Refuse one that is closed, or that the shell has pointed at an input."""
    if sys.stdout is None:
        raise InputError("standard output is closed. Name a file with ", Option("output"))
    with contextlib.suppress(OSError):  # It may be no file at all, as in a notebook.
        status = os.fstat(sys.stdout.fileno())
        for source in inputs:
            if stat.S_ISREG(status.st_mode) and os.path.samestat(status, source.stat()):
                raise InputError(
                    f"{source}: standard output goes to this input. Choose another name"
                )


def check_output(path: Path, inputs: Sequence[Path], *, parts: bool = False) -> None:
    """Refuse, before any work is done, an output that cannot be made or would destroy data."""
    if not path.resolve().parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}. Make it first")
    if not parts and _is_shapefile(path):
        _check_sidecars(path, inputs)
    if not (path.is_file() or path.is_dir()):
        return
    for source in inputs:
        if path.samefile(source) or path.resolve() in source.resolve().parents:
            raise InputError(f"{path}: writing it would overwrite the input. Choose another name")
    if parts and not (path.is_dir() and all(_PART.fullmatch(f.name) for f in path.iterdir())):
        raise InputError(f"{path}: it is not a folder of parts alone. Choose another name")
    if path.is_dir() and not parts:
        raise InputError(f"{path}: it is a folder. Name a file")


def _is_shapefile(path: Path) -> bool:
    return path.suffix.lower() in SHAPEFILE.suffixes and not path.is_dir()


def _check_sidecars(path: Path, inputs: Sequence[Path]) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: a Shapefile is several files, and cannot go to a pipe")
    for file in filter(Path.exists, sidecars(path.resolve())):
        if file.is_dir() or any(map(file.samefile, inputs)):
            what = "a folder" if file.is_dir() else "an input"
            raise InputError(
                f"{path}: writing it would replace {file.name}, which is {what}. "
                "Choose another name"
            )


def _replace(draft: Path, target: Path) -> None:
    arriving = renames(draft, target)
    for file, _ in arriving if target.exists() else ():
        shutil.copymode(target, file)
    if not (target.is_dir() or _is_shapefile(draft)):
        draft.replace(target)
        return
    # No call replaces several files. An old .shp goes first, so that no reader sees a mixture.
    earlier = [target] * target.exists() + sidecars(target)
    aside = [(file, draft.with_name(f"{file.name}~")) for file in earlier]
    with contextlib.ExitStack() as undo:
        for source, place in aside + arriving:
            source.rename(place)
            undo.callback(place.rename, source)
        undo.pop_all()


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"not written: {reason_of(error)}").about(str(path)) from error
