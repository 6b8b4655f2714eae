"""Refuse an output that would get the process killed.

Linux hands out any amount of memory and kills the process that then uses too much, so a failed
allocation cannot be relied on.
"""

import contextlib
from pathlib import Path

# Not worth asking the system about.
SMALL = 1 << 26

_CGROUP = Path("/sys/fs/cgroup")
_CONTAINER_LIMITS = (_CGROUP / "memory.max", _CGROUP / "memory" / "memory.limit_in_bytes")


def available_bytes() -> int:
    """What the machine has free, or what is left under a container's limit if that is less."""
    import psutil

    available = psutil.virtual_memory().available
    for limit in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # Absent, or "max".
            available = min(available, int(limit.read_text()) - psutil.Process().memory_info().rss)
    return available
