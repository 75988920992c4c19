# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Connections made from Python, with both ends in this process."""

import pytest
import pyverbs.cm_enums as ce
import pyverbs.enums as e
from pyverbs.pyverbs_error import PyverbsRDMAError

from pysupport.cm import Endpoint
from pysupport.environment import ADDRESS, SECOND_ADDRESS

PORT = 7500


def pattern(length):
    return bytes(range(1, length + 1))


@pytest.fixture
def server():
    with Endpoint() as endpoint:
        endpoint.listen(ADDRESS, PORT)
        yield endpoint


@pytest.fixture
def client(server):
    with Endpoint() as endpoint:
        endpoint.resolve(SECOND_ADDRESS, ADDRESS, PORT)
        yield endpoint


def establish(server, client, connect={}, accept={}):
    client.connect(**connect)
    server.expect("CONNECT_REQUEST")
    server.accept(**accept)
    client.expect("ESTABLISHED")
    server.expect("ESTABLISHED")


def test_data_moves_both_ways(server, client):
    establish(server, client)
    client.send(b"ahoy")
    assert server.receive() == b"ahoy"
    server.send(b"cast off")
    assert client.receive() == b"cast off"


def test_the_longest_private_data_arrives_whole(server, client):
    client.connect(pattern(56))
    assert server.expect("CONNECT_REQUEST") == pattern(56)
    server.accept(pattern(196))
    assert client.expect("ESTABLISHED") == pattern(196)


def test_a_rejection_carries_its_private_data(server, client):
    client.connect()
    server.expect("CONNECT_REQUEST")
    server.id.reject(b"no berth")
    assert client.expect("REJECTED").rstrip(b"\0") == b"no berth"


def test_each_qp_gets_what_the_two_sides_agreed(server, client):
    client.id.set_option(ce.RDMA_OPTION_ID, ce.RDMA_OPTION_ID_ACK_TIMEOUT, 17, 1)
    establish(
        server,
        client,
        connect=dict(resources=4, depth=3, retry=6, rnr_retry=2),
        accept=dict(resources=3, depth=4, rnr_retry=5),
    )
    active, passive = client.qp_attributes(), server.qp_attributes()
    assert active.qp_state == passive.qp_state == e.IBV_QPS_RTS
    assert (active.dest_qp_num, passive.dest_qp_num) == (server.id.qpn, client.id.qpn)
    assert (active.sq_psn, active.rq_psn) == (passive.rq_psn, passive.sq_psn)
    assert (active.retry_cnt, passive.retry_cnt) == (6, 6)
    assert (active.rnr_retry, passive.rnr_retry) == (5, 2)  # each side sets its peer's
    assert active.timeout == 17


@pytest.mark.parametrize("first", ["client", "server"])
def test_either_side_can_disconnect(server, client, first):
    establish(server, client)
    for endpoint in (client, server) if first == "client" else (server, client):
        endpoint.id.disconnect()
    for endpoint in (client, server):
        endpoint.expect("DISCONNECTED")
        assert endpoint.qp_attributes().qp_state == e.IBV_QPS_ERR


def test_a_port_has_one_listener(server):
    with Endpoint() as second, pytest.raises(PyverbsRDMAError, match="Address already in use"):
        second.listen(ADDRESS, PORT)
