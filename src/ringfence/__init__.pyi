from . import trace as trace
from .errors import InputError as InputError
from .files.zones import read_zones as read_zones
from .geometry.enclosing import Circle as Circle
from .geometry.enclosing import Rectangle as Rectangle
from .geometry.hull import Hull as Hull
from .geometry.hull import convex_hull as convex_hull
from .geometry.hulls import Hulls as Hulls
from .geometry.hulls import convex_hulls as convex_hulls
from .geometry.location import Location as Location
from .geometry.polygon import Polygon as Polygon
from .geometry.trigger import Event as Event
from .geometry.trigger import Trigger as Trigger
from .geometry.turns import orientation as orientation
from .geometry.warming import warm_up as warm_up
from .geometry.zones import Zones as Zones
from .jobs.frames import count as count
from .jobs.frames import hull as hull
from .jobs.frames import tag as tag

__version__: str
