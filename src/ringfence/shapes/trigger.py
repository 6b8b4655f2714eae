"""A trigger on a plane or, where its zones are in longitude and latitude, on the globe."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ringfence.coordinates.points import Plane, check_plane, read_number
from ringfence.core.arrays import BoolArray, FloatArray
from ringfence.core.outlines import Outlines, bounds_of_runs, join_outlines
from ringfence.core.ragged import owners, reduce_runs
from ringfence.errors import InputError
from ringfence.globe.antimeridian.unwrap import fold, wrap
from ringfence.globe.ellipsoid import ellipsoid_of
from ringfence.globe.units import parse_distance
from ringfence.plane.motion.moving_zones import MovingZones
from ringfence.plane.motion.zone_store import take_zones
from ringfence.shapes.planar_trigger import BaseTrigger
from ringfence.shapes.zone_inputs import listed, read_polygons
from ringfence.shapes.zones import Zones, fits_degrees

# A part this wide, with its middle on the map, stays within 256°. Up to there, adding a turn to a
# longitude is exact.
WIDEST_PART = 150.0


class Trigger(BaseTrigger):
    """Reports when moving things enter and leave zones: a geofence, or a game's trigger areas.

    It follows each thing's straight move since its last update, and the zones' moves with it, so a
    fast one that jumps a thin zone gets both events. The boundary counts as in. On geographic zones
    a move goes the short way round, and distances are in metres.

    Making one compiles all that a frame needs. It keeps state, so use it from one thread at a time.
    A copy or a pickle carries that state, for rollback.

    Parameters
    ----------
    zones
        `Zones`, or what `Zones` takes. There may be none, and an empty one covers nothing.
    margin
        A thing leaves only once it is more than this far outside, which stops flicker on an edge.
        On geographic zones it may have a unit, as in "2km".
    plane
        How to read points of three components. By default, as the zones do.

    Examples
    --------
    >>> trigger = Trigger([[(4, 0), (5, 0), (5, 9), (4, 9)]])
    >>> trigger.update(["arrow"], [(0, 3)])
    []
    >>> trigger.update(["arrow"], [(20, 3)])
    [Event(id='arrow', zone=0, kind='enter'), Event(id='arrow', zone=0, kind='leave')]
    """

    def __init__(
        self, zones: Iterable[object], *, margin: float | str = 0, plane: Plane = None
    ) -> None:
        zones = _as_map(zones, check_plane(plane))
        is_on_globe = isinstance(zones, Zones) and zones.geographic
        if is_on_globe and isinstance(margin, str):
            margin = parse_distance(margin, option="margin").value
        margin = read_number(margin, "margin", least=0)
        super().__init__((GlobeZones if is_on_globe else MovingZones)(zones, plane), margin)


class GlobeZones(MovingZones):
    """Zones in longitude and latitude.

    Each part is stored once and in one piece, and the kernel also looks for it a turn away. So its
    vertices still pair up after it has moved over the antimeridian. A zone that reaches there and
    is too wide for that, as one round a pole is, is stored framed: as `Zones` lays it out.
    """

    def __init__(self, zones: Zones, plane: Plane) -> None:
        body = ellipsoid_of(zones.crs_as_given)
        self.globe = body.radius, body.eccentricity_squared
        self._way = zones._options["antimeridian"]
        super().__init__(zones, plane)

    def read(self, zones: Any) -> tuple[Outlines, BoolArray, Plane]:
        zones = _as_map(zones, self.plane)
        if isinstance(zones, Zones) and zones.geographic:
            stored = zones._stored or zones.outlines
            return *_in_one_piece(stored, zones.outlines), self.plane or zones.plane
        stored, plane = read_polygons(zones, self.plane)
        if not fits_degrees(stored):
            raise InputError(
                "this trigger's zones are in longitude and latitude, and these are not"
            )
        return *_in_one_piece(stored, wrap(stored, self._way)), plane

    def placed(self, x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
        """A place that is not on the globe is no position."""
        return fold(x), np.where(np.abs(y) <= 90, y, np.nan)


def _as_map(zones: Any, plane: Plane) -> Any:
    """`Zones`, from any form that could declare a CRS."""
    zones = listed(zones)
    return zones if isinstance(zones, list | tuple | Zones) else Zones(zones, plane=plane)


def _in_one_piece(stored: Outlines, laid_out: Outlines) -> tuple[Outlines, BoolArray]:
    """Each zone with its parts in one piece or else as laid out, and which are laid out."""
    west, _, east, _ = bounds_of_runs(laid_out.vertices, laid_out.ring_starts).T
    rings = laid_out.part_starts[laid_out.zone_starts]
    is_wide = reduce_runs(np.logical_or, east - west > WIDEST_PART, rings, False)
    reaches = reduce_runs(np.logical_or, (west <= -180) | (east >= 180), rings, False)

    x, starts = stored.vertices[:, 0], stored.ring_starts[stored.part_starts]
    parts, zones = owners(starts), owners(stored.zone_starts)
    turns = -np.round((x - x[starts[parts]]) / 360)
    west = reduce_runs(np.minimum, x + 360 * turns, starts, 0)
    east = reduce_runs(np.maximum, x + 360 * turns, starts, 0)
    turns -= np.round((west + east) / 720)[parts]
    is_wide[zones[east - west > WIDEST_PART]] = True
    whole = stored._replace(vertices=np.column_stack([x + 360 * turns, stored.vertices[:, 1]]))

    if is_wide.any():
        numbers = np.arange(len(is_wide)) + len(is_wide) * is_wide
        whole = take_zones(join_outlines([whole, laid_out]), numbers)
    return whole, is_wide & reaches
