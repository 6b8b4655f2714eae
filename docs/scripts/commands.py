"""Write the reference of the commands, from the same declarations as their `--help`."""

import re
from pathlib import Path

from ringfence.cli.arguments import PlayOptions, flags_of
from ringfence.jobs.options import JOBS, ZoneOptions

PAGE = Path(__file__).parents[1] / "reference" / "commands.md"
RULES = {
    "tag": "joins.md",
    "count": "joins.md",
    "hull": "outlines.md",
    "visits": "visits.md",
    "play": "../how-to/teaching.md#open-the-playground",
}
INTRODUCTION = """\
<!-- docs/scripts/commands.py writes this page. Edit the options' declarations, and run it. -->

# Commands and options

POINTS is a [file of points](point-files.md), and ZONES is a [file of zones](zone-files.md). Either
may be [a folder, a quoted glob, a URL or `-`](sources.md). `ringfence COMMAND --help` shows
examples and these options.

An option that shapes the result is also a keyword in Python, so `--max-distance` is
`max_distance=`. You may repeat an option that takes a list, but no other.
"""


def row(names, declared):
    value = "" if declared.is_switch else " " + declared.metavar.replace("|", " / ")
    help = re.sub(r"--[a-z-]+", r"`\g<0>`", declared.help)  # Or the dashes would be joined.
    help = re.sub(r"(?<!\w)'([^']+)'", r"`\1`", help)
    return f"| `{', '.join(names)}{value}` | {help} |\n"


def table(rows):
    return "| Option | Meaning |\n|---|---|\n" + "".join(rows)


def page():
    usage = {
        name: ("POINTS ZONES" if issubclass(job.options, ZoneOptions) else "POINTS", job.purpose)
        for name, job in JOBS.items()
    } | {"play": ("[SCENE] [FILE]", "watch the algorithms work")}
    flags = {name: flags_of(job.options, job.output_options) for name, job in JOBS.items()}
    flags["play"] = flags_of(PlayOptions)

    users = {}  # The commands that have each option.
    for command, options in flags.items():
        for flag in options:
            users.setdefault(row(*flag), []).append(command)
    groups = {}
    for option, commands in users.items():
        groups.setdefault(tuple(commands), []).append(option)

    parts = [INTRODUCTION]
    for command, (paths, purpose) in usage.items():
        parts += [
            f"## {command}\n",
            f"Use `ringfence {command} {paths}` to {purpose}. It follows [these rules]"
            f"({RULES[command]}), and also takes [shared options](#shared-options).\n",
            table(groups.pop((command,))),
        ]
    parts.append("## Shared options\n")
    for (*others, last), options in groups.items():
        parts += [f"### For {', '.join(others)} and {last}\n", table(options)]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
