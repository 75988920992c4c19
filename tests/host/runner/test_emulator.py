# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The choice between the host's QEMU and a newer one."""

import os

import pytest

from hawser_vm import apt, emulator
from hawser_vm.architectures import AMD64
from hawser_vm.host import RunnerError

pytestmark = pytest.mark.host


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Return a function that gives a host with an empty cache and no archive a QEMU."""

    def no_archive():
        raise RunnerError("no archive")

    def install(version):
        program = tmp_path / "qemu-system-x86_64"
        program.write_text(f"#!/bin/sh\necho 'QEMU emulator version {version} (Debian 1:9.9)'\n")
        program.chmod(0o755)
        return str(program)

    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("HAWSER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(apt, "host_suites", no_archive)
    return install


@pytest.mark.parametrize("version, two_cpus", [("8.1.0", True), ("10.0.2", True), ("7.2.9", False)])
def test_the_installed_one_is_used_where_it_is_sound(install, version, two_cpus):
    program = install(version)
    assert emulator.command(AMD64, two_cpus) == [program]


def test_an_old_one_is_refused_until_the_cache_has_another(install, tmp_path):
    program = install("8.0.5")
    with pytest.raises(RunnerError, match=f"8.1 or later, and {program} is older.*no archive"):
        emulator.command(AMD64, True)

    root = tmp_path / "cache/qemu-system-x86"
    root.mkdir()
    assert f"{root}/usr/bin/qemu-system-x86_64" in emulator.command(AMD64, True)
