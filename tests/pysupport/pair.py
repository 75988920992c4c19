# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""For a script that runs in both guests of a pair."""

import os
import socket

from .waiting import scaled, wait_until

GUEST = int(os.environ["HAWSER_GUEST"])
ADDRESS, PEER = os.environ["HAWSER_ADDRESS"], os.environ["HAWSER_PEER"]

BARRIER_PORT = 7600


def _dial() -> socket.socket | None:
    try:
        return socket.create_connection((PEER, BARRIER_PORT), timeout=5)
    except OSError:
        return None


class Line:
    """A TCP connection that keeps the two guests in step."""

    def __init__(self, timeout: float = 30) -> None:
        if GUEST == 1:
            with socket.create_server((ADDRESS, BARRIER_PORT)) as listener:
                self._socket = listener.accept()[0]
        else:
            self._socket = wait_until(_dial, "the other guest to boot", timeout=60)
        self._socket.settimeout(scaled(timeout))

    def barrier(self) -> None:
        """Return once the other guest has come as far."""
        self._socket.sendall(b".")
        assert self._socket.recv(1) == b".", "the other guest gave up"
