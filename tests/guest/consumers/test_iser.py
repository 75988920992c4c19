# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""ib_iser logs in to ib_isert. The login itself is open-iscsi's, from its unpacked package."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

import scsi
import unpacked
from pysupport.checked_io import backing_file, check_io
from pysupport.commands import Background, run
from pysupport.configfs import Configuration
from pysupport.environment import ADDRESS
from pysupport.loading import loaded
from pysupport.waiting import wait_until

pytestmark = pytest.mark.distribution_kernel

PORTAL = f"{ADDRESS}:3260"
TARGET = "iqn.2001-04.org.example:target"
INITIATOR = "iqn.2001-04.org.example:initiator"

SETTINGS = """\
node.session.cmds_max = 32
node.session.queue_depth = 16
node.conn[0].timeo.login_timeout = 120
node.conn[0].timeo.noop_out_interval = 0
node.conn[0].timeo.noop_out_timeout = 0
"""


def serve(config, backing):
    store = scsi.backstore(config, backing)
    fabric = config.mkdir(scsi.TARGET / "iscsi")
    group = config.mkdir(config.mkdir(fabric / TARGET) / "tpgt_1")
    (group / "attrib/authentication").write_text("0")
    scsi.export(config, group, store, INITIATOR)
    config.mkdir(group / "np" / PORTAL, iser=1)
    (group / "enable").write_text("1")


@contextmanager
def open_iscsi(folder):
    """Run iscsid, and yield a function that runs iscsiadm.

    Both insist on /etc/iscsi, so they share a mount namespace with an /etc of their own.
    """
    etc = folder / "etc"
    (etc / "iscsi").mkdir(parents=True)
    shutil.copy("/etc/passwd", etc)
    (etc / "iscsi/initiatorname.iscsi").write_text(f"InitiatorName={INITIATOR}\n")
    (etc / "iscsi/iscsid.conf").write_text(SETTINGS)
    Path("/run/lock").mkdir(exist_ok=True)

    own_etc = ("unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc && exec "$@"', etc)
    with Background(*own_etc, *unpacked.command("sbin/iscsid"), "--foreground") as daemon:
        sockets = Path("/proc/net/unix")
        wait_until(lambda: "@ISCSIADM_ABSTRACT_NAMESPACE" in sockets.read_text(), "iscsid", 60)
        beside = ("nsenter", "--mount", "--target", daemon.process.pid)
        yield lambda *words: run(*beside, *unpacked.command("sbin/iscsiadm"), *words, timeout=60)


def test_login_and_checked_io(tmp_path):
    backing = backing_file(tmp_path)
    node = ("--mode", "node", "--targetname", TARGET, "--portal", PORTAL, "--interface", "iser")
    with loaded("ib_isert", "ib_iser"), Configuration() as config:
        serve(config, backing)
        with open_iscsi(tmp_path) as iscsiadm:
            iscsiadm(*node, "--op", "new")
            iscsiadm(*node, "--login")
            try:
                check_io(scsi.disk("iscsi_iser"), backing)
            finally:
                iscsiadm(*node, "--logout")
