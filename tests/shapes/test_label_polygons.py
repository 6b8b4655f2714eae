import numpy as np
import pytest
import shapely

import ringfence as rf
from tests.fuzz_overlaps import check_label_polygons

RING = [[1, 1, 1], [1, 0, 1], [1, 1, 1]]
# The ring is closed only at a corner, where its shell and its hole touch.
PINCHED = [[1, 1, 0], [1, 0, 1], [1, 1, 1]]


def shapes_of(zones):
    return [shapely.geometry.shape(zone) for zone in zones]


@pytest.mark.parametrize(
    ("image", "rings"),
    [
        (RING, [2]),
        (PINCHED, [2]),
        ([[1, 0], [0, 1]], [1, 1]),
        ([[0, 1, 0], [1, 0, 1], [0, 1, 0]], [1, 1, 1, 1]),
        (np.pad(np.pad([[1]], 1), 1, constant_values=1), [2, 1]),
    ],
)
def test_parts_and_holes(image, rings):
    (zone,) = check_label_polygons(np.array(image))
    assert [len(part) for part in zone.outlines.parts()] == rings


@pytest.mark.parametrize("labels", [2, 3, 40])
@pytest.mark.parametrize(
    "transform", [None, (30, 0, 5e5, 0, -30, 4e6), (0.1, 0.03, -7, -0.02, 0.1, 3)]
)
def test_noise_is_valid_and_comes_back(labels, transform):
    image = np.random.default_rng(labels).integers(0, labels, (37, 41))
    check_label_polygons(image, transform)


def test_the_same_polygons_as_rasterio():
    features = pytest.importorskip("rasterio.features")
    image = np.random.default_rng(0).integers(0, 4, (12, 15), np.int32).repeat(3, 0).repeat(2, 1)
    theirs = list(features.shapes(image, image != 0))
    for label, ours in enumerate(shapes_of(rf.label_polygons(image)), 1):
        parts = [shapely.geometry.shape(part) for part, value in theirs if value == label]
        assert ours.normalize().equals_exact(shapely.MultiPolygon(parts).normalize(), 0)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int16, ">i4", np.uint64])
def test_any_integers_in_any_layout(dtype):
    zones = rf.label_polygons(np.array(PINCHED, dtype).T[::-1])
    assert zones.attributes["label"].to_pylist() == [1]
    assert zones.areas.tolist() == [7]


def test_background_and_masks():
    image = np.array([[0, -5], [9, 9]])
    assert rf.label_polygons(image, background=None).attributes["label"].to_pylist() == [-5, 0, 9]
    assert rf.label_polygons(image, background=9).attributes["label"].to_pylist() == [-5, 0]
    assert rf.label_polygons(np.ma.array(image, mask=[[0, 1], [0, 1]])).areas.tolist() == [1]


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (2, 2)])
def test_no_labels_give_no_zones(shape):
    assert len(rf.label_polygons(np.zeros(shape, int))) == 0


@pytest.mark.parametrize("west", [-180, 0])
def test_a_grid_of_the_whole_world(west):
    image = np.array([[1, 1, 1, 1], [2, 2, 2, 3], [3, 3, 3, 3]])
    transform = (90, 0, west, 0, -60, 90)
    zones = rf.label_polygons(image, transform, crs="EPSG:4326")
    assert (zones.rasterize(image.shape, transform) + 1 == image).all()
    assert zones.areas.sum() == pytest.approx(510_065_621.724e6, rel=1e-9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2],), "height, width"),
        (([[0.5]],), "integers or bools"),
        (([[1]], (1, 2, 0, 2, 4, 0)), "no area"),
        (([[1]], None, "sky"), "background must be"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(rf.InputError, match=message):
        rf.label_polygons(*arguments)
