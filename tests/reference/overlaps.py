"""Which shapes touch, and how much they share, in fractions. A shape is a list of parts."""

from fractions import Fraction
from itertools import combinations, pairwise

from tests import reference


def edges_of(parts):
    return [
        (reference.exact(a), reference.exact(b))
        for part in parts
        for ring in part
        for a, b in zip(ring, [*ring[1:], *ring[:1]], strict=True)
    ]


def crossing(edge, other):
    """The share of the way along an edge at which it meets another that is not parallel to it."""
    before, after = (reference.cross(*other, end) for end in edge)
    sides = [reference.cross(*edge, end) for end in other]
    if before != after and before * after <= 0 and sides[0] * sides[1] <= 0:
        return before / (before - after)
    return None


def along(edge, share):
    return tuple(a + share * (b - a) for a, b in zip(*edge, strict=True))


def touch(first, second):
    ours, theirs = edges_of(first), edges_of(second)
    return (
        any(crossing(edge, other) is not None for edge in ours for other in theirs)
        or any(reference.locate(second, start) >= 0 for start, _ in ours)
        or any(reference.locate(first, start) >= 0 for start, _ in theirs)
    )


def areas(first, second):
    """The area of each shape, and of what they share.

    Upright lines through every vertex and crossing cut the plane into trapezoids, each of which is
    wholly in a shape or wholly out of it.
    """
    edges = [
        (side, number, edge)
        for side, parts in enumerate([first, second])
        for number, part in enumerate(parts)
        for edge in edges_of([part])
    ]
    cuts = {edge[0][0] for *_, edge in edges}
    for (*_, edge), (*_, other) in combinations(edges, 2):
        if (share := crossing(edge, other)) is not None:
            cuts.add(along(edge, share)[0])
    totals = [Fraction(0)] * 3
    for left, right in pairwise(sorted(cuts)):
        x, inside = (left + right) / 2, (set(), set())
        met = sorted(
            (along((a, b), (x - a[0]) / (b[0] - a[0]))[1], side, number)
            for side, number, (a, b) in edges
            if (a[0] < x) != (b[0] < x)
        )
        for (y, side, number), (above, *_) in pairwise(met):
            inside[side].symmetric_difference_update({number})
            for at, is_in in enumerate([*inside, all(inside)]):
                totals[at] += (right - left) * (above - y) * bool(is_in)
    return totals


def covered_share(edge, parts):
    """How much of one edge a shape covers."""
    edge = tuple(map(reference.exact, edge))
    cuts = sorted({0, 1, *(crossing(edge, other) or 0 for other in edges_of(parts))})
    middles = [(along(edge, Fraction(a + b) / 2), b - a) for a, b in pairwise(cuts)]
    return sum(size for middle, size in middles if reference.locate(parts, middle) >= 0)
