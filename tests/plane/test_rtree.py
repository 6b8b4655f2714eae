import numpy as np

from ringfence.core.outlines import make_outlines
from ringfence.plane.rtree import part_tree_of


def test_each_part_has_its_own_box_wherever_its_runs_begin():
    random = np.random.default_rng(0)
    sizes = random.choice([0, 3, 15, 16, 17, 31, 32, 33, 100], 2000)
    starts, each = np.append(0, sizes.cumsum()), np.arange(len(sizes) + 1)
    outlines = make_outlines(random.normal(size=(starts[-1], 2)), starts, each, each)
    trees = part_tree_of(outlines)
    expected = outlines.part_bounds()[trees.leaf_parts]
    np.testing.assert_array_equal(trees.parts.boxes[: len(sizes)], expected)
