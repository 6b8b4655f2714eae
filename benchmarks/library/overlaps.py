"""Shapes in zones beside shapely and OpenCV, and the polygons of labels beside rasterio.

Each side starts from shapes in its own form, and builds its index inside the time.
"""

import cv2
import geopandas
import numpy as np
import shapely

import ringfence as rf
from benchmarks.data import fetch
from benchmarks.timing import agree, heading, race, row
from ringfence.shapes.zone_map import ZoneMap

PLOTS, BOXES, LABELS, SIDE = 200_000, 5_000, 3_000, 2_000


def _unindexed(zones, crs=None):
    return rf.Zones(ZoneMap.of(zones.outlines, crs=crs))


def _report(work, ours, theirs):
    row(work, ours * 1e3, theirs * 1e3, theirs / ours)


def _plots_in_counties():
    """Turned plots of about 50 to 300 m a side, in random order over the counties' box."""
    counties, rng = rf.read_zones(fetch("counties.gpkg")), np.random.default_rng(0)
    centres = rng.uniform(counties.bounds[:2], counties.bounds[2:], (4 * PLOTS, 2))
    centres = centres[counties.lookup(centres) >= 0][:PLOTS]
    sizes, angles = rng.uniform(0.0005, 0.003, (PLOTS, 2)), rng.uniform(0, 90, PLOTS)
    boxes = rf.Rectangles.from_centers(centres, sizes, angles)
    plots, their_plots = rf.Zones(boxes), shapely.polygons(boxes.corners)
    their_counties = shapely.make_valid([shapely.geometry.shape(county) for county in counties])

    def our_overlaps(crs=None):
        return _unindexed(counties, crs).overlaps(_unindexed(plots, crs), threads=1)

    def their_pairs():  # The query prepares each county.
        return shapely.STRtree(their_plots).query(their_counties, "intersects")[::-1]

    def their_areas():
        rows, zones = their_pairs()
        return shapely.area(shapely.intersection(their_plots[rows], their_counties[zones]))

    (ours, converting, theirs), (pairs, _, other) = race(
        lambda: our_overlaps().pairs,
        lambda: _unindexed(counties).overlaps(their_plots, threads=1).pairs,
        their_pairs,
    )
    order = np.lexsort(other[::-1])
    agree(np.array_equal(pairs, other[:, order]), "pairs")
    _report(f"Pairs of {PLOTS:,} plots and the counties; STRtree", ours, theirs)
    _report("The same, from shapely's plots", converting, theirs)

    (ours, in_metres, theirs), (sizes, _, areas) = race(
        lambda: our_overlaps().size, lambda: our_overlaps("EPSG:4326").size, their_areas
    )
    agree(np.allclose(sizes, areas[order], rtol=1e-6, atol=1e-15), "areas")
    _report("With areas; then shapely.intersection", ours, theirs)
    _report("The same, ours in square metres", in_metres, theirs)

    rows = geopandas.GeoDataFrame(geometry=their_plots, crs="EPSG:4326")
    layer = geopandas.GeoDataFrame(geometry=their_counties, crs="EPSG:4326")
    # With the counties on the left, geopandas prepares them. Ours also measures each pair's share.
    (ours, *theirs), (tagged, joined, _) = race(
        lambda: rf.tag(rows, _unindexed(counties, "EPSG:4326"), overlap="all", threads=1),
        lambda: rows.copy().sjoin(layer.copy()),
        lambda: layer.copy().sjoin(rows.copy()),
    )
    found, expected = (
        set(zip(table.index, table[zone], strict=True))
        for table, zone in ((tagged, "zone_index"), (joined, "index_right"))
    )
    agree(found == expected, "tag")
    _report("`rf.tag` of the plots, with shares; geopandas' `sjoin`, without", ours, min(theirs))


def _turned_boxes():
    """A detector's boxes, ten round each object."""
    rng = np.random.default_rng(0)
    objects = rng.uniform((0, 0, 20, 20, 0), (2000, 2000, 80, 80, 180), (BOXES // 10, 5))
    found = objects.repeat(10, axis=0) + rng.normal(0, (4, 4, 2, 2, 5), (BOXES, 5))
    boxes = rf.Rectangles.from_centers(found[:, :2], found[:, 2:4], found[:, 4])
    pairs, corners = rf.Zones(boxes).overlaps(boxes).pairs, list(boxes.corners.astype(np.float32))

    def their_ious(firsts, seconds):
        both = zip(firsts.tolist(), seconds.tolist(), strict=True)
        shared = np.array([cv2.intersectConvexConvex(corners[a], corners[b])[0] for a, b in both])
        return shared / (boxes.areas[firsts] + boxes.areas[seconds] - shared)

    def their_search():  # Clipping all whose bounds meet is quicker than testing them first.
        shapes = shapely.polygons(boxes.corners)
        return their_ious(*shapely.STRtree(shapes).query(shapes))

    (ours, searching, given), (ious, every, other) = race(
        lambda: rf.Zones(boxes).overlaps(boxes, threads=1).iou,
        their_search,
        lambda: their_ious(*pairs),
    )
    agree((np.abs(ious - other) > 1e-3).mean() < 0.01, "IoU")
    agree(np.isclose(ious.sum(), every.sum(), rtol=0.01), "IoU of all the pairs")
    _report(f"IoU of {BOXES:,} turned boxes; STRtree, then OpenCV", ours, searching)
    _report(f"The same, with OpenCV given the {len(ious):,} pairs that touch", ours, given)


def _labels():
    from rasterio import features

    rng = np.random.default_rng(0)
    cells = shapely.voronoi_polygons(shapely.multipoints(rng.random((LABELS, 2)) * SIDE))
    image = rf.Zones(shapely.get_parts(cells)).rasterize((SIDE, SIDE), dtype=np.int32) + 1
    (ours, theirs), (zones, shapes) = race(
        lambda: rf.label_polygons(image), lambda: list(features.shapes(image))
    )
    areas = shapely.area([shapely.geometry.shape(shape) for shape, _ in shapes])
    by_label = np.bincount([int(label) for _, label in shapes], areas)
    agree(np.array_equal(zones.areas, by_label[by_label > 0]), "labels")
    _report(f"Polygons of {len(zones):,} labels in {SIDE:,} by {SIDE:,}; rasterio", ours, theirs)


def overlaps(_count):
    heading("Shapes in zones, one thread", "Work and peer", "Ours ms", "Peer ms", "Ratio")
    _plots_in_counties()
    _turned_boxes()
    _labels()
