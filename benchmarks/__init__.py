"""Ringfence against its peers, in one run. Start it with `make bench`."""

import os

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
