# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""`hawser impair` hits the messages that it is told to, and only for as long as it should."""

import errno
import json
import os
import signal
import time

import pytest

from inspect_support import Impair, ask, hits_of, listed, setting, silent_host, start_connect
from pysupport import modules, ucm
from pysupport.commands import Background, attempt, run
from pysupport.devices import soft_device
from pysupport.environment import ADDRESS, SECOND_ADDRESS
from pysupport.objects import DEBUGFS, counters, object_counts
from pysupport.stress_run import HAWSER, NOBODY, assert_one_line, hawser
from pysupport.waiting import wait_until

pytestmark = pytest.mark.hawser_only

OTHER = "198.51.100.1"
DIRECTIONS = ("sent", "received")


@pytest.fixture(autouse=True)
def no_rule_is_left():
    yield
    wait_until(lambda: not rules(), "the rules to end")


@pytest.fixture
def no_early_resends():
    with setting("first_resend_ms", 3600000):
        yield


def rules():
    return (DEBUGFS / "ib_cm/impairments").read_text().splitlines()


def wait_for_hits(count):
    def total():
        fields = "\t".join(rules()).split("\t")
        return sum(int(field.split(",")[3]) for field in fields if field.startswith("tally="))

    wait_until(lambda: total() >= count, f"{count} hits")


def received(message, device="rxe0"):
    with open(f"/sys/class/infiniband/{device}/ports/1/cm_rx_msgs/{message}") as file:
        return int(file.read())


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_a_connection_survives_the_loss_of_each_message(clients, servers, direction):
    servers.listener(ADDRESS, 7800)
    for kind in "req", "rep", "rtu", "dreq", "drep":
        before = counters()["impaired"]
        rule = "--message", kind.upper(), "--direction", direction, "--count", 1, "--port", 7800
        with Impair("--drop", *rule) as impair:
            client = clients.routed(ADDRESS, ADDRESS, 7800)
            child = ucm.connect(client, servers)
            ucm.disconnect(client, child)
            report = impair.end()
        child.destroy()
        client.destroy()
        assert hits_of(report) == {(direction, kind): 1} and counters()["impaired"] == before + 1
        assert report["matched"] > 1 or kind == "drep"  # Its id may have gone, and so its port.


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_refusals_lookups_and_requests_for_time(clients, servers, direction):
    def hitting_one(kind, port, *action):
        rule = "--message", kind, "--direction", direction, "--count", 1
        return Impair(*action, *rule, "--port", port, "--peer", SECOND_ADDRESS)

    def connect(port, space=ucm.RDMA_PS_TCP):
        client = clients.create_id(space)
        client.resolve_address(SECOND_ADDRESS, SECOND_ADDRESS, port)
        client.resolve_route()
        client.connect()
        return client

    for kind, space, event in (
        ("rej", ucm.RDMA_PS_TCP, "REJECTED"),
        ("sidr_req", ucm.RDMA_PS_UDP, "UNREACHABLE"),
        ("sidr_rep", ucm.RDMA_PS_UDP, "UNREACHABLE"),
    ):
        with setting("first_resend_ms", 3600000), hitting_one(kind, 7801, "--delay=9ms") as impair:
            assert connect(7801, space).expect(event).status > 0
            assert hits_of(impair.end()) == {(direction, kind): 1}

    servers.listener(SECOND_ADDRESS, 7802)
    with hitting_one("mra", 7802, "--drop") as impair:
        connect(7802)
        wait_until(lambda: listed("--state", "mra_req_rcvd"), "the second MRA")
        assert hits_of(impair.end()) == {(direction, "mra"): 1}


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_a_delay_is_kept(clients, servers, direction, no_early_resends):
    servers.listener(ADDRESS, 7803)
    with Impair("--delay", "300ms", "--direction", direction) as impair:
        client = clients.routed(ADDRESS, ADDRESS, 7803)
        began = time.monotonic()
        ucm.connect(client, servers)
        assert time.monotonic() - began > 3 * 0.25
        assert {(direction, kind) for kind in ("req", "rep", "rtu")} <= hits_of(impair.end()).keys()


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_delayed_messages_hold_up_no_others_and_leave_at_the_end(
    clients, servers, direction, no_early_resends
):
    servers.listener(ADDRESS, 7804)
    servers.listener(ADDRESS, 7805)
    with Impair("--delay", "1h", "--direction", direction, "--port", 7804) as impair:
        delayed = [start_connect(clients, 7804) for _ in range(3)]
        wait_for_hits(3)
        ucm.connect(clients.routed(ADDRESS, ADDRESS, 7805), servers)
        assert not servers.has_event()
        impair.end()
    children = [servers.expect("CONNECT_REQUEST").id for _ in delayed]
    assert {child.route().destination for child in children} == {
        client.route().source for client in delayed
    }


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_a_duplicate_arrives_and_makes_no_event(clients, servers, direction, no_early_resends):
    servers.listener(ADDRESS, 7806)
    before = received("req")
    with Impair("--duplicate", "--message", "req", "--direction", direction) as impair:
        client = start_connect(clients, 7806)
        wait_until(lambda: received("req") >= before + 2, "both copies")
        ucm.accept(client, servers)
        report = impair.end()
    assert hits_of(report)[direction, "req"] * 2 == received("req") - before
    assert not servers.has_event()


