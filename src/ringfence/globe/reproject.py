"""Geometry in another CRS. Edges gain the vertices that keep them where they were on the ground."""

import numpy as np
import pyarrow as pa
import shapely

from ringfence.cells.geometry.geometries import outlines_of_any
from ringfence.cells.geometry.geometry_column import decode_points, to_shapes
from ringfence.cells.geometry.wkb import are_plain_points, encode_points
from ringfence.coordinates.crs import CrsLike, Reprojection, in_degrees, parse_crs
from ringfence.core.arrays import BoolArray, FloatArray, ObjectArray
from ringfence.core.lines import shapes_of
from ringfence.core.ragged import Rings, owners
from ringfence.globe.antimeridian import cut, wrap

TOLERANCE = 0.1  # Metres on the new map.
_LONG_EDGE_TOLERANCE = 1e-7  # Of an edge's length, where that is more. It bounds the vertices.
_MOST_HALVINGS = 40  # An edge that is not true by then leaps across the map.
_SEAM = 1e-8  # Degrees left out on each side of a map's seam, so that each piece keeps its side.
_POLE = 1e-6  # Degrees left out round a pole, which Mercator puts at infinity.
_CENTRAL_MERIDIANS = ("8802", "8812", "8822", "8833")  # EPSG's codes for that parameter.

_LINES = (shapely.GeometryType.LINESTRING, shapely.GeometryType.MULTILINESTRING)
_POLYGONS = (shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON)


