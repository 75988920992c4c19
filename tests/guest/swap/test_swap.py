# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""hawser load, unload and doctor, with Hawser's modules installed in updates/."""

import fcntl
import json
import lzma
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from pysupport import modules
from pysupport.commands import Background, run
from pysupport.environment import ADDRESS, BIN
from pysupport.rping import ping

pytestmark = [pytest.mark.hawser_only, pytest.mark.harness]

TREE = Path("/lib/modules", os.uname().release)
RECORD = Path("/run/hawser-swap")
NOBODY = 65534


def hawser(*arguments, program=BIN / "hawser", **options):
    done = subprocess.run([program, *arguments], capture_output=True, text=True, **options)
    print(done.stdout, done.stderr)
    return done


def report(*arguments, status=0, **options):
    done = hawser(*arguments, "--json", **options)
    assert done.returncode == status
    result = json.loads(done.stdout)
    assert result["format_version"] == 1
    return result


def complaint(*arguments, status, **options):
    done = hawser(*arguments, **options)
    assert (done.returncode, done.stdout) == (status, "")
    (line,) = done.stderr.splitlines()
    return line


def owners():
    return {modules.owner(module) for module in modules.CM_MODULES}


def instances():
    """These change when a module is loaded again."""
    return [Path("/sys/module", module).stat().st_ino for module in modules.CM_MODULES]


def spoil(module):
    """Mark it as for another processor, which modinfo does not mind and the kernel does."""
    with module.open("r+b") as file:
        file.seek(18)
        file.write(b"\xb7\0")


@pytest.fixture(scope="module", autouse=True)
def nothing_else_on_the_stack():
    for module in modules.CM_MODULES:
        for holder in Path("/sys/module", module, "holders").iterdir():
            if holder.name not in modules.CM_MODULES:
                modules.unload(holder.name)


@pytest.fixture(autouse=True)
def stack_put_back(kernel_log):
    yield
    if owners() != {"hawser"}:
        modules.unload_cm()
        modules.load_cm()
    modules.unload("ib_ucm")


@pytest.fixture
def folder(tmp_path):
    for module in modules.CM_MODULES:
        shutil.copy(TREE / f"updates/{module}.ko", tmp_path)
    return tmp_path


def test_there_and_back():
    done = report("unload")
    assert (done["result"], done["before"], done["after"]) == ("swapped", "hawser", "stock")
    assert owners() == {"stock"}
    assert report("unload")["result"] == "unchanged"

    options = Path("/etc/modprobe.d/swap.conf")
    options.write_text("options ib_ucm max_backlog=77\n")
    try:
        assert hawser("load", "--ib-ucm").stdout.endswith("Done: the hawser stack is loaded\n")
    finally:
        options.unlink()
    assert owners() == {"hawser"}
    assert Path("/sys/module/ib_ucm/parameters/max_backlog").read_text() == "77\n"
    ping(ADDRESS, ADDRESS)


def test_a_checkouts_program_loads_its_own_modules_even_compressed(tmp_path):
    program = tmp_path / "build/user/bin/hawser"
    program.parent.mkdir(parents=True)
    shutil.copy(BIN / "hawser", program)
    for module in modules.CM_MODULES:
        (tmp_path / "kmod" / module).mkdir(parents=True)
        plain = (TREE / f"updates/{module}.ko").read_bytes()
        packed = lzma.compress(plain, check=lzma.CHECK_CRC32, preset=0)
        (tmp_path / f"kmod/{module}/{module}.ko.xz").write_bytes(packed)
    modules.unload("rdma_ucm")
    done = report("load", program=program)
    assert done["modules"][2]["path"] == f"{tmp_path}/kmod/rdma_ucm/rdma_ucm.ko.xz"
    assert RECORD.read_text().endswith(f"{tmp_path}/kmod/rdma_ucm\n")
    assert owners() == {"hawser"}


def test_all_that_is_in_the_way_is_named_and_left_alone():
    before = instances()
    script = r"exec 3</dev/infiniband/rdma_cm; printf '<b>\033[2J\377' >/proc/$$/comm; echo held"
    settings = Path("/sys/kernel/config/rdma_cm/rxe0")
    run("modprobe", "hawser_consumer")
    settings.mkdir()
    try:
        with Background("sh", "-c", f"{script}; sleep infinity 3<&-; true") as holder:
            holder.wait_for_output("held")
            done = report("unload", status=1)
            texts = [hawser("unload").stdout, hawser("doctor").stdout]
            assert report("load")["result"] == "unchanged"
    finally:
        settings.rmdir()
        modules.unload("hawser_consumer")
    assert done["result"] == "refused"
    assert instances() == before
    name, pid = r"<b>\x1b[2J\xff", holder.process.pid
    assert {(o["kind"], o["holds"], o["name"], o["pid"]) for o in done["obstacles"]} == {
        ("process", "rdma_ucm", name, pid),
        ("module", "rdma_cm", "hawser_consumer", None),
        ("module", "ib_cm", "hawser_consumer", None),
        ("configfs", "rdma_cm", str(settings), None),
    }
    for text in texts:
        assert f"process {pid} ({name}) has /dev/infiniband/rdma_cm open" in text


