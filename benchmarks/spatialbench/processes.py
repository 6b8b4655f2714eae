"""Time one side's query in a process of its own, which can be stopped."""

import importlib
import multiprocessing

from benchmarks.spatialbench.tables import tables
from benchmarks.timing import race

TINY_SCALE = 0.001
# A side repeats a query until it has used so many seconds, and its best time counts.
REPEAT_SECONDS = 1.5


def _serve(side, number, scale, pipe):
    query = getattr(importlib.import_module(f"{__package__}.with_{side}"), f"q{number}")
    query(tables(TINY_SCALE))
    files = tables(scale)
    pipe.send("ready")
    (seconds,), (answer,) = race(lambda: query(files), seconds=REPEAT_SECONDS)
    pipe.send((seconds, answer))


def measure(side, number, scale, limit):
    """The best time and the answer, or None if the query takes over `limit` seconds."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(side, number, scale, theirs))
    process.start()
    theirs.close()
    try:
        ours.recv()
        return ours.recv() if ours.poll(limit + REPEAT_SECONDS) else None
    finally:
        process.kill()
        process.join()
