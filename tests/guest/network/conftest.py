# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The kernel's tracing."""

import pytest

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
