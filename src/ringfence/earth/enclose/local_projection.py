"""Rectangles and circles on the globe.

Each is fitted on an azimuthal equidistant map about its own centre, where distances from that
centre are true. It is fitted to the group's whole hull, not only to the corners, so that it holds
the points that streaming has already let go.
"""

import numpy as np

from ringfence.earth.antimeridian.cut import WORLD
from ringfence.earth.ellipsoid import (
    Ellipsoid,
    laid_flat,
    ring_areas,
    short_way_lengths,
    to_degrees,
    unit_vectors,
    zone_areas,
)
from ringfence.earth.enclose.seam_hulls import hull_rings
from ringfence.geometry.core.arrays import FloatArray, IntArray, ObjectArray
from ringfence.geometry.core.ragged import Rings, offsets, owners, to_shapely
from ringfence.geometry.hull.enclosing import Circle, Rectangle, min_circle, min_rectangle
from ringfence.geometry.inputs.geometries import outlines_from_shapely
from ringfence.geometry.shapes.polygon import Polygon

# How far a straight edge may be from the curve it stands for, as a share of the group's radius.
_FIDELITY = 2e-5
_LEAST_TOLERANCE = 1e-6  # Metres: far above the rounding of a longitude.
# Radians from the centre. The map tears at the antipode, and a shape past the equator of its own
# map may be the larger side of its outline.
_ANTIPODE, _HEMISPHERE = 3.12, 1.552
_GROUPS_AT_ONCE = 2048  # Each has hundreds of vertices for a while.
_CORNER_SIGNS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


class _LocalMaps:
    """One map for each group, in metres east and north of its centre."""

    def __init__(self, centres: FloatArray, body: Ellipsoid) -> None:
        self.centres, self.body = centres, body
        self._geodesics = body.geodesics()

    def project(self, rings: Rings) -> Rings:
        centres = self.centres[owners(rings.starts)]
        bearings, _, distances = self._geodesics.inv(*centres.T, *rings.vertices.T)
        directions = np.column_stack([np.sin(np.radians(bearings)), np.cos(np.radians(bearings))])
        return Rings(directions * distances[:, None], rings.starts)

    def unproject(self, points: FloatArray, groups: IntArray) -> FloatArray:
        bearings, distances = np.degrees(np.arctan2(*points.T)), np.hypot(*points.T)
        places = self._geodesics.fwd(*self.centres[groups].T, bearings, distances)
        return np.column_stack(places[:2])


def fit_on_globe(
    hulls: Rings, points: FloatArray, codes: IntArray, body: Ellipsoid, *, circle: bool
) -> tuple[ObjectArray, FloatArray, FloatArray]:
    """The geometry, area and perimeter of a circle or rectangle round each hull and its points."""
    members = Rings(points[np.argsort(codes, kind="stable")], offsets(np.bincount(codes)))
    groups = np.arange(len(hulls.sizes))
    batches = np.split(groups, groups[_GROUPS_AT_ONCE::_GROUPS_AT_ONCE])
    results = [
        _fit_batch(hulls.take(batch), members.take(batch), body, circle) for batch in batches
    ]
    geometries, areas, perimeters = map(np.concatenate, zip(*results, strict=True))
    return geometries, areas, perimeters


def _fit_batch(
    hulls: Rings, members: Rings, body: Ellipsoid, circle: bool
) -> tuple[ObjectArray, FloatArray, FloatArray]:
    import shapely

    maps = _LocalMaps(_mean_places(hulls), body)
    tolerances = np.maximum(_FIDELITY * _reach(maps.project(hulls)), _LEAST_TOLERANCE)
    borders = _densified(hulls.closed(), tolerances / body.radius)
    rough = np.array([shape.center for shape in _fit(maps.project(borders), circle)])
    maps = _LocalMaps(maps.unproject(rough, np.arange(len(rough))), body)
    shapes = _fit(maps.project(borders), circle)

    margins = 3 * tolerances
    while True:
        geometries, perimeters = _outlined(shapes, margins, maps, tolerances)
        written = outlines_from_shapely(geometries)
        short = [
            not Polygon.from_outlines(written.zone(group)).covers(points).all()
            for group, points in enumerate(members.each())
        ]
        if not any(short):
            break
        margins[short] *= 4

    lone = hulls.sizes == 1
    geometries[lone] = shapely.points(members.vertices[members.starts[:-1][lone]])
    areas = zone_areas(written, ring_areas(Rings.of(written), body))
    return geometries, np.where(lone, 0, areas), np.where(lone, 0, perimeters)


def _densified(rings: Rings, tolerances: FloatArray) -> Rings:
    """With edges so short that each bows by less than its ring's tolerance, in radians."""
    east, north = np.radians(rings.steps()).T
    start = np.radians(rings.vertices[:, 1])
    widest = np.cos(np.clip(0, np.minimum(start, start + north), np.maximum(start, start + north)))
    # An edge bows by an eighth of its second derivative. Twice that leaves room for the map's own.
    bows = (widest * east**2 + 2 * np.abs(east * north) + north**2) / 4
    return rings.cut_into(np.sqrt(bows / tolerances[owners(rings.starts)]))


def _mean_places(rings: Rings) -> FloatArray:
    x, y, z = (np.bincount(owners(rings.starts), axis) for axis in unit_vectors(*rings.vertices.T))
    return np.degrees(np.column_stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]))


def _reach(rings: Rings) -> FloatArray:
    """How far each ring goes from the centre of its map."""
    return rings.extent(np.hypot(*rings.vertices.T))[1]


def _fit(borders: Rings, circle: bool) -> list[Circle | Rectangle]:
    fit = min_circle if circle else min_rectangle
    hulls = hull_rings(borders.vertices, owners(borders.starts))
    return [fit(corners, None) for corners in hulls.each()]


def _grown(shape: Circle | Rectangle, margin: float) -> FloatArray:
    if isinstance(shape, Circle):
        return Circle(shape.center, shape.radius + margin).outline()
    cosine, sine = np.cos(np.radians(shape.angle)), np.sin(np.radians(shape.angle))
    halves = _CORNER_SIGNS * (shape.length / 2 + margin, shape.width / 2 + margin)
    return shape.center + halves @ np.array([[cosine, sine], [-sine, cosine]])


def _outlined(
    shapes: list[Circle | Rectangle], margins: FloatArray, maps: _LocalMaps, tolerances: FloatArray
) -> tuple[ObjectArray, FloatArray]:
    """The grown shapes in longitude and latitude, cut at 180°, and their perimeters."""
    import shapely

    corners = np.array(list(map(_grown, shapes, margins)))
    rings = Rings(corners.reshape(-1, 2), np.arange(len(corners) + 1) * corners.shape[1]).closed()
    reach = _reach(rings) / maps.body.radius
    torn = reach > _ANTIPODE
    degrees = to_degrees(rings, maps.unproject, np.where(torn, np.inf, tolerances), maps.body)
    geometries = to_shapely(laid_flat(degrees, rings.as_zones()))
    world = shapely.box(*WORLD)
    geometries[torn] = world
    for group in np.flatnonzero(reach > _HEMISPHERE):
        if not Polygon.from_geometry(geometries[group]).covers(maps.centres[group]):
            geometries[group] = shapely.difference(world, geometries[group])
    single = (shapely.get_type_id(geometries) == shapely.GeometryType.MULTIPOLYGON) & (
        shapely.get_num_geometries(geometries) == 1
    )
    geometries[single] = shapely.get_geometry(geometries[single], 0)
    return shapely.orient_polygons(geometries), np.where(
        torn, 0, short_way_lengths(degrees, maps.body)
    )
