"""Running a job on each input file apart: in this process, or as a Dask cluster's tasks."""

import contextlib
import logging
import operator
from collections import deque
from collections.abc import Callable, Generator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from ringfence.coordinates.resolve import PointSchema, ReadOptions
from ringfence.errors import InputError, import_extra
from ringfence.formats.dataset import open_points
from ringfence.formats.source import Source
from ringfence.jobs.report import Report
from ringfence.jobs.stream import Run

if TYPE_CHECKING:
    from distributed import LocalCluster

Result = TypeVar("Result")

_CONNECT_SECONDS = 10


class FileSet(NamedTuple):
    """The files that `root` stands for, which all have one layout."""

    files: list[str]
    root: str
    options: ReadOptions
    layout: PointSchema
    scheduler: str | None

    def map(self, step: Callable[[Source, Run], Result], run: Run) -> Generator[Result, None, None]:
        """The step's result for each file, in order. Their reports are merged into `run`'s."""
        if self.scheduler is None:
            outcomes = (self._perform(step, run.threads, run.samples, file) for file in self.files)
        else:  # A worker has one thread, and its own working folder.
            root, *files = (str(Path(name).absolute()) for name in [self.root, *self.files])
            task = partial(self._replace(root=root)._perform, step, 1, run.samples)
            outcomes = _on_cluster(task, files, self.scheduler, workers=run.threads)
        with contextlib.closing(outcomes):
            for number, (result, report) in enumerate(outcomes, 1):
                run.report.merge(report)
                run.progress(run.report.rows, number / len(self.files))
                yield result

    def _perform(
        self, step: Callable[[Source, Run], Result], threads: int, samples: bool, file: str
    ) -> tuple[Result, Report]:
        run = Run(threads, samples)
        with open_points([file], self.options, root=self.root, like=self.layout) as source:
            return step(source, run), run.report


def _on_cluster(
    task: Callable[[str], Result], files: list[str], address: str, *, workers: int
) -> Generator[Result, None, None]:
    """Use the scheduler at `address`, or a new cluster on this machine for `local`."""
    distributed = import_extra("distributed", extra="dask")
    settings = {"distributed.admin.large-graph-warning-threshold": "1 TB"}  # Zones are large.
    with contextlib.ExitStack() as stack:
        stack.enter_context(import_extra("dask", extra="dask").config.set(settings))
        target = stack.enter_context(local_cluster(workers)) if address == "local" else address
        try:
            client = distributed.Client(target, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from error
        stack.enter_context(client)
        # The task holds the zones, so it travels once to each worker, as another task's result:
        # scattered data would die with its worker, but the scheduler can make a result again.
        shared = client.submit(operator.call, lambda: task, pure=False)
        futures = deque(client.submit(operator.call, shared, file, pure=False) for file in files)
        stack.callback(lambda: client.cancel(list(futures)))
        for file in files:
            try:
                yield futures.popleft().result()
            except distributed.KilledWorker as error:
                cause = "workers kept dying on it. Give them more memory"
                raise InputError(f"{file}: {cause}") from error


def local_cluster(workers: int) -> "LocalCluster":
    """Worker processes of one thread each, which only this machine can reach."""
    return import_extra("distributed", extra="dask").LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )
