# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""`hawser why` names what a device's removal is waiting for."""

from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from inspect_support import NAME, SAFE_NAME, ask, consumer, listed, loaded
from pysupport.commands import Background, run
from pysupport.devices import soft_device
from pysupport.servers import server
from pysupport.stress_run import hawser
from pysupport.waiting import wait_until

pytestmark = pytest.mark.hawser_only

REMOVED = "198.51.100.1"


@contextmanager
def obstacles():
    """Yield a stack for what is in rxe1's way, and a function that starts its removal.

    That returns the one blocker, once it is of the given kind. The removal must end with the stack.
    """
    with soft_device("rxe1", f"{REMOVED}/24"), ExitStack() as outer:

        def blocked_by(kind):
            removal = outer.enter_context(Background("rdma", "link", "delete", "rxe1"))
            outer.callback(removal.finish)

            def named():
                blockers = ask("why", "--device", "rxe1")["blockers"]
                print(blockers)
                return [blocker["kind"] for blocker in blockers] == [kind] and blockers[0]

            blocker = wait_until(named, f"a blocker of kind {kind}", timeout=5)
            assert blocker["devices"] == ["rxe1"]
            return blocker

        with ExitStack() as inner:
            yield inner, blocked_by
    assert not ask("why")["blockers"]


@pytest.mark.before_linux(7, 3)
def test_a_stopped_process(tmp_path):
    (tmp_path / NAME).symlink_to("/usr/bin/rping")
    with obstacles() as (stack, blocked_by):
        rping = stack.enter_context(server(tmp_path / NAME, "-s", "-a", REMOVED))
        rping.pause()
        owner = blocked_by("stopped_process")["owner"]
        assert (owner["pid"], owner["process"]) == (rping.process.pid, SAFE_NAME)
        text = hawser("why", "--device", "rxe1").stdout
        assert f"Process {SAFE_NAME}[{rping.process.pid}] is stopped" in text
        assert "Device removed" in text
        assert not ask("why", "--device", "rxe0")["blockers"]


@pytest.mark.since_linux(7, 3)
def test_a_stopped_process_is_cut_off_and_blocks_nothing():
    with obstacles() as (stack, _):
        stack.enter_context(server("rping", "-s", "-a", REMOVED)).pause()
        run("rdma", "link", "delete", "rxe1")
        assert not ask("why")["blockers"]
        assert not Path("/sys/class/infiniband/rxe1").exists()


def test_a_modules_id():
    with obstacles() as (stack, blocked_by):
        call = stack.enter_context(consumer())
        call("RDMA_BIND", call("RDMA_CREATE"), REMOVED, 7620)
        blocker = blocked_by("id")
        assert blocker["owner"]["module"] == "hawser_consumer"
        assert f"1 id on it ({REMOVED}:7620)" in blocker["text"]
        (left,) = listed("--owner", "hawser_consumer")
        assert left["state"] == "DEVICE_REMOVAL" and left["device_removing"]


def test_a_held_reference():
    with obstacles() as (stack, blocked_by):
        stack.enter_context(loaded("hawser_pin", "device=rxe1"))
        assert "holds a reference" in blocked_by("reference")["text"]
