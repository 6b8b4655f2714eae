"""Shapes in zones: the pairs that touch, and how much they share.

Both sides are taken as they are `drawn`, so on a geographic map an edge that crosses 180° is cut
there at a rounded point.
"""

import numpy as np

from ringfence.cells.geometry.geometries import outlines_of_any
from ringfence.coordinates.crs import CrsLike, same_crs
from ringfence.coordinates.points import Plane, plain_point, read_points
from ringfence.core.arrays import FloatArray, IntArray, frozen
from ringfence.core.lazy import delaying_fork, lazy_property
from ringfence.core.lines import AREA, LINE, point_outlines, zone_dimensions
from ringfence.core.outlines import Outlines
from ringfence.core.ragged import Rings, owners, take_zones
from ringfence.errors import InputError, warn_all
from ringfence.globe.draw_features import draw_features
from ringfence.globe.ellipsoid import ellipsoid_of, ground_areas, ground_lengths
from ringfence.kernels.boundary.touching_pairs import CONTAINS, MEETS, WITHIN
from ringfence.kernels.measure.rings import all_within
from ringfence.plane.areas import perimeters, shoelace
from ringfence.plane.intersections import (
    Operand,
    PerZone,
    Side,
    TouchingPairs,
    among,
    convex_areas,
    edges_as_zones,
    geos_shapes,
    shared_areas,
    shared_lengths,
    totals_by,
    touching_pairs,
)
from ringfence.plane.locate import GrowingIndex
from ringfence.plane.overlay import scaled, untangled, vertex_starts
from ringfence.shapes.enclosing.circle import Circle
from ringfence.shapes.placement import place_points, place_table
from ringfence.shapes.region import Region
from ringfence.shapes.zone_inputs import PolygonsLike, is_one_shape, read_features
from ringfence.shapes.zone_map import ZoneMap, zone_map

# GEOS multiplies three coordinates together. So maps beyond this power of two are scaled, and a
# coordinate that is then still past `_LARGEST` would overflow.
_MODERATE_EXPONENT, _LARGEST = 100, 2.0**335


