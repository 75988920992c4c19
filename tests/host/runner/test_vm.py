# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""scripts/vm with real guests: each way in which a run can end."""

import os
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pysupport.vm import VM, vm

pytestmark = pytest.mark.host


@pytest.fixture
def options(tmp_path):
    return ["run", "--stack", "stock", "--no-device", "--results", tmp_path / "a, b"]


def failure_message(tmp_path):
    junit = ElementTree.parse(tmp_path / "a, b/guest-failure/junit.xml")
    return junit.find(".//failure").get("message")


def test_output_files_and_exit_code_pass_through(options, tmp_path):
    awkward = "it's $(not) a `command`\n*"
    script = """
        sleep 1000 &
        printf %s "$1$GREETING"
        seq 20000 >/dev/stderr
        touch here 2>/dev/null || ls /sys/class/net >"$HAWSER_RESULTS/netdevs"
        exit $((40 + $(nproc)))
    """
    arguments = ["--env", "GREETING=a b", "--", "sh", "-c", script, "sh", awkward]
    done = vm(*options, *arguments, cwd=tmp_path)
    assert done.returncode == 42
    assert done.stdout == f"{awkward}a b"
    assert done.stderr.endswith("".join(f"{n + 1}\n" for n in range(20000)))
    assert not (tmp_path / "here").exists()
    assert (tmp_path / "a, b/netdevs").read_text() == "lo\n"  # so there is no route out


@pytest.mark.parametrize(
    "script, code, shown",
    [
        ("echo c >/proc/sysrq-trigger", 121, "Kernel panic"),
        ("echo b >/proc/sysrq-trigger", 122, "without a verdict"),
        ("echo '<4>WARNING: made up' >/dev/kmsg", 123, "WARNING: made up"),
    ],
    ids=["panic", "no-verdict", "warning"],
)
def test_a_sick_guest_has_its_own_code(options, tmp_path, script, code, shown):
    done = vm(*options, "--", "sh", "-c", script)
    assert done.returncode == code
    assert shown in done.stderr
    assert shown in failure_message(tmp_path)


def test_a_hang_has_its_own_code(options, tmp_path):
    """Whether or not the guest has booted when time runs out."""
    done = vm(*options, "--timeout", 10, "--", "sleep", "infinity")
    assert done.returncode == 124
    assert "time ran out" in done.stderr
    assert done.stderr.splitlines()[-1].endswith("console.log")
    assert failure_message(tmp_path).startswith("time ran out")


def test_a_guest_outlives_the_patching_of_code_that_its_other_cpu_runs(options):
    script = """
        taskset 1 sh -c 'while :; do /bin/true; done' &
        for on in $(yes 1 0 | head -n 30); do
            taskset 2 sh -c "echo $on >/sys/kernel/tracing/events/sched/enable" || exit
        done
    """
    done = vm(*options, "--kernel", "6.1", "--timeout", 180, "--", "sh", "-c", script)
    assert done.returncode == 0


def test_ctrl_c_leaves_nothing_behind(options):
    command = [VM, *options, "--", "sh", "-c", "echo $HAWSER_STOCK_ROOT; sleep infinity"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as runner:
        try:
            work = Path(runner.stdout.readline().strip())  # output comes while the guest runs
            assert work.name == "stock" and work.exists()
            qemu = int(Path(f"/proc/{runner.pid}/task/{runner.pid}/children").read_text())
        finally:
            runner.send_signal(signal.SIGINT)
    assert runner.returncode == 130
    assert not work.exists()
    with pytest.raises(ProcessLookupError):
        os.kill(qemu, 0)


@pytest.mark.parametrize(
    "arguments",
    [
        ["--kernel", "6.12.1"],
        ["--timeout", "nan"],
        ["--env", "a b=c"],
        ["--kmemleak"],
        ["--memory", "2"],
        ["--kernel-build", "/", "--kernel", "6.12"],
    ],
    ids=" ".join,
)
def test_bad_usage_is_refused(arguments):
    done = vm("run", *arguments, "--", "true")
    assert done.returncode == 2
    assert arguments[0] in done.stderr.splitlines()[-1]
