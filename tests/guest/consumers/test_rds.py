# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""RDS datagrams over rds_rdma."""

import random
import socket

import pytest

from pysupport.counters import read_counters
from pysupport.devices import soft_device
from pysupport.loading import loaded
from pysupport.waiting import scaled

pytestmark = pytest.mark.distribution_kernel

# From linux/rds.h.
SO_RDS_TRANSPORT = 8
RDS_TRANS_IB = 0

ADDRESSES = ("198.51.100.1", "198.51.100.2")
SIZES = (1, 4096, 4097, 65536)  # a fragment holds 4096 bytes


def rds_socket(address):
    endpoint = socket.socket(socket.AF_RDS, socket.SOCK_SEQPACKET)
    endpoint.setsockopt(socket.SOL_RDS, SO_RDS_TRANSPORT, RDS_TRANS_IB)
    endpoint.settimeout(scaled(30))
    endpoint.bind((address, 0))
    return endpoint


def test_checked_datagrams_both_ways():
    generator = random.Random(0)
    # The device goes first: Linux 7.3's rds_rdma leaves live connections behind when it unloads.
    with loaded("rds_rdma"), soft_device("rxe1", *(f"{a}/24" for a in ADDRESSES)) as device:
        with rds_socket(ADDRESSES[0]) as one, rds_socket(ADDRESSES[1]) as other:
            for size in SIZES:
                for sender, receiver in (one, other), (other, one):
                    data = generator.randbytes(size)
                    sender.sendto(data, receiver.getsockname())
                    assert receiver.recvfrom(2 * size) == (data, sender.getsockname())
        # RDS also has a loopback transport, which would make no connection.
        assert read_counters(device)["cm_rx_msgs/rep"] >= 1