class Overlaps:
    """The result of `Zones.overlaps`: the shapes and zones that touch, and how much they share.

    The arrays are read-only, with one entry a pair. Each measure is worked out on first use, and
    is rounded. None is ever NaN or negative, and `share` and `iou` are at most 1.

    Examples
    --------
    >>> import ringfence as rf
    >>> zones = rf.Zones([[(0, 0), (4, 0), (4, 4), (0, 4)], [(4, 0), (8, 0), (8, 4), (4, 4)]])
    >>> found = zones.overlaps([[(1, 0), (5, 0), (5, 2), (1, 2)]])
    >>> found
    <Overlaps: 2 pairs of 1 shapes and 2 zones>
    >>> found.size, found.share
    (array([6., 2.]), array([0.75, 0.25]))
    """

    def __init__(self, shapes: Outlines, zones: ZoneMap, threads: int | None) -> None:
        self._shapes, self._zones, self._threads = shapes, zones, threads
        self._pairs = _find_pairs(shapes, zones, threads)

    @property
    def pairs(self) -> IntArray:
        """Sorted (2, m) numbers of a shape and of a zone that shares a point with it, exactly."""
        return self._pairs.numbers

    @property
    def size(self) -> FloatArray:
        """The area that the two share, the length for a line, or 0 for a point.

        It is in square metres or metres on the ellipsoid if the zones have a CRS.
        """
        return self._size

    @property
    def share(self) -> FloatArray:
        """`size` over that of the whole shape: 1 within the zone, and 0 if they only touch.

        A point has 1, and a shape of several points has the share of them that the zone covers.
        """
        return self._share

    @property
    def iou(self) -> FloatArray:
        """`size` over the area of the two together. 0 if either has no area."""
        return self._iou

    def __len__(self) -> int:
        return self.pairs.shape[1]

    def __repr__(self) -> str:
        sides = f"{self._shapes.zone_count:,} shapes and {len(self._zones):,} zones"
        return f"<Overlaps: {len(self):,} pairs of {sides}>"

    @lazy_property
    def _size(self) -> FloatArray:
        sizes = self._ruler.unscaled(self._shared_areas, 2)
        thin = np.flatnonzero(self._ruler.shape_areas[self.pairs[0]] == 0)
        lines, places = among(self._shapes, self.pairs[0, thin])
        lengths = self._ruler.zone_lengths(lines) * (zone_dimensions(lines) == LINE)
        sizes[thin] = self._ruler.unscaled(lengths[places] * self._share[thin], 1)
        return frozen(sizes)

    @lazy_property
    def _share(self) -> FloatArray:
        """A shape that lies within its zone is not measured."""
        shares, wholes = np.ones(len(self)), self._ruler.shape_areas[self.pairs[0, self._cut]]
        shares[self._cut] = _ratio(self._cut_areas, wholes)
        if len(thin := self._cut[wholes == 0]):
            shares[thin] = self._edge_shares(*self.pairs[:, thin])
        return frozen(shares)

    @lazy_property
    def _iou(self) -> FloatArray:
        shapes = self._ruler.shape_areas[self.pairs[0]]
        zones = self._ruler.zone_areas[self.pairs[1]]
        shared = np.minimum(self._shared_areas, zones)
        return frozen(_ratio(shared, shapes + (zones - shared)))

    @lazy_property
    def _ruler(self) -> "_Ruler":
        return _Ruler(self._shapes, self._zones)

    @lazy_property
    def _shared_areas(self) -> FloatArray:
        areas = self._ruler.shape_areas[self.pairs[0]]
        areas[self._cut] = self._cut_areas
        return areas

    @lazy_property
    def _cut(self) -> IntArray:
        """The pairs whose shape may reach out of its zone."""
        return np.flatnonzero(self._pairs.relations != WITHIN)

    @lazy_property
    def _cut_areas(self) -> FloatArray:
        """For each of those, the area that the two share."""
        ruler, relations = self._ruler, self._pairs.relations[self._cut]
        shapes, zones = self.pairs.take(self._cut, axis=1)
        shared, wholes = np.zeros(len(shapes)), ruler.shape_areas[shapes]
        held, crossed = relations == CONTAINS, (relations == MEETS) & (wholes > 0)
        shared[held] = ruler.zone_areas[zones[held]]
        sides = self._sides(self._shapes, shapes[crossed], zones[crossed])
        shared[crossed] = shared_areas(*sides, ruler.areas, self._threads)
        return np.minimum(shared, wholes)

    def _edge_shares(self, shapes: IntArray, zones: IntArray) -> FloatArray:
        """The share of each of these pairs, whose shapes have no area.

        Each edge is placed alone, so that a stretch that is travelled twice counts twice, and only
        the edges that meet a border are clipped. In a shape of no length every edge counts alike.
        """
        lines, shapes = among(self._shapes, shapes)
        edges, edge_shapes = edges_as_zones(lines)
        weights = self._ruler.zone_lengths(edges)
        is_points = (totals_by(edge_shapes, weights, lines.zone_count) == 0)[edge_shapes]
        weights[is_points] = 1
        (met, met_zones), relations = _find_pairs(edges, self._zones, self._threads)
        covered = weights[met]
        if (cut := (relations != WITHIN) & ~is_points[met]).any():
            sides = self._sides(edges, met[cut], met_zones[cut])
            covered[cut] = shared_lengths(*sides, self._ruler.lengths, self._threads)
        # The edges also meet the zones that their shapes lie within, and those are left out.
        wanted = shapes * len(self._zones) + zones
        found = edge_shapes[met] * len(self._zones) + met_zones
        rows = np.searchsorted(wanted, found).clip(max=len(wanted) - 1)
        shared = totals_by(rows, covered * (wanted[rows] == found), len(wanted))
        return _ratio(shared, totals_by(edge_shapes, weights, lines.zone_count)[shapes])

    def _sides(self, outlines: Outlines, shapes: IntArray, zones: IntArray) -> tuple[Side, Side]:
        """The shapes and zones of some pairs, ready to be clipped."""
        ruler, operand = self._ruler, self._zones.operand
        second = (operand, zones) if ruler.is_moderate else ruler.side(operand.outlines, zones)
        return ruler.side(outlines, shapes), second


