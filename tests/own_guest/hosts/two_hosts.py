"""Both guests of a pair run these in step. Guest 1 is the client."""

import json
import subprocess
from pathlib import Path

import pytest

from pysupport.commands import run
from pysupport.devices import SoftDevice, add_address
from pysupport.environment import CHECKOUT
from pysupport.pair import ADDRESS, GUEST, PEER, Line
from pysupport.stress_run import hawser, leftovers
from pysupport.waiting import scaled

CYCLES, CONNECTIONS, SEED = 2, 8, 7


@pytest.fixture(scope="module")
def line():
    return Line()


@pytest.fixture
def macvlan():
    """Move rxe0 to a macvlan, and give this guest's and the other's address there."""
    address, peer = (f"198.51.100.{guest}" for guest in (GUEST, 3 - GUEST))
    usual = SoftDevice("rxe0", "hw0")
    usual.remove()
    # Else hw0 answers for the macvlan's address too, and draws frames that no rxe receives.
    Path("/proc/sys/net/ipv4/conf/hw0/arp_ignore").write_text("1")
    run("ip", "link", "add", "over0", "link", "hw0", "up", "type", "macvlan")
    add_address("over0", f"{address}/24")
    with SoftDevice("rxe0", "over0") as device:
        device.wait_for_gid(address)
        yield address, peer
    run("ip", "link", "delete", "over0")
    usual.add()
    usual.wait_for_gid(ADDRESS)


def stress(line, *arguments, address=ADDRESS, peer=PEER):
    """Return this guest's exit status and report."""
    line.barrier()
    settings = f"--cycles {CYCLES} --connections {CONNECTIONS} --seed {SEED}"
    role = f"--connect {peer} {settings}" if GUEST == 1 else f"--serve {address}"
    options = f"--json --device rxe0 --yes --hang-timeout {scaled(5):.0f}s {role}"
    done = hawser("stress", *options.split(), *arguments)
    print(done.stdout, done.stderr)
    assert not leftovers() and Path("/sys/class/infiniband/rxe0").exists()
    return done.returncode, json.loads(done.stdout)


def assert_passed(status, report):
    assert (status, report["cycles"], report["seed"]) == (0, CYCLES, SEED)
    assert (report["rank"], report["ranks"]) == (GUEST - 1, 2)
    assert report["totals"]["established"] >= 2 * CYCLES * CONNECTIONS
    assert report["removed_by_state"]["listening"] == 2 * CYCLES * report["workers"]


def test_passes(line):
    status, report = stress(line)
    assert_passed(status, report)
    packets = int(Path("/sys/class/net/hw0/statistics/rx_packets").read_text())
    assert packets > 3 * report["totals"]["established"] / 2


def test_the_hosts_stay_in_touch_when_their_interfaces_go(line, macvlan):
    """Not by removing the NIC: docs/stress.md says how that can deadlock virtio."""
    address, peer = macvlan
    index = Path("/sys/class/net/over0/ifindex")
    before = index.read_text()
    assert_passed(*stress(line, "--removal", "netdev", address=address, peer=peer))
    assert index.read_text() != before


def test_a_finding_stops_both(line):
    failing = ("--remove-command", "echo jammed; false", "--add-command", "true")
    status, report = stress(line, *(failing if GUEST == 2 else ()))
    assert status == 1
    message = report["findings"][0]["message"]
    assert message.endswith("jammed")
    assert message.startswith("rank 1 stopped: ") == (GUEST == 1)


@pytest.mark.parametrize("remover", ["host", "target"])
def test_nvme_with_the_device_of_one_side_removed(line, remover):
    line.barrier()
    role, target, control = (
        ("host", PEER, f"--connect {PEER} --cycles 1")
        if GUEST == 1
        else ("target", ADDRESS, f"--serve {ADDRESS}")
    )
    removal = "--yes" if role == remover else "--removal none"
    arguments = f"{role} {target} --json --device rxe0 {removal} {control}".split()
    command = [CHECKOUT / "examples/workloads/nvme-of", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    report = json.loads(done.stdout)
    assert report["removal"] == ("link" if role == remover else "none")
    assert report["removals"][0]["workload_connections"] == 3
    if role == "host":
        assert "acknowledged are there" in " ".join(report["workloads"][0]["output"])
