# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""ib_core reads some fields of rdma_cm's private id, so ours must be where it looks."""

import re

import pytest

from pysupport.commands import run
from pysupport.environment import CHECKOUT, KERNEL

# The debug kernel has no BTF.
pytestmark = [pytest.mark.hawser_only, pytest.mark.distribution_kernel]

MEMBER = re.compile(r"^\t\S.*?(\w+)(?: __attribute__\S+)?;\s+/\* +(\d+) +(\d+) \*/", re.MULTILINE)


def members(struct, *source):
    """Return {name: (offset, size)}, from pahole's lines of "type name; /* offset size */"."""
    listing = run("pahole", "-C", struct, *source)
    found = MEMBER.findall(listing)
    return {name: (int(offset), int(size)) for name, offset, size in found}


def test_our_id_matches_the_btf_of_ib_core():
    btf = "/sys/kernel/btf"
    theirs = members("rdma_id_private", "--btf_base", f"{btf}/vmlinux", f"{btf}/ib_core")
    ours = members("cma_id", CHECKOUT / f"build/kmod/{KERNEL}/kmod/rdma_cm/core/restrack.o")
    shared = {"pub": "id", "state": "state", "qp_num": "qp_num", "res": "res"}
    assert {name: ours[name] for name in shared} == {
        name: theirs[their_name] for name, their_name in shared.items()
    }
