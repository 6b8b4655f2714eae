"""Which polygon is this point in, and what shape encloses these points: exactly, and fast."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ringfence import trace
    from ringfence.errors import InputError
    from ringfence.files.zones import read_zones
    from ringfence.geometry.enclosing import Circle, Rectangle
    from ringfence.geometry.hull import Hull, convex_hull
    from ringfence.geometry.hulls import Hulls, convex_hulls
    from ringfence.geometry.location import Location
    from ringfence.geometry.polygon import Polygon
    from ringfence.geometry.trigger import Event, Trigger
    from ringfence.geometry.turns import orientation
    from ringfence.geometry.warming import warm_up
    from ringfence.geometry.zones import Zones
    from ringfence.jobs.frames import count, hull, tag

__all__ = [
    "Circle",
    "Event",
    "Hull",
    "Hulls",
    "InputError",
    "Location",
    "Polygon",
    "Rectangle",
    "Trigger",
    "Zones",
    "convex_hull",
    "convex_hulls",
    "count",
    "hull",
    "orientation",
    "read_zones",
    "tag",
    "trace",
    "warm_up",
]

# Names load on first use, so that `import ringfence` and `--help` wait for no compiler.
_HOMES = {
    "Circle": "geometry.enclosing",
    "Event": "geometry.trigger",
    "Hull": "geometry.hull",
    "Hulls": "geometry.hulls",
    "InputError": "errors",
    "Location": "geometry.location",
    "Polygon": "geometry.polygon",
    "Rectangle": "geometry.enclosing",
    "Trigger": "geometry.trigger",
    "Zones": "geometry.zones",
    "convex_hull": "geometry.hull",
    "convex_hulls": "geometry.hulls",
    "count": "jobs.frames",
    "hull": "jobs.frames",
    "orientation": "geometry.turns",
    "read_zones": "files.zones",
    "tag": "jobs.frames",
    "warm_up": "geometry.warming",
}


def __getattr__(name: str) -> Any:
    if name == "trace":
        return import_module("ringfence.trace")
    if name == "__version__":
        return import_module("importlib.metadata").version("ringfence")
    if name not in _HOMES:
        raise AttributeError(f"module 'ringfence' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"ringfence.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
