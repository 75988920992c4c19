"""`hawser stress --device`, in a guest whose hw0 is a virtio PCI device."""

import pytest

from pysupport.vm import vm

pytestmark = pytest.mark.host


def test_every_removal_method():
    done = vm("run", "--nic", "--", "python3", "-m", "pytest", "-q", "tests/own_guest/unplug/methods.py")
    assert done.returncode == 0
