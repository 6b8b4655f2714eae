"""Point in mesh, against exact fractions and trimesh."""

import pickle

import numpy as np
import pytest
import trimesh
from matplotlib.figure import Figure
from scipy import ndimage

import ringfence as rf
from tests.reference import solids

CUBE = rf.Mesh(rf.convex_hull_3d(np.mgrid[:2, :2, :2].reshape(3, -1).T))
TURN = trimesh.transformations.euler_matrix(0.3, 0.7, 1.1)[:3, :3]
UTM = np.array([500_000.0, 4_500_000.0, 100.0])


def cubes(*shells):
    """Loose triangles for cubes, each given as its corner, its side and which way it faces."""
    corners = [(CUBE.vertices * side + at)[CUBE.faces[:, ::way]] for at, side, way in shells]
    vertices = np.reshape(corners, (-1, 3))
    return rf.Mesh(vertices, np.arange(len(vertices)).reshape(-1, 3))


def halves(stop):
    return np.mgrid[-1 : 2 * stop + 2, -1 : 2 * stop + 2, -1 : 2 * stop + 2].reshape(3, -1).T / 2


@pytest.mark.parametrize("scale", [1, 2.0**-1070, 2.0**1000, 2.0**-30])
def test_rays_through_the_vertices_and_along_the_edges_of_voxels(scale):
    filled = np.random.default_rng(0).random((5, 5, 5)) < 0.5
    part = trimesh.voxel.ops.multibox(np.argwhere(filled), remove_internal_faces=True)
    # On a grid of halves, a voxel covers three places along each axis.
    centers = np.zeros((2, 13, 13, 13), bool)
    centers[0, 2:-2:2, 2:-2:2, 2:-2:2] = filled
    centers[1, ::2, ::2, ::2] = ~np.pad(filled, 1)
    near_solid, near_air = (ndimage.maximum_filter(each, 3).ravel() for each in centers)
    found = rf.Mesh((part.vertices + 0.5) * scale, part.faces).locate(halves(5) * scale)
    assert np.array_equal(found, near_solid.astype(int) - near_air)


@pytest.mark.parametrize("offset", [0, UTM])
def test_a_turned_part_on_and_beside_its_surface(offset):
    part = trimesh.creation.torus(2, 1, major_sections=6, minor_sections=4)
    mesh = rf.Mesh(part.vertices @ TURN + offset, part.faces)
    middles = mesh.vertices[mesh.faces[::3]].mean(axis=1)
    probes = [mesh.vertices, mesh.vertices - (0, 0, 0.5), middles, np.nextafter(middles, 0)]
    solids.check_locations(mesh, np.vstack(probes))


@pytest.mark.parametrize(
    ("shells", "expected"),
    [
        ([(0, 4, 1)], [1, 1, -1]),
        ([(0, 4, -1)], [1, 1, -1]),
        ([(0, 4, 1), (0, 4, 1)], [1, 1, -1]),
        ([(0, 4, 1), (2, 4, 1)], [1, 1, 1]),
        ([(0, 4, 1), (2, 1.5, -1)], [1, -1, -1]),
    ],
    ids=["one", "inside out", "twice", "a union", "a cavity"],
)
def test_inside_is_a_winding_number_other_than_zero(shells, expected):
    assert cubes(*shells).locate([(1, 1, 1), (3, 3, 3), (5, 5, 5)]).tolist() == expected


def test_a_face_within_another_shell_is_still_the_boundary():
    assert cubes((0, 4, 1), (2, 4, 1)).locate(2, 3, 3) is rf.Location.BOUNDARY


@pytest.mark.parametrize(
    "part",
    [
        trimesh.creation.torus(2, 0.8),
        trimesh.creation.annulus(1, 2, 3, sections=200),
        trimesh.creation.cone(1, 2, sections=300),
    ],
    ids=["torus", "pipe", "cone"],
)
def test_it_agrees_with_trimesh(part):
    points = np.random.default_rng(1).uniform(*part.bounds, (300, 3))
    assert np.array_equal(rf.Mesh(part).contains(points), part.contains(points))


