# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""scripts/vm with the user's own kernel and modules. Debian's kernels stand in for them."""

import shutil

import pytest

from hawser_vm import custom, kernels
from pysupport.vm import vm

pytestmark = pytest.mark.host

VETH = "drivers/net/veth.ko"


@pytest.fixture(scope="module")
def debian():
    return kernels.obtain("6.12")


@pytest.fixture
def build(tmp_path, debian):
    """What the runner reads of a kernel's build folder."""
    folder = tmp_path / "linux"
    files = {
        ".config": (debian.headers / ".config").read_text(),
        custom.RELEASE: f"{debian.release}\n",
        custom.IMAGE: "image",
        "Module.symvers": "",
        VETH: "module",
        **dict.fromkeys(custom.LISTS, ""),
        "modules.order": "drivers/net/veth.o\n",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def refusal(*arguments):
    done = vm("run", *arguments, "--", "true")
    assert done.returncode == 125
    (line,) = done.stderr.splitlines()
    return line


def test_a_build_folder_is_followed_and_left_alone(build, tmp_path, monkeypatch):
    monkeypatch.setattr(custom, "BUILD", tmp_path)
    files = sorted(build.rglob("*"))
    first = custom.kernel(build)
    assert first.image.read_text() == "image"
    assert sorted(build.rglob("*")) == files

    shutil.copy2(__file__, build / VETH)
    rebuilt = custom.kernel(build)
    assert (rebuilt.modules / "kernel" / VETH).read_text().startswith("# SPDX")
    assert rebuilt.home == first.home and rebuilt.stamp != first.stamp

    (build / "Module.symvers").write_text("a new export")
    assert custom.kernel(build).home != first.home


@pytest.mark.parametrize("missing", [custom.IMAGE, "Module.symvers", VETH])
def test_an_unfinished_build_is_refused(build, missing):
    (build / missing).unlink()
    assert missing in refusal("--kernel-build", build)


@pytest.mark.parametrize(
    "file, old, new, said",
    [
        (".config", "CONFIG_9P_FS=m", "", "needs CONFIG_9P_FS=y in"),
        (".config", "CONFIG_INFINIBAND=m", "CONFIG_INFINIBAND=y", "needs CONFIG_INFINIBAND=m in"),
    ],
)
def test_a_kernel_that_cannot_work_is_refused(build, file, old, new, said):
    (build / file).write_text((build / file).read_text().replace(old, new))
    assert said in refusal("--kernel-build", build)


def test_a_module_that_cannot_work_is_refused(build, debian):
    veth = debian.modules / "kernel" / VETH
    rdma_cm = debian.modules / "kernel/drivers/infiniband/core/rdma_cm.ko"
    assert "is not a file" in refusal("--module", build / "absent.ko")
    assert "not an uncompressed kernel module" in refusal("--module", build / VETH)
    kernels.obtain("6.1")  # A first fetch would add a line.
    assert f"built for Linux {debian.release}" in refusal("--kernel", "6.1", "--module", veth)
    assert "gets veth from" in refusal("--module", veth, "--module", veth)
    assert "gets rdma_cm from" in refusal("--module", rdma_cm)


def test_a_guest_has_the_users_module_and_a_pci_device(tmp_path, debian):
    module = shutil.copy(debian.modules / "kernel" / VETH, tmp_path)
    script = """
        cat /sys/module/veth/initstate /sys/class/infiniband/rxe0/parent
        modinfo -n veth
        readlink -f /sys/class/net/hw0/device/../driver
    """
    done = vm("run", "--nic", "--module", module, "--results", tmp_path, "--", "sh", "-c", script)
    assert done.returncode == 0
    assert done.stdout.split() == [
        "live",
        "hw0",
        f"/lib/modules/{debian.release}/updates/veth.ko",
        "/sys/bus/pci/drivers/virtio-pci",
    ]
