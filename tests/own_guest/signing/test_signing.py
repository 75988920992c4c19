# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A guest that enforces signatures loads a signed build, and says what an unsigned one needs."""

import json
import shutil

import pytest

from hawser_vm import kbuild, kernels
from pysupport.commands import run
from pysupport.environment import CHECKOUT
from pysupport.modules import CM_MODULES
from pysupport.vm import vm

pytestmark = pytest.mark.host

KERNEL = "6.18-gendwarfksyms"  # its build leaves the key that it trusts

# The guest boots on stock, since the runner's own copies of Hawser have no signature.
SCRIPT = """
    echo 1 >/sys/module/module/parameters/sig_enforce || exit
    for build in unsigned signed; do
        build/user/bin/hawser doctor --json --from /results/$build >/results/$build.doctor
        build/user/bin/hawser load --from /results/$build
        echo $? $(cat /sys/module/rdma_cm/version 2>/dev/null || echo stock) >/results/$build.load
    done
    PYTHONPATH=tests python3 -m pysupport.rping
"""


@pytest.fixture(scope="module")
def results():
    folder = CHECKOUT / "build/results/host/signing"
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "unsigned").mkdir(parents=True)
    kernel = kernels.obtain(KERNEL)
    with kbuild.project(kernel) as built:
        for name in CM_MODULES:
            shutil.copy(built / f"kmod/{name}/{name}.ko", folder / "unsigned")
    shutil.copytree(folder / "unsigned", folder / "signed")
    key = [kernel.headers / f"certs/signing_key.{kind}" for kind in ("pem", "x509")]
    digest = kernel.config["MODULE_SIG_HASH"].strip('"')
    for module in (folder / "signed").iterdir():
        run(kernel.headers / "scripts/sign-file", digest, *key, module)

    options = ("--kernel", KERNEL, "--stack", "stock", "--results", folder)
    assert vm("run", *options, "--", "sh", "-c", SCRIPT).returncode == 0
    return folder


def signing_check(results, build):
    checks = json.loads((results / f"{build}.doctor").read_text())["checks"]
    return next(check for check in checks if check["name"] == "signing")


def test_an_unsigned_build_gets_the_remedy_and_changes_nothing(results):
    check = signing_check(results, "unsigned")
    assert check["health"] == "problem" and "sign-file" in check["remedy"]
    assert (results / "unsigned.load").read_text() == "3 stock\n"


def test_a_signed_build_loads(results):
    assert signing_check(results, "signed")["health"] == "warning"
    assert (results / "signed.load").read_text().startswith("0 hawser-")
