"""What the analysis of one project takes and gives."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ddplint.catalog import Catalog
from ddplint.finding import Finding


@dataclass(frozen=True)
class Job:
    """All paths are absolute."""

    root: str
    files: tuple[str, ...]  # every Python file and notebook of the project
    reported: frozenset[str]  # those among them, and among the launch files, that the user asked about
    catalog: Catalog
    launch_files: tuple[str, ...] = ()  # shell and sbatch scripts, Dockerfiles, YAML, JSON and TOML
    import_roots: tuple[str, ...] = ()  # the `src` setting
    strategy: str | None = None
    unsaved: Mapping[str, str] = field(default_factory=dict)  # text that stands in for a file's
    cache_dir: str | None = None
    workers: int = 1


@dataclass(frozen=True)
class Crash:
    path: str
    function: str
    error: str


@dataclass
class Outcome:
    findings: list[Finding] = field(default_factory=list)
    crashes: list[Crash] = field(default_factory=list)
    rank_tests: int = 0
    collectives: int = 0
    wrapped_models: int = 0
    commented: frozenset[str] = frozenset()  # the files that may have a suppression of ours


@dataclass(frozen=True)
class Report:
    findings: list[Finding]
    crashes: list[Crash]
    counts: dict[str, tuple[int, ...]] = field(default_factory=dict)  # a file's rank tests, collectives, wrapped models
    covered: frozenset[str] = frozenset()  # the files of which it has every finding
    commented: frozenset[str] = frozenset()  # as in `Outcome`
    # Each finding's file and confidence, with the file and number of the scope whose question gave it.
    askers: set[tuple[str, str, str, int]] = field(default_factory=set)