def test_filters(clients, servers):
    """Each rule misses in one way. The last has them all right, and so gets what they leave."""
    servers.listener(SECOND_ADDRESS, 7807)
    wrong = [
        ("--port", 7808),
        ("--device", "rxe9"),
        ("--peer", ADDRESS, "--direction", "sent", "--message", "req,rtu"),
        ("--peer", SECOND_ADDRESS, "--direction", "received", "--message", "req,rtu"),
        ("--peer", "2001:db8::/32"),
        ("--message", "lap,apr"),
    ]
    nested = [word for rule in wrong for word in ("--drop", *rule, "--", HAWSER, "impair")]
    right = "--port", 7807, "--device", "rxe0", "--peer", "192.0.2.0/24", "--message", "rtu"
    with Impair(*nested, "--duplicate", *right) as impair:
        wait_until(lambda: len(rules()) == len(wrong) + 1, "all rules")
        ucm.connect(clients.routed(ADDRESS, SECOND_ADDRESS, 7807), servers)
        *missed, last = ask("why")["impairments"]
        assert [rule["matched"] for rule in missed] == [0] * len(wrong)
        assert hits_of(last).keys() == {(direction, "rtu") for direction in DIRECTIONS}
        assert (last["port"], last["device"], last["peer"]) == (7807, "rxe0", "192.0.2.0/24")
        assert "no RDMA device named 'rxe9' yet" in impair.output


def test_a_seed_repeats_its_choices(clients, no_early_resends):
    def dropped(seed):
        """Return the numbers of the requests that did not leave."""
        rule = "--probability", "50%", "--seed", seed, "--direction", "sent", "--message", "req"
        numbers = []
        with Impair("--drop", *rule, "--port", 7809) as impair:
            for number in range(32):
                before = counters()["impaired"]
                start_connect(clients, 7809, nobody).destroy()
                numbers += [number] * (counters()["impaired"] - before)
            report = impair.end()
        assert (report["matched"], report["hit"], report["seed"]) == (32, len(numbers), seed)
        assert 6 <= len(numbers) <= 26 and report["probability"] == 0.5
        return numbers

    with silent_host() as nobody:
        assert dropped(7) == dropped(7) != dropped(8)


def test_delayed_messages_are_bounded(clients, no_early_resends):
    """Each id that is destroyed sends a REJ after its REQ."""
    with Impair("--delay", "1h", "--direction", "sent", "--port", 7810) as impair:
        with silent_host() as nobody:
            for _ in range(2060):
                start_connect(clients, 7810, nobody).destroy()
            report = impair.end()
    assert report["hit"] == 4096 and report["spared"] == report["matched"] - 4096 > 0


def test_the_kernel_ends_the_rule_of_a_stopped_tool(clients, servers):
    servers.listener(ADDRESS, 7811)
    with Impair("--delay", "1h", "--duration", "2s") as impair:
        impair.pause()
        ucm.connect(clients.routed(ADDRESS, ADDRESS, 7811), servers)
        assert not rules()
        impair.resume()
        assert impair.wait() == 0 and impair.report()["ended_by"] == "time_limit"


def test_sigkill_ends_the_rule_though_the_command_lives(clients, servers, no_early_resends):
    servers.listener(ADDRESS, 7812)
    with Impair("--delay", "1h", "--", "sh", "-c", "echo began; exec sleep 600") as impair:
        impair.wait_for_output("began")
        client = start_connect(clients, 7812)
        wait_for_hits(1)
        impair.process.kill()
        impair.wait()
        try:
            assert not rules()
            ucm.accept(client, servers)
        finally:
            os.killpg(impair.process.pid, signal.SIGKILL)


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_a_removal_does_not_wait_for_delayed_messages(clients, direction):
    def lingering():
        return object_counts().get("ib_cm/lingering", 0)

    before = lingering()
    with Impair("--delay", "1h", "--device", "rxe1", "--direction", direction) as impair:
        with soft_device("rxe1", f"{OTHER}/24"):
            for _ in range(3):
                clients.routed(OTHER, OTHER, 7813).connect()
            wait_for_hits(3)
        wait_until(lambda: lingering() <= before, "the copies to go with their device")
        assert impair.end()["hit"] >= 3


def test_an_unload_is_refused_while_a_rule_is_on_and_works_right_after():
    try:
        with Impair("--delay", "1h") as impair:
            with ucm.Channel() as channel:
                start_connect(channel, 7814)
                wait_for_hits(1)
            status, output = attempt(HAWSER, "unload")
            assert status == 1 and f"end process {impair.process.pid}" in output
        modules.unload_cm()
    finally:
        modules.load_cm()


