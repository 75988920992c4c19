# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A port's CM message counters in sysfs."""

from .devices import SoftDevice


def read_counters(device: SoftDevice) -> dict[str, int]:
    """Return {"group/message": count}."""
    files = (device.sysfs / "ports/1").glob("cm_*/*")
    return {f"{file.parent.name}/{file.name}": int(file.read_text()) for file in files}


def read_counter(device: SoftDevice, name: str) -> int:
    return int((device.sysfs / "ports/1" / name).read_text())
