"""Numbering groups, and sorting rows by them."""

import numpy as np

from ringfence.native.compiler import kernel
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import Ints, OutInts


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
