"""Each way to remove a named device. test_unplug.py runs these in its guest."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from pysupport.commands import Background, run
from pysupport.devices import SoftDevice, add_address, netdev, soft_device
from pysupport.environment import ADDRESS
from pysupport.stress_run import HAWSER, NOBODY, Run, assert_one_line, hawser, leftovers
from pysupport.waiting import scaled, wait_until

CYCLES = 2
SMALL = ("--json", "--connections", "6", "--hang-timeout", f"{scaled(5):.0f}s")
OTHER = "203.0.113.1/25"


def setup_of(interface):
    """All that must come back. The index may change."""
    (link,) = json.loads(run("ip", "-json", "address", "show", interface))
    addresses = {(a["local"], a["prefixlen"]) for a in link["addr_info"] if a["scope"] == "global"}
    routes = run("ip", "route", "show", "dev", interface)
    return link["address"], link["mtu"], link["flags"], addresses, routes, run("rdma", "link")


def index_of(device):
    return json.loads(run("rdma", "-j", "dev", "show", device))[0]["ifindex"]


def adapter_commands():
    """Those that unbind and bind hw0's adapter."""
    driver = "/sys/bus/virtio/drivers/virtio_net"
    adapter = Path("/sys/class/net/hw0/device").resolve().name
    return f"echo {adapter} >{driver}/unbind", f"echo {adapter} >{driver}/bind"


