from ringfence.shapes.zones import Zones as ZoneList  # noqa: F401
