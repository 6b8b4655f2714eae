import pickle

import numpy as np
import pytest
from skimage.measure import regionprops

import ringfence as rf

OFFSETS = {
    "corners": [(0, 0), (0, 1), (1, 0), (1, 1)],
    "midpoints": [(0, 0.5), (1, 0.5), (0.5, 0), (0.5, 1)],
    "centers": [(0.5, 0.5)],
}


def speckles(seed):
    """Regions from single pixels and lines to scattered ones."""
    rng = np.random.default_rng(seed)
    image = rng.geometric(0.08, (12, 17)) * (rng.random((12, 17)) < 0.7)
    image[3, 2:9], image[5:9, 4] = 200, 201
    return image


@pytest.mark.parametrize("enclose", OFFSETS)
@pytest.mark.parametrize("seed", range(3))
def test_each_is_the_hull_of_its_pixels(seed, enclose):
    image = speckles(seed)
    hulls = rf.label_hulls(image, enclose=enclose)
    assert list(hulls) == np.unique(image)[1:].tolist()
    for at, (label, hull) in enumerate(hulls.items()):
        pixels = np.argwhere(image == label)[:, None, ::-1]
        expected = rf.convex_hull((pixels + OFFSETS[enclose]).reshape(-1, 2))
        assert hull.corners.tolist() == expected.corners.tolist()
        assert hulls.counts[at] == len(pixels)
        assert hulls.covered_counts[at] == hull.mask(image.shape).sum()
        assert (image.flat[hull.indices] == label).all()


@pytest.mark.parametrize("seed", range(3))
def test_midpoints_give_what_regionprops_does(seed):
    hulls = rf.label_hulls(image := speckles(seed), enclose="midpoints")
    regions = regionprops(image)
    assert hulls.covered_counts.tolist() == [region.area_convex for region in regions]
    assert (hulls.counts / hulls.covered_counts).tolist() == [region.solidity for region in regions]


def test_backgrounds_types_and_layouts():
    image = np.array([[0, -1, 5], [0, 5, 5]])
    assert list(rf.label_hulls(image, background=-1)) == [0, 5]
    assert list(rf.label_hulls(image, background=None)) == [-1, 0, 5]
    assert list(rf.label_hulls(image.astype(np.uint8), background=-1)) == [0, 5, 255]
    assert rf.label_hulls(image > 0).areas.tolist() == [3.5]
    assert rf.label_hulls(image.T)[5].bounds == (0, 1, 2, 3)
    assert rf.label_hulls(np.ma.array(image, mask=[[0, 1, 0], [0, 0, 1]])).counts.tolist() == [2]
    assert pickle.loads(pickle.dumps(rf.label_hulls(image))).covered_counts.tolist() == [1, 4]


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (3, 3)])
def test_no_regions(shape):
    hulls = rf.label_hulls(np.zeros(shape, int))
    assert len(hulls) == len(hulls.areas) == len(hulls.covered_counts) == 0


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.ones((2, 2, 3), int), {}, "height, width"),
        ([[0.5]], {}, "integers or bools"),
        ([[1], [1, 2]], {}, "same length"),
        ([[1]], {"enclose": "edges"}, "corners, midpoints, centers"),
        ([[1]], {"background": "0"}, "integer or None"),
    ],
)
def test_bad_input(image, options, message):
    with pytest.raises(rf.InputError, match=message):
        rf.label_hulls(image, **options)
