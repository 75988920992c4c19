# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A channel for each side, and the kernel's tracing."""

import pytest

from pysupport.channels import clients, servers  # noqa: F401
from pysupport.commands import run


@pytest.fixture
def tracefs(tmp_path):
    """Mounted, with an empty buffer."""
    run("mount", "-t", "tracefs", "tracefs", tmp_path)
    try:
        (tmp_path / "trace").write_text("")
        yield tmp_path
    finally:
        run("umount", tmp_path)
