"""What a sweep line crosses, in order: a treap to search, and a linked list to find neighbours.

Each item is a row of a table, whose first `LINK_COLUMNS` columns are used here. Row `NONE` stands
for no item, and its LOWER is the treap's root. The caller does the comparing: it goes down from
`ROOT` by `descend` until `child_at` is `NONE`, and links its item there. Each change is expected to
take O(log n) time.

Seidel and Aragon, "Randomized search trees" (1996).
"""

from ringfence.native.compiler import helper, inlined
from ringfence.native.types import OutIntRows

# An item's children and parent in the treap, and its neighbours in the list.
LOWER, UPPER, PARENT, BELOW, ABOVE = range(5)
LINK_COLUMNS = 5
NONE = 0

# A place in the treap: its parent, which child of that it is, and the items below and above it.
Slot = tuple[int, int, int, int]
ROOT = (NONE, LOWER, NONE, NONE)


@inlined
def clear(links: OutIntRows) -> None:
    links[NONE, LOWER] = links[NONE, UPPER] = NONE


@inlined
def child_at(links: OutIntRows, slot: Slot) -> int:
    return links[slot[0], slot[1]]


@inlined
def descend(slot: Slot, item: int, is_above: bool) -> Slot:
    """The slot above or below the item that fills this one."""
    below, above = (item, slot[3]) if is_above else (slot[2], item)
    return item, UPPER if is_above else LOWER, below, above


@inlined
def priority(item: int) -> int:
    """Knuth's multiplicative hash, in place of a random number. `NONE` has the least."""
    return item * 2654435761 & 0xFFFFFFFF


@inlined
def side_under_parent(links: OutIntRows, item: int) -> int:
    return UPPER if links[links[item, PARENT], UPPER] == item else LOWER


@helper
def rotate_up(links: OutIntRows, item: int) -> None:
    parent, side = links[item, PARENT], side_under_parent(links, item)
    grandparent, inner = links[parent, PARENT], links[item, LOWER + UPPER - side]
    links[grandparent, side_under_parent(links, parent)] = item
    links[parent, side], links[inner, PARENT] = inner, parent
    links[item, LOWER + UPPER - side], links[parent, PARENT] = parent, item
    links[item, PARENT] = grandparent


@helper
def link(links: OutIntRows, item: int, slot: Slot) -> None:
    """Put an item in an empty slot."""
    parent, side, below, above = slot
    links[parent, side], links[item, PARENT] = item, parent
    links[item, LOWER] = links[item, UPPER] = NONE
    links[item, BELOW], links[item, ABOVE] = below, above
    links[below, ABOVE] = links[above, BELOW] = item
    while links[item, PARENT] != NONE and priority(item) > priority(links[item, PARENT]):
        rotate_up(links, item)


@helper
def unlink(links: OutIntRows, item: int) -> None:
    """Take an item out. Its row still names the neighbours that it had."""
    while links[item, LOWER] != NONE or links[item, UPPER] != NONE:
        lower, upper = links[item, LOWER], links[item, UPPER]
        rotate_up(links, lower if priority(lower) > priority(upper) else upper)
    links[links[item, PARENT], side_under_parent(links, item)] = NONE
    below, above = links[item, BELOW], links[item, ABOVE]
    links[below, ABOVE], links[above, BELOW] = above, below
