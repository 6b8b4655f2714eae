"""The forms in which users give many polygons."""

import operator
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

from ringfence.errors import InputError
from ringfence.geometry.core.outlines import Outlines, check_limits, join_outlines
from ringfence.geometry.inputs.geometries import (
    is_geometry,
    is_shapely,
    outlines_from_geometry,
    outlines_from_shapely,
)
from ringfence.geometry.inputs.points import Plane
from ringfence.geometry.shapes.base import Shape
from ringfence.geometry.shapes.polygon import Polygon
from ringfence.geometry.shapes.region import Region

#: Many polygons: a sequence of them, a FeatureCollection, a GeoDataFrame or a GeoSeries.
PolygonsLike: TypeAlias = Iterable[Any]


class ZoneInputs(NamedTuple):
    """Outlines, the plane that they agree on, and the fields and CRS that came with them."""

    outlines: Outlines
    plane: Plane = None
    attributes: Any = None
    crs: Any = None


def read_zone_inputs(polygons: PolygonsLike, plane: Plane) -> ZoneInputs:
    """Read any form that `Zones` takes, other than `Zones` itself."""
    if is_frame(polygons):
        outlines, attributes = read_frame(polygons)
        return ZoneInputs(outlines, plane, attributes, getattr(polygons, "crs", None))
    return ZoneInputs(*read_polygons(polygons, plane))


def is_frame(polygons: Any) -> bool:
    return hasattr(polygons, "geometry") and hasattr(polygons, "crs")


def read_frame(frame: Any) -> tuple[Outlines, Any]:
    """A GeoDataFrame's or GeoSeries' outlines, and its other columns as an Arrow table."""
    import pyarrow as pa

    outlines = outlines_from_shapely(frame.geometry.to_numpy())
    if len(frame) and not len(outlines.vertices):
        raise InputError("the frame's geometry holds no polygons")
    if not hasattr(frame, "columns"):
        return outlines, None
    fields = frame.loc[:, [str(dtype) != "geometry" for dtype in frame.dtypes]]
    columns = []
    for _, column in fields.items():
        try:
            columns.append(pa.array(column, from_pandas=True))
        except (pa.ArrowInvalid, pa.ArrowTypeError):  # Mixed values have no type but text.
            columns.append(pa.array(column.astype("string"), from_pandas=True))
    return outlines, pa.table(columns, names=list(map(str, fields.columns))) if columns else None


def read_polygons(polygons: Any, plane: Plane) -> tuple[Outlines, Plane]:
    """The outlines of `Zones` or of a sequence of polygons, and the plane that they agree on."""
    if isinstance(polygons, Shape) and not isinstance(polygons, Region):
        return polygons.drawn, plane or polygons.plane
    if is_frame(polygons):
        polygons = polygons.geometry.to_numpy()
    if isinstance(polygons, Mapping) and polygons.get("type") == "FeatureCollection":
        polygons = polygons.get("features")
    if is_geometry(polygons) or not isinstance(polygons, Iterable):
        raise InputError(
            f"expected a sequence of polygons, not one {type(polygons).__name__}: "
            "put it in a list, or use read_zones for a file"
        )
    check_limits(zones=operator.length_hint(polygons))
    polygons = list(polygons)
    if polygons and all(zone is None or is_shapely(zone) for zone in polygons):
        outlines = outlines_from_shapely(polygons)
        for number in (outlines.zone_starts[1:] == outlines.zone_starts[:-1]).nonzero()[0]:
            _read_zone(polygons[number], number, plane)  # Refuses a point or a line.
        return outlines, plane
    plane = common_plane([zone for zone in polygons if isinstance(zone, Region)], plane)
    return join_outlines([_read_zone(zone, at, plane) for at, zone in enumerate(polygons)]), plane


def are_polygons(zones: Any) -> bool:
    """Whether this is a list of our own polygons, which are immutable and need no reading."""
    return isinstance(zones, list | tuple) and set(map(type, zones)) == {Polygon}


def common_plane(regions: Iterable[Region], plane: Plane) -> Plane:
    planes = {plane, *map(operator.attrgetter("_plane"), regions)} - {None}
    if len(planes) > 1:
        raise InputError('zones cannot mix plane="xy" and plane="xz"')
    return next(iter(planes), None)


def _read_zone(zone: Any, number: int, plane: Plane) -> Outlines:
    if isinstance(zone, Region):
        return zone.outlines
    try:
        if is_geometry(zone):
            return outlines_from_geometry(zone)
        return Polygon(zone, plane=plane).outlines
    except InputError as error:
        raise error.at(f"zone {number}") from None
