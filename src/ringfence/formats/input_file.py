"""One file's bytes, wherever they come from: a path, a pipe, a decompressor or a zip."""

import io
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePath

from ringfence.errors import InputError, InputWarning
from ringfence.formats.atomic import scratch_folder
from ringfence.formats.registry import GEODATABASE, Format, identify

MAX_SCRATCH_BYTES = 16 * 2**30

HEAD_BYTES = 2**16  # GDAL identifies a file by its first kilobytes.
_COPY_BYTES = 2**22


@dataclass
class InputFile:
    """What every reader is given. Whatever it enters on `stack` is closed after the reading."""

    label: str  # What to call it in a message.
    name: str  # Its own name, without the suffix of any compression.
    opener: Callable[[], io.BufferedReader]
    stack: ExitStack
    encoding: str | None = None  # As the user named it.
    path: Path | None = None  # A file on disk that holds just these bytes, if there is one.
    progress: Callable[[], float | None] = lambda: None  # The share that has been unpacked.
    packed_size: Callable[[], int] | None = None  # How many bytes it has been unpacked from.
    notes: list[InputWarning] = field(default_factory=list)  # What decoding it had to guess.

    @cached_property
    def stream(self) -> io.BufferedReader:
        return self.opener()

    @cached_property
    def format(self) -> Format:
        if self.path and self.path.is_dir():  # No other folder is taken for a file.
            return GEODATABASE
        if not (head := read_head(self.path) if self.path else self.stream.peek()):
            raise InputError("the file is empty")
        return identify(self.name, head)

    @property
    def size(self) -> int | None:
        return self.path.stat().st_size if self.path else None

    @property
    def stem(self) -> str:
        return PurePath(self.name).stem

    def on_disk(self) -> Path:
        """A path, for a reader that seeks or goes by name. Any other source is copied there."""
        if self.path is None:
            path = self.scratch() / (PurePath(self.name).name or "input")
            with path.open("wb") as copy:
                while copy.write(self.stream.read(_COPY_BYTES)):
                    check_scratch_size(copy.tell())
            self.path = path
            self.stream = self.stack.enter_context(path.open("rb"))
        return self.path

    def note(self, notes: list[InputWarning]) -> None:
        self.notes += [note.about(self.label) for note in notes]

    def scratch(self) -> Path:
        """A new, empty folder, which lasts as long as the reading."""
        return self.stack.enter_context(scratch_folder())


def read_head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def check_scratch_size(size: int) -> None:
    if size > MAX_SCRATCH_BYTES:
        raise InputError(
            f"it takes more than the limit of {MAX_SCRATCH_BYTES:,} bytes in the temporary "
            "folder. Give it as an unpacked file"
        )
