import math
import re
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ringfence as rf
from ringfence.trace import RayCast, ccw_test, graham_scan, ray_cast

SQUARE = [(0, 0), (4, 0), (4, 4), (0, 4)]
lattice = st.tuples(st.integers(0, 4), st.integers(0, 4))


def cross(a, b, c):
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def test_a_scan_tells_why_each_point_is_kept_or_popped():
    scan = graham_scan([(0, 0), (2, 0), (4, 0), (2, 1), (0, 4)])
    assert scan.explain(labels="ABCDE") == [
        "No point is below A, so it is the pivot, and all are sorted round it.",
        "The stack holds too few points to test a turn, so A is pushed.",
        "The stack holds too few points to test a turn, so B is pushed.",
        "Points A, B, C are in line, so B is no corner and is popped.",
        "The stack holds too few points to test a turn, so C is pushed.",
        "Points A, C, D turn left, so C is kept and D is pushed.",
        "Points C, D, E turn right, so D would be a dent and is popped.",
        "Points A, C, E turn left, so C is kept and E is pushed.",
        "All are tested, so the 3 points on the stack are the hull's corners.",
    ]


@settings(max_examples=60)
@given(st.lists(lattice, max_size=9), st.sampled_from([None, "xz"]))
def test_left_and_right_in_a_scan_are_as_the_picture_shows(points, plane):
    scan = graham_scan(points, plane=plane)
    for step, sentence in zip(scan.steps, scan.explain()[1:-1], strict=True):
        assert ("popped" in sentence) == (step.kind == "pop")
        if step.tested:
            turn = cross(*(points[int(row)] for row in re.findall(r"\d+", sentence)[:3]))
            assert ("left" if turn > 0 else "right" if turn else "in line") in sentence


@settings(max_examples=60)
@given(st.lists(lattice, min_size=3, max_size=7), lattice, st.sampled_from([None, "xz"]))
def test_what_is_said_of_each_edge_is_true(ring, point, plane):
    polygon = rf.Polygon(ring, plane=plane)
    ray, ccw = ray_cast(polygon, point), ccw_test(polygon, point, check=False)
    said = zip(
        polygon.edges.astype(int).tolist(), ray.explain()[1:-1], ccw.explain()[1:-1], strict=True
    )
    for (ax, ay, bx, by), of_ray, of_ccw in said:
        side = cross((ax, ay), (bx, by), point)
        assert of_ccw.startswith("The point is left") == (side > 0)
        assert of_ccw.startswith("The point is right") == (side < 0)
        assert ("wholly above" in of_ray) == (min(ay, by) > point[1])
        assert ("wholly below" in of_ray) == (max(ay, by) < point[1])
        if ay != by and min(ay, by) <= point[1] <= max(ay, by):
            ahead = ax + Fraction((bx - ax) * (point[1] - ay), by - ay) - point[0]
            assert ("behind" in of_ray, "holds the point" in of_ray) == (ahead < 0, ahead == 0)
            assert ("goes up" in of_ray) == (ahead > 0 and point[1] < max(ay, by))


def test_a_ray_along_a_level_edge():
    assert ray_cast([(0, 0), (2, 1), (4, 1), (4, 3), (0, 3)], (1, 1)).explain()[1:] == [
        f"Edge {sentence}".replace("-", "\N{EN DASH}")
        for sentence in [
            "0-1 has only its upper end on the ray, so it does not count.",
            "1-2 lies along the ray, so it does not count.",
            "2-3 rises from the ray, so the count goes up to 1, which is odd.",
            "3-4 is wholly above the ray, so it does not count.",
            "4-0 meets the ray's line only behind the point, so it does not count.",
        ]
    ] + ["The ray crosses 1 edge, an odd number, so the point is inside."]


def test_each_ring_closes_on_its_own_first_vertex():
    polygon = rf.Polygon(SQUARE, holes=[[], [(1, 1), (3, 1), (2, 3)]])
    sentences = ray_cast(polygon, (2, 2)).explain(labels="abcdxyz")
    edges = [sentence.split()[1][::2] for sentence in sentences[1:-1]]
    assert edges == ["ab", "bc", "cd", "da", "xy", "yz", "zx"]


OVERLAP = "MULTIPOLYGON (((0 0, 4 0, 4 4, 0 4, 0 0)), ((-1 1, 6 1, 6 3, -1 3, -1 1)))"


@pytest.mark.parametrize(
    ("trace", "answer"),
    [
        (
            lambda: ray_cast(OVERLAP, (2, 2)),
            "1 edge of part 0, an odd number, so the point is inside",
        ),
        (
            lambda: ray_cast(OVERLAP, (0, 2)),
            "1 edge of part 1, an odd number, so the point is inside",
        ),
        (lambda: ray_cast(OVERLAP, (-2, 2)), "an even number of edges of every part"),
        (lambda: ray_cast(SQUARE, (4, 4)), "on the boundary"),
        (lambda: ray_cast(SQUARE, (math.nan, 4)), "not finite"),
        (lambda: ray_cast([], (1, 1)), "no edges"),
        (lambda: ccw_test(SQUARE[::-1], (1, 1)), "right of all 4 edges, so it is inside"),
        (lambda: ccw_test(SQUARE, (4, 1)), "on another, so it is on the boundary"),
        (lambda: ccw_test([*SQUARE, (3, 2)], (3.5, 2), check=False), "true here"),
        (lambda: ccw_test([*SQUARE, (3, 2)], (1, 3.9), check=False), "but the point is inside"),
        (lambda: graham_scan([]), "no points"),
        (lambda: graham_scan([(1, 1)] * 3), "one distinct point"),
        (lambda: graham_scan([(1, 1), (3, 3), (2, 2)]), "the hull is the line"),
        (lambda: graham_scan(SQUARE, depth=2), "holds 2 points, so the scan stops"),
    ],
)
def test_the_last_sentence_gives_the_answer(trace, answer):
    assert answer in trace().explain()[-1]


def test_a_record_equals_its_answer_alone_but_cannot_be_drawn_from_it():
    bare = RayCast(rf.Location.OUTSIDE)
    assert ray_cast(SQUARE, (9, 9)) == bare
    with pytest.raises(rf.InputError, match="holds no polygon"):
        bare.explain()
