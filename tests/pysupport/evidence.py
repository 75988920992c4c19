# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The folder that a failed run of hawser leaves."""

import shlex
from pathlib import Path


def named_folder(stderr):
    (name,) = shlex.split(stderr.splitlines()[-1].partition(" are in ")[2])
    return Path(name)
