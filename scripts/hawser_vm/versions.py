# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The version numbers of kernels and their packages."""

import re


def numbers(release: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"[0-9]+", release)))


def series_of(release: str) -> str:
    return "{}.{}".format(*numbers(release))


def plain(release: str) -> str:
    """Return it as part of a path, in which Kbuild cannot cope with a colon or a tilde."""
    return re.sub(r"[^0-9a-z.]", "-", release)
