"""Time rivals side by side, and print Markdown tables."""

import contextlib
import gc
import time

# Work of so many seconds is timed only once.
SLOW = 3


@contextlib.contextmanager
def no_collection():
    """As in `timeit`. Python's collector would charge a rival for the benchmark's own objects."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@no_collection()
def race(*rivals, seconds=1.5, most_rounds=25):
    """Each function's best time and its result.

    The rivals take turns, so that a noisy moment costs them alike. One that has used its
    `seconds` sits out the remaining rounds, but one slow turn is not all that it gets.
    """
    best, spent, results = [float("inf")] * len(rivals), [0.0] * len(rivals), [None] * len(rivals)
    for done in range(most_rounds):
        for number, rival in enumerate(rivals):
            if spent[number] < seconds or (done == 1 and spent[number] < SLOW):
                results[number] = None
                start = time.perf_counter()
                results[number] = rival()
                elapsed = time.perf_counter() - start
                best[number], spent[number] = min(best[number], elapsed), spent[number] + elapsed
    return best, results


def one_pass(x, y):
    """The floor: read every coordinate once."""
    whole = x.base if x.base is not None and x.base is y.base else None
    return whole.max() if whole is not None else (x.max(), y.max())


def agree(condition, work):
    if not condition:
        raise SystemExit(f"The answers differ: {work}")


def figure(value):
    """Three significant digits or so, with no exponent."""
    if not isinstance(value, float):
        return f"{value:,}" if isinstance(value, int) else value
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def heading(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    print("|---" + "|--:" * (len(columns) - 1) + "|")


def row(*cells):
    print("| " + " | ".join(map(figure, cells)) + " |", flush=True)
