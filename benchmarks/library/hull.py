"""Convex hulls."""

import contextlib

import cv2
import gometry
import numpy as np
import pyarrow as pa
import shapely
from scipy.spatial import ConvexHull, QhullError

import ringfence as rf
from benchmarks import inputs
from benchmarks.timing import agree, heading, one_pass, race, row


def _scipy_area(rows):
    with contextlib.suppress(QhullError):  # It refuses collinear points.
        return ConvexHull(rows).volume
    return None


def _agree_on_corners(ours, by_shapely, by_gometry, work):
    for hull in by_shapely, shapely.from_wkb(by_gometry.to_wkb()):
        corners = np.unique(shapely.get_coordinates(hull), axis=0)
        agree(np.array_equal(np.unique(ours, axis=0), corners), work)


def compare(work, x, y):
    """Each peer gets the points in its own favourite form, made before the clock starts."""
    rows = np.column_stack([x, y]).astype(float)
    line, narrow = shapely.linestrings(rows), rows.astype(np.float32)
    rust_line = gometry.LineString(rows)
    times, (_, indices, by_shapely, scipy_area, _, by_gometry) = race(
        lambda: one_pass(x, y),
        lambda: rf.convex_hull(x, y, threads=1).indices,
        lambda: shapely.convex_hull(line),
        lambda: _scipy_area(rows),
        lambda: cv2.convexHull(narrow),
        rust_line.convex_hull,
        seconds=0.3,
    )
    _agree_on_corners(rows[indices], by_shapely, by_gometry, work)
    floor, ours, *peers = (seconds / len(x) * 1e9 for seconds in times)
    peers[1] = "fails" if scipy_area is None else peers[1]
    best = min(peer for peer in peers if peer != "fails")
    row(work, floor, ours, *peers, best / ours, len(indices))


