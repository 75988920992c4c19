# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A small client of /dev/infiniband/rdma_cm, laid out as in rdma/rdma_user_cm.h.

Unlike librdmacm it opens no uverbs file, so it never holds up a device's removal.
Its connections have no queue pairs.
"""

import ctypes
import itertools
import os
import select
import socket
import struct
from dataclasses import dataclass
from enum import IntEnum

from .waiting import scaled

RDMA_PS_TCP = 0x0106
RDMA_PS_UDP = 0x0111
IB_EVENT_COMM_EST = 4
RESOLVE_TIMEOUT_MS = int(scaled(10_000))

EVENTS = (
    "ADDR_RESOLVED ADDR_ERROR ROUTE_RESOLVED ROUTE_ERROR CONNECT_REQUEST CONNECT_RESPONSE"
    " CONNECT_ERROR UNREACHABLE REJECTED ESTABLISHED DISCONNECTED DEVICE_REMOVAL MULTICAST_JOIN"
    " MULTICAST_ERROR ADDR_CHANGE TIMEWAIT_EXIT"
).split()


class Command(IntEnum):
    CREATE_ID = 0
    DESTROY_ID = 1
    BIND_IP = 2
    RESOLVE_IP = 3
    RESOLVE_ROUTE = 4
    QUERY_ROUTE = 5
    CONNECT = 6
    LISTEN = 7
    ACCEPT = 8
    REJECT = 9
    DISCONNECT = 10
    GET_EVENT = 12
    SET_OPTION = 14
    NOTIFY = 15
    JOIN_IP_MCAST = 16


# Made-up QP numbers. One that repeated would mark the earlier connection as stale.
_qp_numbers = itertools.count(0x100000)
_uids = itertools.count(1)


@dataclass(frozen=True)
class Event:
    name: str
    id: "Id"  # for CONNECT_REQUEST, the new id
    status: int


@dataclass(frozen=True)
class Route:
    source: tuple[str, int]
    destination: tuple[str, int]
    source_gid: str
    destination_gid: str
    traffic_class: int


def _pack_address(host: str, port: int) -> bytes:
    """Return a sockaddr in 28 bytes. A link-local host ends in %NETDEV."""
    if ":" not in host:
        return struct.pack("H2s4s20x", socket.AF_INET, port.to_bytes(2), socket.inet_aton(host))
    host, _, link = host.partition("%")
    packed = socket.inet_pton(socket.AF_INET6, host)
    scope = socket.if_nametoindex(link) if link else 0
    return struct.pack("H2s4x16sI", socket.AF_INET6, port.to_bytes(2), packed, scope)


def _unpack_address(raw: bytes) -> tuple[str, int]:
    family, port, ipv4, ipv6, scope = struct.unpack("H2s4s16sI", raw)
    if family != socket.AF_INET6:
        return socket.inet_ntoa(ipv4), int.from_bytes(port)
    link = f"%{socket.if_indextoname(scope)}" if scope else ""
    return socket.inet_ntop(family, ipv6) + link, int.from_bytes(port)


def _conn_param(qp_number: int, valid: bool = True) -> bytes:
    return struct.pack("I267x?", qp_number, valid)


class Channel:
    """An open file. Closing it destroys its ids."""

    def __init__(self) -> None:
        self.fd = os.open("/dev/infiniband/rdma_cm", os.O_RDWR | os.O_NONBLOCK)
        self.ids: dict[int, Id] = {}

    def __enter__(self) -> "Channel":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self.fd >= 0:
            os.close(self.fd)
            self.fd = -1

    def call(self, command: Command, body: bytes, out: int = 0) -> None:
        os.write(self.fd, struct.pack("IHH", command, len(body), out) + body)

    def ask(self, command: Command, size: int, before: bytes = b"", after: bytes = b"") -> bytes:
        """Send a command that has a pointer to its response between before and after."""
        response = ctypes.create_string_buffer(size)
        self.call(command, before + struct.pack("Q", ctypes.addressof(response)) + after, size)
        return response.raw

    def create_id(self, port_space: int = RDMA_PS_TCP) -> "Id":
        uid = next(_uids)
        kind = struct.pack("H6x", port_space)  # which decides the type of QP
        (handle,) = struct.unpack("I", self.ask(Command.CREATE_ID, 4, struct.pack("Q", uid), kind))
        return Id(self, handle, uid)

    def has_event(self, timeout: float = 0) -> bool:
        return bool(select.select([self.fd], [], [], scaled(timeout))[0])

    def next_event(self) -> Event:
        assert self.has_event(timeout=30), "no event came"
        uid, handle, kind, status = struct.unpack_from("QIIi", self.ask(Command.GET_EVENT, 336))
        name = EVENTS[kind]
        about = Id(self, handle, next(_uids)) if name == "CONNECT_REQUEST" else self.ids[uid]
        return Event(name, about, status)

    def expect(self, name: str, about: "Id | None" = None) -> Event:
        event = self.next_event()
        assert event.name == name and about in (None, event.id), f"expected {name}, got {event}"
        return event

    def listener(self, host: str, port: int, backlog: int = 0) -> "Id":
        listener = self.create_id()
        listener.bind(host, port)
        listener.listen(backlog)
        return listener

    def routed(self, source: str, host: str, port: int, tos: int | None = None) -> "Id":
        """Return a new id that is ready to connect."""
        client = self.create_id()
        if tos is not None:
            client.set_tos(tos)
        client.resolve_address(source, host, port)
        client.resolve_route()
        return client


class Id:
    def __init__(self, channel: Channel, handle: int, uid: int) -> None:
        self.channel = channel
        self.handle = handle
        self.qp_number = next(_qp_numbers)
        self._uid = uid
        channel.ids[uid] = self

    def __repr__(self) -> str:
        return f"id {self.handle}"

    def expect(self, name: str) -> Event:
        """The channel's next event must be this one, about this id."""
        return self.channel.expect(name, self)

    def destroy(self) -> None:
        self.channel.ask(Command.DESTROY_ID, 4, after=struct.pack("I4x", self.handle))

    def bind(self, host: str, port: int = 0) -> None:
        body = struct.pack("8x28sI", _pack_address(host, port), self.handle)
        self.channel.call(Command.BIND_IP, body)

    def listen(self, backlog: int = 0) -> None:
        self.channel.call(Command.LISTEN, struct.pack("II", self.handle, backlog))

    def set_tos(self, tos: int) -> None:
        value = ctypes.c_uint8(tos)  # the option's level and name are both 0
        body = struct.pack("QI8xI", ctypes.addressof(value), self.handle, 1)
        self.channel.call(Command.SET_OPTION, body)

    def start_lookup(self, source: str, host: str, port: int, timeout_ms: int) -> None:
        ends = _pack_address(source, 0) + _pack_address(host, port)
        self.channel.call(Command.RESOLVE_IP, ends + struct.pack("II", self.handle, timeout_ms))

    def resolve_address(self, source: str, host: str, port: int) -> None:
        self.start_lookup(source, host, port, RESOLVE_TIMEOUT_MS)
        self.expect("ADDR_RESOLVED")

    def join(self, group: str) -> None:
        """The group's events name this id."""
        body = struct.pack("Q28sI", self._uid, _pack_address(group, 0), self.handle)
        self.channel.ask(Command.JOIN_IP_MCAST, 4, after=body)

    def resolve_route(self) -> None:
        self.channel.call(Command.RESOLVE_ROUTE, struct.pack("II", self.handle, RESOLVE_TIMEOUT_MS))
        self.expect("ROUTE_RESOLVED")

    def route(self) -> Route:
        raw = self.channel.ask(Command.QUERY_ROUTE, 208, after=struct.pack("I4x", self.handle))
        dgid, sgid, traffic_class, source, destination = struct.unpack_from(
            "8x16s16s23xB72x28s28s", raw
        )
        gids = (socket.inet_ntop(socket.AF_INET6, gid) for gid in (sgid, dgid))
        return Route(_unpack_address(source), _unpack_address(destination), *gids, traffic_class)

    def connect(self) -> None:
        body = _conn_param(self.qp_number) + struct.pack("I12x", self.handle)
        self.channel.call(Command.CONNECT, body)

    def accept(self) -> None:
        self._accept(_conn_param(self.qp_number))

    def establish(self) -> None:
        """Answer CONNECT_RESPONSE."""
        self._accept(_conn_param(0, valid=False))

    def _accept(self, param: bytes) -> None:
        self.channel.call(Command.ACCEPT, struct.pack("Q272sI12x", self._uid, param, self.handle))

    def notify_established(self) -> None:
        """Stand in for the RTU."""
        self.channel.call(Command.NOTIFY, struct.pack("II", self.handle, IB_EVENT_COMM_EST))

    def reject(self) -> None:
        self.channel.call(Command.REJECT, struct.pack("I260x", self.handle))

    def disconnect(self) -> None:
        self.channel.call(Command.DISCONNECT, struct.pack("I", self.handle))


