# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The ready-made workloads of examples/workloads, with both ends in one guest."""

import json
import subprocess

import pytest

from pysupport.environment import ADDRESS, CHECKOUT

EXAMPLES = {"nvme-of": ("both", ADDRESS), "nfs": (ADDRESS,)}
WITHOUT_PROVIDERS = 'mount -t tmpfs none /etc/libibverbs.d && exec "$@"'


def example(name, *options):
    """Neither needs a libibverbs provider."""
    command = [CHECKOUT / "examples/workloads" / name, *EXAMPLES[name], "--device", "rxe0", "--yes"]
    wrapper = ["unshare", "--mount", "sh", "-c", WITHOUT_PROVIDERS, "sh"]
    done = subprocess.run([*wrapper, *command, "--json", *options], capture_output=True, text=True)
    print(done.stdout, done.stderr)
    return done.returncode, json.loads(done.stdout)


@pytest.mark.parametrize("name", EXAMPLES)
def test_it_verifies_each_cycle_until_a_write_is_dropped(name):
    """In the third cycle the first block of the store loses what was written to it."""
    drop = 'dd if=/dev/zero of="$WORK/store/data" count=1 conv=notrunc'
    add = f'echo >>"$WORK/adds"; [ $(wc -l <"$WORK/adds") != 3 ] || {drop}; '
    add += 'rdma link add "$1" type rxe netdev hw0'
    remove = 'rdma link delete "$1"'
    status, report = example(name, "--remove-command", remove, "--add-command", add)

    (finding,) = report["findings"]
    assert (status, report["cycles"], finding["kind"]) == (1, 2, "workload")
    assert finding["details"][-1] == "cycle 3: an acknowledged write is lost or cannot be read"
    assert sum("that were acknowledged are there" in line for line in finding["details"]) == 2
    assert all(removal["workload_connections"] >= 2 for removal in report["removals"])
