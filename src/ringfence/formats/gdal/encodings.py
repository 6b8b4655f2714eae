"""The encoding of a map's text."""

import codecs
import re
from collections.abc import Callable, Iterable

import pyarrow as pa
import pyarrow.compute as pc

from ringfence.errors import InputError, InputWarning, Option

_SAMPLE_BYTES = 2**20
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


def codec_named(name: str) -> str:
    """Python's name for the encoding that the user gave."""
    try:
        "".encode(name)
    except (LookupError, ValueError) as error:
        raise InputError(Option("encoding", name), " is not a known encoding") from error
    codec = codecs.lookup(name).name
    return "utf-8" if codec == "utf-8-sig" else codec


def code_page(cpg: bytes) -> str | None:
    """The encoding that a .cpg file names, in words such as 1252, ANSI 1251 or 88592."""
    name = cpg.decode("ascii", "ignore").strip(" \t\r\n\0")
    name = re.sub(r"(?i)^(?:(?:ANSI|OEM|CP|Windows)[ _-]?)?(?=(\d{3,4}|65001)$)", "cp", name)
    try:
        codec = codec_named(re.sub(r"(?i)^(?:ISO\W?)?8859\W?", "iso8859-", name) or "?")
    except InputError:
        return None
    return None if codec == "ascii" else _WIDER.get(codec, codec)


def is_utf8(text: Iterable[bytes]) -> bool:
    """Whether it is, but for characters that the width of a cell has cut in two."""
    whole = cut = False
    for chunk in text:
        if not _fits(chunk, "utf-8"):
            return False
        kept = chunk.decode(errors="ignore")
        whole, cut = whole or not kept.isascii(), cut or len(kept.encode()) < len(chunk)
    return whole or not cut


def choose_encoding(
    text: Callable[[], Iterable[bytes]], given: str | None, declared: str | None = None
) -> tuple[str, list[InputWarning]]:
    """The encoding of `text()`, whose lines are cells, and a warning if it is a guess."""
    if given is None and is_utf8(text()):
        return "utf-8", []
    if codec := given or declared:
        if not all(_fits(chunk, codec) for chunk in text()):
            raise InputError(
                f"its text is not {codec}: name its encoding with ", Option("encoding")
            )
        return codec, []
    import chardetng_py

    sample = b""
    for chunk in text():
        if len(sample := sample + re.sub(rb"[ \0]+", b" ", chunk)) > _SAMPLE_BYTES:
            break
    guess = chardetng_py.detect(sample)
    codec = _WIDER.get(codec := codecs.lookup(guess).name, codec)
    words = (word for word in sample.decode(codec, "replace").split() if not word.isascii())
    warning = InputWarning(
        f"its text is not UTF-8, and was read as {guess}, as in {next(words, '')[:40]!r}. "
        "If that is wrong, give ",
        Option("encoding"),
    )
    return codec, [warning]


def from_latin1(text: str, codec: str) -> str:
    """Text whose characters stand for bytes, as it reads in this encoding."""
    return text.encode("latin-1").decode(codec, "replace")


def column_from_latin1(column: pa.Array, codec: str) -> pa.Array:
    """`from_latin1` for a column, in one call. No cell of a dBASE table holds a NUL."""
    if column.type != pa.string() or pc.all(pc.string_is_ascii(column), min_count=0).as_py():
        return column
    cells = pa.ListArray.from_arrays([0, len(column)], column.fill_null(""))
    text = from_latin1(pc.binary_join(cells, "\0")[0].as_py(), codec)
    return pc.if_else(column.is_valid(), pc.split_pattern(pa.array([text]), "\0").flatten(), None)


def _fits(data: bytes, codec: str) -> bool:
    try:
        data.decode(codec)
    except UnicodeDecodeError:
        own = data.decode(codec, "ignore").count("\ufffd")
        return _CUT_CHARACTER.sub("", data.decode(codec, "replace")).count("\ufffd") <= own
    return True
