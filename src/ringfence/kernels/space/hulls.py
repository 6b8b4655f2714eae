"""The convex hulls of groups of points in space, whether solid, flat, straight or single.

A hull of k corners has 2k - 4 faces, and none if k is under 3. A flat hull has both its sides. It
is found as the base of a pyramid, so that one algorithm serves.
"""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ringfence.kernels.exact.orientation import exact_cross_sign
from ringfence.kernels.exact.orientation_3d import height, normal_of, point_at, step
from ringfence.kernels.exact.triple_product import Vector, dot
from ringfence.kernels.space.facets import precedes, write_facets
from ringfence.kernels.space.quickhull import FACE_WORDS, NONE, Lists, Surface, grow_hull, word
from ringfence.native.compiler import brief_kernel, helper, kernel
from ringfence.native.intrinsics import greater, lesser, stack_array, unsigned
from ringfence.native.types import Array, Column, Ints, OutFloats, OutInt32s, OutInts

# Working room for each point, and for one more. A point brings two faces at most.
FLOATS_PER_POINT = FACE_WORDS
WORDS_PER_POINT = 2 * FACE_WORDS + 7
# With coordinates within this factor of 1, no product of three overflows or underflows.
MODERATE = 2.0**100
SMALL_HULL = 255
SMALL_COORDINATES, SMALL_FLOATS, SMALL_WORDS = (
    256 * 3,
    256 * FLOATS_PER_POINT,
    256 * WORDS_PER_POINT,
)

# Room for the points' coordinates, and for floats and words.
Room = tuple[OutFloats, OutFloats, OutInt32s]
AnyRows = Annotated[NDArray[np.float64], Array("float64", 2, "A")]


@helper
def rescale(points: OutFloats, axis: int) -> tuple[int, float]:
    """Bring huge or tiny coordinates near 1 by a power of two, if that rounds none of them.

    It changes no side of any plane, and lets floats decide most. Returns the exponent that undoes
    it, and the new extent along the axis.
    """
    least = most = points[axis]
    for at in range(axis, len(points), 3):
        least, most = lesser(points[at], least), greater(points[at], most)
    size = max(-least, most)
    if size == 0 or 1 / MODERATE < size < MODERATE:
        return 0, most - least
    exponent = int(np.int64(math.frexp(size)[1]))
    for at in range(axis, len(points), 3):
        if math.ldexp(math.ldexp(points[at], -exponent), exponent) != points[at]:
            return 0, most - least
    for at in range(axis, len(points), 3):
        points[at] = math.ldexp(points[at], -exponent)
    return exponent, math.ldexp(most, -exponent) - math.ldexp(least, -exponent)


