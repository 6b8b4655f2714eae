"""Force each of the engine's paths, which a user's call chooses between by size."""

from unittest import mock

import numpy as np

import ringfence as rf
from ringfence.kernels.locate import convex_sign_test, grid_query, ray_crossing
from ringfence.plane import cell_grid, rtree
from ringfence.plane.locate import PolygonIndex
from tests.reference import trigger as reference_trigger

# From one cell that holds everything, through deep splits, to a fine top grid.
PLANS = [
    cell_grid.Plan(0, 10**9),
    cell_grid.Plan(1, 1),
    cell_grid.Plan(16, 2),
    cell_grid.Plan(1024, 4),
]


def polygon_of(parts):
    return rf.Polygon.from_geometry({"type": "MultiPolygon", "coordinates": parts})


def columns(points):
    return np.array(points, np.float64).reshape(-1, 2).T


def cells_of(outlines, plan):
    """The finest of the plans is built in several bands, as a large map is."""
    with mock.patch.object(cell_grid, "EDGES_A_BAND", 64 if plan == PLANS[-1] else 1 << 15):
        return cell_grid.build(rtree.part_tree_of(outlines), plan)


def fix_index(zones, plan):
    """Have every query use the cells of this plan, or with None the R-trees."""
    index = zones._map.index
    index._built, index._good_until = plan and cells_of(zones.outlines, plan), np.inf
    index._single_calls = -np.inf


def cast_rays(polygon, points):
    out = np.empty(len(points), np.int8)
    ray_crossing.cast_many(*polygon.outlines[:3], (-1, 0, 1), *columns(points), out)
    return out


def locations(polygon, points):
    """The locations of the points by every path that applies, keyed by the path's name."""
    x, y = columns(points)
    pairs = list(zip(x.tolist(), y.tolist(), strict=True))

    def run(kernel, *arguments):
        """Each point goes through the vector code, in each layout that has a reader of its own."""
        rows = np.resize(np.column_stack([x, y]), (len(x) and len(x) + 33, 2))
        out = np.empty((3, len(rows)), np.int8)
        for at, layout in enumerate([rows.T, rows.T.copy(), np.hstack([rows, rows]).T[:2]]):
            kernel(*arguments, (-1, 0, 1), *layout, out[at])
        assert (out == np.resize(out[0, : len(x)], len(rows))).all()
        return out[0, : len(x)].tolist()

    found = {
        "public": polygon.locate(x, y).tolist(),
        "public, one point": [int(polygon.locate(*pair)) for pair in pairs],
        "direct": run(ray_crossing.cast_many, *polygon.outlines[:3]),
    }
    trees = rtree.part_tree_of(polygon.outlines)
    found["R-trees"] = rtree.search_part_tree(trees, x, y)[1].tolist()
    with mock.patch.object(rtree, "SORTED_POINTS", 1):
        found["R-trees, sorted"] = rtree.search_part_tree(trees, x, y)[1].tolist()
    if polygon.is_convex and len(polygon.outlines.vertices) <= convex_sign_test.MAX_SIDES:
        found["convex"] = run(
            convex_sign_test.locate_convex, PolygonIndex(polygon.outlines).convex_ring
        )
    for plan in PLANS:
        cells = cells_of(polygon.outlines, plan).arrays
        found[f"{plan}"] = run(grid_query.locate_many, *cells)
        found[f"{plan}, one point"] = [grid_query.locate_one(*cells, *pair) for pair in pairs]
    return found


def check_locations(polygon, points, expected):
    for path, found in locations(polygon, points).items():
        assert found == expected, path


def check_zones(polygons, points, covering):
    """Compare every query, on every plan, with the lists of zones that cover each point."""
    x, y = columns(points)
    first = [zones[0] if zones else -1 for zones in covering]
    pairs = [[point, zone] for point, zones in enumerate(covering) for zone in zones]
    for plan in ["default", None, *PLANS]:
        zones = rf.Zones(polygons)
        if plan != "default":
            fix_index(zones, plan)
        assert zones.lookup(x, y).tolist() == first, plan
        assert list(map(zones.lookup, x.tolist(), y.tolist())) == first, plan
        assert zones.match(x, y)[1].tolist() == list(map(len, covering)), plan
        assert zones.join(x, y).T.tolist() == pairs, plan
        assert zones.count(x, y, overlap="first").tolist() == [
            first.count(z) for z in range(len(zones))
        ], plan


def check_hull(points, expected):
    """Compare the single, grouped and filtered hulls with the expected indices."""
    rows = columns(points).T
    assert rf.convex_hull(rows).indices.tolist() == expected
    if not len(rows):
        return
    assert rf.convex_hulls(rows, groups=np.zeros(len(rows), int))[0].indices.tolist() == expected
    # Repeats change no answer, and make the input long enough for the filter, and then for buckets.
    for size in 40, 2000:
        many = np.tile(rows, (size // len(rows) + 1, 1))
        assert rf.convex_hull(many).indices.tolist() == expected


def check_trigger(zones, path):
    trigger = rf.Trigger(list(map(polygon_of, zones)))
    found = [[event[1:] for event in trigger.update("thing", point)] for point in path]
    expected = reference_trigger.events_along(zones, path)
    assert found == expected
