"""Where machine code is kept: shipped inside the package, or in a cache of this machine's own.

A file is a checksum and the object code. The checksum also covers the key and the kernel's name,
so a file that is damaged, stale or misplaced reads as missing.
"""

import contextlib
import functools
import json
import os
import stat
from importlib.util import source_hash
from pathlib import Path

from ringfence.native.key import Key, mismatch, this_process

SHIPPED = Path(__file__).with_name("shipped")
KEY_FILE = "key.json"

_CHECKSUM_SIZE = 8


def find(name: str) -> bytes | None:
    """A kernel's object code, if there is any that is right for this process."""
    key, _ = shipped_key()
    with contextlib.suppress(OSError):
        # Whoever can write here can change the Python files too, so the owner does not matter.
        if key and (code := _unseal((SHIPPED / f"{name}.bin").read_bytes(), name, key)):
            return code
    for folder in _cache_folders():
        with contextlib.suppress(OSError):
            if code := _unseal(_read_private(folder / _cache_name(name)), name, this_process()):
                return code
    return None


def save(name: str, code: bytes) -> None:
    """Keep object code in the first cache folder that takes it, if any does."""
    for folder in _cache_folders():
        draft = folder / f"{os.urandom(8).hex()}.tmp"
        with contextlib.suppress(OSError):
            folder.mkdir(0o755, parents=True, exist_ok=True)
            _require_private(folder.stat())
            try:
                with open(draft, "xb", opener=functools.partial(os.open, mode=0o644)) as file:
                    file.write(seal(code, name, this_process()))
                draft.replace(folder / _cache_name(name))
            finally:
                draft.unlink(missing_ok=True)
            return


@functools.cache
def shipped_key() -> tuple[Key | None, str]:
    """The shipped code's key if it suits this process, and why a kernel might not be there."""
    damaged = "the shipped ones are damaged"
    try:
        key = Key(**json.loads((SHIPPED / KEY_FILE).read_bytes()))
        reason = mismatch(key)
    except (OSError, TypeError, ValueError):
        return None, damaged if SHIPPED.exists() else "this install has none built"
    return (None, f"the shipped ones do not fit, as {reason}") if reason else (key, damaged)


def seal(code: bytes, name: str, key: Key) -> bytes:
    return _checksum(code, name, key) + code


def _unseal(content: bytes, name: str, key: Key) -> bytes | None:
    checksum, code = content[:_CHECKSUM_SIZE], content[_CHECKSUM_SIZE:]
    return code if checksum == _checksum(code, name, key) else None


def _checksum(code: bytes, name: str, key: Key) -> bytes:
    # The SipHash of .pyc files. Importing hashlib takes longer than all the hashing.
    return source_hash(repr((name, key)).encode() + code)


def _cache_name(name: str) -> str:
    return f"{name}-{_checksum(b'', '', this_process()).hex()}.bin"


def _cache_folders() -> list[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "ringfence")]
    folders = [Path(__file__).with_name("__pycache__") / "compiled"]
    with contextlib.suppress(RuntimeError):  # The user has no home folder.
        folders.append(
            Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ringfence")
        )
    return folders


def _read_private(path: Path) -> bytes:
    _require_private(path.parent.stat())
    with path.open("rb") as file:
        _require_private(os.fstat(file.fileno()))  # The folder may have been swapped since.
        return file.read()


def _require_private(status: os.stat_result) -> None:
    """Loading code runs it, so only this user and root may have been able to write it."""
    if hasattr(os, "geteuid"):
        if status.st_uid not in (0, os.geteuid()) or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            raise PermissionError("another user can write here")
