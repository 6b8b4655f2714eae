"""Running a job on each input file apart: in this process, or as a Dask cluster's tasks."""

import contextlib
import logging
import operator
from collections import deque
from collections.abc import Callable, Iterator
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
    from distributed import Client, LocalCluster

Result = TypeVar("Result")
Task = Callable[[str], tuple[Result, Report]]

_CONNECT_SECONDS = 10


class FileSet(NamedTuple):
    """The files that `root` stands for, which all have one layout."""

    files: list[str]
    root: str
    options: ReadOptions
    layout: PointSchema
    scheduler: str | None

    @contextlib.contextmanager
    def map(self, step: Callable[[Source, Run], Result], run: Run) -> Iterator[Iterator[Result]]:
        """The step's result for each file, in order. Their reports are merged into `run`'s."""
        root, files, threads = self.root, self.files, run.threads
        if self.scheduler is not None:  # A worker has one thread, and its own working folder.
            root, *files = (str(Path(name).absolute()) for name in [root, *files])
            threads = 1
        task = partial(_perform, step, root, self.options, self.layout, threads, run.samples)

        def merged(outcomes: Iterator[tuple[Result, Report]]) -> Iterator[Result]:
            for number, (result, report) in enumerate(outcomes, 1):
                run.absorb(report, number / len(files))
                yield result

        if self.scheduler is None:
            yield merged(map(task, files))
            return
        with _connect(self.scheduler, workers=run.threads) as client:
            yield merged(_on_cluster(client, task, files))


def _perform(
    step: Callable[[Source, Run], Result],
    root: str,
    options: ReadOptions,
    layout: PointSchema,
    threads: int,
    samples: bool,
    file: str,
) -> tuple[Result, Report]:
    run = Run(threads, samples)
    with open_points([file], options, root=root, like=layout) as source:
        return step(source, run), run.report


def _on_cluster(
    client: "Client", task: Task[Result], files: list[str]
) -> Iterator[tuple[Result, Report]]:
    from distributed import KilledWorker

    # The task holds the zones, so it travels once to each worker, as another task's result:
    # scattered data would die with its worker, but the scheduler can make a result again.
    shared = client.submit(operator.call, lambda: task, pure=False)
    futures = deque(client.submit(operator.call, shared, file, pure=False) for file in files)
    try:
        for file in files:
            try:
                yield futures.popleft().result()
            except KilledWorker as error:
                cause = "workers kept dying on it. Give them more memory"
                raise InputError(f"{file}: {cause}") from error
    finally:
        client.cancel(list(futures))


@contextlib.contextmanager
def _connect(address: str, *, workers: int) -> Iterator["Client"]:
    """A client of the scheduler at `address`, or of a new cluster on this machine for `local`."""
    distributed = import_extra("distributed", extra="dask")
    settings = {"distributed.admin.large-graph-warning-threshold": "1 TB"}  # Zones are large.
    with contextlib.ExitStack() as stack:
        stack.enter_context(import_extra("dask", extra="dask").config.set(settings))
        target = address
        if address == "local":
            target = stack.enter_context(local_cluster(workers))
        try:
            client = distributed.Client(target, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from error
        yield stack.enter_context(client)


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