class _Ruler:
    """Measures on the zones' surface. A vast or tiny plane is first scaled by a power of two."""

    def __init__(self, shapes: Outlines, zones: ZoneMap) -> None:
        self._zones, self._crs = zones, zones.crs if zones.is_on_globe else None
        sides = np.frexp(np.abs([shapes.bounds(), zones.box]).max(axis=1))[1]
        # The smaller side bounds what the two share, but the larger must stay finite.
        exponent = sides.min() if abs(sides.min()) > _MODERATE_EXPONENT else 0
        self._exponent = 0 if self._crs else int(max(exponent, sides.max() - 1000))
        self.is_moderate = np.abs(sides).max() <= _MODERATE_EXPONENT
        self.shape_areas = self.zone_areas = PerZone(zones.drawn, self._covered, np.float64)
        if shapes is not zones.drawn:
            self.shape_areas = PerZone(shapes, self._covered, np.float64)

    def side(self, outlines: Outlines, numbers: IntArray) -> Side:
        """The zones that are named, `scaled`."""
        named, places = among(outlines, numbers)
        named = self.scaled(named)
        if not all_within(named.vertices.ravel(), _LARGEST):
            raise InputError("a shape and a zone that cross differ too much in size to be measured")
        return Operand(GrowingIndex(named)), places

    def scaled(self, outlines: Outlines) -> Outlines:
        return scaled(outlines, np.array(-self._exponent)) if self._exponent else outlines

    def unscaled(self, sizes: FloatArray, dimension: int) -> FloatArray:
        with np.errstate(over="ignore"):
            return np.ldexp(sizes, dimension * self._exponent)

    def areas(self, simple: Outlines) -> FloatArray:
        """Of zones that are `scaled` and `untangled`."""
        if self._crs is not None:
            return ground_areas(simple, self._crs)
        return shoelace(Rings.of(simple), simple.part_starts[simple.zone_starts])[0]

    def lengths(self, lines: Rings) -> FloatArray:
        """Of lines that are `scaled`."""
        if self._crs is not None:
            return ground_lengths(lines, self._crs)
        return perimeters(lines, np.arange(len(lines.starts)))

    def _covered(self, named: Outlines) -> FloatArray:
        """The area of each zone, however it is drawn."""
        areas, polygons = np.zeros(named.zone_count), np.flatnonzero(zone_dimensions(named) == AREA)
        if named is self._zones.drawn and len(polygons) == len(areas) and not self._exponent:
            return self._zones.areas.values  # The map keeps these.
        if len(polygons):
            areas[polygons] = self.areas(untangled(self.scaled(among(named, polygons)[0]))[0])
        return areas

    def zone_lengths(self, lines: Outlines) -> FloatArray:
        """The length of each zone of lines, whose rings go out and back."""
        lengths = self.lengths(Rings.of(self.scaled(lines)))
        starts = lines.part_starts[lines.zone_starts]
        return totals_by(owners(starts), lengths, lines.zone_count) / 2


def _ratio(parts: FloatArray, wholes: FloatArray) -> FloatArray:
    return np.divide(parts, wholes, out=np.zeros(len(parts)), where=wholes > 0).clip(max=1)


def overlaps_of(shapes: ZoneMap, zones: ZoneMap, threads: int | None = 1) -> Overlaps:
    """Shapes with no CRS are taken to be in that of the zones. Others are moved into it."""
    if shapes.crs is not None and zones.crs is not None and not same_crs(shapes.crs, zones.crs):
        moved = _reprojected(shapes, zones.crs)
        if zones.is_projected and moved.non_polygons > shapes.non_polygons:
            # A shape reaches off the zones' map. In degrees, every place is on it.
            degrees = ellipsoid_of(zones.crs).degrees_crs
            return overlaps_of(shapes, _reprojected(zones, degrees), threads)
        shapes = moved
    if zones.geographic:
        return Overlaps(shapes.with_options(crs=zones.crs).drawn, zones, threads)
    return Overlaps(shapes.stored, zones, threads)


