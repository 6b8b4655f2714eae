"""Files that would send GDAL to another source: a server, or any other file on this computer.

GDAL picks a driver by content, whatever the extension, and pyogrio cannot narrow that choice.
"""

import json
import mmap
import re
from pathlib import Path

from ringfence.cells.geometry.geojson import refuse_incomplete
from ringfence.errors import InputError
from ringfence.formats.gdal.integrity import query_sqlite

# How GDAL knows virtual layers, web services, command pipelines and planetary labels.
_SIGNATURES = (
    b"<ogrvrtdatasource",
    b"<ogrwfsdatasource",
    b"wfs_capabilities",
    b"gdal_streamed_alg",
    b"://pds.nasa.gov",
    b"pds_version_id",
    b"lblsize",
)
_MAPINFO_SIGNATURES = (b"create view", b"isseamless")

_VIRTUAL = re.compile(r"\bvirtual\b.*\busing\b|\bogr_datasource_load_layers\b", re.I | re.DOTALL)
_SPATIAL_INDEX = re.compile(
    r'create virtual table (?:"(?:[^"]|"")+"|\w+) using '
    r"(?:rtree\([\w, ]+\)|Virtual(?:SpatialIndex|Elementary|KNN2?)\(\))",
    re.I,
)

# The start of a member named crs that holds an object, in any spelling that GDAL's parser takes.
_CRS_MEMBER = re.compile(
    rb"""["'](?:c|\\u00[46]3)(?:r|\\u00[57]2)(?:s|\\u00[57]3)"""
    rb"""(?:["']\s*(?::\s*(?=[{/])|(?=/))|(?=\\u0000))""",
    re.I,
)
_HAS_MORE = re.compile(rb'"exceededTransferLimit"\s*:\s*true')
_OLD_EPSG_ADDRESS = re.compile(rb"https?://www\.opengis\.net/gml/srs/epsg\.xml#")
_LINKED_SRS = re.compile(
    rb"""srsName(?!\s*=\s*["'](?:(?:EPSG|CRS|urn):|http://www\.opengis\.net/def/crs/|(?=["'])))""",
    re.I,
)


def refuse_pointer(path: Path, head: bytes) -> None:
    """Refuse a file that only says where the data is. `head` is its first kilobytes."""
    if head.startswith(b"SQLite format 3"):
        found = _has_virtual_table(path)
    else:
        signatures = _SIGNATURES + (_MAPINFO_SIGNATURES if path.suffix.lower() == ".tab" else ())
        text = head.partition(b"\0")[0].lower()  # GDAL searches it as a C string.
        found = any(signature in text for signature in signatures)
    if found:
        raise InputError(
            "it refers to another data source, which is never followed: "
            "give the file that holds the data"
        )


def _has_virtual_table(path: Path) -> bool:
    """Whether the database has one that is not a spatial index."""
    schema = [sql or "" for (sql,) in query_sqlite(path, "SELECT sql FROM sqlite_master")]
    return any(_VIRTUAL.search(sql) and not _SPATIAL_INDEX.fullmatch(sql) for sql in schema)


def check_json(path: Path) -> None:
    """Refuse JSON that has more on a server, or whose `crs`, at any level, is a link."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        refuse_incomplete({"exceededTransferLimit": bool(_HAS_MORE.search(data))})
        linked = any(
            not _is_named(data[member.end() : member.end() + 4096])
            for member in _CRS_MEMBER.finditer(data)
        )
    if linked:
        raise InputError("its crs is a link, which is never followed: remove it or name the CRS")


def _is_named(start: bytes) -> bool:
    try:
        crs, _ = json.JSONDecoder().raw_decode(start.decode(errors="replace"))
    except (ValueError, RecursionError):
        return False
    kinds = [str(value).lower() for key, value in crs.items() if key.lower().startswith("type")]
    return not any(kind.startswith(("link", "url")) for kind in kinds)


def self_contained_gml(data: bytes) -> bytes:
    """GML whose every CRS is a code that GDAL can look up without a server."""
    data = _OLD_EPSG_ADDRESS.sub(b"EPSG:", data)
    if _LINKED_SRS.search(data):
        raise InputError("its srsName is a link, which is never followed: use an EPSG code")
    return data
