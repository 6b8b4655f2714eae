"""Give a job's function the keywords of its options class, for callers and for type checkers."""

import difflib
import functools
import inspect
import textwrap
from collections.abc import Callable, Mapping
from inspect import Parameter
from os import PathLike
from typing import IO, TYPE_CHECKING, Any, ParamSpec, Protocol, TypeAlias, TypeVar, cast, overload

from ringfence.errors import InputError
from ringfence.jobs.declare import Options
from ringfence.jobs.options import JOBS

if TYPE_CHECKING:
    import pyarrow as pa

    from ringfence.jobs.job import ZonesLike

Keywords = ParamSpec("Keywords")
Settings = TypeVar("Settings", bound=Options)
Table = TypeVar("Table")

# These come back as a `pyarrow.Table`, and any other table as its own kind.
PathOrColumns: TypeAlias = str | PathLike[str] | IO[bytes] | IO[str] | Mapping[str, object]


class KeywordError(InputError, TypeError):
    """Python's own error for an unknown keyword is a `TypeError`, so this is one too."""


class TableJob(Protocol[Keywords]):
    @overload
    def __call__(
        self, table: PathOrColumns, *_: Keywords.args, **options: Keywords.kwargs
    ) -> "pa.Table": ...
    @overload
    def __call__(self, table: Table, *_: Keywords.args, **options: Keywords.kwargs) -> Table: ...


class ZonesJob(Protocol[Keywords]):
    @overload
    def __call__(
        self,
        table: PathOrColumns,
        zones: "ZonesLike",
        *_: Keywords.args,
        **options: Keywords.kwargs,
    ) -> "pa.Table": ...
    @overload
    def __call__(
        self, table: Table, zones: "ZonesLike", *_: Keywords.args, **options: Keywords.kwargs
    ) -> Table: ...


def with_table(
    options: Callable[Keywords, Settings],
) -> Callable[[Callable[[object, Settings], object]], TableJob[Keywords]]:
    return functools.partial(_with_keywords, cast(type[Options], options))


def with_zones(
    options: Callable[Keywords, Settings],
) -> Callable[[Callable[[object, "ZonesLike", Settings], object]], ZonesJob[Keywords]]:
    return functools.partial(_with_keywords, cast(type[Options], options))


def _with_keywords(options: type[Options], job: Callable[..., object]) -> Any:
    """`job`, with keywords in place of its last parameter, and their help in its docstring."""
    *inputs, _ = inspect.signature(job).parameters.values()
    names, declared = [each.name for each in inputs], options.declared

    @functools.wraps(job)
    def call(*arguments: object, **keywords: object) -> object:
        named = {name: keywords.pop(name) for name in names if name in keywords}
        for name in keywords:
            if name not in declared:
                raise _unknown(name, job.__name__)
        if len(arguments) + len(named) != len(names):
            wanted = " and ".join(names)
            raise KeywordError(f"rf.{job.__name__}() takes {wanted}, and then only keywords")
        return job(*arguments, **named, options=options(**keywords))

    parameters = [each.replace(annotation=each.empty) for each in inputs] + [
        Parameter(name, Parameter.KEYWORD_ONLY, default=each.default, annotation=each.annotation)
        for name, each in declared.items()
    ]
    call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    if job.__doc__:
        head, returns, tail = inspect.cleandoc(job.__doc__).partition("\nReturns\n")
        entries = (f"{name}\n{_indented(each.help)}\n" for name, each in declared.items())
        call.__doc__ = "".join([head, *entries, returns, tail])
    return call


def _indented(text: str) -> str:
    return textwrap.indent(textwrap.fill(text, 92), "    ")


def _unknown(name: str, function: str) -> KeywordError:
    kind = JOBS[function]
    own, message = list(kind.options.declared), f"rf.{function}() has no option {name}=."
    if owners := [job for job, each in JOBS.items() if name in each.options.declared]:
        message += f" It belongs to {' and '.join(f'rf.{job}()' for job in owners)}."
    elif name in kind.output_options.declared:
        message += " Only the command takes it: the function returns its result."
    longer = [each for each in own if name in each.split("_")]
    if likely := longer or difflib.get_close_matches(name, own, 1, 0.7):
        message += f" Did you mean {' or '.join(f'{each}=' for each in likely)}?"
    return KeywordError(message)