@helper
def first_and_last(points: OutFloats) -> tuple[int, int]:
    """The rows of the least and the greatest point, by x, y and z. Both are corners."""
    first = last = 0
    for row in range(len(points) // 3):
        first = row if precedes(point_at(points, row), point_at(points, first)) else first
        last = row if precedes(point_at(points, last), point_at(points, row)) else last
    return first, last


@helper
def axis_across(a: Vector, b: Vector, c: Vector) -> int:
    """The first axis that is not parallel to the triangle, or `NONE` if it has no area."""
    for axis in range(3):
        j, k = (axis + 1) % 3, (axis + 2) % 3
        if exact_cross_sign(a[j], a[k], b[j], b[k], a[j], a[k], c[j], c[k]):
            return axis
    return NONE


@helper
def off_line(points: OutFloats, a: Vector, b: Vector) -> int:
    """The row of a point that is off the line through a and b, far off if possible, or `NONE`."""
    best, most = 0, 0.0
    for row in range(len(points) // 3):
        normal = normal_of(a, b, point_at(points, row), a)[0]
        if dot(normal, normal) > most:
            best, most = row, dot(normal, normal)
    if axis_across(a, b, point_at(points, best)) != NONE:
        return best
    for row in range(len(points) // 3):
        if axis_across(a, b, point_at(points, row)) != NONE:
            return row
    return NONE


@helper
def off_plane(points: OutFloats, a: Vector, b: Vector, c: Vector, extent: Vector) -> int:
    """The row of the point farthest from the plane of a, b and c, or `NONE` if all are on it."""
    normal, error = normal_of(a, b, c, extent)
    best, most = NONE, 0.0
    for row in range(len(points) // 3):
        away = abs(dot(normal, step(a, point_at(points, row))))
        if not away > error:
            away = abs(height(a, b, c, point_at(points, row)))
        if away > most:
            best, most = row, away
    return best


@helper
def drop_apex(corners: OutInt32s, count: int, apex: int, faces: OutInt32s) -> None:
    """Turn a pyramid's corners and faces into those of its base, seen from both sides."""
    rank = 0
    while corners[rank] != apex:
        rank += 1
    for later in range(rank + 1, count):
        corners[later - 1] = corners[later]
    kept = 0
    for at in range(0, 3 * (2 * count - 4), 3):
        if faces[at] != rank and faces[at + 1] != rank and faces[at + 2] != rank:
            for end in range(3):
                faces[kept + end] = faces[at + end] - (faces[at + end] > rank)
            kept += 3
    for at in range(0, kept, 3):
        back = kept + at
        faces[back], faces[back + 1], faces[back + 2] = faces[at], faces[at + 2], faces[at + 1]


@helper
def describe_hull(room: Room, count: int, faces: OutInt32s) -> int:
    """`write_facets` for the first `count` points. The corners go at the start of the words."""
    all_points, floats, words = room
    points = all_points[: 3 * count]
    extent = rescale(points, 0)[1], rescale(points, 1)[1], rescale(points, 2)[1]
    a, b = first_and_last(points)
    first, last = point_at(points, a), point_at(points, b)
    c = off_line(points, first, last)
    if c == NONE:
        words[0], words[1] = a, b
        return 1 if a == b else 2
    third = point_at(points, c)
    apex = off_plane(points, first, last, third, extent)
    if apex == NONE:
        apex, points, axis = count, all_points[: 3 * count + 3], axis_across(first, last, third)
        points[3 * apex], points[3 * apex + 1], points[3 * apex + 2] = first
        points[3 * apex + axis] = 0.0 if first[axis] else 1.0
        rise = abs(points[3 * apex + axis] - first[axis])
        extent = extent[0] + rise, extent[1] + rise, extent[2] + rise
    if height(first, last, third, point_at(points, apex)) > 0:
        b, c = c, b

    size = len(points) // 3
    surface = Surface(points, words[7 * size :], floats)
    pending = words[2 * size : 4 * size]
    lists = Lists(words, pending, words[4 * size :], words[5 * size :], words[6 * size :])
    end = grow_hull(surface, lists, (a, b, c, apex), extent)
    found = write_facets(surface, lists, end, words, faces)
    if apex == count:
        drop_apex(words, found, apex, faces)
        found -= 1
    return found


@helper
def find_hull(
    x: Column, y: Column, z: Column, rows: Ints, room: Room, indices: OutInts, faces: OutInt32s
) -> int:
    """Write the corners and faces of the hull of one or more rows, and return how many corners
    there are, or `NONE` if a point is not finite."""
    points, _, words = room
    for at in range(len(rows)):
        row = unsigned(rows[at])
        points[3 * at], points[3 * at + 1], points[3 * at + 2] = x[row], y[row], z[row]
        if x[row] * 0 + y[row] * 0 + z[row] * 0 != 0:
            return NONE
    count = describe_hull(room, len(rows), faces)
    for rank in range(count):
        indices[rank] = rows[unsigned(word(words, rank))]
    return count


@brief_kernel
def small_hull(points: AnyRows, indices: OutInts, faces: OutInt32s) -> int:
    """`find_hull` of up to `SMALL_HULL` points, which needs no room from the caller."""
    rows = stack_array(SMALL_HULL, np.int64)
    for row in range(len(points)):
        rows[row] = row
    room = (
        stack_array(SMALL_COORDINATES, np.float64),
        stack_array(SMALL_FLOATS, np.float64),
        stack_array(SMALL_WORDS, np.int32),
    )
    return find_hull(
        points[:, 0], points[:, 1], points[:, 2], rows[: len(points)], room, indices, faces
    )


@kernel
def find_hulls(
    x: Column,
    y: Column,
    z: Column,
    rows: Ints,
    starts: Ints,
    room: Room,
    indices: OutInts,
    faces: OutInt32s,
    counts: OutInts,
) -> int:
    """`find_hull` of each run of `rows`, in turn. Returns the sum of `counts`, or `NONE`."""
    written = face_words = 0
    for group in range(len(counts)):
        run = rows[starts[group] : starts[group + 1]]
        counts[group] = count = find_hull(x, y, z, run, room, indices[written:], faces[face_words:])
        if count == NONE:
            return NONE
        written, face_words = written + count, face_words + 3 * max(2 * count - 4, 0)
    return written
