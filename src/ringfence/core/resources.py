"""The CPUs and memory that this process may use, within the limits of Linux's control groups."""

import contextlib
import functools
import math
import os
from collections.abc import Iterator

MEMBERSHIP = "/proc/self/cgroup"
MOUNT = "/sys/fs/cgroup"
# Not worth asking the system about.
SMALL = 1 << 26


def usable_cpus() -> int:
    """The CPUs that the process's affinity and quota allow."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cpus or 1, _first_cpu_quota()))


def cpu_quota() -> float:
    """How many CPUs' worth of time the process may use. It is infinite with no quota."""
    least = math.inf
    for group in _groups("cpu"):
        numbers = _numbers(group, "cpu.max") or [
            *_numbers(group, "cpu.cfs_quota_us"),
            *_numbers(group, "cpu.cfs_period_us"),
        ]
        if len(numbers) == 2 and min(numbers) > 0:
            least = min(least, numbers[0] / numbers[1])
    return least


_first_cpu_quota = functools.cache(cpu_quota)  # Reading it takes longer than a small query.


def memory_limit() -> float:
    """The bytes that the process may use. It is infinite with no limit."""
    files = ("memory.max", "memory.limit_in_bytes")
    limits = (n for group in _groups("memory") for name in files for n in _numbers(group, name))
    return min(limits, default=math.inf)


def _groups(controller: str) -> Iterator[str]:
    """The folder of the process's group and of each above it, in version 2 and in version 1."""
    with contextlib.suppress(OSError), open(MEMBERSHIP) as lines:
        for line in lines:
            _, controllers, name = line.rstrip("/\n").split(":", 2)
            if not controllers or controller in controllers.split(","):
                root, levels = f"{MOUNT}/{controller if controllers else ''}", name.split("/")
                yield from (root + "/".join(levels[: at + 1]) for at in range(len(levels)))


def _numbers(group: str, name: str) -> list[int]:
    try:
        with open(f"{group}/{name}") as file:
            return [int(word) for word in file.read().split()]
    except (OSError, ValueError):  # Absent, or "max".
        return []


def available_bytes() -> int:
    """What the machine has free, or what is left under a control group's limit if that is less."""
    import psutil

    left = memory_limit() - psutil.Process().memory_info().rss
    return int(min(psutil.virtual_memory().available, left))
