"""Breaks real call sites of the corpus one at a time, and prints the share of those bugs that ddplint finds.

Usage: python benchmarks/planted.py [--only REGEX] [--kind REGEX] [--each N] [--seed N]

Only findings that are shown by default count. Each miss is listed, with its place and the planted text.
"""

from __future__ import annotations

import ast
import gc
import re
import sys
from collections import Counter
from collections.abc import Iterator
from random import Random

from corpus import Package, argument_parser, packages
from plants.detection import Detector
from plants.files import Plant
from plants.kinds import KINDS, plants_in

from ddplint.catalog.load import load_catalog


def sample(package: Package, kinds: list[str], each: int, seed: int) -> list[Plant]:
    """Only a few of each kind, so that the largest packages do not decide the rate."""
    plants = list(plants_in(package, seed))
    Random(seed).shuffle(plants)
    return [plant for kind in kinds for plant in [plant for plant in plants if plant.kind == kind][:each]]


def missed(package: Package, plants: list[Plant]) -> Iterator[Plant]:
    detector = Detector(package, load_catalog())
    for plant in plants:
        ast.parse(plant.text())  # a plant that broke the syntax would pass for a miss
        outcome = detector.check(plant)
        if all(finding.confidence == "low" for finding in outcome.findings):
            place = f"{plant.path.relative_to(package.root.parent)}:{plant.lines[0]}"
            crashes = "".join(f"; crash in {crash.function}: {crash.error}" for crash in outcome.crashes)
            assumed = "".join(f"; low, assuming {' and '.join(one.assumptions)}" for one in outcome.findings[:1])
            print(f"{place}: missed {plant.kind} in {plant.function}: {plant.new[:120]}{assumed}{crashes}", flush=True)
            yield plant
        gc.collect(0)


def measure(corpus: list[Package], kinds: list[str], each: int, seed: int) -> None:
    tried, lost = Counter[str](), Counter[str]()
    for package in corpus:
        plants = sample(package, kinds, each, seed)
        gc.collect()
        misses = list(missed(package, plants)) if plants else []
        print(f"{package.name}: found {len(plants) - len(misses)} of {len(plants)}", flush=True)
        tried.update(plant.kind for plant in plants)
        lost.update(plant.kind for plant in misses)
    rows = [*((kind, lost[kind], tried[kind]) for kind in kinds), ("all", lost.total(), tried.total())]
    for name, misses_of_kind, total in rows:
        if total:
            print(f"{name:<26}{total - misses_of_kind:>4} of {total:>3}{1 - misses_of_kind / total:>6.0%}")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--kind", default="", metavar="REGEX", help=f"among: {', '.join(KINDS)}")
    parser.add_argument("--each", type=int, default=8, metavar="N", help="the most plants of a kind in a package")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="chooses the sites and their guards")
    options = parser.parse_args()
    gc.disable()  # it would walk the trees again and again
    kinds = [kind for kind in KINDS if re.search(options.kind, kind)]
    sys.setrecursionlimit(12_000)  # choosing the sites recurses too
    measure(packages(options.only, options.cache), kinds, options.each, options.seed)


if __name__ == "__main__":
    main()
