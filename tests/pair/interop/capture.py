# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The CM messages in a capture, as tshark decodes them."""

import subprocess
from dataclasses import dataclass
from xml.etree import ElementTree

KINDS = {0x10: "REQ", 0x12: "REJ", 0x13: "REP", 0x14: "RTU", 0x15: "DREQ", 0x16: "DREP"}

# The field that holds the sender's communication id, and the one for the receiver's.
IDS = {
    "REQ": ("cm.req", None),
    "REJ": ("cm.rej.localcommid", "cm.rej.remotecommid"),
    "REP": ("cm.rep", "cm.rep.remotecommid"),
    "RTU": ("cm.rtu.localcommid", "cm.rtu.remotecommid"),
    "DREQ": ("cm.dreq.localcommid", "cm.dreq.remotecommid"),
    "DREP": ("cm.drsp.localcommid", "cm.drsp.remotecommid"),
}


@dataclass
class Message:
    kind: str
    sender: str
    fields: dict


def _decode(packet):
    shown = {field.get("name"): field.get("show") for field in packet.iter("field")}
    fields = {
        name.removeprefix("infiniband."): value
        for name, value in shown.items()
        if name.startswith(("infiniband.cm.", "infiniband.mad.", "infiniband.deth."))
    }
    del fields["mad.data"]  # the undecoded message
    if "cm.req" in fields:
        # tshark 4.0 takes these two from the flow label's first byte, not from after it.
        raw = bytes.fromhex(packet.find(".//field[@name='infiniband.mad.data']").get("value"))
        word = int.from_bytes(raw[88:92], "big")
        assert word >> 20 == int(fields["cm.req.prim_flowlabel"], 16)  # it shows 12 of 20 bits
        fields["cm.req.prim_reserved0"] = word >> 6 & 0x3F
        fields["cm.req.prim_pktrate"] = word & 0x3F
    return Message(KINDS.get(int(fields["mad.attributeid"], 16)), shown["ip.src"], fields)


def read(file):
    command = ["tshark", "-n", "-r", file, "-Y", "infiniband.mad.mgmtclass == 7", "-T", "pdml"]
    pdml = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    messages = map(_decode, ElementTree.fromstring(pdml).iter("packet"))
    return [message for message in messages if message.kind]


def conversation(messages, client, port):
    """Return {kind: message} for the connection that client made to port, less any repeats."""
    request = next(
        message
        for message in messages
        if (message.kind, message.sender) == ("REQ", client)
        and int(message.fields["cm.req.serviceid.dport"], 0) == port
    )
    found = {}
    for message in messages:
        client_id = IDS[message.kind][0 if message.sender == client else 1]
        if message.fields.get(client_id) == request.fields["cm.req"]:
            found.setdefault(message.kind, message)
    return found
