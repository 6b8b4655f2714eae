"""OLD NAMES."""

from ringfence.cells.frames import to_arrow as to_arrow
from ringfence.shapes.zone_tables import BATCH_ZONES as BATCH_ZONES
from ringfence.shapes.zone_tables import _find_geometry, features_of_table, geometry_column
from ringfence.shapes.zone_tables import gather as gather
from ringfence.shapes.zone_tables import read_geojson as read_geojson


class NoGeometryError(Exception):
    pass


def read_arrow(table):
    if not (geometry_column(table.schema) or _find_geometry(table)):
        raise NoGeometryError
    return features_of_table(table)
