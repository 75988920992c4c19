# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""ib_srp logs in to ib_srpt through rdma_cm. Their native login needs InfiniBand."""

from pathlib import Path

import pytest

import scsi
from pysupport.checked_io import backing_file, check_io
from pysupport.configfs import Configuration
from pysupport.environment import ADDRESS
from pysupport.loading import loaded
from pysupport.waiting import wait_until

pytestmark = pytest.mark.distribution_kernel

PORT = 5555
DEVICE = Path("/sys/class/infiniband/rxe0")


def serve(config, backing):
    store = scsi.backstore(config, backing)
    fabric = config.mkdir(scsi.TARGET / "srpt")
    listener = fabric / "discovery_auth/rdma_cm_port"
    listener.write_text(str(PORT))
    config.callback(listener.write_text, "0")
    # A target port is named by the second half of its first GID. Its ACLs, for a login
    # through rdma_cm, are named by IP address.
    port = config.mkdir(fabric / (DEVICE / "ports/1/gids/0").read_text().strip()[20:])
    group = config.mkdir(port / "tpgt_1")
    scsi.export(config, group, store, ADDRESS)
    (group / "enable").write_text("1")


def log_in():
    guid = Path("/sys/module/ib_srpt/parameters/srpt_service_guid").read_text().strip()
    Path("/sys/class/infiniband_srp/srp-rxe0-1/add_target").write_text(
        f"id_ext={guid},ioc_guid={guid},dest={ADDRESS}:{PORT},queue_size=16,ch_count=2"
    )


def log_out():
    for port in Path("/sys/class/srp_remote_ports").iterdir():
        (port / "delete").write_text("1")
    wait_until(lambda: not any(Path("/sys/class/srp_remote_ports").iterdir()), "the logout")


def test_login_and_checked_io(tmp_path):
    backing = backing_file(tmp_path)
    with loaded("ib_srpt", "ib_srp"), Configuration() as config:
        serve(config, backing)
        log_in()
        config.callback(log_out)
        check_io(scsi.disk("ib_srp"), backing)
