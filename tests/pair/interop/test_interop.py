# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The chosen stack in guest 1 talks to Linux's own in guest 2, in both roles."""

import pytest

import capture
from pysupport.vm import fresh_results, pair

pytestmark = pytest.mark.host

OURS, STOCK = "192.0.2.1", "192.0.2.2"
ACCEPTED, REFUSED, UNHEARD = 7601, 7602, 7603

# Values that each connection or host draws for itself. The flow label hashes the ports.
OWN_VALUES = {
    *(name for names in capture.IDS.values() for name in names),
    "mad.transactionid",
    "cm.req.localqpn",
    "cm.req.startpsn",
    "cm.req.prim_flowlabel",
    "cm.req.ip_cm",  # the undecoded form of the ip_cm fields
    "cm.req.ip_cm.sport",
    "cm.rep.localqpn",
    "cm.rep.startpsn",
    "cm.req.remoteqpneecn",
}

# The guests' GUIDs come from their MAC addresses.
GUIDS = {OURS: "0x000000fffe000001", STOCK: "0x000000fffe000002"}


@pytest.fixture(scope="module")
def results(request):
    folder = fresh_results(request.config, "interop")
    options = ("--peer-stack", "stock", "--capture", folder / "link.pcap")
    done = pair(request.config, folder, *options, "--", "python3", "tests/pair/interop/scenario.py")
    return folder, done


@pytest.fixture(scope="module")
def messages(results):
    return capture.read(results[0] / "link.pcap")


def test_both_guests_end_cleanly(results):
    assert results[1].returncode == 0, results[1].stderr


@pytest.mark.parametrize("role", ["server", "client"])
@pytest.mark.parametrize(
    "step", ["rc_rping", "ud_udaddy", "rc_accepted", "rc_refused", "rc_unheard"]
)
def test_step(results, step, role):
    opposite = "client" if role == "server" else "server"
    assert f"{step} {role}" in (results[0] / "steps-1").read_text().splitlines()
    assert f"{step} {opposite}" in (results[0] / "steps-2").read_text().splitlines()


def comparable(message):
    """Drop the ids, and name each address by its role rather than by its value."""
    receiver = STOCK if message.sender == OURS else OURS
    roles = {message.sender: "sender", receiver: "receiver", GUIDS[message.sender]: "sender"}
    return {
        name: roles.get(value, value)
        for name, value in message.fields.items()
        if name not in OWN_VALUES
    }


@pytest.mark.parametrize(
    "kind, port",
    [
        *((kind, ACCEPTED) for kind in ("REQ", "REP", "RTU", "DREQ", "DREP")),
        pytest.param("REJ", REFUSED, id="REJ-by-consumer"),
        pytest.param("REJ", UNHEARD, id="REJ-no-listener"),
    ],
)
def test_tshark_decodes_the_same_fields(messages, kind, port):
    both = [capture.conversation(messages, client, port)[kind] for client in (OURS, STOCK)]
    by_sender = {message.sender: comparable(message) for message in both}
    assert any(name.startswith("cm.") for name in by_sender[STOCK]), "tshark decoded nothing"
    assert by_sender[OURS] == by_sender[STOCK]


@pytest.mark.parametrize("client", [OURS, STOCK])
def test_the_ids_tie_a_conversation_together(messages, client):
    found = {k: m.fields for k, m in capture.conversation(messages, client, ACCEPTED).items()}
    server_id = found["REP"]["cm.rep"]
    assert found["RTU"]["cm.rtu.remotecommid"] == server_id
    assert found["DREQ"]["cm.dreq.remotecommid"] == server_id
    assert found["DREP"]["cm.drsp.localcommid"] == server_id
    assert found["DREQ"]["cm.req.remoteqpneecn"] == found["REP"]["cm.rep.localqpn"]
    transaction = {kind: fields["mad.transactionid"] for kind, fields in found.items()}
    assert transaction["REQ"] == transaction["REP"] == transaction["RTU"]
    assert transaction["DREQ"] == transaction["DREP"]
