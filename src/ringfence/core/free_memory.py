"""Refuse an output that would get the process killed.

Linux hands out any amount of memory and kills the process that then uses too much, so a failed
allocation cannot be relied on.
"""

from ringfence.core.cgroups import memory_limit

# Not worth asking the system about.
SMALL = 1 << 26


def available_bytes() -> int:
    """What the machine has free, or what is left under a control group's limit if that is less."""
    import psutil

    left = memory_limit() - psutil.Process().memory_info().rss
    return int(min(psutil.virtual_memory().available, left))
