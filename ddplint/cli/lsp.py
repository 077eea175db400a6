"""`ddplint lsp`."""

from __future__ import annotations

import signal

import click

from ddplint.config import UsageError


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--stdio", is_flag=True, expose_value=False, help="Talk over standard input and output (the default).")
def command() -> None:
    """Run the language server, for an editor to start."""
    try:
        from ddplint.lsp.server import serve
    except ImportError as error:
        if (error.name or "").partition(".")[0] not in ("pygls", "lsprotocol"):
            raise
        raise UsageError("the language server needs the `lsp` extra: pip install 'pygls>=2'") from None
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # otherwise pygls waits for one more line of input
    raise click.exceptions.Exit(serve())
