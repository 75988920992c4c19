# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""NFS 4.2 over rpcrdma, both client and server."""

import os
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

import unpacked
from pysupport.checked_io import backing_file, check_io
from pysupport.commands import Background, run
from pysupport.environment import ADDRESS
from pysupport.loading import loaded
from pysupport.waiting import wait_until

pytestmark = pytest.mark.distribution_kernel

PORT = 20049
CONTROL = Path("/proc/fs/nfsd")
# From linux/nfsd/export.h: any client port, no subtree check, and an explicit fsid.
EXPORT_FLAGS = 0x0002 | 0x0400 | 0x2000


@contextmanager
def mounted(kind, source, folder, options="rw"):
    folder.mkdir(exist_ok=True)
    run("mount", "--internal-only", "-t", kind, "-o", options, source, folder, timeout=60)
    try:
        yield folder
    finally:
        run("umount", "--internal-only", folder)


def tell(file, line):
    """Write one line with one call, as nfsd's files require."""
    fd = os.open(file, os.O_WRONLY)
    try:
        os.write(fd, f"{line}\n".encode())
    finally:
        os.close(fd)


def export(folder):
    """Fill the kernel's caches with the answers that rpc.mountd would give when asked."""
    expiry = int(time.time()) + 86400
    for cache, line in (
        ("auth.unix.ip", f"nfsd {ADDRESS} {expiry} guest"),
        ("nfsd.export", f"guest {folder} {expiry} {EXPORT_FLAGS} 65534 65534 0"),
        ("nfsd.fh", rf"guest 1 \x00000000 {expiry} {folder}"),  # fsid 0 is NFSv4's root
    ):
        tell(f"/proc/net/rpc/{cache}/channel", line)


@contextmanager
def client_tracking(scratch):
    """nfsdcld tells nfsd that it has no former clients, which spares the grace period."""
    with mounted("rpc_pipefs", "rpc_pipefs", scratch / "pipes") as pipes:
        options = ("--foreground", "--debug", "--pipefsdir", pipes, "--storagedir", scratch / "db")
        with Background(*unpacked.command("usr/sbin/nfsdcld"), *options) as daemon:
            daemon.wait_for_output("Starting event dispatch handler", timeout=60)
            yield


@contextmanager
def nfs_server(folder, scratch):
    """The server's only listener is RDMA's, so no data can go by TCP."""
    run("modprobe", "nfsd", timeout=60)
    with mounted("nfsd", "nfsd", CONTROL), client_tracking(scratch):
        tell(CONTROL / "versions", "-3 +4")  # version 3 would need rpcbind
        tell(CONTROL / "nfsv4gracetime", "10")  # in case nfsdcld answers too late
        tell(CONTROL / "portlist", f"rdma {PORT}")
        tell(CONTROL / "threads", "2")
        try:
            assert set((CONTROL / "portlist").read_text().splitlines()) == {f"rdma {PORT}"}
            export(folder)
            wait_until(lambda: (CONTROL / "v4_end_grace").read_text() == "Y\n", "grace to end", 30)
            yield
        finally:
            tell(CONTROL / "threads", "0")


def test_checked_io(tmp_path):
    options = f"vers=4.2,proto=rdma,port={PORT},addr={ADDRESS},clientaddr={ADDRESS},sec=sys"
    with loaded("rpcrdma"), ExitStack() as stack:
        served = stack.enter_context(mounted("tmpfs", "tmpfs", tmp_path / "served"))
        backing = backing_file(served)
        stack.enter_context(nfs_server(served, tmp_path))
        client = stack.enter_context(mounted("nfs4", f"{ADDRESS}:/", tmp_path / "client", options))
        check_io(client / backing.name, backing)
