"""Counts the verdicts in unseen-findings.toml by confidence, by rule and by assumption.

Usage: python benchmarks/precision.py
"""

from __future__ import annotations

import sys
from collections import defaultdict
from pathlib import Path

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

RECORD = Path(__file__).with_name("unseen-findings.toml")


def main() -> None:
    rows: dict[tuple[int, str], list[bool]] = defaultdict(list)
    for finding in tomllib.loads(RECORD.read_text(encoding="utf-8"))["finding"]:
        columns = (["all"], [finding["confidence"]], [finding["code"]], finding["assumptions"])
        for order, names in enumerate(columns):
            for name in names:
                rows[order, name].append(finding["verdict"] == "true")
    for (_, name), verdicts in sorted(rows.items()):
        print(f"{name:12}{sum(verdicts):3} of {len(verdicts):3} true")


if __name__ == "__main__":
    main()
