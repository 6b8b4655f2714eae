"""Running the commands' jobs on a Dask cluster: one task for each input file."""

import contextlib
import logging
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ringfence.coordinates.resolve import PointSchema, ReadOptions
from ringfence.errors import InputError, import_extra
from ringfence.formats.by_extension import Format
from ringfence.formats.dataset import open_points
from ringfence.formats.source import Source
from ringfence.jobs.run_stats import Picture, RunStats
from ringfence.jobs.stream import Run
from ringfence.jobs.tag import TagJob

_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Task:
    """All that a worker needs besides a file's name. It travels once to each worker."""

    step: Callable[[Source, Run], Any]
    root: str
    options: ReadOptions
    layout: PointSchema
    new_picture: Callable[[], Picture] | None = None


@dataclass(frozen=True)
class TagPart:
    """Tags one file into `folder`, under a name of its own, so that a retry shares no file."""

    job: TagJob
    file_format: Format
    folder: Path

    def __call__(self, source: Source, run: Run) -> Path:
        path = self.folder / f"{uuid.uuid4().hex}{self.file_format.suffix}"
        self.job.write(source, run, self.file_format, path)
        return path


def map_here(task: Task, files: list[str], run: Run) -> Iterator[Any]:
    """Each file's result in order, in this process."""
    for number, file in enumerate(files, 1):
        result, stats = _perform(task, file, run.threads)
        run.absorb(stats, number / len(files))
        yield result


def map_on_cluster(client: Any, task: Task, files: list[str], run: Run) -> Iterator[Any]:
    """Each file's result in order, from the workers."""
    from distributed import KilledWorker

    # Scattered data would die with its worker. The scheduler can make a task's result again.
    shared = client.submit(_unwrap, lambda: task, pure=False)
    futures = deque(client.submit(_perform, shared, file, 1, pure=False) for file in files)
    try:
        for number, file in enumerate(files, 1):
            try:
                result, stats = futures.popleft().result()
            except KilledWorker as error:
                raise InputError(
                    f"{file}: workers kept dying on it. Give them more memory"
                ) from error
            run.absorb(stats, number / len(files))
            yield result
    finally:
        client.cancel(list(futures))


@contextlib.contextmanager
def connect(address: str, *, workers: int) -> Iterator[Any]:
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


def local_cluster(workers: int) -> Any:
    """Worker processes of one thread each, which only this machine can reach."""
    return import_extra("distributed", extra="dask").LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )


def _unwrap(wrapped: Callable[[], Task]) -> Task:
    """Dask searches a dataclass for its own objects, but leaves a function alone."""
    return wrapped()


def _perform(task: Task, file: str, threads: int) -> tuple[Any, RunStats]:
    run = Run(threads, task.new_picture)
    with open_points([file], task.options, root=task.root, like=task.layout) as source:
        return task.step(source, run), run.stats