def stress(device, interface, *arguments):
    """Run to a pass, and return the report."""
    before = setup_of(interface)
    done = hawser("stress", *SMALL, f"--cycles={CYCLES}", "--device", device, "--yes", *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    report = json.loads(done.stdout)
    assert (report["device"], report["cycles"]) == (device, CYCLES)
    assert sorted(setup_of(interface)[-1].splitlines()) == sorted(before[-1].splitlines())
    assert setup_of(interface)[:-1] == before[:-1]
    assert not leftovers()
    return report


def assert_removed(report):
    assert report["removed_by_state"]["listening"] == CYCLES * report["workers"]
    assert report["least_at_removal"]["connections"] >= 6


@pytest.fixture(scope="module", autouse=True)
def settings_that_a_driver_would_not_bring_back():
    run("ip", "link", "set", "hw0", "mtu", 1400)
    add_address("hw0", "2001:db8::1/64")
    run("ip", "route", "add", "198.51.100.0/25", "via", "192.0.2.9")


@pytest.mark.parametrize("method", ["link", "unbind", "unload", "pci"])
def test_rxe_on_an_adapter(method):
    interface = Path("/sys/class/net/hw0/ifindex")
    before = interface.read_text()
    report = stress("rxe0", "hw0", "--removal", method)
    assert_removed(report)
    assert report["removal"] == method
    assert (interface.read_text() == before) == (method == "link")


@pytest.mark.parametrize("driver", ["siw", "rxe"])
def test_a_flap_removes_nothing(driver):
    """rxe does not get over an interface that was down, so it only loses the carrier."""
    run("modprobe", "siw")
    carrier = "ip link set soft0-net carrier"
    commands = ("--remove-command", f"{carrier} off", "--add-command", f"{carrier} on")
    arguments = ("--removal", "flap", *(commands if driver == "rxe" else ()))
    with soft_device("soft0", OTHER, driver=driver), Background("ip", "monitor", "link") as monitor:
        index = index_of("soft0")
        assert stress("soft0", "soft0-net", *arguments)["removed_by_state"] == {}
        assert index_of("soft0") == index
        down = "<NO-CARRIER" if driver == "rxe" else "<BROADCAST,NOARP>"
        assert monitor.output.count(f"soft0-net: {down}") >= CYCLES


@pytest.mark.parametrize("driver, method", [("rxe", "netdev"), ("siw", "link")])
def test_a_soft_device_on_a_dummy(driver, method):
    run("modprobe", "siw")
    with soft_device("soft0", OTHER, driver=driver) as device:
        assert_removed(stress(device.name, device.netdev, "--removal", method))


@pytest.fixture
def preemptive_cpu_0():
    """A wake-up preempts the kernel at once, and unbound work runs on CPU 0."""
    preempt = Path("/sys/kernel/debug/sched/preempt")
    work = Path("/sys/devices/virtual/workqueue/cpumask")
    mode, cpus = preempt.read_text().partition("(")[2].partition(")")[0], work.read_text()
    preempt.write_text("full")
    work.write_text("1")
    yield
    work.write_text(cpus)
    preempt.write_text(mode)


def test_a_first_message_that_overtakes_the_accept_on_siw(preemptive_cpu_0):
    """siw leaves it unread until more follows. One worker always runs ahead of the other."""
    run("modprobe", "siw")
    # With the default hang timeout, since an interrupted handshake can delay a removal by 10 s.
    command = ("taskset", "-c", "0", HAWSER, "stress", "--json", "--connections=6", "--cycles=3")
    with soft_device("soft0", OTHER, driver="siw"), subprocess.Popen(
            [*command, "--device=soft0", "--yes"], stdout=subprocess.PIPE, text=True) as process:
        started = Run(process)
        wait_until(lambda: {"hawser-work0", "hawser-work1"} <= set(started.children()), "workers")
        workers = started.children()
        os.sched_setscheduler(workers["hawser-work0"], os.SCHED_IDLE, os.sched_param(0))
        os.sched_setscheduler(workers["hawser-work1"], os.SCHED_FIFO, os.sched_param(1))
        status, report = started.finish()
    assert (status, report["cycles"]) == (0, 3)


@pytest.mark.parametrize("driver, settings", [
    ("rxe", "macvlan mode private"),
    ("rxe", "macvlan mode source macaddr add 00:00:5e:00:53:01"),
    ("siw", "vlan id 7 reorder_hdr off loose_binding on egress-qos-map 1:3"),
])
def test_an_interface_on_another_comes_back_with_its_settings(driver, settings):
    """The device goes first, as deleting siw's interface under it has a known finding."""
    def described():
        (link,) = json.loads(run("ip", "-json", "-details", "link", "show", "over0"))
        return link["link"], link["linkinfo"]

    run("modprobe", "siw")
    remove = 'rdma link delete "$1" && ip link delete over0'
    with netdev("under0"):
        run("ip", "link", "add", "over0", "link", "under0", "up", "type", *settings.split())
        add_address("over0", OTHER)
        before = described()
        with SoftDevice("soft0", "over0", driver) as device:
            if driver == "rxe":
                device.wait_for_gid(OTHER)
            commands = ("--remove-command", remove, "--add-command", "true")
            assert_removed(stress("soft0", "over0", *commands))
        assert described() == before


def test_commands_get_the_name_as_text(tmp_path):
    name, log = "a;b$(c)'", tmp_path / "log"
    remove = f'rdma link delete "$1" && echo "$1" >>{log}'
    add = f'rdma link add "$1" type rxe netdev under0 && echo back >>{log}'
    with netdev("under0", OTHER), SoftDevice(name, "under0"):
        assert_removed(stress(name, "under0", "--remove-command", remove, "--add-command", add))
    assert log.read_text().split() == [name, "back"] * CYCLES


def test_a_failing_command_is_a_finding():
    commands = ("--remove-command", "printf 'no\\033[2J'; exit 7", "--add-command", "false")
    done = hawser("stress", "--connections", "6", "--device", "rxe0", "--yes", *commands)
    assert done.returncode == 1
    assert r"exited with 7: no\x1b[2J" in done.stdout
    assert "could not be restored" not in done.stdout


def test_an_add_that_failed_is_tried_again_at_the_end(tmp_path):
    before = setup_of("hw0")
    unbind, bind = adapter_commands()
    tried = tmp_path / "tried"
    add = f"[ -e {tried} ] || {{ >{tried}; exit 7; }}; {bind}"
    commands = ("--remove-command", unbind, "--add-command", add)
    done = hawser("stress", *SMALL, "--device", "rxe0", "--yes", *commands)
    assert done.returncode == 1 and "exited with 7" in done.stdout
    assert setup_of("hw0") == before


def test_a_route_that_is_refused_spares_the_rest():
    """Its source address goes for good with the removal."""
    remove = 'rdma link delete "$1"; ip address flush dev under0; ip address flush dev source0'
    commands = ("--remove-command", remove, "--add-command", "true")
    with netdev("source0", "198.51.100.129/32"), netdev("under0", OTHER):
        run("ip", "route", "add", "198.51.100.130", "dev", "under0", "src", "198.51.100.129")
        run("ip", "route", "add", "198.51.100.131", "dev", "under0")
        with SoftDevice("soft0", "under0"):
            done = hawser("stress", *SMALL, "--device", "soft0", "--yes", *commands)
            assert "198.51.100.131" in run("ip", "route", "show", "dev", "under0")
            assert "soft0" in run("rdma", "link")
    last = json.loads(done.stdout)["findings"][-1]
    assert (done.returncode, last["message"]) == (1, "soft0 could not be restored")
    assert "restore a route over under0" in last["details"][0]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_while_the_adapter_is_away(number, tmp_path):
    before = setup_of("hw0")
    unbind, bind = adapter_commands()
    away, go_on = tmp_path / "away", tmp_path / "go_on"
    remove = f"{unbind}; >{away}; until [ -e {go_on} ]; do sleep 0.1; done"
    commands = ("--remove-command", remove, "--add-command", bind)
    command = [HAWSER, "stress", *SMALL, "--device", "rxe0", "--yes", *commands]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        wait_until(away.exists, "the adapter to go", timeout=30)
        process.send_signal(number)
        go_on.touch()
        if number == signal.SIGINT:
            status, report = Run(process).finish()
            assert (status, report["result"]) == (130, "interrupted")
        else:
            wait_until(lambda: not leftovers(), "the hotplug process to finish", timeout=30)
    assert setup_of("hw0") == before


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        ("--device rxe0", 2, "add --yes"),
        ("--removal pci --yes", 2, "requires --device"),
        ("--device rxe0 --yes --removal axe", 2, "'axe' is not link"),
        ("--device rxe0 --yes --removal commands", 2, "needs --remove-command"),
        ("--device rxe0 --yes --api ib_ucm", 2, "own devices only"),
        (f"--connect {ADDRESS}", 2, "requires --device"),
        ("--device ../\x1b[2J --yes", 3, r"no RDMA device named '../\x1b[2J'"),
        ("--device rxe0 --yes --removal netdev", 3, "hw0 could not be made again"),
    ],
)
def test_a_refusal_changes_nothing(arguments, status, words):
    index = index_of("rxe0")
    assert_one_line(hawser("stress", *arguments.split()), status, words)
    assert index_of("rxe0") == index


def test_needs_root():
    with open(HAWSER, "rb") as program:
        fd = program.fileno()
        options = {"executable": f"/proc/self/fd/{fd}", "pass_fds": [fd], "user": NOBODY}
        done = hawser("stress", "--device", "rxe0", "--yes", **options)
    assert_one_line(done, 3, "must run as root")


def test_takes_away_nothing_that_was_not_named():
    with SoftDevice("beside0", "hw0", "siw"):
        done = hawser("stress", "--device", "rxe0", "--yes", "--removal", "pci")
    assert_one_line(done, 3, "would also take beside0 away")


def test_a_device_must_suit_the_method():
    with soft_device("soft0") as device:
        arguments = ("stress", "--device", device.name, "--yes", "--removal", "unbind")
        assert_one_line(hawser(*arguments), 3, "soft0 has no IPv4 address")
        add_address(device.netdev, OTHER)
        device.wait_for_gid(OTHER)
        assert_one_line(hawser(*arguments), 3, "no adapter to remove")
