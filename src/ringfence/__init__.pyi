from . import trace as trace
from .adapters.api import count as count
from .adapters.api import hull as hull
from .adapters.api import tag as tag
from .earth.geo_trigger import Trigger as Trigger
from .earth.geo_zones import Zones as Zones
from .errors import InputError as InputError
from .errors import InputWarning as InputWarning
from .errors import Note as Note
from .files.maps.read_zones import read_zones as read_zones
from .geometry.core.location import Location as Location
from .geometry.hull.convex import Hull as Hull
from .geometry.hull.convex import convex_hull as convex_hull
from .geometry.hull.enclosing import Circle as Circle
from .geometry.hull.enclosing import Circles as Circles
from .geometry.hull.enclosing import Rectangle as Rectangle
from .geometry.hull.enclosing import Rectangles as Rectangles
from .geometry.hull.grouped import Hulls as Hulls
from .geometry.hull.grouped import convex_hulls as convex_hulls
from .geometry.motion.trigger import Event as Event
from .geometry.orientation import orientation as orientation
from .geometry.runtime.warm_up import warm_up as warm_up
from .geometry.shapes.polygon import Polygon as Polygon

__version__: str
