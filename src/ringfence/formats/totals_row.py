"""A spreadsheet's last row of sums, which is no point."""

import math
import re
from typing import NamedTuple

import numpy as np

from ringfence.cells.numbers import is_text
from ringfence.coordinates.resolve import Batch
from ringfence.errors import InputError

_TOTAL = re.compile(r"\W*((grand )?totals?|sum|summe|gesamt|합계|총계)\W*", re.IGNORECASE)


class Totals(NamedTuple):
    """The sum of x, and the last row's x if that row is usable and says "Total"."""

    sum_x: float = 0.0
    last_x: float | None = None

    @classmethod
    def of(cls, batch: Batch, *, last_is_usable: bool) -> "Totals":
        if not any(map(is_text, batch.table.schema.types)):
            return cls()
        with np.errstate(over="ignore", invalid="ignore"):
            sum_x = batch.x.sum().item()
            if not math.isfinite(sum_x):
                sum_x = batch.x.sum(where=np.isfinite(batch.x)).item()
        return cls(sum_x, batch.x[-1] if last_is_usable and _says_total(batch) else None)

    def followed_by(self, later: "Totals") -> "Totals":
        return Totals(self.sum_x + later.sum_x, later.last_x)

    def refuse(self, last_row: int) -> None:
        """The word alone could be a place's name, so the sum must be right too."""
        if self.last_x and math.isclose(2 * self.last_x, self.sum_x, rel_tol=1e-3):
            raise InputError(f"the last row, {last_row:,}, holds totals and is no point. Remove it")


def _says_total(batch: Batch) -> bool:
    cells = (column[-1].as_py() for column in batch.table.columns if is_text(column.type))
    return any(cell and _TOTAL.fullmatch(cell) for cell in cells)
