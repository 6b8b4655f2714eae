"""The CPUs and memory that this process may use, within the limits of Linux's control groups."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path

MEMBERSHIP = Path("/proc/self/cgroup")
MOUNT = Path("/sys/fs/cgroup")
# Not worth asking the system about.
SMALL = 1 << 26


def cpu_quota() -> float:
    """How many CPUs' worth of time the process may use. It is infinite with no quota."""
    least = math.inf
    for group in _groups("cpu"):
        numbers = _numbers(group / "cpu.max") or [
            *_numbers(group / "cpu.cfs_quota_us"),
            *_numbers(group / "cpu.cfs_period_us"),
        ]
        if len(numbers) == 2 and min(numbers) > 0:
            least = min(least, numbers[0] / numbers[1])
    return least


def memory_limit() -> float:
    """The bytes that the process may use. It is infinite with no limit."""
    files = ("memory.max", "memory.limit_in_bytes")
    limits = (n for group in _groups("memory") for name in files for n in _numbers(group / name))
    return min(limits, default=math.inf)


def _groups(controller: str) -> Iterator[Path]:
    """The folder of the process's group and of each above it, in version 2 and in version 1."""
    with contextlib.suppress(OSError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                root, own = MOUNT / controller if controllers else MOUNT, Path(name.lstrip("/"))
                yield from (root / level for level in (own, *own.parents))


def _numbers(file: Path) -> list[int]:
    try:
        return [int(word) for word in file.read_text().split()]
    except (OSError, ValueError):  # Absent, or "max".
        return []


def available_bytes() -> int:
    """What the machine has free, or what is left under a control group's limit if that is less."""
    import psutil

    left = memory_limit() - psutil.Process().memory_info().rss
    return int(min(psutil.virtual_memory().available, left))
