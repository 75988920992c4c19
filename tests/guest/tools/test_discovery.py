# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""How librdmacm finds the device. It falls back to sysfs, so no program shows this fail."""

import os
import socket
import struct

from pysupport.commands import run

# From rdma/rdma_netlink.h.
NETLINK_RDMA = 20
GET_CHARDEV = 5 << 10 | 15
TYPE, NAME, ABI, NUMBER = 69, 70, 71, 72


def query_chardev(kind):
    attribute = struct.pack("HH8s", 12, TYPE, kind)
    header = struct.pack("IHHII", 16 + len(attribute), GET_CHARDEV, 1, 0, 0)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_RDMA) as link:
        link.send(header + attribute)
        reply = link.recv(4096)
    assert struct.unpack_from("4xH", reply) == (GET_CHARDEV,)
    found, offset = {}, 16
    while offset < len(reply):
        length, key = struct.unpack_from("HH", reply, offset)
        found[key] = reply[offset + 4:offset + length]
        offset += (length + 3) & ~3
    return found


def test_netlink_names_the_node_and_its_abi():
    found = query_chardev(b"rdma_cm")
    assert found[NAME] == b"rdma_cm\0"
    assert struct.unpack("Q", found[ABI]) == (4,)
    assert struct.unpack("Q", found[NUMBER]) == (os.stat("/dev/infiniband/rdma_cm").st_rdev,)


def test_the_alias_that_the_query_loads():
    assert run("modprobe", "--resolve-alias", "rdma-client-rdma_cm").split() == ["rdma_ucm"]
