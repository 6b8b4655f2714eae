"""Give a job's function its options class's keywords, for callers and for type checkers.

The options are then declared once, and `help`, editors and mypy still see each of them.
"""

import functools
import inspect
from collections.abc import Callable, Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any, ParamSpec, Protocol, TypeAlias, TypeVar, overload

if TYPE_CHECKING:
    import pyarrow as pa

    from ringfence.shapes.zone_inputs import PolygonsLike
    from ringfence.shapes.zones import Zones

Keywords = ParamSpec("Keywords")
Options = TypeVar("Options")
Table = TypeVar("Table")

# These come back as a `pyarrow.Table`, and any other table as its own kind.
Plain: TypeAlias = str | PathLike[str] | Mapping[str, Any]
ZonesLike: TypeAlias = "Zones | PolygonsLike | str | PathLike[str]"


class TableJob(Protocol[Keywords]):
    @overload
    def __call__(
        self, table: Plain, *_: Keywords.args, **options: Keywords.kwargs
    ) -> "pa.Table": ...
    @overload
    def __call__(self, table: Table, *_: Keywords.args, **options: Keywords.kwargs) -> Table: ...


class ZonesJob(Protocol[Keywords]):
    @overload
    def __call__(
        self, table: Plain, zones: ZonesLike, *_: Keywords.args, **options: Keywords.kwargs
    ) -> "pa.Table": ...
    @overload
    def __call__(
        self, table: Table, zones: ZonesLike, *_: Keywords.args, **options: Keywords.kwargs
    ) -> Table: ...


def with_table(
    options: Callable[Keywords, Options],
) -> Callable[[Callable[[Any, Options], Any]], TableJob[Keywords]]:
    def decorate(job: Callable[[Any, Options], Any]) -> Any:
        def call(table: Any, **keywords: Any) -> Any:
            return job(table, _filled(options, keywords))

        return _presented(call, job, options)

    return decorate


def with_zones(
    options: Callable[Keywords, Options],
) -> Callable[[Callable[[Any, Any, Options], Any]], ZonesJob[Keywords]]:
    def decorate(job: Callable[[Any, Any, Options], Any]) -> Any:
        def call(table: Any, zones: Any, **keywords: Any) -> Any:
            return job(table, zones, _filled(options, keywords))

        return _presented(call, job, options)

    return decorate


def _filled(options: Callable[..., Options], keywords: dict[str, Any]) -> Options:
    return options(**keywords)


def _presented(call: Any, job: Callable[..., Any], options: Callable[..., Any]) -> Any:
    functools.update_wrapper(call, job)
    *tables, _ = inspect.signature(job).parameters.values()
    keywords = inspect.signature(options).parameters.values()
    bare = [table.replace(annotation=table.empty) for table in tables]
    call.__signature__ = inspect.Signature([*bare, *keywords])
    return call
