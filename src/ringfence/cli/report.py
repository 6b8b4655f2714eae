"""What a command says on standard error: progress, warnings and the closing summary."""

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import Any

from ringfence.cli.arguments import as_flag
from ringfence.cli.process import say
from ringfence.errors import InputWarning, Note, counted
from ringfence.jobs.run_stats import RunStats
from ringfence.native import notice

_OVERLAP_OUTCOMES = {
    "first": "took the first (see --overlap)",
    "smallest": "took the smallest",
    "each": "were counted in each that has them inside",
    "all": "were used once for each",
}


class Report:
    def __init__(self, *, quiet: bool) -> None:
        self._quiet = quiet
        self._bar: Any = None
        self._start = time.perf_counter()

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        try:
            with notice.sent_to(self.note):
                yield
        finally:
            if self._bar is not None:
                self._bar.close()

    def progress(self, rows: int, share: float | None) -> None:
        if self._quiet or not (sys.stderr and sys.stderr.isatty()):
            return
        if self._bar is None:
            from tqdm import tqdm

            bar = "" if share is None else " {percentage:3.0f}%|{bar}| {remaining} left"
            self._bar = tqdm(total=1, bar_format="{desc}" + bar, leave=False, delay=0.3, miniters=0)
        self._bar.set_description_str(f"{rows:,} rows", refresh=False)
        self._bar.update(min(share or 0, 1) - self._bar.n)

    def note(self, message: str) -> None:
        if not self._quiet:
            say(message)

    def close(
        self, headline: str, stats: RunStats, warnings: list[InputWarning], written: list[str]
    ) -> None:
        self.note(headline)
        for example in stats.examples:
            self.note(f"  no usable coordinates in {example}")
        messages = [*stats.notes, *warnings]
        for message in messages:
            if isinstance(message, Note):
                self.note(message.spelled(as_flag))
        if written:
            seconds = time.perf_counter() - self._start
            self.note(f"Wrote {' and '.join(written)} in {seconds:.1f} s.")
        for message in messages:
            if not isinstance(message, Note):
                say(f"Warning: {message.spelled(as_flag)}")


def zones_headline(stats: RunStats, *, overlap: str) -> str:
    near = f" ({stats.near:,} by distance)" if stats.near else ""
    matched = stats.matched + stats.near
    outcome = f" and {_OVERLAP_OUTCOMES[overlap]}" if stats.several else ""
    return (
        f"{counted(stats.rows, 'row')}: {matched:,} matched{near}, "
        f"{stats.usable - matched:,} unmatched, {stats.unusable:,} without usable coordinates. "
        f"{stats.several:,} lay in several zones{outcome}."
    )
