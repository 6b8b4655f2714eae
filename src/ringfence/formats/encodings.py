"""The one rule for the encoding of a file's text. The first of these that applies decides:

1. A byte-order mark.
2. The user's option.
3. UTF-8, if the text is valid as that. Other encodings all but never are, and files often lie.
4. What the file declares.
5. The guess of chardet, with a warning.
"""

import codecs
import re
from collections.abc import Callable, Iterable
from typing import IO

import numpy as np
import pyarrow as pa

from ringfence.errors import InputError, InputWarning, Option

_SAMPLE_BYTES = 2**20
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
# Windows writes these names, and means its own wider code pages.
_WIDER = {
    "iso8859-1": "cp1252",
    "euc_kr": "cp949",
    "shift_jis": "cp932",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
}
# Those that web browsers guess. chardet knows many more, which a few names would fit by chance.
_GUESSED = (
    *(f"cp{page}" for page in (866, 874, 932, 949, *range(1250, 1259))),
    *(f"iso8859-{part}" for part in (2, 5, 6, 7, 8, 13)),
    *("big5", "euc-jp", "gb18030", "koi8-u"),
)
_CUT_CHARACTER = re.compile("\ufffd+$", re.MULTILINE)
_WORD = re.compile(rb"[0-\xff]+")  # No encoding has a lower byte inside a character.
_WORD_BEYOND_ASCII = re.compile(r"[A-Za-z]{0,20}[^\x00-\x7f][^\x00-\x40]{0,20}")
_LATIN_LETTER = re.compile("[A-Za-z\u00c0-\u024f\u1e00-\u1eff]")
SAMPLE_BYTES = 2**18

_JUDGED_BYTES = 2**16
_CONTEXT_BYTES = 2**10
_LONGEST_LINE = 2**16


def marked_encoding(start: bytes) -> str | None:
    """The encoding that a byte-order mark shows."""
    return next((codec for mark, codec in _MARKS.items() if start.startswith(mark)), None)


def choose_encoding(
    text: Callable[[], Iterable[bytes]],
    *,
    given: str | None = None,
    declared: str | None = None,
    if_latin: str | None = None,
) -> tuple[str, list[InputWarning]]:
    """The encoding of `text()`, and a warning if it is a guess.

    The last character of any line may be cut in two, as the width of a dBASE field cuts it.
    `if_latin` is declared too, but is believed only of text in Latin script.
    """
    if marked := marked_encoding(next(iter(text()), b"")):
        return marked, []
    if given is None and _is_utf8(text()):
        return "utf-8", []
    if codec := given or declared:
        if not all(_fits(chunk, codec) for chunk in text()):
            raise InputError(
                f"its text is not {codec}: name its encoding with ", Option("encoding")
            )
        return codec, []
    sample = _sample(text())
    codec = _detect(sample)
    if if_latin and _is_latin(guessed := sample.decode(codec, "replace")):
        codec = if_latin
        if sample.decode(codec, "replace") == guessed:
            return codec, []
    word = _WORD_BEYOND_ASCII.search(sample.decode(codec, "replace"))
    guess = f"The text is not UTF-8. It was read as {codec}, as in {word[0] if word else ''!r}. "
    return codec, [InputWarning(guess, "If that is wrong, give ", Option("encoding"), ".")]


def codec_named(name: str) -> str:
    """Python's name for the encoding that the user gave."""
    try:
        "".encode(name)  # Codecs such as zlib, which make no text, fail here too.
    except (LookupError, ValueError) as error:
        raise InputError(Option("encoding", name), " is not an encoding's name") from error
    codec = codecs.lookup(name).name
    return "utf-8" if codec == "utf-8-sig" else codec


def code_page(declared: bytes) -> str | None:
    """The encoding that a file names, in words such as 1252, ANSI 1251 or 88592."""
    name = declared.decode("ascii", "ignore").strip(" \t\r\n\0")
    name = re.sub(r"(?i)^(?:(?:ANSI|OEM|CP|Windows)[ _-]?)?(?=(\d{3,4}|65001)$)", "cp", name)
    try:
        codec = codec_named(re.sub(r"(?i)^(?:ISO\W?)?8859\W?", "iso8859-", name) or "?")
    except InputError:
        return None
    return None if codec == "ascii" else _WIDER.get(codec, codec)


def _is_utf8(text: Iterable[bytes]) -> bool:
    """Cut characters alone do not show it: Latin-1's é at the end of a line looks like one."""
    has_whole = has_cut = False
    for chunk in text:
        try:
            whole = chunk.decode()
        except UnicodeDecodeError:
            if not _fits(chunk, "utf-8"):
                return False
            whole, has_cut = chunk.decode(errors="ignore"), True
        has_whole |= not whole.isascii()
    return has_whole or not has_cut


def _fits(data: bytes, codec: str) -> bool:
    try:
        data.decode(codec)
    except UnicodeDecodeError:
        own = data.decode(codec, "ignore").count("\ufffd")
        return _CUT_CHARACTER.sub("", data.decode(codec, "replace")).count("\ufffd") <= own
    return True


def _sample(text: Iterable[bytes]) -> bytes:
    sample = b""
    for chunk in text:
        sample += re.sub(rb"[ \0]+", b" ", chunk)
        if len(sample) > _SAMPLE_BYTES:
            break
    return sample


def _detect(sample: bytes) -> str:
    """By the words that go beyond ASCII. Among many others, chardet would judge by those."""
    import chardet

    words = b" ".join(word for word in _WORD.findall(sample) if not word.isascii())
    found = chardet.detect(words, include_encodings=_GUESSED, compat_names=False)
    return code_page(str(found["encoding"]).encode()) or "cp1252"


def _is_latin(text: str) -> bool:
    """Whether the words that go beyond ASCII are mostly of Latin letters."""
    letters = "".join(filter(str.isalpha, "".join(_WORD_BEYOND_ASCII.findall(text))))
    return 2 * len(_LATIN_LETTER.findall(letters)) >= len(letters)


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