class ShapeReprojection:
    """Takes WKB from one CRS to another. A geometry with no image becomes null."""

    def __init__(self, source: CrsLike, target: CrsLike) -> None:
        self._source, self._target = parse_crs(source), parse_crs(target)
        self._move = Reprojection(source, target)
        self._same = self._source.equals(self._target, ignore_axis_order=True)
        self._from_degrees, self._to_degrees = in_degrees(source), in_degrees(target)
        metres = self._target.axis_info[0].unit_conversion_factor
        if self._target.is_geographic:
            metres *= self._target.ellipsoid.semi_major_metre  # type: ignore[union-attr]
        self._tolerance = TOLERANCE / metres
        self.warnings = self._move.warnings

    def __call__(self, wkb: pa.Array) -> pa.Array:
        if are_plain_points(wkb):
            return encode_points(*self._move(*decode_points(pa.chunked_array([wkb]))))
        shapes = to_shapes(wkb)
        shapes = shapely.orient_polygons(shapes if self._same else self._shapes(shapes))
        return pa.array(shapely.to_wkb(shapes, flavor="iso"), pa.binary())

    def _shapes(self, shapes: ObjectArray, *, split: bool = True) -> ObjectArray:
        kinds = np.where(shapely.is_empty(shapes), -1, shapely.get_type_id(shapes))
        moved, others = shapes.copy(), ~np.isin(kinds, (-1, *_LINES, *_POLYGONS))
        moved[others] = self._vertices(shapes[others])
        for family in _LINES, _POLYGONS:
            if len(rows := np.flatnonzero(np.isin(kinds, family))):
                moved[rows], torn = self._edges(shapes[rows])
                if split and torn.any():
                    moved[rows[torn]] = self._split_at_seam(shapes[rows[torn]])
        one_part = shapely.get_num_geometries(moved) == 1
        single = one_part & np.isin(kinds, (_LINES[0], _POLYGONS[0]))
        moved[single] = shapely.get_geometry(moved[single], 0)
        return moved

    def _vertices(self, shapes: ObjectArray) -> ObjectArray:
        """Shapes with only their vertices moved, and their heights kept."""
        vertices, rows = shapely.get_coordinates(shapes, include_z=True, return_index=True)
        vertices[:, :2] = self._image(vertices[:, :2])
        lost = np.isnan(vertices[:, 0])
        vertices[lost] = 0
        moved = shapely.set_coordinates(shapes.copy(), vertices)
        moved[rows[lost]] = None
        return moved

    def _edges(self, shapes: ObjectArray) -> tuple[ObjectArray, BoolArray]:
        """Lines or polygons, and which of them the new map tears apart. Those are None."""
        kind, vertices, (starts, *nesting) = shapely.to_ragged_array(shapes, include_z=False)
        chains, leaps = self._densified(Rings(vertices, starts.astype(np.int64)))
        rows = owners(chains.starts)
        for level in nesting:
            rows = owners(level)[rows]
        lost = np.isnan(chains.vertices[:, 0])
        crossing = np.unique(rows[np.abs(chains.steps()[:, 0]) > 180])
        chains.vertices[lost] = 0
        moved = shapely.from_ragged_array(kind, chains.vertices, (chains.starts, *nesting))
        moved[rows[lost | leaps]] = None
        crossing = crossing[shapely.is_geometry(moved[crossing])]
        if self._to_degrees and len(crossing):
            moved[crossing] = _cut(moved[crossing])
        torn = np.isin(np.arange(len(shapes)), np.setdiff1d(rows[leaps], rows[lost]))
        return moved if kind in _LINES else _made_valid(moved), torn

    def _densified(self, chains: Rings) -> tuple[Rings, BoolArray]:
        """The chains' images, with edges halved until they are true, and where one never is."""
        if self._from_degrees:  # An edge across the whole map may end where it began.
            chains = chains.subdivided(90)
        (vertices, starts), edges = chains, np.flatnonzero(chains.edge_starts())
        images = self._image(vertices)
        lengths = np.hypot(*self._offsets(images[edges], images[edges + 1]).T)
        allowed = np.maximum(self._tolerance, _LONG_EDGE_TOLERANCE * lengths)
        for _ in range(_MOST_HALVINGS):
            first, second = vertices[edges], vertices[edges + 1]
            # An edge may bow both ways, and be true at its middle alone. The sums are symmetric,
            # so that neighbours cut a shared edge at the same points.
            probes = np.stack([(first * (4 - at) + second * at) / 4 for at in (1, 2, 3)])
            seen = self._image(probes.reshape(-1, 2)).reshape(probes.shape)
            bowed = self._is_bowed(images[edges], images[edges + 1], seen, allowed)
            edges, allowed = edges[bowed], allowed[bowed].repeat(2)
            if not len(edges):
                break
            vertices = np.insert(vertices, edges + 1, probes[1, bowed], axis=0)
            images = np.insert(images, edges + 1, seen[1, bowed], axis=0)
            starts = starts + np.searchsorted(edges, starts)
            edges = ((edges + np.arange(len(edges)))[:, None] + [0, 1]).ravel()
        leaps = np.zeros(len(images), bool)
        leaps[edges] = True
        return Rings(images, starts), leaps

    def _is_bowed(
        self, first: FloatArray, second: FloatArray, probes: FloatArray, allowed: FloatArray
    ) -> BoolArray:
        chord, reach = self._offsets(first, second), self._offsets(first, probes)
        length = np.hypot(*chord.T)
        aside = np.abs(chord[:, 0] * reach[..., 1] - chord[:, 1] * reach[..., 0])
        # Across a leap, the middle's image is at one end, however short the edge.
        lopsided = np.hypot(*(reach[1] - chord / 2).T) > length / 4 + allowed
        lost = np.isnan(probes[1, :, 0]) & ~np.isnan(length)
        return (aside > allowed * length / 2).any(axis=0) | lopsided | lost

    def _offsets(self, start: FloatArray, end: FloatArray) -> FloatArray:
        """In degrees, they go the short way round, and shrink as the meridians draw together."""
        offsets = end - start
        if self._to_degrees:
            offsets[..., 0] -= 360 * np.round(offsets[..., 0] / 360)
            offsets[..., 0] *= np.cos(np.radians(start[:, 1]))
        return offsets

    def _image(self, vertices: FloatArray) -> FloatArray:
        images = np.column_stack(self._move(*vertices.T))
        west = np.flatnonzero((vertices[:, 0] == -180) & self._from_degrees)
        if len(west):  # Where the new map has no seam at 180°, halves that were cut there rejoin.
            twins = np.column_stack(self._move(-vertices[west, 0], vertices[west, 1]))
            near = np.hypot(*(twins - images[west]).T) < self._tolerance
            images[west] = np.where(near[:, None], twins, images[west])
        return images

    def _split_at_seam(self, shapes: ObjectArray) -> ObjectArray:
        """By way of longitude and latitude, where the meridian opposite the centre is straight."""
        globe, projection = self._target.geodetic_crs, self._target.to_2d().coordinate_operation
        assert globe is not None
        centres = [
            np.degrees(float(each.value) * each.unit_conversion_factor)
            for each in (projection.params if projection else [])
            if each.code in _CENTRAL_MERIDIANS
        ]
        seams = (centres[0] if centres else 0) + np.array([-180, 180])
        gaps = shapely.multipolygons(shapely.box(seams - _SEAM, -91, seams + _SEAM, 91))
        caps = shapely.box(-181, [-91, 90 - _POLE], 181, [_POLE - 90, 91])
        on_globe = ShapeReprojection(self._source, globe)._shapes(shapes, split=False)
        pieces = shapely.difference(on_globe, shapely.union_all([gaps, *caps]))
        return ShapeReprojection(globe, self._target)._shapes(pieces, split=False)


def _cut(shapes: ObjectArray) -> ObjectArray:
    """Lines or polygons that cross 180°, in pieces on either side of it."""
    return shapes_of(cut(wrap(outlines_of_any(shapes), "short", frames=False)))


def _made_valid(polygons: ObjectArray) -> ObjectArray:
    """Parts that now touch are joined, and sides that now coincide, as at a pole, are removed."""
    invalid = ~shapely.is_valid(polygons)
    polygons[invalid] = shapely.make_valid(
        polygons[invalid], method="structure", keep_collapsed=False
    )
    return polygons
