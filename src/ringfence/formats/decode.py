"""A stream's bytes as text."""

import codecs
from typing import IO

import numpy as np
import pyarrow as pa

from ringfence.errors import InputError, InputWarning, Option
from ringfence.formats.encodings import choose_encoding, codec_named, marked_encoding

SAMPLE_BYTES = 2**18

_JUDGED_BYTES = 2**16
_CONTEXT_BYTES = 2**10
_LONGEST_LINE = 2**16


class Text:
    """A stream's text, strictly decoded. Its encoding is judged by the first part beyond ASCII."""

    def __init__(self, stream: IO[bytes], encoding: str | None) -> None:
        self._stream = stream
        self._offset = 0
        self.notes: list[InputWarning] = []
        data = stream.read(SAMPLE_BYTES)
        self._use(marked_encoding(data) or (encoding and codec_named(encoding)))
        self.sample = self._decode(data).removeprefix("\ufeff")

    def read(self, size: int) -> str | None:
        """More text, or None at the end."""
        data = self._stream.read(size)
        text = self._decode(data)
        return text if data or text else None

    def read_utf8(self, size: int) -> bytes | None:
        """`read`, as UTF-8. Text that is so already is only checked, which is far quicker."""
        data = self._stream.read(size)
        data += self._stream.readline(_LONGEST_LINE)  # So that it seldom ends in mid-character.
        if data and self._is_good_utf8(data):
            self._offset += len(data)
            return data
        text = self._decode(data)
        return text.encode() if data or text else None

    def _is_good_utf8(self, data: bytes) -> bool:
        name = codecs.lookup(self._encoding).name
        if name not in ("ascii", "utf-8") or self._decoder.getstate()[0]:
            return False
        if name == "ascii":
            return data.isascii()
        ends = pa.py_buffer(np.array([0, len(data)], np.int64))
        try:
            pa.LargeStringArray.from_buffers(1, ends, pa.py_buffer(data)).validate(full=True)
        except pa.ArrowInvalid:
            return False
        return True

    def _use(self, encoding: str | None) -> None:
        self._encoding, self._is_known = encoding or "ascii", encoding is not None
        self._decoder = codecs.getincrementaldecoder(self._encoding)()

    def _decode(self, data: bytes) -> str:
        if not (self._is_known or data.isascii()):
            data += self._stream.read(_JUDGED_BYTES)
            first = int((np.frombuffer(data, np.uint8) > 127).argmax())
            judged = data[max(first - _CONTEXT_BYTES, 0) : first + _JUDGED_BYTES]
            encoding, notes = choose_encoding(lambda: [judged])
            self._use(encoding)
            self.notes += notes
        return self._strictly(data)

    def _strictly(self, data: bytes) -> str:
        self._offset += len(data)
        try:
            return self._decoder.decode(data, final=not data)
        except UnicodeDecodeError as error:
            position = self._offset - len(error.object) + error.start
            near = error.object[max(error.start - 20, 0) : error.end + 20]
            raise InputError(
                f"byte {position:,} is not {self._encoding} text, in {near!r}. If this is a "
                "table, name its encoding with ",
                Option("encoding"),
                ", such as cp1252 or cp949",
            ) from error
        except UnicodeError as error:
            raise InputError(
                f"not {self._encoding} text ({error}). Check ", Option("encoding")
            ) from error
