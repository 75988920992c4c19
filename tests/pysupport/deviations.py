# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The table of intended differences from stock, docs/deviations.md."""

import re

from .environment import CHECKOUT, STACK, STRICT


def keys() -> set[str]:
    table = (CHECKOUT / "docs/deviations.md").read_text()
    return set(re.findall(r"^\| `([^`]+)` \|", table, re.MULTILINE))


def deviates(key: str) -> bool:
    """Tell whether to expect Hawser's side of a row. An unknown key fails on both stacks."""
    assert key in keys(), f"docs/deviations.md has no row {key!r}"
    return STACK == "hawser" or STRICT