def test_a_third_module_that_fails_brings_stock_back(folder):
    report("unload")
    spoil(folder / "rdma_ucm.ko")
    done = report("load", "--from", folder, status=1)
    assert (done["result"], done["after"]) == ("rolled_back", "stock")
    assert done["errors"][0].startswith("rdma_ucm did not load")
    assert owners() == {"stock"}
    ping(ADDRESS, ADDRESS)


def test_a_failed_unload_brings_hawser_back(tmp_path):
    core = TREE / "kernel/drivers/infiniband/core"
    spoil(Path(shutil.copy(core / "rdma_cm.ko", tmp_path)))
    run("mount", "--bind", tmp_path / "rdma_cm.ko", core / "rdma_cm.ko")
    try:
        assert report("unload", status=1)["result"] == "rolled_back"
    finally:
        run("umount", core / "rdma_cm.ko")
    assert owners() == {"hawser"}


def test_unload_finds_the_modules_that_dkms_moved_away(tmp_path):
    core = TREE / "kernel/drivers/infiniband/core"
    moved = tmp_path / "dkms/hawser/original_module" / TREE.name / "x86_64"
    moved.mkdir(parents=True)
    for module in modules.CM_MODULES:
        shutil.copy(core / f"{module}.ko", moved)
    script = 'mount -t tmpfs none "$1" && mount --bind "$2" /var/lib && "$3" unload'
    output = run("unshare", "--mount", "sh", "-c", script, "sh", core, tmp_path, BIN / "hawser")
    assert output.count("/var/lib/dkms/hawser/original_module/") == 3
    assert owners() == {"stock"}


def test_a_bad_set_changes_nothing(folder):
    before = instances()
    third = folder / "rdma_ucm.ko"
    ours = third.read_bytes()
    for content, said in [
        ((TREE / "kernel/drivers/infiniband/core/rdma_ucm.ko").read_bytes(), "cannot be mixed"),
        (ours[:1000], "is damaged"),
        (ours.replace(b"vermagic=6", b"vermagic=5"), "was built for Linux 5"),
    ]:
        third.write_bytes(content)
        assert said in complaint("load", "--from", folder, status=3)
    assert instances() == before


def test_swaps_take_turns():
    with RECORD.open("a") as record:
        fcntl.flock(record, fcntl.LOCK_EX)
        assert "another swap" in complaint("unload", status=3)


def test_bad_usage_and_a_missing_privilege():
    assert "--force" in complaint("unload", "--force", status=2)
    assert "/absent" in complaint("load", "--from", "/absent", status=2)
    for command in ("load", "unload"):
        with open(BIN / "hawser") as file:  # the checkout may be in root's home
            options = {"program": f"/proc/self/fd/{file.fileno()}", "pass_fds": [file.fileno()]}
            assert "as root" in complaint(command, status=3, user=NOBODY, **options)


def test_doctor(tmp_path):
    assert {check["name"]: check["health"] for check in report("doctor")["checks"]} == {
        **dict.fromkeys("kernel modules stock signing devices permissions stack".split(), "ok"),
        "headers": "warning",
        "settings": "ok",
    }
    checks = report("doctor", "--from", tmp_path, status=1)["checks"]
    assert [c["name"] for c in checks if c["health"] == "problem"] == ["headers", "modules"]


def test_settings_are_shown_and_one_that_does_not_exist_is_reported():
    options = Path("/etc/modprobe.d/swap.conf")
    options.write_text(
        "options ib-cm deadline=3000 max-waiting=77\n"
        "options rdma_cm window=8\n"
        "options ib_ucm backlog=1\n"
    )
    try:
        modules.unload_cm()
        warnings = report("load")["warnings"]
        assert "warning: ib_cm has no setting 'deadline'" in hawser("load").stdout
        checks = report("doctor")["checks"]
    finally:
        options.unlink()
        modules.unload_cm()
        modules.load_cm()

    misspelt, misplaced, optional = warnings
    assert "deadline_ms" in misspelt and "one of ib_cm" in misplaced and "'backlog'" in optional
    ignored = [check for check in checks if check["name"] == "options"]
    assert [f"{check['detail']}: {check['remedy']}" for check in ignored] == warnings
    in_effect = " ".join(check["detail"] for check in checks if check["name"] == "settings").split()
    assert {"deadline_ms=0", "max_waiting=77", "net.rdma_ucm.max_backlog=1024"} <= set(in_effect)
