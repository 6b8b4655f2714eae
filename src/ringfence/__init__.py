"""Which polygon is this point in, and what shape encloses these points: exactly, and fast."""

import lazy_loader

# Names load on first use, so that `import ringfence` and `--help` wait for no compiler.
# They are listed once, in `__init__.pyi`, where type checkers read them too.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name == "__version__":
        from importlib.metadata import version

        return version(__name__)
    return _load(name)