def test_doctor_and_why_show_it():
    def checks():
        report = json.loads(hawser("doctor", "--json").stdout)
        return [check for check in report["checks"] if check["name"] == "impair"]

    words = "dropping 10% of sent rep, dreq messages of the peer 192.0.2.7 on port 9 with seed 3"
    rule = "--message", "dreq,rep", "--peer", "192.0.2.7", "--probability", "0.1", "--seed", 3
    with Impair("--drop", "--direction", "sent", "--port", 9, *rule) as impair:
        (check,) = checks()
        assert check["health"] == "warning" and words in check["detail"]
        assert check["remedy"] == f"end process {impair.process.pid}"
        assert words in " ".join(hawser("why", "--port", "9").stdout.split())
        (shown,) = ask("why", "--port", 9)["impairments"]
        assert shown["owner"]["pid"] == impair.process.pid and 0 < shown["left_ms"] <= 600_000
    assert not checks() and not ask("why", "--port", 9)["impairments"]


def test_the_kernel_refuses_bad_terms():
    with open(DEBUGFS / "ib_cm/impair", "r+b", buffering=0) as file:

        def refused(number, term):
            with pytest.raises(OSError) as error:
                file.write(term.encode())
            assert error.value.errno == number

        for term in "start_ms=1000", "sent=x", "chance=1000001", "action=x", "owner=me", "seed":
            refused(errno.EINVAL, term)
        file.write(b"action=dropped")
        refused(errno.EINVAL, "start_ms=604800001")
        assert not rules()
        file.write(b"start_ms=600000")
        for term in "start_ms=1", "sent=req":
            refused(errno.EBUSY, term)
        assert len(rules()) == 1


@pytest.mark.harness
def test_the_command_keeps_its_words_output_and_exit_code():
    words = "[a,b]", "--", "--json", ""
    result = hawser("impair", "--drop", "--", "sh", "-c", 'printf "%s|" "$@"; exit 7', "-", *words)
    assert (result.returncode, result.stdout) == (7, "[a,b]|--|--json||")
    assert result.stderr.splitlines()[0] == (
        "hawser: dropping sent and received CM messages, for up to 10m"
    )

    result = hawser("impair", "--drop", "--json", "--", "sh", "-c", "echo noise; kill -9 $$")
    report = json.loads(result.stdout)
    assert (result.returncode, report["exit_code"], report["ended_by"]) == (137, 137, "command")
    assert (report["format_version"], report["command"]) == (1, "impair")

    result = hawser("impair", "--drop", "--", "/no/such")
    assert result.returncode == 3 and "run /no/such: No such file" in result.stderr


@pytest.mark.harness
def test_the_command_outlasts_the_time_limit_and_gets_signals():
    with Impair("--drop", "--duration", "100ms", "--", "sleep", 600) as impair:
        impair.wait_for_output("goes on unimpaired")
        assert not rules()
        report = impair.end()
    assert (report["ended_by"], report["exit_code"]) == ("time_limit", 128 + signal.SIGTERM)


@pytest.mark.harness
def test_the_summary_of_a_real_program():
    rule = "--drop", "--message", "req", "--direction", "sent", "--count", "2", "--port", "7815"
    where = "-a", ADDRESS, "-p", "7815"
    with Background("rping", "-s", *where):
        wait_until(lambda: listed("--port", 7815, "--state", "listen"), "rping to listen")
        result = hawser("impair", *rule, "--", "rping", "-c", "-C", "1", *where)
    assert result.returncode == 0 and "hawser: dropped 2 of " in result.stderr
    assert "  sent      req       2 of" in result.stderr


@pytest.mark.harness
def test_iwarp_has_no_messages():
    run("modprobe", "siw")
    with soft_device("siw1", f"{OTHER}/24", driver="siw"):
        assert_one_line(hawser("impair", "--drop", "--device", "siw1"), 3, "siw1 is an iWARP")
        result = hawser("impair", "--drop", "--port", "9", "--", "true")
    assert result.returncode == 0 and "siw1 is an iWARP" in result.stderr
    assert result.stderr.endswith("hawser: no message matched\n")


@pytest.mark.harness
def test_bad_options_and_no_root():
    assert_one_line(hawser("impair", "--drop", "--", "echo", user=NOBODY), 3, "must run as root")
    for options, words in {
        "": "one of --drop",
        "--drop --delay 1s": "excludes",
        "--duplicate --drop": "excludes",
        "--delay 5": "not a duration",
        "--drop --duration 8d": "longer than 7d",
        "--drop --message req,syn": "'syn' is not one of req, mra",
        "--drop --message ,": "is not one of",
        "--drop --direction up": "not sent, received or both",
        "--drop --probability 10": "such as 10% or 0.1",
        "--drop --probability 0%": "not a probability",
        "--drop --probability nan": "not a probability",
        "--drop --count 0": "from 1 to",
        "--drop --port 70000": "from 1 to 65535",
        "--drop --peer here": "not an IP address",
        "--drop rping": "put -- before 'rping'",
        "--drop --": "no command follows",
    }.items():
        assert_one_line(hawser("impair", *options.split()), 2, words)
