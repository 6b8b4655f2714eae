"""Fetching the one address that the user gave, through fsspec.

Nothing that a file holds is ever passed here. An address may hold a password or a token, and the
libraries' errors repeat it, so none of their words reach a message.
"""

import contextlib
import errno
import sys
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn
from urllib.parse import quote

from ringfence.errors import InputError, MissingExtraError, import_extra

if TYPE_CHECKING:
    from tqdm import tqdm

# Each store needs a package of its own. fsspec's other protocols open local files or run programs.
_WEB, _STORES = ("https", "http"), {"s3": "s3fs", "gs": "gcsfs"}
_DENIED = "access was denied. Check your credentials"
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

        for settings in _settings(scheme):
            callback = fsspec.Callback(hooks={"advance": advance})
            try:
                fsspec.filesystem(scheme, **settings).get_file(
                    address, str(path), callback=callback
                )
            except InputError:
                raise
            except Exception as error:
                cause = _cause(error, begun=callback.value > 0)
            else:
                if path.is_file():
                    return
                cause = "it is a folder. Name one file in it"
            if cause != _DENIED:
                break
    raise InputError(cause)  # Out here, so that the library's error is not chained to ours.


def _settings(scheme: str) -> list[dict[str, object]]:
    """fsspec's options for each attempt. The next is made only if access is denied."""
    if package := _STORES.get(scheme):
        if not find_spec(package):
            raise MissingExtraError(f"{scheme}:// needs {package}: run pip install {package}")
        # gcsfs tries a public bucket with no credentials by itself, and s3fs does not.
        return [{}, {"anon": True}] if scheme == "s3" else [{}]
    aiohttp = import_extra("aiohttp", extra="urls")
    # By default it ignores proxies, and gives a download five minutes however well it is going.
    timeout = aiohttp.ClientTimeout(sock_connect=_SILENT_SECONDS, sock_read=_SILENT_SECONDS)
    return [{"encoded": True, "client_kwargs": {"timeout": timeout, "trust_env": True}}]


def _progress_bar(name: str) -> "tqdm[NoReturn]":
    from tqdm import tqdm

    is_shown = _shows_progress.get() and sys.stderr and sys.stderr.isatty()
    return tqdm(desc=name, unit="B", unit_scale=True, leave=False, delay=0.3, disable=not is_shown)


def _cause(error: Exception, *, begun: bool) -> str:
    from http.client import responses

    kind = type(error).__name__
    if isinstance(error, FileNotFoundError):
        return "the server has no such file"
    if isinstance(error, PermissionError) or "Credentials" in kind:
        return _DENIED
    if isinstance(status := getattr(error, "status", None), int) and status >= 400:
        return f"the server answered {status} {responses.get(status, '')}".strip()
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "the temporary folder has no room for it"
    if begun or "Payload" in kind:
        return f"the download was cut off ({kind}). Try again"
    return f"it could not be fetched ({kind}). Check the address and the connection"