def hulls(count):
    columns = "Floor ns", "Ours ns", "shapely ns", "SciPy ns", "OpenCV ns", "gometry ns"
    heading(f"The hull of {count:,} points", "Work", *columns, "Ratio to best", "Corners")
    compare("Square", *inputs.square(count))
    compare("Gaussian", *inputs.gaussian(count))
    compare("Disk", *inputs.disk(count))
    compare("Circle (a quarter as many)", *inputs.circle(count // 4))
    compare("Real towns", *inputs.places(count))
    compare("Square, (n, 2) input", *inputs.as_rows(*inputs.square(count)))
    compare("Square, float32 input", *inputs.as_float32(*inputs.square(count)))
    x, y = inputs.disk(count)
    compare("Disk, sorted by x", x[np.argsort(x)], y[np.argsort(x)])
    compare("Integers from 0 to 9", *(np.floor(10 * column) for column in inputs.square(count)))
    steps = np.arange(count, dtype=float)
    compare("Collinear integers, sorted", steps, 2 * steps + 1)
    compare("Collinear, y = x", x, x.copy())
    compare("Collinear, y = x, sorted", np.sort(x), np.sort(x))

    columns = "Ours µs", "shapely µs", "Ratio", "gometry µs", "Ratio"
    heading("The hull of a disk, with `.indices`", "Points", *columns)
    for size in 100, 1000, 10_000, 100_000, 4 * count:
        _compare_disks(size)


def _compare_disks(size):
    """Small disks are many and all different, or the processor would learn their branches."""
    count = max(200_000 // size, 1)
    disks = np.split(np.column_stack(inputs.disk(count * size)), count)
    lines, rust_lines = list(shapely.linestrings(disks)), list(map(gometry.LineString, disks))
    times, (indices, by_shapely, by_gometry) = race(
        lambda: [rf.convex_hull(disk, threads=1).indices for disk in disks],
        lambda: [shapely.convex_hull(line) for line in lines],
        lambda: [line.convex_hull() for line in rust_lines],
        seconds=0.3,
    )
    _agree_on_corners(disks[0][indices[0]], by_shapely[0], by_gometry[0], f"a disk of {size}")
    ours, geos, rust = (seconds / count * 1e6 for seconds in times)
    row(size, ours, geos, geos / ours, rust, rust / ours)


def _compare_groups(work, size, count, shuffled):
    groups = count // size
    rows, labels = np.column_stack(inputs.gaussian(groups * size)), np.arange(groups).repeat(size)
    order = np.random.default_rng(9).permutation(len(rows)) if shuffled else slice(None)
    rows, labels = rows[order], labels[order]

    def peer():
        order = np.argsort(labels) if shuffled else slice(None)
        return shapely.convex_hull(shapely.linestrings(rows[order], indices=labels[order]))

    def rust_peer():
        order = np.argsort(labels) if shuffled else slice(None)
        return gometry.line_strings(rows[order].reshape(groups, size, 2)).convex_hull()

    times, (_, found, expected, by_gometry) = race(
        rows.max,
        lambda: rf.convex_hulls(rows, groups=labels, threads=1),
        peer,
        rust_peer,
        seconds=0.5,
    )
    agree(np.allclose(found.areas, by_gometry.area[found.labels]), work)
    corners = shapely.get_num_coordinates(expected[found.labels]) - 1
    agree(np.array_equal(np.diff(found.starts), corners), work)
    agree(np.allclose(found.areas, shapely.area(expected[found.labels])), work)
    floor, ours, *peers = (seconds / len(rows) * 1e9 for seconds in times)
    row(f"{groups:,} groups of {size:,}{work}", floor, ours, *peers, min(peers) / ours)


def groups(count):
    columns = "Floor ns", "Ours ns", "shapely ns", "gometry ns", "Ratio to best"
    heading("The hulls of groups", "Work", *columns)
    for size in (20, 200, 5000):
        _compare_groups("", size, count // 2, shuffled=False)
    _compare_groups(", shuffled", 20, count // 2, shuffled=True)
    _small_calls()
    _shapes_of_groups()


def _versus(work, peer_name, ours, peer, *, items):
    times, results = race(ours, peer, seconds=0.5)
    row(work, peer_name, *(seconds / items * 1e6 for seconds in times), times[1] / times[0])
    return results


def _clouds(count):
    """Groups of 20 points, each a few kilometres across if taken as degrees."""
    random = np.random.default_rng(9)
    centres = random.uniform((-170, -60), (170, 60), (count, 1, 2))
    return random.normal(centres, 0.02, (count, 20, 2))


def _small_calls():
    heading("One call on 20 points", "Work", "Peer", "Ours µs", "Peer µs", "Ratio")
    wide = list(np.random.default_rng(9).normal(size=(2000, 20, 2)))
    narrow = [points.astype(np.float32) for points in wide]
    ours, theirs = _versus(
        "Hull, with `.indices`",
        "`cv2.convexHull`",
        lambda: [rf.convex_hull(points).indices for points in wide],
        lambda: [cv2.convexHull(points, returnPoints=False) for points in narrow],
        items=len(wide),
    )
    agree(list(map(len, ours)) == list(map(len, theirs)), "small hulls")
    ours, theirs = _versus(
        "Minimum-area rectangle",
        "`minAreaRect`, `boxPoints`",
        lambda: [rf.convex_hull(points).min_rectangle().corners for points in wide],
        lambda: [cv2.boxPoints(cv2.minAreaRect(points)) for points in narrow],
        items=len(wide),
    )
    areas = (shapely.area(shapely.polygons(corners)) for corners in (ours, theirs))
    agree(np.allclose(*areas, rtol=1e-3), "small rectangles")
    ours, theirs = _versus(
        "Minimum enclosing circle",
        "`minEnclosingCircle`",
        lambda: [rf.convex_hull(points).min_circle().radius for points in wide],
        lambda: [cv2.minEnclosingCircle(points) for points in narrow],
        items=len(wide),
    )
    agree(np.allclose(ours, [radius for _, radius in theirs], rtol=1e-3), "small circles")


def _shapes_of_groups(count=10_000):
    heading(f"{count:,} groups of 20 points", "Work", "Peer", "Ours µs", "Peer µs", "Ratio")
    clouds, labels = _clouds(count), np.arange(count).repeat(20)
    rows, narrow = clouds.reshape(-1, 2), list((clouds - clouds[:, :1]).astype(np.float32))
    ours, theirs = _versus(
        "`min_rectangles`",
        "A loop of `minAreaRect`",
        lambda: rf.convex_hulls(rows, groups=labels, threads=1).min_rectangles(threads=1),
        lambda: [cv2.minAreaRect(points) for points in narrow],
        items=count,
    )
    agree(np.allclose(ours.areas, [a * b for _, (a, b), _ in theirs], rtol=1e-3), "rectangles")

    table = pa.table({"id": labels, "lon": rows[:, 0], "lat": rows[:, 1]})
    for shape, peer in (("hull", shapely.convex_hull), ("rectangle", shapely.oriented_envelope)):
        ours, _ = _versus(
            f"`rf.hull` in degrees, {shape}",
            f"Planar `{peer.__name__}`",
            lambda shape=shape: rf.hull(table, by="id", shape=shape, threads=1),
            lambda peer=peer: peer(shapely.linestrings(rows, indices=labels)),
            items=count,
        )
        outlines = shapely.from_wkb(ours["geometry"].to_numpy())
        agree(shapely.intersects_xy(outlines[labels], *rows.T).all(), shape)

    names = np.array([f"animal {number}" for number in range(count)])
    forms = {
        "NumPy": names[labels],
        "Arrow": pa.array(names[labels]),
        "shared Python": names.astype(object)[labels],
        "separate Python": names[labels].astype(object),
    }
    for form, texts in forms.items():
        ours, theirs = _versus(
            f"`convex_hulls`, {form} text labels",
            "Ours with integers",
            lambda texts=texts: rf.convex_hulls(rows, groups=texts, threads=1),
            lambda: rf.convex_hulls(rows, groups=labels, threads=1),
            items=count,
        )
        agree(np.array_equal(ours.indices, theirs.indices), form)
