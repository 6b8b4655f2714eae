"""What a command says on standard error: progress, warnings and the closing summary."""

import contextlib
import sys
import time
from typing import TYPE_CHECKING, NoReturn, Self

from ringfence.cli.arguments import as_flag
from ringfence.cli.process import say
from ringfence.errors import Note
from ringfence.native import notice

if TYPE_CHECKING:
    from tqdm import tqdm

    from ringfence.jobs.report import Report


class Console(contextlib.ExitStack):
    """As a context, it announces any compiling, and removes the progress bar at the end."""

    def __init__(self, *, quiet: bool) -> None:
        super().__init__()
        self._quiet = quiet
        self._bar: tqdm[NoReturn] | None = None
        self._start = time.perf_counter()

    def __enter__(self) -> Self:
        self.enter_context(notice.sent_to(self.note))
        return self

    def progress(self, rows: int, share: float | None) -> None:
        if self._quiet or not (sys.stderr and sys.stderr.isatty()):
            return
        if self._bar is None:
            from tqdm import tqdm

            bar = "" if share is None else " {percentage:3.0f}%|{bar}| {remaining} left"
            self._bar = tqdm(total=1, bar_format="{desc}" + bar, leave=False, delay=0.3, miniters=0)
            self.callback(self._bar.close)
        self._bar.set_description_str(f"{rows:,} rows", refresh=False)
        self._bar.update(min(share or 0, 1) - self._bar.n)

    def note(self, message: str) -> None:
        if not self._quiet:
            say(message)

    def summarise(self, report: "Report", written: list[str]) -> None:
        self.note(report.headline)
        for example in report.examples:
            self.note(f"  no usable coordinates in {example}")
        for message in report.messages:
            if isinstance(message, Note):
                self.note(message.spelled(as_flag))
        if written:
            seconds = time.perf_counter() - self._start
            self.note(f"Wrote {' and '.join(written)} in {seconds:.1f} s.")
        for message in report.messages:
            if not isinstance(message, Note):
                say(f"Warning: {message.spelled(as_flag)}")
