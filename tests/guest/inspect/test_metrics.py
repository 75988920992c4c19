# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""`hawser metrics` counts what happened, in a form that Prometheus's own tools take."""

import os
import subprocess
import urllib.request
from pathlib import Path

import pytest

from inspect_support import setting, silent_host, start_connect
from pysupport import modules, ucm
from pysupport.commands import Background, run
from pysupport.devices import soft_device
from pysupport.environment import ADDRESS
from pysupport.stress_run import HAWSER, assert_one_line, hawser
from pysupport.waiting import scaled, wait_until

pytestmark = pytest.mark.hawser_only


def unpacked(program):
    return Path(os.environ["HAWSER_GUEST_PACKAGES"], "usr/bin", program)


def parse(text):
    samples = (line.rsplit(" ", 1) for line in text.splitlines() if line.startswith("hawser_"))
    return {name.removeprefix("hawser_"): float(value) for name, value in samples}


def metrics():
    return parse(run(HAWSER, "metrics"))


def test_the_counts_match_what_was_staged(clients, servers):
    before = metrics()
    servers.listener(ADDRESS, 7670, backlog=4)
    for _ in range(2):
        ucm.connect(clients.routed(ADDRESS, ADDRESS, 7670), servers)
    with setting("first_resend_ms", 3600000):
        for _ in range(3):
            start_connect(clients, 7671).expect("REJECTED")
        start_connect(clients, 7670)
        assert servers.has_event(timeout=10)
    with silent_host() as nobody, setting("deadline_ms", 500), setting("first_resend_ms", 50):
        start_connect(clients, 7672, nobody).expect("UNREACHABLE")

    after = metrics()
    grown = {name: value - before[name] for name, value in after.items() if value != before[name]}
    assert {name: n for name, n in grown.items() if name.startswith("failures_total")} == {
        'failures_total{cause="no_listener",side="active"}': 3,
        'failures_total{cause="no_listener",side="passive"}': 3,
        'failures_total{cause="silent_peer",side="active"}': 1,
    }
    assert grown['ids{layer="ib_cm",state="ESTABLISHED"}'] == 4
    assert grown['ids{layer="rdma_cm",state="LISTEN"}'] == 1
    assert grown['resends_total{device="rxe0",port="1",message="req"}'] > 0
    assert (after["backlog_requests"], after["backlog_fullest_ratio"]) == (1, 0.25)
    assert grown["connect_duration_seconds_count"] == 2
    assert grown['connect_duration_seconds_bucket{le="30"}'] == 2
    assert 0 < grown["connect_duration_seconds_sum"] < 60

    clients.close()
    servers.close()
    wait_until(
        lambda: not any(n for name, n in metrics().items() if name.startswith("ids{")),
        "every state to count no id",
        timeout=30,
    )


@pytest.mark.harness
def test_promtool_accepts_them():
    with soft_device("rxe1") as device:
        run("rdma", "dev", "set", "rxe1", "name", 'a"b\\c')
        text = run(HAWSER, "metrics")
        run("rdma", "dev", "set", 'a"b\\c', "name", device.name)
    assert r'device="a\"b\\\\c"' in text
    check = [unpacked("promtool"), "check", "metrics"]
    done = subprocess.run(check, input=text, capture_output=True, text=True, timeout=scaled(60))
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


@pytest.mark.harness
def test_node_exporter_serves_a_file_that_is_kept_fresh(clients, tmp_path):
    file = tmp_path / "hawser.prom"
    exporter = (
        unpacked("prometheus-node-exporter"),
        "--web.listen-address=127.0.0.1:9100",
        "--collector.disable-defaults",
        "--collector.textfile",
        f"--collector.textfile.directory={tmp_path}",
    )

    def served():
        with urllib.request.urlopen("http://127.0.0.1:9100/metrics") as response:
            text = response.read().decode()
        assert "node_textfile_scrape_error 0" in text
        return parse(text)

    with Background(HAWSER, "metrics", "-o", file, "--interval", "200ms") as keeper:
        with Background(*exporter) as server:
            server.wait_for_output("Listening on", timeout=60)
            name = 'failures_total{cause="no_listener",side="active"}'
            before = wait_until(served, "the first file")[name]
            start_connect(clients, 7673).expect("REJECTED")
            wait_until(lambda: served()[name] == before + 1, "the failure to be served")
            assert file.stat().st_mode & 0o777 == 0o644

            clients.close()
            try:
                modules.unload_cm()
                wait_until(lambda: served() == {"up": 0}, "no stale count to be served")
            finally:
                modules.load_cm()
            wait_until(lambda: served().get(name) == 0, "the new module's counts")
        assert keeper.process.poll() is None


@pytest.mark.harness
def test_a_bad_place_is_named(tmp_path):
    assert_one_line(hawser("metrics", "-o", tmp_path / "absent/x.prom"), 3, "absent/x.prom")
    assert_one_line(hawser("metrics", "-o", tmp_path), 3, "not a regular file")
    assert_one_line(hawser("metrics", "--interval", "1s"), 2, "--output")
