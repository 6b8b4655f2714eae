"""The `ringfence` command. Nothing heavy is imported until the arguments are known to be good."""

import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ringfence.cli import process
from ringfence.cli.arguments import PlayOptions, as_flag, parse_arguments
from ringfence.cli.console import Console
from ringfence.errors import InputError, MissingExtraError
from ringfence.jobs.options import JOBS

if TYPE_CHECKING:
    from ringfence.plot.job_figures import Figure

_CLOSED_PIPE = 141  # As if ended by SIGPIPE, like other commands before `| head`.


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status.

    Without `arguments`, it reads the process's own, takes over the process and ends it.
    """
    if arguments is not None:
        return _run(arguments, own_process=False)
    process.stop_on_signals()
    return process.leave(_run(sys.argv[1:], own_process=True))


def _run(arguments: Sequence[str], *, own_process: bool) -> int:
    options = parse_arguments(arguments)
    scheduler = getattr(options, "scheduler", None)
    if own_process and scheduler is None:
        process.start_lean()
    elif own_process and scheduler == "local":
        process.shield_children()
    try:
        _dispatch(options)
    except BrokenPipeError:
        return _CLOSED_PIPE
    except InputError as error:
        return _fail(error.spelled(as_flag), status=2)
    except MissingExtraError as error:
        return _fail(str(error), status=2)
    except MemoryError as error:
        return _fail(f"out of memory. {error}", status=1)
    except OSError as error:
        return _fail(f"{error.filename or 'output'}: {error.strerror or error}", status=2)
    return 0


def _dispatch(flags: Namespace) -> None:
    if flags.command == "play":
        from ringfence.cli.play import play

        play(flags.scene, flags.file, PlayOptions.from_flags(vars(flags)))
        return
    kind, given = JOBS[flags.command], vars(flags)
    options, output = kind.options.from_flags(given), kind.output_options.from_flags(given)

    from ringfence.jobs.runner import run_to_files

    with Console(quiet=output.quiet) as console:
        report = run_to_files(
            kind,
            flags.points,
            given.get("zones"),
            options,
            output,
            console,
            partial(_figure, flags),
        )
    console.summarise(report, [str(path) for path in (output.output, output.plot) if path])


def _figure(flags: Namespace, draft: Path) -> "Figure":
    from ringfence.formats.paths import display_name
    from ringfence.plot.job_figures import Figure

    names = [flags.points, *([flags.zones] if "zones" in flags else [])]
    title = " in ".join(Path(display_name(name)).name for name in names)
    text = os.fsencode(title).decode(errors="replace")  # A file's name need not be valid text.
    return Figure(draft, Path(flags.plot).suffix[1:].lower(), text)


def _fail(message: str, *, status: int) -> int:
    process.say(f"ringfence: {message.strip()}")
    return status
