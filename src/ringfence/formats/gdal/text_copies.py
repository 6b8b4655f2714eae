"""Text formats in UTF-8, since GDAL reads few other encodings and passes over what it cannot."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from ringfence.errors import InputError, InputWarning
from ringfence.formats.gdal.encodings import choose_encoding, code_page
from ringfence.formats.gdal.integrity import sidecar

_XML_ENCODING = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["']([^"']*)""")
_XML_DECLARATION = re.compile(r"\A\s*(<\?xml[^>]*>)?")
_MIF_CHARSET = re.compile(rb'(?im)^[ \t]*Charset[ \t]+"?(\w+)"?')


class Copies(NamedTuple):
    """The content of each file, by its extension."""

    files: dict[str, bytes]
    notes: tuple[InputWarning, ...] = ()


def xml_in_utf8(path: Path, head: bytes, encoding: str | None) -> Copies | None:
    """None if the file is sound as it is."""
    found = _XML_ENCODING.match(head)
    declared = code_page(found[1]) if found else "utf-8"
    marked: str = json.detect_encoding(head)  # By a byte-order mark, or the NULs of UTF-16.
    if (encoding or declared) == marked == "utf-8" and head.startswith(b"<"):
        return None
    data, notes = path.read_bytes(), list[InputWarning]()
    if (codec := marked) == "utf-8":
        codec, notes = choose_encoding(lambda: [data], encoding, declared)
    try:
        text = _XML_DECLARATION.sub("", data.decode(codec))
    except UnicodeDecodeError as error:
        raise InputError(f"it is cut off or damaged ({error.reason} in {codec})") from error
    return Copies({path.suffix.lower(): text.encode()}, tuple(notes))


def mif_in_utf8(path: Path, encoding: str | None) -> Copies | None:
    """The same for a .mif and its .mid."""
    fields = sidecar(path, ".mid")
    files = {".mif": path.read_bytes()} | ({".mid": fields.read_bytes()} if fields else {})
    if fields is None and re.search(rb"(?im)^\s*Columns\s+[1-9]", files[".mif"]):
        raise InputError("its .mid file is missing, which holds its fields")
    if all(map(bytes.isascii, files.values())):
        # GDAL looks for a .mid only in the letter case of the .mif.
        return None if not fields or path.suffix + fields.suffix == ".mif.mid" else Copies(files)
    codec, notes = choose_encoding(files.values, encoding)
    charset = _MIF_CHARSET.search(files[".mif"])
    if notes and charset and charset[1].lower() not in (b"neutral", b"utf"):
        return None  # GDAL knows MapInfo's names for encodings.
    files[".mif"] = _MIF_CHARSET.sub(b'Charset "Neutral"', files[".mif"], count=1)
    recoded = {
        suffix: data.decode(codec, "replace").removeprefix("\ufeff").encode()
        for suffix, data in files.items()
    }
    return Copies(recoded, tuple(notes))
