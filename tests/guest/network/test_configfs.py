# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The per-port defaults under /sys/kernel/config/rdma_cm."""

import errno
from pathlib import Path

import pytest

from pysupport import ucm
from pysupport.devices import soft_device

ROOT = Path("/sys/kernel/config/rdma_cm")
ADDRESS = "198.51.100.1"
PORT = 7000


@pytest.fixture
def device():
    with soft_device("rxe1", f"{ADDRESS}/24") as device:
        yield device


@pytest.fixture
def port(device):
    (ROOT / device.name).mkdir()
    yield ROOT / device.name / "ports/1"
    (ROOT / device.name).rmdir()


def settings(port):
    return {file.name: file.read_text() for file in port.iterdir()}


def error_of(action, *arguments):
    with pytest.raises(OSError) as refusal:
        action(*arguments)
    return errno.errorcode[refusal.value.errno]


def test_defaults(port):
    assert [entry.name for entry in port.parent.iterdir()] == ["1"]
    assert settings(port) == {"default_roce_mode": "RoCE v2\n", "default_roce_tos": "0\n"}


def test_the_default_tos_reaches_the_peer_unless_an_id_has_its_own(port, clients, servers):
    (port / "default_roce_tos").write_text("0x68\n")
    assert (port / "default_roce_tos").read_text() == "104\n"
    servers.listener(ADDRESS, PORT)
    for own, expected in (None, 104), (32, 32), (0, 0):
        client = clients.routed(ADDRESS, ADDRESS, PORT, tos=own)
        assert ucm.connect(client, servers).route().traffic_class == expected


def test_a_setting_belongs_to_the_device_and_not_to_the_folder(device, port):
    (port / "default_roce_tos").write_text("8")
    (ROOT / device.name).rmdir()
    (ROOT / device.name).mkdir()
    assert (port / "default_roce_tos").read_text() == "8\n"


def test_the_mode_that_the_device_has_can_be_set(port, clients, servers):
    (port / "default_roce_mode").write_text("RoCE v2\n")
    assert (port / "default_roce_mode").read_text() == "RoCE v2\n"
    servers.listener(ADDRESS, PORT)
    ucm.connect(clients.routed(ADDRESS, ADDRESS, PORT), servers)


def test_bad_values_change_nothing(port):
    (port / "default_roce_tos").write_text("8")
    before = settings(port)
    for name, value, error in (
        ("default_roce_mode", "IB/RoCE v1", "EINVAL"),  # which rxe lacks
        ("default_roce_mode", "RoCE v3", "EINVAL"),
        ("default_roce_mode", "\n", "EINVAL"),
        ("default_roce_tos", "256", "ERANGE"),
        ("default_roce_tos", "-1", "EINVAL"),
        ("default_roce_tos", "low", "EINVAL"),
    ):
        assert error_of((port / name).write_text, value) == error, f"{name} = {value!r}"
    assert settings(port) == before


def test_an_unknown_device_is_refused():
    assert error_of((ROOT / "absent0").mkdir) == "ENODEV"
    assert not (ROOT / "absent0").exists()


def test_a_folder_does_not_hold_up_removal(device, port):
    device.remove()
    for name in "default_roce_mode", "default_roce_tos":
        assert error_of((port / name).read_text) == "ENODEV"
    assert error_of((port / "default_roce_tos").write_text, "8") == "ENODEV"
    device.add()
    assert (port / "default_roce_tos").read_text() == "0\n"
