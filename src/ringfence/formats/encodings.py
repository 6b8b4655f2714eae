"""The one rule for the encoding of a file's text. The first of these that applies decides:

1. A byte-order mark.
2. The user's option.
3. UTF-8, if the text is valid as that. Other encodings all but never are, and files often lie.
4. What the file declares.
5. The guess of chardetng, which is Firefox's detector, with a warning.
"""

import codecs
import re
from collections.abc import Callable, Iterable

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
_CUT_CHARACTER = re.compile("\ufffd+$", re.MULTILINE)
_WORD_BEYOND_ASCII = re.compile(r"[A-Za-z]{0,20}[^\x00-\x7f][^\x00-\x40]{0,20}")
_LATIN_LETTER = re.compile("[A-Za-z\u00c0-\u024f\u1e00-\u1eff]")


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
        if not _fits(chunk, "utf-8"):
            return False
        kept = chunk.decode(errors="ignore")
        has_whole |= not kept.isascii()
        has_cut |= len(kept.encode()) < len(chunk)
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
    from chardetng_py.detector import EncodingDetector

    detector = EncodingDetector()
    detector.feed(sample, last=False)  # A sample may end in mid-character.
    name: str = detector.guess(tld=None, allow_utf8=False)
    return code_page(name.encode()) or name


def _is_latin(text: str) -> bool:
    """Whether the words that go beyond ASCII are mostly of Latin letters."""
    letters = "".join(filter(str.isalpha, "".join(_WORD_BEYOND_ASCII.findall(text))))
    return 2 * len(_LATIN_LETTER.findall(letters)) >= len(letters)
