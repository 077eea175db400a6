"""The command line. Each subcommand is a module with a click `command`, imported only when it is named."""

from __future__ import annotations

import gc
import io
import os
import sys
from importlib import import_module

SUBCOMMANDS = ("check", "explain", "lsp", "triage")
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports those signals


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = _dispatch(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it again on the way out
        status = _PIPE_CLOSED
    gc.freeze()  # or Python would collect all the trees on its way out
    sys.exit(status)


def _dispatch(arguments: list[str]) -> int:
    import click

    from ddplint.cli.terminal import complain
    from ddplint.config import UsageError

    named = arguments[:1] if arguments[:1] and arguments[0] in SUBCOMMANDS else []
    if named != ["lsp"]:
        gc.disable()  # one pass over a linked program would add a tenth to the run
    try:
        command: click.Command = import_module(f"ddplint.cli.{named[0] if named else 'check'}").command
        # Not `command.main`, which answers Ctrl-C and a closed pipe with the status that means findings.
        with command.make_context(" ".join(["ddplint", *named]), arguments[len(named) :]) as context:
            command.invoke(context)
    except click.exceptions.Exit as request:
        return request.exit_code
    except click.ClickException as error:
        error.show()
    except BrokenPipeError:
        raise
    except (UsageError, OSError) as error:
        complain(f"error: {error}")
    except Exception as error:
        complain(f"internal error: {type(error).__name__}: {error}")
    else:
        return 0
    return 2
