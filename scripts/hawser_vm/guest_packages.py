# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Packages that only guests need. Installing them would start services on the host."""

import hashlib
from pathlib import Path

from . import apt
from .host import CHECKOUT, cache_dir, cached


def obtain() -> Path:
    """Return the folder in which everything in scripts/guest-packages.txt is unpacked."""
    names = (CHECKOUT / "scripts/guest-packages.txt").read_text().split()
    key = hashlib.sha256(" ".join(sorted(names)).encode()).hexdigest()[:12]

    def fill(draft: Path) -> None:
        # Debian 13 renamed some libraries. Only the tests that use a package can miss it.
        known = apt.HOST.names("")
        found = [name + end for name in names for end in ("", "t64") if name + end in known]
        if found:
            apt.HOST.unpack(found, draft)

    return cached(cache_dir() / f"packages-{key}", fill)
