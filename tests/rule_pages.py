"""The programs on the rule pages."""

import json
import re

from ddplint.catalog.rules import all_rules


def program(code: str, heading: str) -> str:
    """The Python block under `## Bad` or `## Good`. One that begins with `# %%` is a notebook, cell by cell."""
    section = all_rules()[code].page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    (block,) = re.findall(r"^```python\n(.*?)^```$", section, re.DOTALL | re.MULTILINE)
    return block


def as_notebook(text: str) -> str | None:
    cells = [{"cell_type": "code", "source": cell} for cell in text.split("# %%\n")[1:]]
    return json.dumps({"cells": cells, "nbformat": 4}) if cells else None
