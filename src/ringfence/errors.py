"""The errors that a user can mend."""

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and, where there is one, the mend."""


class MissingExtraError(ImportError):
    """An optional part of Ringfence is not installed."""


def import_extra(module: str, *, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'this needs {error.name}: in Ringfence\'s folder, run pip install ".[{extra}]"'
        ) from error
