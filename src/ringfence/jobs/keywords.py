"""Messages name the command's options. To a caller in Python they should name keywords."""

import functools
import re
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from ringfence.errors import InputError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_OPTION = re.compile(r"(?<=\s)--([a-z]+(?:-[a-z]+)*)(?: (?='))?")


def in_keywords(message: str) -> str:
    """
    >>> in_keywords("give --lon 'a' --lat 'b', or --points-crs")
    "give lon='a' lat='b', or points_crs="
    """
    return _OPTION.sub(lambda option: option[1].replace("-", "_") + "=", message)


def speaks_in_keywords(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @functools.wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            return function(*args, **kwargs)
        except InputError as error:
            error.args = (in_keywords(str(error)),)
            raise

    return call
