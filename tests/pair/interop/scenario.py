# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What each of two guests does. Every step is played twice, with the roles swapped.

Each finished step is appended to $HAWSER_RESULTS/steps-GUEST as "step role".
"""

import os
from pathlib import Path

from pysupport.cm import Endpoint
from pysupport.commands import run
from pysupport.pair import ADDRESS, GUEST, PEER, Line
from pysupport.servers import server

# test_interop.py finds these three conversations in the capture by their ports.
ACCEPTED, REFUSED, UNHEARD = 7601, 7602, 7603

barrier = Line().barrier


def tool(serving, server_command, client_command):
    if serving:
        with server(*server_command) as listener:
            barrier()
            return listener.finish()
    barrier()
    return run(*client_command)


def rc_rping(serving):
    common = ["rping", "-v", "-V", "-C", 3]
    output = tool(serving, [*common, "-s", "-a", ADDRESS], [*common, "-c", "-a", PEER])
    assert "rdma-ping-2:" in output, output


def ud_udaddy(serving):
    output = tool(serving, ["udaddy"], ["udaddy", "-s", PEER])
    assert "data transfers complete" in output, output


def rc_accepted(serving):
    with Endpoint() as end:
        if serving:
            end.listen(ADDRESS, ACCEPTED)
            barrier()
            assert end.expect("CONNECT_REQUEST").rstrip(b"\0") == b"request"
            end.accept(b"reply", resources=2, depth=3, rnr_retry=4)
            end.expect("ESTABLISHED")
            assert end.receive() == b"cargo"
            end.expect("DISCONNECTED")
            end.id.disconnect()
        else:
            barrier()
            end.resolve(ADDRESS, PEER, ACCEPTED)
            end.connect(b"request", resources=3, depth=2, retry=6, rnr_retry=5)
            assert end.expect("ESTABLISHED").rstrip(b"\0") == b"reply"
            end.send(b"cargo")
            end.id.disconnect()
            end.expect("DISCONNECTED")
        barrier()


def rc_refused(serving):
    with Endpoint() as end:
        if serving:
            end.listen(ADDRESS, REFUSED)
            barrier()
            end.expect("CONNECT_REQUEST")
            end.id.reject(b"refusal")
        else:
            barrier()
            end.resolve(ADDRESS, PEER, REFUSED)
            end.connect()
            assert end.expect("REJECTED").rstrip(b"\0") == b"refusal"
        barrier()


def rc_unheard(serving):
    if not serving:
        with Endpoint() as end:
            end.resolve(ADDRESS, PEER, UNHEARD)
            end.connect()
            end.expect("REJECTED")


def main():
    with Path(os.environ["HAWSER_RESULTS"], f"steps-{GUEST}").open("w", buffering=1) as steps:
        for step in (rc_rping, ud_udaddy, rc_accepted, rc_refused, rc_unheard):
            for serving in (GUEST == 1, GUEST == 2):
                step(serving)
                barrier()
                print(step.__name__, "server" if serving else "client", file=steps)


main()
