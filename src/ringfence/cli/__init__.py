"""The `ringfence` command. Nothing heavy is imported until the arguments are known to be good."""

import sys
from argparse import Namespace
from collections.abc import Sequence

from ringfence.cli import process
from ringfence.cli.arguments import PlayOptions, as_flag, parse_arguments
from ringfence.errors import InputError, InstallError
from ringfence.jobs.options import JOBS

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
        _dispatch(options, own_process=own_process)
    except BrokenPipeError:
        return _CLOSED_PIPE
    except InputError as error:
        return _fail(error.spelled(as_flag), status=2)
    except InstallError as error:
        return _fail(str(error), status=2)
    except MemoryError as error:
        return _fail(f"out of memory. {error}", status=1)
    except OSError as error:
        return _fail(f"{error.filename or 'output'}: {error.strerror or error}", status=2)
    return 0


def _dispatch(flags: Namespace, *, own_process: bool) -> None:
    if flags.command == "play":
        from ringfence.cli.play import play

        play(flags.scene, flags.file, PlayOptions.from_flags(vars(flags)))
        return
    kind, given = JOBS[flags.command], vars(flags)
    options, output = kind.options.from_flags(given), kind.output_options.from_flags(given)
    if own_process:
        process.import_arrow_undocumented()

    from ringfence.cli.run_job import run_job

    run_job(kind, flags.points, given.get("zones"), options, output)


def _fail(message: str, *, status: int) -> int:
    process.say(f"ringfence: {message.strip()}")
    return status
