# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""rxe on a TUN device, which has no link layer."""

import pytest

from pysupport.commands import run
from pysupport.devices import SoftDevice, add_address
from pysupport.rping import ping

NEAR, FAR = "203.0.113.1", "203.0.113.2"


@pytest.mark.since_linux(6, 15)
def test_rping():
    run("modprobe", "tun")
    run("ip", "tuntap", "add", "tun0", "mode", "tun")
    try:
        for address in NEAR, FAR:
            add_address("tun0", f"{address}/24")
        run("ip", "link", "set", "tun0", "up")
        with SoftDevice("tunnel", "tun0") as device:
            device.wait_for_gid(FAR)
            ping(NEAR, FAR)
    finally:
        run("ip", "link", "delete", "tun0")
