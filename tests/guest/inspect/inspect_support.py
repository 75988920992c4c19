# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Ask hawser, and set the scenes that several tests need."""

import fcntl
import json
import os
import re
import signal
import struct
from contextlib import contextmanager
from pathlib import Path

from pysupport import modules, ucm
from pysupport.commands import Background, run
from pysupport.environment import ADDRESS, CHECKOUT
from pysupport.stress_run import HAWSER, hawser
from pysupport.waiting import wait_until

NAME = "<b>\x1b[2J\n\tpid=1"
SAFE_NAME = r"<b>\x1b[2J\x0a\x09pid=1"


def ask(command, *options):
    """Return the JSON of list or why, and check the exit code that goes with it."""
    result = hawser(command, "--json", *map(str, options))
    assert not result.stderr
    answer = json.loads(result.stdout)
    assert (answer["format_version"], answer["command"]) == (1, command)
    assert result.returncode == bool(answer.get("failures") or answer.get("blockers"))
    return answer


def listed(*options):
    return ask("list", *options)["connections"]


def start_connect(channel, port, host=ADDRESS):
    client = channel.routed(ADDRESS, host, port)
    client.connect()
    return client


@contextmanager
def silent_host(host="192.0.2.99", link="hw0"):
    """With the link's own MAC address, rxe would loop the packets back."""
    entry = (host, "lladdr", "02:00:00:00:00:99", "dev", link)
    run("ip", "neighbour", "replace", *entry)
    try:
        yield host
    finally:
        # The entry may have gone with the link's address. A flush fails if traffic renews it.
        run("ip", "neighbour", "replace", *entry)
        run("ip", "neighbour", "delete", *entry)


@contextmanager
def changed(path, value):
    before = Path(path).read_text().strip()
    Path(path).write_text(str(value))
    try:
        yield
    finally:
        Path(path).write_text(before)


class Impair(Background):
    """`hawser impair --json`, which is on during a with block."""

    def __init__(self, *options):
        super().__init__(HAWSER, "impair", "--json", *options)

    def __enter__(self):
        self.wait_for_output(", for up to ")
        return self

    def report(self):
        return json.loads(self.output[self.output.index("{") :])

    def end(self):
        """Return the report."""
        self.process.terminate()
        assert self.wait() == 128 + signal.SIGTERM
        return self.report()


def hits_of(report):
    """Return {(direction, message): hit} of a report of hawser impair."""
    tallies = report["messages"]
    return {(one["direction"], one["message"]): one["hit"] for one in tallies if one["hit"]}


def setting(name, value):
    return changed(f"/sys/module/ib_cm/parameters/{name}", value)


@contextmanager
def loaded(module, *parameters):
    was_loaded = modules.owner(module)
    run("modprobe", module, *parameters)
    try:
        yield
    finally:
        if not was_loaded:
            modules.unload(module)


@contextmanager
def consumer():
    """Yield a function that makes a call of kmod/testing/consumer/abi.h, and returns an id."""
    header = (CHECKOUT / "kmod/testing/consumer/abi.h").read_text()
    operations = re.findall(r"^\tCONSUMER_(\w+),", header, re.MULTILINE)

    def call(operation, handle=0, host="0.0.0.0", port=0, route=0, service=0, data=b""):
        fields = service, operations.index(operation), handle, route, 20, 20, len(data), data
        address = ucm._pack_address(host, port)
        layout = "Q8xIii17xBBxB64s64x28s64s3x136x"
        exchange = bytearray(struct.pack(layout, *fields, address, b"rxe0"))
        fcntl.ioctl(device, 0xC000B700 | len(exchange) << 16, exchange)
        result, created = struct.unpack_from("12xii", exchange, 272)
        assert result >= 0, f"{operation}: {os.strerror(-result)}"
        return created

    with loaded("hawser_consumer"), open("/dev/hawser_consumer", "rb") as device:
        yield call


def routed_in_kernel(call, host, port):
    """Return an id of consumer() that is ready to connect."""
    handle = call("RDMA_CREATE")
    for step, state in ("ADDR", "addr_resolved"), ("ROUTE", "route_resolved"):
        call(f"RDMA_RESOLVE_{step}", handle, host, port)
        wait_until(lambda: listed("--port", port, "--state", state), state)
    return handle
