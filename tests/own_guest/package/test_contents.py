# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What is in the packages, and what `make install` does, without installing on the host."""

import os
import re
import shutil

import pytest

from hawser_vm import kernels
from pysupport.commands import attempt, run
from pysupport.environment import CHECKOUT

pytestmark = pytest.mark.host


@pytest.fixture(scope="module")
def options(usr):
    """{subcommand: its long options}, by the program's own account."""
    hawser = usr / "bin/hawser"
    names = re.findall(r"^  (\w+)", run(hawser, "--help"), re.MULTILINE)
    assert "stress" in names
    option = re.compile(r"^  (?:-\w,)?(--[\w-]+)", re.MULTILINE)
    return {name: set(option.findall(run(hawser, name, "--help"))) for name in names}


def complete(usr, *words):
    """Return what is offered for the last word. FILES stands for bash's own file names."""
    script = """compopt() { echo FILES; }
        . "$0"; COMP_WORDS=(hawser "$@") COMP_CWORD=$#; _hawser; echo "${COMPREPLY[@]}"
    """
    file = usr / "share/bash-completion/completions/hawser"
    return set(run("bash", "-c", script, file, *words).split())


def test_lintian_reports_no_error(debs):
    (changes,) = debs[0].parent.glob("*.changes")
    print(run("lintian", "--fail-on", "error", changes, timeout=600))


def test_the_versions_agree(debs, usr):
    version = run("dpkg-deb", "--field", debs[0], "Version").strip()
    assert run(usr / "bin/hawser", "--version") == f"hawser {version}\n"
    header = usr / f"src/hawser-{version}/kmod/include/hawser/internal.h"
    assert f'"hawser-{version}"' in header.read_text()


def test_the_tools_do_not_need_mpi_or_our_modules(debs):
    assert not re.search("mpi|hawser", run("dpkg-deb", "--field", debs[1], "Depends"))


def test_the_manual_has_every_option(usr, options):
    page = run("man", "--warnings", "--local-file", usr / "share/man/man1/hawser.1.gz")
    assert "warning:" not in page
    for word in "SETTINGS", "deadline_ms", "max_groups", "FILES", "EXAMPLES":
        assert word in page
    for name, expected in options.items():
        assert f"hawser {name} " in page
        assert expected <= set(re.findall(r"--[\w-]+", page))


def test_completion_offers_every_option(usr, options):
    assert complete(usr, "str") == {"stress"}
    assert complete(usr, "help", "me") == {"metrics"}
    assert complete(usr, "") >= set(options)
    assert complete(usr, "stress", "--cycles", "") == set()
    assert complete(usr, "stress", "--junit", "") == {"FILES"}
    for name, expected in options.items():
        assert complete(usr, name, "--") - {"FILES"} == expected


def test_make_install_stages_the_modules_of_the_dkms_source(usr, tmp_path):
    """This is the plain build, file by file, and for the kernel that the guest does not try."""
    kernel = kernels.obtain("6.12")
    (source,) = usr.glob("src/hawser-*")
    shutil.copytree(CHECKOUT / "packaging", source / "packaging")
    make = ["make", f"-j{os.cpu_count()}", "-C", source, "-f", CHECKOUT / "Makefile"]
    make += [f"KDIR={kernel.headers}", f"DESTDIR={tmp_path}"]
    make += ["KCFLAGS=-g0", "CONFIG_DEBUG_INFO_BTF_MODULES="]
    run(*make, "install-modules", timeout=1800)
    staged = tmp_path.glob(f"lib/modules/{kernel.release}/updates/hawser/*.ko")
    assert {module.stem for module in staged} == {"ib_cm", "ib_ucm", "rdma_cm", "rdma_ucm"}
    run(*make, "uninstall-modules")
    assert not list(tmp_path.rglob("*.ko"))


def test_make_install_stages_the_tools(tmp_path):
    settings = (f"DESTDIR={tmp_path}", "PREFIX=/opt/hawser")
    run("make", "-C", CHECKOUT, "install-tools", *settings, timeout=1800)
    prefix = tmp_path / "opt/hawser"
    assert run(prefix / "bin/hawser", "--version").startswith("hawser ")
    assert (prefix / "share/man/man1/hawser.1").exists()
    assert (prefix / "share/bash-completion/completions/hawser").exists()


def test_hawser_test_runs_a_suite_in_a_guest(usr, tmp_path):
    command = ("env", "-C", tmp_path, usr / "bin/hawser-test", "--kernel", "6.1", "abi")
    assert re.search(r"^[1-9]\d* passed, 0 failed$", run(*command, timeout=1800), re.MULTILINE)


def test_hawser_test_leaves_a_strange_folder_alone(usr, tmp_path):
    (tmp_path / "hawser-tests/mine").mkdir(parents=True)
    status, output = attempt("env", "-C", tmp_path, usr / "bin/hawser-test")
    assert status == 3 and "in the way" in output
    assert (tmp_path / "hawser-tests/mine").exists()
