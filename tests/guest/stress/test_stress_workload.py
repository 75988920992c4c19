# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The user's own workload, and the programs that the user's commands start."""

import json
import os
import shlex
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pysupport.commands import Background
from pysupport.devices import soft_device
from pysupport.stress_run import HAWSER, Run, assert_one_line, cycling, hawser, leftovers
from pysupport.ucm import Channel
from pysupport.waiting import scaled, wait_until

pytestmark = [pytest.mark.harness, pytest.mark.usefixtures("results")]

SERVER = 'rping -s -a "$HAWSER_DEVICE_ADDRESS"'
CLIENT = 'rping -c -a "$HAWSER_DEVICE_ADDRESS"'
LISTENING = "until rdma resource show cm_id | grep -q 'LISTEN.*:7174'; do sleep 0.1; done"
PING = f"{SERVER} & {LISTENING}; {CLIENT}; wait"
# The run is stopped until rping has connected, so a short --check-timeout cannot expire before.
HOLD = "read -r _ _ _ run _ </proc/$PPID/stat; kill -STOP $run"
RELEASE = "until rdma resource show qp | grep -q 'RTS.*rping'; do sleep 0.1; done; kill -CONT $run"
WITHOUT_PROVIDERS = 'mount -t tmpfs none /etc/libibverbs.d && exec "$@"'
PATIENCE = f"{scaled(2):.0f}s"


def stress(*arguments):
    """Return the exit status and the report of a run with no workers."""
    run = hawser("stress", "--json", "--workers", "0", *arguments)
    print(run.stdout, run.stderr)
    return run.returncode, json.loads(run.stdout)


def finding_of(*arguments):
    status, report = stress("--cycles", "1", *arguments)
    assert (status, report["findings"][0]["kind"]) == (1, "workload")
    wait_until(lambda: not leftovers() and not pings(), "the run to clean up")
    return report["findings"][0]


def test_a_run_that_ends_before_an_audit_claims_none():
    status, report = stress("--cycles", "1", "--workload", "exit 5")
    assert (status, report["removals"], report["object_counts_checked"]) == (1, [], False)
    wait_until(lambda: not leftovers(), "the run to clean up")


def pings():
    """The process ids of rping, whoever started it."""
    return subprocess.run(["pgrep", "-x", "rping"], capture_output=True).stdout.split()


