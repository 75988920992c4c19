# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The packages that `make deb` has built."""

import pytest

from pysupport.commands import run
from pysupport.environment import CHECKOUT


@pytest.fixture(scope="session")
def debs():
    found = sorted(CHECKOUT.glob("build/deb/*.deb"))
    assert [deb.name.split("_")[0] for deb in found] == ["hawser-dkms", "hawser-tools"], "make deb"
    return found


@pytest.fixture(scope="session")
def usr(debs, tmp_path_factory):
    """Their /usr, unpacked and not installed."""
    root = tmp_path_factory.mktemp("unpacked")
    for deb in debs:
        run("dpkg-deb", "--extract", deb, root)
    return root / "usr"
