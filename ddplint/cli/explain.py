"""`ddplint explain`."""

from __future__ import annotations

import re

import click

from ddplint.catalog.rules import all_rules
from ddplint.cli.terminal import terminal_width, wants_colour
from ddplint.config import UsageError, codes_of
from ddplint.report.text import wrapped

# With a column, and a colon behind it, so that the start of a finding can be pasted.
_PLACE = re.compile(r"(?P<path>.+?):(?P<numbers>(?:cell ?)?[0-9]{1,9}(?::[0-9]{1,9}){0,2}):?", re.DOTALL)


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("subject", metavar="[RULE | PATH:LINE]", required=False)
@click.option("--config", metavar="FILE", help="For a line, read the settings from FILE.")
@click.option("--isolated", is_flag=True, help="For a line, read no settings.")
@click.option("--no-cache", is_flag=True, help="For a line, neither read nor write the cache.")
def command(subject: str | None, config: str | None, isolated: bool, no_cache: bool) -> None:
    """Print the page of a RULE, given by its code or name. With a prefix or nothing, list the rules.

    With PATH:LINE, or PATH:CELL:LINE for a notebook, say which ranks reach that line, which of its values differ
    between ranks, what its calls run and whether they communicate.
    """
    if config and isolated:
        raise click.UsageError("--config and --isolated cannot be used together.")
    if place := _PLACE.fullmatch(subject or ""):
        from ddplint.cli.line import explain_line  # a rule's page needs no analysis
        from ddplint.engine.run import Options

        numbers = [int(one) for one in re.findall("[0-9]+", place["numbers"])]
        explain_line(place["path"], numbers, Options(config=config, isolated=isolated, cache=not no_cache))
    elif subject and re.search(r"[.:/]", subject):
        raise UsageError(f"{subject}: name a rule, or a line as PATH:LINE")
    else:
        _explain_rule(subject)


def _explain_rule(rule: str | None) -> None:
    codes = codes_of(rule or "ALL")
    rules = [all_rules()[code] for code in sorted(codes)]
    if len(rules) > 1:
        width = max(len(each.name) for each in rules)
        for each in rules:
            start = f"{each.code}  {each.name:<{width}}  {each.severity.value:<7}  "
            click.echo(wrapped(start, each.summary, terminal_width(), len(start)))
    elif wants_colour():
        from rich.console import Console
        from rich.markdown import Markdown

        Console().print(Markdown(rules[0].page, code_theme="ansi_dark"))
    else:
        click.echo(rules[0].page, nl=False)
