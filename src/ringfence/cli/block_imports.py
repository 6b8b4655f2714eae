"""A quicker start for a process that is ours alone."""

import sys

_REMOTE_FILE_SYSTEMS = tuple(f"pyarrow._{name}" for name in ("azurefs", "gcsfs", "hdfs", "s3fs"))
_UNUSED = ("pandas", "geopandas", *_REMOTE_FILE_SYSTEMS)


def skip_unused_imports() -> None:
    """Stop pyarrow and pyogrio from importing large libraries only because they are installed.

    They remember the result for the life of the process, so this is for the command line and
    never for library code.
    """
    sys.meta_path.insert(0, _Unused())


class _Unused:
    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in _UNUSED or (name == "pyproj" and _pyogrio_is_probing()):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


def _pyogrio_is_probing() -> bool:
    probe = sys.modules.get("pyogrio._compat")
    return probe is not None and not hasattr(probe, "HAS_PYPROJ")