def test_many_points_by_any_threads_and_in_any_shape():
    x, y, z = np.ogrid[-1:2:61j, -1:2:61j, -1:2:61j]
    expected = np.sign(0.5 - np.maximum(np.maximum(abs(x - 0.5), abs(y - 0.5)), abs(z - 0.5)))
    for threads in 1, 3:
        assert np.array_equal(CUBE.locate(x, y, z, threads=threads), expected)


def test_one_point_in_every_form_and_points_that_are_not_finite():
    for point in (0.5, 0.5, 0.5), [0.5] * 3, np.full(3, 0.5), dict.fromkeys("xyz", 0.5):
        assert CUBE.locate(point) is rf.Location.INSIDE
        assert CUBE.contains(point) is True and point in CUBE
    for bad in np.nan, np.inf, -np.inf:
        assert CUBE.locate(np.where(np.eye(3), bad, 0.5)).tolist() == [-1] * 3
        assert CUBE.covers(0.5, 0.5, bad) is False
    assert CUBE.covers(np.ma.masked_equal([0.5, 1], 1), 0.5, 0.5).tolist() == [True, False]


@pytest.mark.parametrize("sections", [1000, 20_000])
def test_the_index_of_long_thin_triangles_is_linear(sections):
    part = trimesh.creation.cone(1, 1, sections=sections)
    mesh = rf.Mesh(part)
    assert mesh.locate([(0, 0, 0.5), (0, 0, 1), (0.6, 0, 0.5)]).tolist() == [1, 0, -1]
    assert len(mesh._index.listed) <= 16 * max(len(part.faces), 1 << 14)


def test_a_mesh_of_nothing():
    mesh = rf.Mesh([], [])
    assert not mesh.covers(0, 0, 0) and np.isnan(mesh.bounds).all()


def changed(array, at, value):
    array = array.astype(type(value))
    array[at] = value
    return array


@pytest.mark.parametrize(
    ("vertices", "faces", "words"),
    [
        (changed(CUBE.vertices, (5, 1), np.nan), CUBE.faces, "vertex 5 is not finite"),
        (CUBE.vertices, changed(CUBE.faces, (7, 2), 8), "face 7 names vertex 8"),
        (CUBE.vertices, changed(CUBE.faces, (7, 2), -1), "face 7 names vertex -1"),
        (CUBE.vertices, changed(CUBE.faces, (7, 2), 0.5), "face 7 names vertex 0.5"),
        (CUBE.vertices, CUBE.faces + 1, "and not from 1"),
        (CUBE.vertices, CUBE.faces[1:], r"3 edges with no opposite.* face \d+ from vertex.*hole"),
        (CUBE.vertices, [CUBE.faces[0, ::-1], *CUBE.faces[1:]], "face 0 .* wound opposite ways"),
        (CUBE.vertices, [(0, 1, 2, 3)], r"\(f, 3\) array of triangles"),
        (CUBE.vertices, [(0, 1, 2, 3), (0, 1, 2)], "must be a triangle"),
        (CUBE.vertices, [("0", "1", "2")], "numbers of vertices"),
        (CUBE.vertices[:, :2], CUBE.faces, "each vertex needs three components"),
        ("part.stl", None, "trimesh.load_mesh"),
    ],
)
def test_a_bad_mesh_names_the_place(vertices, faces, words):
    with pytest.raises(rf.InputError, match=words):
        rf.Mesh(vertices, faces)


def test_it_keeps_a_copy_and_pickles_and_plots():
    vertices, faces = CUBE.vertices.copy(), CUBE.faces.copy()
    mesh = rf.Mesh(vertices, faces)
    vertices[:], faces[:] = 9, 0
    copy = pickle.loads(pickle.dumps(mesh))
    assert copy.contains(0.5, 0.5, 0.5) and copy.bounds == (0, 0, 0, 1, 1, 1)
    ax = copy.plot(Figure().add_subplot(projection="3d"))
    ax.figure.draw_without_rendering()
    assert len(ax.collections[0].get_paths()) == 12


def test_trimesh_takes_a_hull():
    hull = rf.convex_hull_3d(np.random.default_rng(2).normal(size=(200, 3)))
    mesh = rf.Mesh(hull)
    theirs = trimesh.Trimesh(mesh.vertices, mesh.faces)
    assert theirs.is_volume and theirs.is_convex
    assert (hull.volume, *hull.centroid) == pytest.approx((theirs.volume, *theirs.center_mass))
