# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""In a guest on the stock stack: install the packages, use them, and remove them.

/results/debs has the packages, and /results/needs what they need beyond the host's.
Each finished step is appended to /results/steps, with the seconds that it took.
"""

import json
import os
import shutil
import sys
import time
from pathlib import Path

import writable_root
from pysupport import modules, rping
from pysupport.commands import run
from pysupport.environment import ADDRESS, CHECKOUT
from writable_root import INITRAMFS, RELEASE

RESULTS = Path("/results")
OURS = {f"updates/dkms/{name}.ko" for name in (*modules.CM_MODULES, "ib_ucm")}
PATIENCE = 800  # for the build by DKMS; an emulated guest gets four times this


def dpkg(*arguments):
    print(run("dpkg", "--force-unsafe-io", *arguments, timeout=PATIENCE), flush=True)


def in_initramfs():
    """Return the folders, below the kernel's own, from which the initramfs has the three."""
    prefix = f"usr/lib/modules/{RELEASE}/"
    files = [Path(line.removeprefix(prefix)) for line in run("lsinitramfs", INITRAMFS).split()]
    return [str(file.parent) for file in files if file.stem in modules.CM_MODULES]


def reload_and_ping(stack):
    modules.unload_cm()
    modules.load_cm()
    assert {modules.owner(name) for name in modules.CM_MODULES} == {stack}
    rping.ping(None, ADDRESS)


def a_machine_with_dkms_and_no_checkout():
    writable_root.enter(Path(sys.argv[1]))
    assert not (CHECKOUT / "Kbuild").exists()
    if needs := list(RESULTS.glob("needs/*.deb")):
        dpkg("--install", *needs)
    writable_root.add_initramfs()


def the_packages_install_and_dkms_builds():
    try:
        dpkg("--install", *RESULTS.glob("debs/*.deb"))
    finally:
        for log in Path("/var/lib/dkms/hawser").glob("[0-9]*/**/make.log"):
            shutil.copy(log, RESULTS)
    tree = Path("/lib/modules", RELEASE)
    assert {str(file.relative_to(tree)) for file in tree.glob("updates/*/*")} == OURS
    assert f"{RELEASE}, x86_64: installed" in run("dkms", "status", "hawser")


def the_initramfs_has_ours():
    assert in_initramfs() == ["updates/dkms"] * 3


def modprobe_loads_ours_and_rping_passes():
    reload_and_ping("hawser")
    os.environ["HAWSER_STACK"] = "hawser"


def the_installed_stress_passes():
    run("modprobe", "ib_ucm")
    command = "hawser stress --api both --cycles 2 --connections 20 --json"
    report = json.loads(run("sh", "-c", f"{command} 2>/results/stress.log", timeout=60))
    assert report["stack"] == "hawser" and report["findings"] == []


def an_installed_suite_passes():
    output = run("env", "-C", "/usr/share/hawser", "/usr/libexec/hawser/abi_test", timeout=60)
    print(output.splitlines()[-1])
    assert "[  PASSED  ]" in output


def the_packages_are_removed():
    dpkg("--remove", "hawser-dkms", "hawser-tools")
    paths = ["/usr/bin/hawser", "/usr/share/hawser", "/var/lib/dkms/hawser"]
    paths += [f"/lib/modules/{RELEASE}/updates"]
    assert [path for path in paths if Path(path).exists()] == []


def the_initramfs_has_stock():
    assert in_initramfs() == ["kernel/drivers/infiniband/core"] * 3


def modprobe_loads_stock_and_rping_passes():
    reload_and_ping("stock")


STEPS = (
    a_machine_with_dkms_and_no_checkout,
    the_packages_install_and_dkms_builds,
    the_initramfs_has_ours,
    modprobe_loads_ours_and_rping_passes,
    the_installed_stress_passes,
    an_installed_suite_passes,
    the_packages_are_removed,
    the_initramfs_has_stock,
    modprobe_loads_stock_and_rping_passes,
)

if __name__ == "__main__":
    with (RESULTS / "steps").open("w", buffering=1) as record:
        for step in STEPS:
            began = time.monotonic()
            step()
            print(step.__name__, f"{time.monotonic() - began:.0f}", file=record)