def connect(client: Id, server: Channel) -> Id:
    """Connect a routed id to a listener on server, and return the accepted id."""
    client.connect()
    return accept(client, server)


def accept(client: Id, server: Channel) -> Id:
    """Finish the handshake that client has begun."""
    child = server.expect("CONNECT_REQUEST").id
    child.accept()
    client.expect("CONNECT_RESPONSE")
    client.establish()
    child.expect("ESTABLISHED")
    return child


def disconnect(client: Id, child: Id) -> None:
    client.disconnect()
    child.expect("DISCONNECTED")
    child.disconnect()
    client.expect("DISCONNECTED")


def finish(server: Channel, ended: Id, refused: Id, refusing: Id) -> set[Id]:
    """End the connections of three routed ids, each in its own way, and return them."""
    child = connect(ended, server)
    disconnect(ended, child)
    child.destroy()
    ended.expect("TIMEWAIT_EXIT")

    refused.connect()
    child = server.expect("CONNECT_REQUEST").id
    child.reject()
    refused.expect("REJECTED")
    child.destroy()

    refusing.connect()
    child = server.expect("CONNECT_REQUEST").id
    child.accept()
    refusing.expect("CONNECT_RESPONSE")
    refusing.reject()
    child.expect("REJECTED")
    child.destroy()
    return {ended, refused, refusing}
