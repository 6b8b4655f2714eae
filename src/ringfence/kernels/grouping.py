"""Numbering groups, and sorting rows by them."""

import numpy as np

from ringfence.native.compiler import inlined, kernel
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import Int32s, Ints, OutInts

GOLDEN = 0x9E3779B97F4A7C15


@kernel
def number_groups(labels: Ints, least: int, numbers: OutInts, firsts: OutInts, out: OutInts) -> int:
    """Number labels by first appearance, note where each first appears, and return how many.

    `numbers` has a zero for each possible label from `least` on.
    """
    count = 0
    for i in range(len(labels)):
        label = unsigned(labels[i] - least)
        if numbers[label] == 0:
            firsts[unsigned(count)] = i
            count += 1
            numbers[label] = count
        out[i] = numbers[label] - 1
    return count


@inlined
def are_same_rows(words: Int32s, width: int, a: int, b: int) -> bool:
    difference = 0
    for word in range(width):
        difference |= words[unsigned(a * width + word)] ^ words[unsigned(b * width + word)]
    return difference == 0


@inlined
def hash_of_row(words: Int32s, width: int, row: int) -> int:
    """Fibonacci hashing: the high bits are the well-mixed ones."""
    mixed = np.uint64(0)
    for word in range(width):
        mixed = (mixed + np.uint32(words[unsigned(row * width + word)])) * np.uint64(GOLDEN)
    mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(GOLDEN)
    return int(np.int64(mixed >> np.uint64(24)))


@kernel
def number_rows(words: Int32s, width: int, table: OutInts, firsts: OutInts, out: OutInts) -> int:
    """`number_groups` for labels of `width` words each. Returns -1 if `firsts` is too short.

    `table` is all zeros. Its length is a power of two, and at least twice that of `firsts`.
    """
    count, mask = 0, len(table) - 1
    for row in range(len(out)):
        if row and are_same_rows(words, width, row, row - 1):
            out[row] = out[unsigned(row - 1)]
            continue
        slot = hash_of_row(words, width, row) & mask
        number = table[unsigned(slot)]
        while number and not are_same_rows(words, width, row, firsts[unsigned(number - 1)]):
            slot = slot + 1 & mask
            number = table[unsigned(slot)]
        if not number:
            if count == len(firsts):
                return -1
            firsts[count], count = row, count + 1
            table[slot], number = count, count
        out[row] = number - 1
    return count


@kernel
def order_by_group(groups: Ints, starts: OutInts, order: OutInts) -> None:
    """A counting sort. `starts` comes in as zeros, two longer than the groups, and leaves with
    each group's offset into `order`, then the total twice."""
    # Labels often come in runs. Counting a run in a register spares it a chain of memory updates.
    previous = tally = 0
    for group in groups:
        tally = tally if group == previous else starts[unsigned(group + 2)]
        previous, tally = group, tally + 1
        starts[unsigned(group + 2)] = tally
    for group in range(2, len(starts)):
        starts[group] += starts[group - 1]
    previous = place = 0
    for i in range(len(groups)):
        place = place if groups[i] == previous else starts[unsigned(groups[i] + 1)]
        order[unsigned(place)] = i
        previous, place = groups[i], place + 1
        starts[unsigned(previous + 1)] = place


def sort_by_group(groups: Ints, count: int) -> tuple[Ints, Ints]:
    """Sort rows stably by their groups, which are numbered below `count`.

    Returns where each group starts, and the rows in that order.
    """
    starts, order = np.zeros(count + 2, np.int64), np.empty(len(groups), np.int64)
    order_by_group(np.ascontiguousarray(groups, np.int64), starts, order)
    return starts[:-1], order