def test_a_workload_that_recovers_beside_the_workers(tmp_path):
    log, junit, page = (tmp_path / name for name in ("log", "junit.xml", "page.html"))
    run = hawser(
        *("stress", "--cycles", "2", "--connections", "6", "--may-fail", "--pause", "1s"),
        *("--workload", f"echo '<hello>'; {SERVER}", "--workload", f"{LISTENING}; {CLIENT}"),
        *("--ready", f'echo "ready $1 $HAWSER_CYCLE" >>{log}'),
        *("--check", f"[ -e {log}.once ] && echo checked >>{log} || {{ >{log}.once; false; }}"),
        *("--junit", junit, "--output", tmp_path),
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert log.read_text().splitlines() == [
        *("ready hawser0 1", "checked", "ready hawser0 2", "checked", "ready hawser0 2")
    ]
    assert "hawser0 (driver rxe, the run's own)" in run.stdout and not pings()

    report = json.loads((tmp_path / "stress.json").read_text())
    first, second = report["removals"]
    assert first["workload_connections"] == second["workload_connections"] == 2
    assert first["recovery_seconds"] >= 0.2 and second["recovery_seconds"] > 0
    assert second["start_seconds"] > first["start_seconds"] + first["seconds"] + 1
    server = report["workloads"][0]
    assert server["starts"] == sum(server["exit_codes"].values()) >= 3

    cases = list(ElementTree.parse(junit).iter("testcase"))
    assert len(cases) == 3 and "<hello>" in cases[1].findtext("system-out")
    hawser("report", tmp_path / "stress.json", "--output", page, check=True)
    assert "slowest recovery" in page.read_text() and ">&#60;hello&#62;" in page.read_text()


def test_a_workload_that_fails_at_the_removal(results, tmp_path):
    junit, page = tmp_path / "junit.xml", tmp_path / "page.html"
    workloads = ("--workload", "sleep infinity", "--workload", f"{PING}; echo EIO; exit 5")
    finding = finding_of(*workloads, "--junit", junit)
    assert (finding["message"], finding["details"][-1]) == ("workload 2 exited with 5", "EIO")

    cases = ElementTree.parse(junit).iter("testcase")
    assert [case.find("failure") is not None for case in cases] == [True, False, True]
    folder = results / "stress-failure"
    assert " ".join(workloads) in " ".join(shlex.split((folder / "replay.sh").read_text()))
    assert (folder / "why.txt").read_text()
    hawser("report", folder / "stress.json", "--output", page, check=True)
    assert "workload finding, hawser0 (driver rxe)" in page.read_text()


def test_a_crash_is_never_excused():
    finding = finding_of("--may-fail", "--workload", "ulimit -c 0; kill -SEGV $$")
    assert finding["message"] == "workload 1 crashed with SIGSEGV"


def test_a_crash_at_the_final_sigterm(tmp_path):
    armed = tmp_path / "armed"
    program = f'trap "kill -ABRT $$" TERM; touch {armed}; sleep infinity & wait'
    workloads = ("--workload", PING, "--workload", f"ulimit -c 0; sh -c '{program}'; true")
    finding = finding_of("--may-fail", *workloads, "--ready", f"[ -e {armed} ]")
    assert finding["message"] == "workload 2 crashed with SIGABRT"


def test_a_workload_is_restarted_while_a_probe_waits_for_it(tmp_path):
    ended, asked, again = (tmp_path / name for name in ("ended", "asked", "again"))
    first = f"until [ -e {asked} ]; do sleep 0.1; done; touch {ended}"
    workload = f"if [ -e {ended} ]; then touch {again}; {PING}; else {first}; fi"
    ready = f"touch {asked}; until [ -e {again} ]; do sleep 0.1; done"
    status, report = stress("--cycles", "1", "--may-fail", "--workload", workload, "--ready", ready)
    assert (status, report["findings"]) == (0, [])


def test_the_connections_of_others_do_not_count():
    others = f"{HOLD}; ({RELEASE}) & ({PING}) &"
    limit = ("--check-timeout", PATIENCE)
    finding = finding_of("--workload", "sleep infinity", "--ready", others, *limit)
    assert finding["message"].endswith("a removal would have met none")


def test_a_workload_that_hangs_after_the_last_removal():
    workload = f"{HOLD}; ({RELEASE}) & {PING}; sleep infinity"
    finding = finding_of("--workload", workload, "--check-timeout", PATIENCE)
    assert finding["message"].endswith("has not recovered from the removal")


def test_a_workload_that_blocks_the_removal():
    holder = 'exec 5</dev/infiniband/$(ls -t /dev/infiniband | grep -m1 uverbs); sleep infinity'
    arguments = ("--workload", PING, "--workload", holder, "--hang-timeout", PATIENCE)
    arguments += ("--check-timeout", f"{scaled(60):.0f}s")
    assert finding_of(*arguments)["message"].startswith("workload 2 blocks the removal")


@pytest.mark.parametrize(
    "option, command, words",
    [
        ("--ready", "echo no; exit 4", "it last exited with 4"),
        ("--check", "echo no; sleep infinity", "it did not return"),
    ],
)
def test_a_probe_that_never_succeeds(option, command, words):
    finding = finding_of(option, command, "--check-timeout", f"{scaled(0.5) * 1000:.0f}ms")
    assert finding["message"].startswith(option) and finding["message"].endswith(words)
    assert finding["details"][0] == "no"


def test_a_workload_goes_even_if_the_supervisor_is_killed():
    with cycling("--may-fail", "--workload", "trap '' TERM; setsid rping -s & wait") as run:
        wait_until(pings, "the workload")
        run.process.kill()
        wait_until(lambda: not pings(), "the workload to go")


@pytest.fixture
def device():
    with soft_device("soft0", "203.0.113.1/25") as device:
        yield device


def by_commands(after_adding):
    add = f'rdma link add "$1" type rxe netdev soft0-net; {after_adding}'
    remove = 'rdma link delete "$1"'
    return "--device", "soft0", "--yes", "--remove-command", remove, "--add-command", add


def test_the_last_add_command_is_judged(device):
    status, report = stress("--cycles", "1", *by_commands("echo sorry; exit 7"))
    (finding,) = report["findings"]
    assert status == 1 and finding["message"].endswith("exited with 7: sorry")
    assert device.sysfs.exists()


def test_a_server_that_the_add_command_starts_is_no_leak(device):
    try:
        status, report = stress("--cycles", "8", *by_commands("rping -s -p $(($$ + 1024)) &"))
        assert (status, report["findings"], len(pings())) == (0, [], 8)
        assert not report["object_counts_checked"] and not report["module_references_checked"]
        assert bool(report["object_counts_waived_for"]) == (report["stack"] == "hawser")
    finally:
        for pid in pings():
            os.kill(int(pid), signal.SIGTERM)
    wait_until(lambda: not pings(), "SIGTERM, which must not be blocked, to end them")


@pytest.mark.hawser_only
def test_a_leak_names_its_owner(tmp_path):
    """This process makes one more listener whenever the device is back."""
    asked = tmp_path / "asked"
    os.mkfifo(asked)
    check = f"echo >{asked}; until [ -e {asked}.$HAWSER_CYCLE ]; do sleep 0.05; done"
    command = [HAWSER, "stress", "--json", "--workers", "0", "--hang-timeout", PATIENCE]
    command += ["--check", check]
    with Channel() as channel:
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
            channel.listener("0.0.0.0", 7000)
            for cycle in range(1, 7):
                asked.read_text()
                channel.listener("0.0.0.0", 7000 + cycle)
                Path(f"{asked}.{cycle}").touch()
            status, report = Run(run).finish()

    (finding,) = report["findings"]
    assert (status, finding["kind"]) == (1, "leak")
    assert f"(pid {os.getpid()}) grew in each of 6 cycles" in finding["message"]


def test_a_flap_names_the_qp1_that_it_killed(device):
    arguments = ("--device", "soft0", "--yes", "--removal", "flap", "--connections", "6")
    run = hawser("stress", "--json", *arguments)
    finding = json.loads(run.stdout)["findings"][0]
    assert (run.returncode, finding["kind"]) == (1, "device")
    assert finding["message"].startswith("QP1 of soft0 port 1 is in the error state")


@pytest.mark.parametrize(
    "wrapper, words",
    [
        ("unshare --net", "only in the initial network namespace"),
        (f"unshare --mount sh -c '{WITHOUT_PROVIDERS}' sh", "install its provider"),
    ],
    ids=["namespace", "provider"],
)
def test_a_machine_that_cannot_host_the_workers(wrapper, words):
    with Background(*shlex.split(wrapper), HAWSER, "stress") as run:
        assert run.wait() == 3 and words in run.output
    assert not leftovers()


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["--workload", " "], "--workload: the command is empty"),
        (["--check", "--json"], "--check: needs a command"),
        (["--may-fail"], "requires --workload"),
        (["--device", "rxe0", "--removal", "none"], "none needs --serve"),
    ],
)
def test_bad_usage_of_workloads(arguments, words):
    assert_one_line(hawser("stress", *arguments), 2, words)
