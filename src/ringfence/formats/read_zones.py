"""`read_zones`: zones, with their attributes and CRS, from a file or a data frame."""

import contextlib
import os
from typing import IO, TYPE_CHECKING, Literal, cast

from ringfence.coordinates.crs import CrsLike
from ringfence.errors import InputError, InputWarning, Note, Option, counted, naming, warn_all
from ringfence.formats.dataset import read_file
from ringfence.formats.layers import FieldPicker
from ringfence.formats.paths import display_name, source_name
from ringfence.globe.antimeridian import Way
from ringfence.globe.draw_features import draw_features
from ringfence.shapes.zone_inputs import PolygonsLike, read_features
from ringfence.shapes.zone_map import ZoneMap, zone_map

if TYPE_CHECKING:
    from ringfence.shapes.zones import Zones

Geographic = bool | Literal["declared"] | None
ZonesSource = str | os.PathLike[str] | IO[bytes] | IO[str] | PolygonsLike

# What the readers, which points share, call their options, and what `read_zones` calls them.
_AS_IN_JOBS = {"encoding": "zones_encoding", "points_layer": "layer"}
_KEYWORDS = {"zones_crs": "crs", "zones_encoding": "encoding"}


def read_zones(
    path: ZonesSource,
    *,
    layer: str | None = None,
    crs: CrsLike | None = None,
    encoding: str | None = None,
    radius: float | str | None = None,
    geographic: Geographic = None,
    antimeridian: Way = None,
) -> "Zones":
    """Read zones from a file or a data frame. Feature `i` becomes zone `i`, even if it is empty.

    Parameters
    ----------
    path
        GeoJSON, TopoJSON, Shapefile, GeoPackage, KML, GeoParquet, a Tiled map and others. Or a
        table with a column of WKT or WKB: CSV, Excel, Parquet, or any data frame. A file is a path,
        a URL or an open file. It may be compressed or zipped, and a glob gives the zones of all its
        files.
    layer
        Which layer, where several could be meant. Or a KML folder, or a workbook's sheet. A layer
        with no polygons gives its lines, or else its points.
    crs
        The CRS of the coordinates, in place of any that is declared.
    encoding
        The encoding of the file's text, in place of any that is declared or guessed.
    radius
        Makes circles of points: the name of a field, or a distance such as "500m". A field named
        `radius` is used without this.
    geographic
        Whether the coordinates are longitude and latitude on a globe. By default they are if they
        fit, unless the CRS is projected. With "declared", they are only if a CRS says so.
    antimeridian
        Whether edges of over 180° of longitude go the "short" or the "long" way round the world.
        By default each is judged, and one that could go either way is refused.

    Raises
    ------
    InputError
        If there is no polygon, line or point at all, or the file is incomplete.

    Examples
    --------
    >>> import pyarrow as pa, ringfence as rf
    >>> parks = pa.table({"name": ["pond"], "wkt": ["SRID=4326;POLYGON ((0 0, 4 0, 0 4, 0 0))"]})
    >>> zones = rf.read_zones(parks)
    >>> zones.lookup(1, 1), zones.attributes.column_names
    (0, ['name'])
    """
    from ringfence.shapes.zones import Zones  # A job has no use for the public classes.

    try:
        zones, notes = read_zone_map(
            path,
            layer=layer,
            crs=crs,
            encoding=encoding,
            radius=radius,
            geographic=geographic,
            antimeridian=antimeridian,
        )
    except InputError as error:
        error.rename(**_KEYWORDS)
        raise
    warn_all([note.rename(**_KEYWORDS) for note in notes], stacklevel=2)
    return Zones(zones)


def read_zone_map(
    source: ZonesSource,
    *,
    layer: str | None,
    crs: CrsLike | None,
    encoding: str | None,
    radius: float | str | None,
    geographic: Geographic,
    antimeridian: Way,
    planar_points: bool = False,
    pick: FieldPicker | None = None,
) -> tuple[ZoneMap, list[InputWarning]]:
    """Zones from a path or an object, and what to tell the user, in the options of the jobs.

    `planar_points` says that the points have no CRS, and so neither do circles that declare none.
    The zones may lack the fields that `pick` leaves out.
    """
    circles, stated = radius is not None, None if geographic == "declared" else geographic
    if (zones := zone_map(source)) is not None:
        if circles:
            raise InputError(Option("radius"), " needs points, in a file or a data frame")
        zones = zones.with_options(crs=crs, geographic=stated, antimeridian=antimeridian)
        return zones.as_declared() if geographic == "declared" else zones.assuming_degrees(), []
    try:
        if (path := source_name(source)) is not None:
            name = display_name(path)
            features, is_wgs84 = read_file(
                path, layer=layer, crs=crs, encoding=encoding, circles=circles, pick=pick
            )
        else:
            features = read_features(cast(PolygonsLike, source), crs=crs)
            name, is_wgs84 = None, True
    except InputError as error:
        error.rename(**_AS_IN_JOBS)
        raise
    if features.is_planar and crs is None and geographic is not True:
        geographic = stated = False
    with naming(name) if name else contextlib.nullcontext():
        on_globe = False if planar_points and crs is None and features.crs is None else geographic
        features, antimeridian = draw_features(
            features, crs=crs, radius=radius, geographic=on_globe, antimeridian=antimeridian
        )
        if not len(features.outlines.vertices) and (name or features.outlines.zone_count):
            raise InputError("it has no polygons, lines or points")
        zones = ZoneMap.of_features(features, geographic=stated, antimeridian=antimeridian)
        if geographic != "declared":
            zones = zones.assuming_degrees()
    guessed = zones.geographic and features.crs is None and not is_wgs84
    notes = _notes(zones, name or "The map", guessed_crs=guessed)
    return zones, [*(note.rename(**_AS_IN_JOBS) for note in features.notes), *notes]


def _notes(zones: ZoneMap, name: str, *, guessed_crs: bool) -> list[InputWarning]:
    notes: list[InputWarning] = []
    if guessed_crs:
        guess = f"{name} declares no CRS, and was taken for WGS 84. For another, give "
        notes.append(Note(guess, Option("zones_crs"), "."))
    if zones.non_polygons:
        count = counted(zones.non_polygons, "feature")
        kind = ("point", "line", "polygon")[zones.dimension]
        notes.append(
            Note(f"{name} has {count} with no {kind}, which keep their numbers and cover nothing.")
        )
    return notes
