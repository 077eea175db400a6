"""Which libraries' random numbers differ between ranks."""

from __future__ import annotations

from ddplint.analysis.interpreter.state import SEEDED, Frame, Slot
from ddplint.analysis.trace import Site
from ddplint.analysis.values import Const
from ddplint.project import External


def seed(frame: Frame, site: Site, by_rank: bool) -> None:
    """A library seeds its own generator, and a framework those of all libraries."""
    libraries, own = frame.unit.catalog.random_packages, _library(frame, site)
    if by_rank:
        frame.writes[SEEDED] = Const(True)
    frame.writes.update((_slot(name), Const(by_rank)) for name in sorted(libraries & {own} or libraries))


def differs(frame: Frame, site: Site) -> bool:
    """Once one library is seeded by rank, one that was never seeded is taken to differ too, as it does."""
    return bool(frame.read(SEEDED)) and frame.read(_slot(_library(frame, site))) != Const(False)


def _library(frame: Frame, site: Site) -> str:
    callee = frame.unit.project.resolve(site.function, getattr(site.node, "func", ()))
    return callee.name.partition(".")[0] if type(callee) is External else ""


def _slot(library: str) -> Slot:
    return None, f"<seed of {library}>"
