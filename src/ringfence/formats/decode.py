"""A stream's bytes as text."""

import codecs
import re
from typing import IO

import numpy as np
import pyarrow as pa

from ringfence.errors import InputError, InputWarning, Option
from ringfence.formats.gdal.encodings import code_page

SAMPLE_BYTES = 2**18

_JUDGED_BYTES = 2**16
_LONGEST_LINE = 2**16
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]")
_WORD = re.compile(r"[A-Za-z]{0,20}[^\x00-\x7f][^\x00-\x40]{0,20}")


class Text:
    """A stream's text, strictly decoded. Its encoding is judged by the first part beyond ASCII."""

    def __init__(self, stream: IO[bytes], encoding: str | None) -> None:
        self._stream = stream
        self._offset = 0
        self.notes: list[InputWarning] = []
        data = stream.read(SAMPLE_BYTES)
        encoding = encoding or next(
            (e for mark, e in _MARKS.items() if data.startswith(mark)), None
        )
        self._use(encoding or "ascii")
        self._is_known = encoding is not None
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

    def _use(self, encoding: str) -> None:
        try:
            "".encode(encoding)  # Codecs such as zlib, which make no text, fail here too.
            self._decoder = codecs.getincrementaldecoder(encoding)()
        except LookupError:
            raise InputError(Option("encoding", encoding), " is not an encoding's name") from None
        self._encoding, self._is_known = encoding, True

    def _decode(self, data: bytes) -> str:
        if self._is_known or data.isascii():
            return self._strictly(data)
        more = self._stream.read(_JUDGED_BYTES)  # So that there is enough to judge by.
        self._use(_detect(data + more, is_all=len(more) < _JUDGED_BYTES))
        text = self._strictly(data + more)
        if self._encoding != "utf-8" and (word := _WORD.search(text)):
            guess = f"The text is not UTF-8. It was read as {self._encoding}, as in {word[0]!r}. "
            self.notes.append(
                InputWarning(guess, "If that is wrong, give ", Option("encoding"), ".")
            )
        return text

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


def _detect(data: bytes, *, is_all: bool) -> str:
    from chardetng_py.detector import EncodingDetector

    stop = next(_BEYOND_ASCII.finditer(data)).start() + _JUDGED_BYTES
    detector = EncodingDetector()
    detector.feed(data[:stop], last=is_all and stop >= len(data))
    name = detector.guess(tld=None, allow_utf8=True)
    return code_page(name.encode()) or name  # In Python, Shift_JIS is only a part of cp932.
