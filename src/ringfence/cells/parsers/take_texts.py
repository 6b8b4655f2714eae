"""Picking cells of text by their numbers. The key -1 picks an empty one, with no branch."""

from ringfence.cells.parsers.spans import Texts, copy
from ringfence.native.compiler import inlined, kernel
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import Ints, OutBytes, OutInts


@inlined
def _span(texts: Texts, key: int) -> tuple[int, int]:
    return texts.offsets[unsigned(key + (key < 0))], texts.offsets[unsigned(key + 1)]


@kernel
def find_ends(texts: Texts, keys: Ints, ends: OutInts) -> None:
    """Where each key's cell will end, when they are laid end to end."""
    end = 0
    for row in range(len(keys)):
        start, stop = _span(texts, keys[row])
        end += stop - start
        ends[row] = end


@kernel
def take_texts(texts: Texts, keys: Ints, out: OutBytes) -> None:
    """Lay the keys' cells end to end. `out` needs `WINDOW` spare bytes."""
    at = 0
    for key in keys:
        start, stop = _span(texts, key)
        at = copy(texts.data, start, stop, out, at)
