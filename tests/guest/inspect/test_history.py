# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the history of failures keeps, and what it does not."""

import os
import struct

import pytest

from inspect_support import ask, setting, start_connect
from pysupport import ucm
from pysupport.environment import ADDRESS
from pysupport.objects import DEBUGFS

pytestmark = pytest.mark.hawser_only


def failures(port):
    return ask("why", "--port", port)["failures"]


def test_success_leaves_no_trace(clients, servers):
    servers.listener(ADDRESS, 7600)
    client = clients.routed(ADDRESS, ADDRESS, 7600)
    ucm.disconnect(client, ucm.connect(client, servers))
    clients.close()
    servers.close()
    assert not failures(7600)


def test_no_private_data_is_kept(clients, servers):
    secret = b"open sesame"
    servers.listener(ADDRESS, 7603)
    client = clients.routed(ADDRESS, ADDRESS, 7603)
    terms = client.qp_number, secret, len(secret), True, client.handle
    clients.call(ucm.Command.CONNECT, struct.pack("I4x256sB6x?I12x", *terms))
    child = servers.expect("CONNECT_REQUEST").id
    servers.call(ucm.Command.REJECT, struct.pack("IB3x256s", child.handle, len(secret), secret))
    client.expect("REJECTED")

    assert len(failures(7603)) == 2
    for file in DEBUGFS.glob("*/*"):
        assert file.stat().st_mode & 0o077 == 0
        assert secret not in file.read_bytes() and secret.hex() not in file.read_text()


def test_repeats_fold_and_a_storm_spares_the_rare_failure(clients, servers):
    with setting("first_resend_ms", 3600000):
        servers.listener(ADDRESS, 7610)
        rare = start_connect(clients, 7610)
        servers.expect("CONNECT_REQUEST").id.reject()
        rare.expect("REJECTED")
        for port in [*range(7700, 7700 + 270), *[7611] * 30]:
            start_connect(clients, port).expect("REJECTED")

    assert len((DEBUGFS / "ib_cm/failures").read_text().splitlines()) == 2 * 256
    assert [(one["cause"], one["count"]) for one in failures(7611)] == [("no_listener", 30)] * 2
    kept = [(one["cause"], one["owner"]["pid"]) for one in failures(7610)]
    assert kept == [("application_reject", os.getpid())] * 2
