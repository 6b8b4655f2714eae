"""Fetching the one address that the user gave, through fsspec.

Nothing that a file holds is ever passed here. An address may hold a password or a token, and the
libraries' errors repeat it, so none of their words reach a message.
"""

import contextlib
import errno
import sys
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from http.client import responses
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from ringfence.errors import InputError, MissingExtraError, import_extra

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

# Each store needs a package of its own. fsspec's other protocols open local files or run programs.
_WEB, _STORES = ("https", "http"), {"s3": "s3fs", "gs": "gcsfs"}
_SILENT_SECONDS = 60
_KEPT_IN_URLS = "%/:?#[]@!$&'()*+,;="

_shows_progress = ContextVar("shows_progress", default=True)


@contextlib.contextmanager
def showing_progress(shown: bool) -> Iterator[None]:
    """Whether downloads draw a bar, where standard error is a terminal."""
    before = _shows_progress.set(shown)
    try:
        yield
    finally:
        _shows_progress.reset(before)


def download(url: str, path: Path, check_size: Callable[[int], None]) -> None:
    """Save the whole file, or refuse. `check_size` may refuse its size, stated or so far."""
    scheme, _, rest = url.partition("://")
    if (scheme := scheme.lower()) not in (*_WEB, *_STORES):
        raise InputError("only https, http, s3 and gs addresses are read: download it first")
    fsspec = import_extra("fsspec", extra="urls")
    # A signature holds only for the address exactly as it was written.
    address = f"{scheme}://{quote(rest, _KEPT_IN_URLS) if scheme in _WEB else rest}"
    with _progress_bar(path.name) as bar:

        def advance(size: int | None, value: int) -> None:
            check_size(max(size or 0, value))
            bar.total = size
            bar.update(value - bar.n)

        callback = fsspec.Callback(hooks={"advance": advance})
        try:
            _file_system(fsspec, scheme).get_file(address, str(path), callback=callback)
        except (InputError, MissingExtraError):
            raise
        except Exception as error:
            cause = _cause(error, begun=callback.value > 0)
        else:
            cause = "" if path.is_file() else "it is a folder. Name one file in it"
    if cause:  # Out here, so that the library's error is not chained to ours.
        raise InputError(cause)


def _file_system(fsspec: Any, scheme: str) -> "AbstractFileSystem":
    if scheme in _STORES:
        try:
            return fsspec.filesystem(scheme)
        except ImportError:
            raise MissingExtraError(f"for {scheme}://, run pip install {_STORES[scheme]}") from None
    aiohttp = import_extra("aiohttp", extra="urls")
    # By default it ignores proxies, and gives a download five minutes however well it is going.
    timeout = aiohttp.ClientTimeout(sock_connect=_SILENT_SECONDS, sock_read=_SILENT_SECONDS)
    client = {"timeout": timeout, "trust_env": True}
    return fsspec.filesystem(scheme, encoded=True, client_kwargs=client)


def _progress_bar(name: str) -> Any:
    from tqdm import tqdm

    is_shown = _shows_progress.get() and sys.stderr and sys.stderr.isatty()
    return tqdm(desc=name, unit="B", unit_scale=True, leave=False, delay=0.3, disable=not is_shown)


def _cause(error: Exception, *, begun: bool) -> str:
    kind = type(error).__name__
    if isinstance(error, FileNotFoundError):
        return "the server has no such file"
    if isinstance(error, PermissionError) or "Credentials" in kind:
        return "access was denied. Check your credentials"
    if isinstance(status := getattr(error, "status", None), int) and status >= 400:
        return f"the server answered {status} {responses.get(status, '')}".strip()
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "the temporary folder has no room for it"
    if begun or "Payload" in kind:
        return f"the download was cut off ({kind}). Try again"
    return f"it could not be fetched ({kind}). Check the address and the connection"
