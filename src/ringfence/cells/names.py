"""Finding a column or field by its name."""

import unicodedata
from collections.abc import Sequence

from ringfence.errors import InputError


def find_column(names: Sequence[str], wanted: str, *, what: str = "column") -> int:
    """The position of a name: as written or, failing that, in any letter case and spacing."""
    found = matching_columns(names, wanted)
    if not found:
        import difflib

        folded = {fold_name(name): name for name in names}
        close = difflib.get_close_matches(fold_name(wanted), folded, n=1, cutoff=0.7)
        hint = f". Did you mean {folded[close[0]]!r}?" if close else ""
        raise InputError(f"no {what} {wanted!r} among {listing(names)}{hint}")
    if len(found) > 1:
        raise InputError(f"{len(found)} {what}s are called {wanted!r}. Rename all but one")
    return found[0]


def matching_columns(names: Sequence[str], wanted: str) -> list[int]:
    exact = [at for at, name in enumerate(names) if name == wanted]
    return exact or [at for at, name in enumerate(names) if fold_name(name) == fold_name(wanted)]


def listing(names: Sequence[str], most: int = 12) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:most]) or "none"
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def fold_name(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()
