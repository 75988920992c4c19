# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What SRP and iSER share: the target's logical unit, and the initiator's disk."""

from pathlib import Path

from pysupport.checked_io import DISK_SIZE, wait_for_disk
from pysupport.commands import run
from pysupport.configfs import ROOT, Configuration
from pysupport.waiting import wait_until

TARGET = ROOT / "target"


def backstore(config: Configuration, backing: Path) -> Path:
    run("modprobe", "-a", "target_core_file", "sd_mod", timeout=60)
    return config.mkdir(
        config.mkdir(TARGET / "core/fileio_0") / "disk",
        control=f"fd_dev_name={backing},fd_dev_size={DISK_SIZE}",
        enable=1,
    )


def export(config: Configuration, portal_group: Path, store: Path, initiator: str) -> None:
    """Show store to one initiator, as LUN 0."""
    lun = config.mkdir(portal_group / "lun/lun_0")
    config.link(lun / "store", store)
    acl = config.mkdir(portal_group / "acls" / initiator)
    config.link(config.mkdir(acl / "lun_0") / "lun", lun)


def hosts(driver: str) -> list[Path]:
    every = Path("/sys/class/scsi_host").iterdir()
    return [host for host in every if (host / "proc_name").read_text().strip() == driver]


def disk(driver: str) -> Path:
    """Wait for LUN 0 of the driver's only SCSI host."""
    (host,) = hosts(driver)
    pattern = f"{host.name.removeprefix('host')}:0:0:0/block/*"
    devices = Path("/sys/bus/scsi/devices")
    return wait_for_disk(wait_until(lambda: next(devices.glob(pattern), None), "the disk").name)
