# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""nvme-rdma and nvmet-rdma, with and without a device being pulled from under them."""

import errno

import pytest

from pysupport import nvme
from pysupport.checked_io import Load, backing_file, check_io
from pysupport.commands import Background
from pysupport.devices import soft_device
from pysupport.environment import ADDRESS
from pysupport.loading import loaded
from pysupport.stress_run import HAWSER
from pysupport.waiting import wait_until
from pysupport.wire import LEFT, RIGHT, wire


@pytest.fixture(scope="module", autouse=True)
def consumers():
    # The last to load is the first to hear of a removal. Were that the target, its disconnect
    # would race the removal to the host, which would be deleted or reconnect by chance.
    with loaded("nvmet_rdma", "nvme_rdma"):
        yield


@pytest.fixture
def backing(tmp_path):
    return backing_file(tmp_path)


def test_checked_io(backing):
    with nvme.target(ADDRESS, backing), nvme.Controller(ADDRESS) as controller:
        check_io(controller.disk(), backing)


@pytest.mark.hawser_only
def test_a_command_may_overtake_the_rtu(backing):
    """Then nvmet runs it in its handler, with the lock under which it destroys its listener.

    Lockdep must not take that for a deadlock.
    """
    with Background(HAWSER, "impair", "--delay", "500ms", "--message", "rtu") as impair:
        impair.wait_for_output("delaying")
        with nvme.target(ADDRESS, backing), nvme.Controller(ADDRESS) as controller:
            check_io(controller.disk(), backing)


def test_removing_the_hosts_device_fails_io_and_loses_nothing(backing):
    """The target is on the same device. Its listener is bound to it, and so goes too."""
    with soft_device("rxe1", f"{LEFT}/24") as device, nvme.target(LEFT, backing) as target:
        with nvme.Controller(LEFT) as controller, Load(controller.disk()) as load:
            load.wait_for_progress()
            device.remove()
            load.wait_for_failure()
            assert not controller.sysfs.exists()
        load.verify(backing)

        device.add()
        device.wait_for_gid(LEFT)
        with pytest.raises(OSError) as refusal:
            nvme.Controller(LEFT)
        assert refusal.value.errno == errno.ECONNRESET
        target.listen_again()
        with nvme.Controller(LEFT) as controller:
            check_io(controller.disk(), backing)


def test_io_resumes_when_the_targets_device_returns(backing):
    """The target listens on any address, so it serves the new device with no help."""
    with wire() as (_, device), nvme.target("0.0.0.0", backing):
        with nvme.Controller(RIGHT, host_traddr=LEFT) as controller:
            with Load(controller.disk()) as load:
                load.wait_for_progress()
                device.remove()
                wait_until(lambda: controller.state == "connecting", "the host to notice", 60)
                device.add()
                load.wait_for_progress()
            assert not load.errors
            assert controller.state == "live"
            load.verify(backing)
