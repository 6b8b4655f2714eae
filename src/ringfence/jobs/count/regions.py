"""What the rows of `count` stand for: each zone, or all the zones that share a field's value."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from ringfence.core.arrays import BoolArray, FloatArray
from ringfence.core.lazy import delaying_fork
from ringfence.core.ragged import to_shapely
from ringfence.errors import InputError
from ringfence.jobs.group_keys import encode_cells, label_order
from ringfence.jobs.pairs import Pairs, drawn_like
from ringfence.plane.overlay import untangled
from ringfence.shapes.zone_map import ZoneMap


class EachZone:
    """One region for each zone. `fields` has a row for each, and the result only the `chosen`."""

    def __init__(self, zones: ZoneMap, fields: pa.Table, chosen: BoolArray) -> None:
        self._zones, self.fields, self.chosen = zones, fields, chosen

    @property
    def map(self) -> ZoneMap:
        return self._zones

    def regions_of(self, pairs: Pairs) -> Pairs:
        """Pairs of a row and a zone, as pairs of a row and a region."""
        return pairs

    def areas(self) -> FloatArray:
        """NaN for a region that has none."""
        areas = self.map.areas.values
        return np.where(areas > 0, areas, np.nan)


class ZonesPerValue(EachZone):
    """One region for each distinct row of `fields` among the chosen zones, in ascending order."""

    def __init__(self, zones: ZoneMap, fields: pa.Table, chosen: BoolArray) -> None:
        for field in fields.schema:
            if pa.types.is_nested(field.type):
                raise InputError(f"field {field.name!r} holds {field.type}, which names no group")
        values, codes = encode_cells(fields.filter(chosen), int(chosen.sum()))
        order = label_order(values).to_numpy()
        super().__init__(zones, values.take(order), np.ones(len(values), bool))
        self._of_zone = np.full(len(zones), -1)
        self._of_zone[chosen] = np.argsort(order)[codes]

    @cached_property
    def map(self) -> ZoneMap:
        """The union of each region's zones."""
        import shapely

        zones = self._zones
        members = np.argsort(self._of_zone, kind="stable")[np.count_nonzero(self._of_zone < 0) :]
        shapes = to_shapely(untangled(zones.drawn)[0]) if zones.dimension == 2 else zones.shapes()
        with delaying_fork():
            groups = shapely.geometrycollections(shapes[members], indices=self._of_zone[members])
            unions = shapely.orient_polygons(shapely.union_all(groups[:, None], axis=1))
        return drawn_like(zones, unions)

    def regions_of(self, pairs: Pairs) -> Pairs:
        """A row is paired with a region once, however many of its zones the row has."""
        pairs = pairs._replace(zones=self._of_zone[pairs.zones])
        rows = pairs.row_numbers
        if (np.diff(rows) > 0).all():
            return pairs
        return pairs.take(np.unique(rows * len(self.chosen) + pairs.zones, return_index=True)[1])
