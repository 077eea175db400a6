"""The checked code as messages show it: places, quotations and chains of calls."""

from __future__ import annotations

import ast
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from ddplint import policy
from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.events import Link
from ddplint.analysis.domain.values import Site
from ddplint.finding import Finding, Location, Step
from ddplint.ir.builder import span
from ddplint.source.sources import Sources
from ddplint.source.text import Source, Span

_LONGEST_QUOTE = 70


class Code:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._nodes, self._trees = cache(self._parsed), cache(Source.parse)

    def source(self, site: Site) -> Source:
        return self.file(site.scope.module.path)

    def file(self, path: str) -> Source:
        source = self._sources.get(path)
        assert source, "a file that was lowered has been read"
        return source

    def locate(self, site: Site) -> Location:
        return self.source(site).locate(site.span)

    def syntax(self, site: Site) -> ast.AST | None:
        """The innermost node that spans a site. This parses its file again."""
        return self._nodes(self.source(site)).get(site.span)

    def tree(self, site: Site) -> ast.Module:
        return self._trees(self.source(site))

    def _parsed(self, source: Source) -> dict[Span, ast.AST]:
        nodes = ast.walk(self._trees(source))
        return {span(node): node for node in nodes if isinstance(node, ast.expr | ast.stmt | ast.ExceptHandler)}

    def part(self, site: Site, node: ast.AST | None) -> Site:
        return Site(site.scope, span(node)) if isinstance(node, ast.expr) else site

    def text(self, site: Site) -> str:
        """On one line. Of a compound statement, that is its head."""
        line, start, end_line, end = site.span
        lines = [text.encode(errors="replace") for text in self.source(site).lines[line - 1 : end_line]]
        lines[-1] = lines[-1][:end]
        lines[0] = lines[0][start:]
        written = b"\n".join(lines).decode(errors="replace")
        unclosed = written.count("(") - written.count(")")  # the head of a longer test may start or end in brackets
        for more in (0, unclosed):
            with suppress(SyntaxError, ValueError, RecursionError):
                return ast.unparse(ast.parse(f"({'(' * -more}{written}\n{')' * more})", mode="eval"))
        head = written.partition("\n")[0].partition("#")[0].strip()
        return head.partition("(")[0] if head.startswith("def ") else head.partition(":")[0].partition(" as ")[0]

    def quote(self, site: Site) -> str:
        text = self.text(site)
        return f"`{text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + '...'}`"

    def condition(self, test: Site) -> str:
        """Never cut short, since any part may be the one that divides the ranks."""
        return f"`{self.text(test)}`"

    def where(self, site: Site, seen_from: Site) -> str:
        """A place as a reader at `seen_from` would want it named."""
        location, here = self.locate(site), self.locate(seen_from)
        if location.path != here.path:
            return f"at {os.path.basename(location.path)}:{location.line}"
        return f"on line {location.line}" + (f" of cell {location.cell}" if location.cell != here.cell else "")

    def operation(self, chain: Sequence[Link], name: str = "") -> str:
        """As in "`all_reduce` (evaluate -> mean_loss, utils.py:14)"."""
        last = self.locate(chain[-1].site)
        calls = " -> ".join(link.name for link in chain[:-1])
        route = f" ({calls}, {os.path.basename(last.path)}:{last.line})" if calls else ""
        return f"{name or f'`{chain[-1].name}`'}{route}"

    def steps(self, chain: Sequence[Link], last: str) -> tuple[Step, ...]:
        calls = (Step("call", self.locate(link.site), f"calls `{link.name}`") for link in chain[:-1])
        return (*calls, Step("operation", self.locate(chain[-1].site), last))

    def placed(self, finding: Finding, site: Site, assumptions: Iterable[Assumption] = ()) -> Finding:
        """A finding with its scope, and with the confidence that its assumptions give it."""
        assumed = list(dict.fromkeys([*assumptions, *[Assumption(Assumed.TEST)] * site.scope.module.is_test]))
        texts = tuple(map(str, assumed))
        return replace(finding, scope=site.scope.qualname, confidence=policy.confidence(assumed), assumptions=texts)
