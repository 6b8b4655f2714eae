"""Hulls in space beside SciPy's Qhull, and point in mesh beside trimesh with Embree."""

import numpy as np
import trimesh
from scipy.spatial import ConvexHull, Delaunay

import ringfence as rf
from benchmarks.timing import agree, heading, race, row

RNG = np.random.default_rng(3)


def _sphere(size):
    points = RNG.normal(size=(size, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def _ball(size):
    return _sphere(size) * RNG.random((size, 1)) ** (1 / 3)


def _row(work, ours, theirs):
    row(work, ours * 1e3, theirs * 1e3, theirs / ours)


def _hulls(work, clouds):
    """Both sides find the corners and the faces. Qhull's `vertices` would take another pass."""
    times, (ours, theirs) = race(
        lambda: [rf.convex_hull_3d(points, threads=1).faces for points in clouds],
        lambda: [ConvexHull(points).simplices for points in clouds],
        seconds=1,
    )
    agree(all(map(np.array_equal, map(np.unique, ours), map(np.unique, theirs))), work)
    _row(work, *times)


def _groups(count, size):
    points, labels = RNG.normal(size=(count, size, 3)), np.repeat(np.arange(count), size)
    times, (ours, theirs) = race(
        lambda: rf.convex_hulls_3d(points, groups=labels, threads=1).volumes,
        lambda: [ConvexHull(group).volume for group in points],
        seconds=1,
    )
    agree(np.allclose(ours, theirs), "the volumes of groups")
    _row(f"Volumes of {count:,} groups of {size}", *times)


def _in_hull(count):
    """SciPy triangulates only the corners, and both sides are indexed beforehand."""
    hull, points = rf.convex_hull_3d(_ball(10_000)), RNG.uniform(-1, 1, (count, 3))
    cells = Delaunay(hull.vertices)
    times, (ours, theirs) = race(
        lambda: hull.covers(points, threads=1), lambda: cells.find_simplex(points) >= 0, seconds=1
    )
    agree(np.array_equal(ours, theirs), "points in a hull")
    _row(f"{count:,} points in a hull of {len(hull)} corners", *times)


def _in_mesh(count):
    part = trimesh.creation.torus(2, 0.8, major_sections=300, minor_sections=150)
    part.apply_transform(trimesh.transformations.euler_matrix(0.5, 0.3, 0))
    agree(trimesh.ray.has_embree, "trimesh needs embreex")
    mesh, points = rf.Mesh(part), RNG.uniform(*part.bounds, (count, 3))
    times, (ours, theirs) = race(
        lambda: mesh.contains(points, threads=1), lambda: part.contains(points), seconds=1.5
    )
    agree(np.mean(ours != theirs) < 1e-3, "points in a mesh")  # Embree works in float32.
    _row(f"{count:,} points in a mesh of {len(part.faces):,} triangles", *times)
    times, _ = race(
        lambda: rf.Mesh(part).contains(points, threads=1),
        lambda: trimesh.Trimesh(part.vertices, part.faces, process=False).contains(points),
        seconds=1.5,
    )
    _row("The same, with making the mesh and its index", *times)


def _layouts(size):
    sphere, side = _sphere(size), round(size ** (1 / 3))
    angles = np.linspace(0, 2 * np.pi, size, endpoint=False)
    return {
        "Sphere": sphere,
        "Sorted sphere": sphere[sphere[:, 0].argsort()],
        "Cylinder's rims": np.column_stack([np.cos(angles), np.sin(angles), np.arange(size) % 2]),
        "Turned lattice": np.mgrid[:side, :side, :side].reshape(3, -1).T
        @ np.linalg.qr(_ball(3))[0],
    }


def _nanoseconds(points):
    return race(lambda: rf.convex_hull_3d(points, threads=1), seconds=0.2)[0][0] / len(points) * 1e9


def solids(count):
    count = min(count, 1_000_000)
    heading("Three dimensions, on one thread", "Work", "Ours ms", "Peer ms", "Ratio")
    _hulls(f"Hull of {count:,} Gaussian points", [RNG.normal(size=(count, 3))])
    _hulls(f"Hull of {count:,} points in a ball", [_ball(count)])
    _hulls(f"Hull of {count // 10:,} points on a sphere", [_sphere(count // 10)])
    _hulls("1,000 hulls of 20 points, one by one", list(RNG.normal(size=(1000, 20, 3))))
    _groups(count // 100, 50)
    _in_hull(count // 10)
    _in_mesh(count)

    sizes = [count // 1000, count // 100, count // 10]
    heading("Growth of a hull in space", "Points", *(f"ns a point, of {size:,}" for size in sizes))
    layouts = list(map(_layouts, sizes))
    for name in layouts[0]:
        row(name, *(_nanoseconds(each[name]) for each in layouts))
