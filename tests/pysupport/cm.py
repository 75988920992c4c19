# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""One end of a reliable connection, through pyverbs and so through librdmacm.

librdmacm keeps a device's uverbs file until the process ends. A process that uses this
module must therefore not remove a device that it has connected over.
"""

from typing import Any

import pyverbs.cm_enums as ce
import pyverbs.enums as e
from pyverbs.cmid import CMID, AddrInfo, CMEvent, CMEventChannel, ConnParam
from pyverbs.qp import QPCap, QPInitAttr

MESSAGE_SIZE = 64


def _parameters(private_data: bytes, **settings: int) -> ConnParam:
    parameters = ConnParam(data_len=len(private_data), **settings)
    if private_data:
        parameters.set_private_data(private_data)
    return parameters


class Endpoint:
    """A listener and the one connection that it takes, or an outgoing connection."""

    def __init__(self) -> None:
        self.channel = CMEventChannel()
        self.id = CMID(creator=self.channel, port_space=ce.RDMA_PS_TCP)
        self._owned: list[Any] = [self.channel, self.id]

    def __enter__(self) -> "Endpoint":
        return self

    def __exit__(self, *_: object) -> None:
        for thing in reversed(self._owned):
            thing.close()

    def expect(self, name: str) -> bytes:
        """Take the next event, which must be the named one, and return its private data."""
        event = CMEvent(self.channel)
        try:
            assert event.event_str() == f"RDMA_CM_EVENT_{name}", event.event_str()
            if name == "CONNECT_REQUEST":
                self.id = CMID(creator=event, listen_id=self.id)
                self._owned.append(self.id)
            return bytes(event.private_data or b"")
        finally:
            event.ack_cm_event()

    def listen(self, address: str, port: int) -> None:
        where = AddrInfo(
            src=address, src_service=str(port), port_space=ce.RDMA_PS_TCP, flags=ce.RAI_PASSIVE
        )
        self.id.bind_addr(where)
        self.id.listen()

    def resolve(self, source: str, address: str, port: int) -> None:
        where = AddrInfo(src=source, dst=address, dst_service=str(port), port_space=ce.RDMA_PS_TCP)
        self.id.resolve_addr(where, timeout_ms=20000)
        self.expect("ADDR_RESOLVED")
        self.id.resolve_route()
        self.expect("ROUTE_RESOLVED")

    def connect(self, private_data: bytes = b"", **settings: int) -> None:
        self._create_qp()
        self.id.connect(_parameters(private_data, **settings))

    def accept(self, private_data: bytes = b"", **settings: int) -> None:
        self._create_qp()
        self.id.accept(_parameters(private_data, **settings))

    def send(self, message: bytes) -> None:
        self._outbox.write(message.ljust(MESSAGE_SIZE, b"\0"), MESSAGE_SIZE)
        self.id.post_send(self._outbox, flags=e.IBV_SEND_SIGNALED)
        assert self.id.get_send_comp().status == e.IBV_WC_SUCCESS

    def receive(self) -> bytes:
        """Return the one message for which the connection has room."""
        assert self.id.get_recv_comp().status == e.IBV_WC_SUCCESS
        return bytes(self._inbox.read(MESSAGE_SIZE, 0)).rstrip(b"\0")

    def qp_attributes(self) -> Any:
        return self.id.query_qp(e.IBV_QP_STATE)[0]

    def _create_qp(self) -> None:
        self.id.create_qp(QPInitAttr(qp_type=e.IBV_QPT_RC, cap=QPCap(max_recv_wr=1)))
        self._inbox = self.id.reg_msgs(MESSAGE_SIZE)
        self._outbox = self.id.reg_msgs(MESSAGE_SIZE)
        self._owned += [self._inbox, self._outbox]
        self.id.post_recv(self._inbox)
