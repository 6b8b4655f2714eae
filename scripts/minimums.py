"""Print pip constraints that hold each requirement in pyproject.toml at its lower bound."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
groups = {"": project["dependencies"]} | project["optional-dependencies"]
del groups["bench"]  # Peers are measured at their best.
for requirements in groups.values():
    for requirement in requirements:
        # One with a marker is for another platform.
        if bound := re.fullmatch(r"([\w.-]+)(?:\[.*\])?>=([\d.]+)[^;]*", requirement):
            print(f"{bound[1]}=={bound[2]}")