def user_overlaps(other: PolygonsLike | ZoneMap, zones: ZoneMap, threads: int | None) -> Overlaps:
    """`overlaps_of` for shapes as a user gives them. Those with no CRS must fit the zones."""
    if (shapes := zone_map(other)) is None:
        assert not isinstance(other, ZoneMap)
        features, way = draw_features(read_features(other, zones.plane, mixed=True), mixed=True)
        shapes = ZoneMap.of_features(features, geographic=None, antimeridian=way)
        warn_all(features.notes, stacklevel=3)
    _check_planes(shapes.plane, zones.plane)
    if shapes.crs is None:
        place_points(zones, read_points(shapes.stored.vertices), None)
    elif shapes.geographic or zones.crs is not None:
        try:
            notes = place_table(zones, crs=shapes.crs, lonlat=False).notes
        except InputError as error:
            error.rename(points_crs="crs", zones_crs="crs")
            raise
        warn_all(notes, stacklevel=3)
    return overlaps_of(shapes, zones, threads)


def zones_touching(shape: object, zones: ZoneMap) -> IntArray:
    """The zones that share a point with one shape. A circle is tested as a true circle."""
    if not isinstance(shape, Circle):
        return user_overlaps(_one_shape(shape, zones.plane), zones, 1).pairs[1].copy()
    _check_planes(shape.plane, zones.plane)
    (x, y), trees = shape.center, zones.operand.trees
    turns = (0, -360, 360) if zones.geographic else (0,)
    met = [Circle((x + turn, y), shape.radius)._meets_zones(trees, len(zones)) for turn in turns]
    return np.flatnonzero(np.any(met, axis=0))


def iou_of(shape: Region, other: object) -> float:
    """Two convex shapes skip the array work, which takes many times as long as they do."""
    if isinstance(other, Region):
        _check_planes(shape.plane, other.plane)
        first, second = shape._zone_outlines, other._zone_outlines
        if (areas := convex_areas(first, second)) is not None:
            shared = min(areas)
            return shared / (areas[0] + (areas[1] - shared))
    zones = ZoneMap(_one_shape(other, shape.plane).stored)
    return Overlaps(shape._zone_outlines, zones, 1).iou.sum().item()


def _one_shape(shape: object, plane: Plane) -> ZoneMap:
    """A map of one shape of ours, a geometry, a ring or a point."""
    if isinstance(shape, Region):
        return ZoneMap(shape._zone_outlines, plane=shape.plane)
    if point := plain_point(shape, None, plane):
        return ZoneMap(point_outlines(np.array([point], np.float64)))
    if zone_map(shape) is not None or not is_one_shape(shape):
        raise InputError(f"expected one shape, not a {type(shape).__name__}: use Zones.overlaps")
    features = read_features([shape], plane)
    return ZoneMap.of(features.outlines, crs=features.crs)


def _check_planes(first: Plane, second: Plane) -> None:
    if {first, second} == {"xy", "xz"}:
        raise InputError("one side is on the xy plane, and the other on the xz plane")


def _reprojected(shapes: ZoneMap, crs: CrsLike) -> ZoneMap:
    """A shape that has no image becomes empty."""
    with delaying_fork():
        import pyarrow as pa
        import shapely

        from ringfence.globe.reproject import ShapeReprojection

        assert shapes.crs is not None
        wkb = pa.array(shapely.to_wkb(geos_shapes(shapes.drawn)), pa.binary())
        moved = ShapeReprojection(shapes.crs, crs)(wkb)
        outlines = outlines_of_any(shapely.from_wkb(moved.to_numpy(zero_copy_only=False)))
    return ZoneMap.of(outlines, crs=crs, antimeridian="long")  # They are cut at 180° already.


def _find_pairs(shapes: Outlines, zones: ZoneMap, threads: int | None) -> TouchingPairs:
    """On a geographic map, what lies on one side of the map also touches the other side."""
    pairs = touching_pairs(shapes, zones.operand, threads)
    if not zones.geographic:
        return pairs
    for side, end in zip((-180.0, 180.0), shapes.bounds()[::2], strict=True):
        if end / side >= 1:
            at_side = np.flatnonzero(shapes.vertices[:, 0] / side >= 1)
            numbers = np.unique(np.searchsorted(vertex_starts(shapes), at_side, "right") - 1)
            copies = take_zones(shapes, numbers)
            copies = copies._replace(vertices=frozen(copies.vertices - (2 * side, 0)))
            more = touching_pairs(copies, zones.operand, threads).numbers
            pairs = pairs.with_touches(numbers[more[0]], more[1])
    return pairs
