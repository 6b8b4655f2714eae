"""Tell from a program's source whether it can do without Arrow, GDAL and PROJ.

It can if it uses only shapes on a plane. Any doubt counts as a need, since a bundle that is too
large still runs.
"""

import ast
from collections.abc import Iterable, Iterator
from pathlib import Path

_PLANAR_NAMES = {
    *("Circle", "ConcaveHull", "Hull", "Polygon", "Rectangle", "Trigger", "Zones"),
    *("Event", "Hit", "InputError", "InputWarning", "Location", "Nearest", "__version__"),
    *("alpha_shape", "concave_hull", "convex_hull", "orientation", "warm_up"),
}
_MAP_KEYWORDS = {"antimeridian", "crs", "field", "geographic", "points_crs"}


def why_maps_are_needed(files: Iterable[str]) -> str | None:
    """The first use of maps or tables in the modules that import Ringfence, if there is any."""
    paths = [Path(file) for file in files]
    for path in paths:
        if path.suffix not in (".py", ".pyw"):
            return f"{path.name} has no source to read"
        for use in _uses_of_maps(ast.parse(path.read_bytes())):
            return f"{path.name} uses {use}"
    return None if paths else "no module imports it by name"


def _uses_of_maps(tree: ast.Module) -> Iterator[str]:
    nodes = list(ast.walk(tree))
    imports = [each for node in nodes if isinstance(node, ast.Import) for each in node.names]
    aliases = {each.asname or each.name for each in imports if each.name == "ringfence"}
    yield from (each.name for each in imports if each.name.startswith("ringfence."))
    for node in nodes:
        match node:
            case ast.ImportFrom(module=str(module)) if module.partition(".")[0] == "ringfence":
                yield from (each.name for each in node.names if each.name not in _PLANAR_NAMES)
            case ast.Attribute(ast.Name(alias), name) if alias in aliases:
                if name not in _PLANAR_NAMES:
                    yield name
            case ast.keyword(name) if name in _MAP_KEYWORDS:
                yield f"{name}="
            case ast.Call(ast.Name("Zones") | ast.Attribute(attr="Zones"), arguments):
                # A dict's keys, and GeoJSON's properties, are kept in an Arrow table.
                if not (arguments and isinstance(arguments[0], ast.List | ast.ListComp)):
                    yield "Zones of something other than a list in brackets"
