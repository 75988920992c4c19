# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""How a verdict and a console are judged. No guest is booted."""

import pytest

from hawser_vm.outcome import Status, judge, printable

pytestmark = pytest.mark.host

PASSED = "booted\nready\nexit 0\ntaint 12288\nend\n"


@pytest.mark.parametrize(
    "line",
    [
        "WARNING: CPU: 1 PID: 7 at lib/refcount.c:28 refcount_warn_saturate+0xba/0x110",
        "WARNING: possible circular locking dependency detected",
        "BUG: KASAN: slab-use-after-free in cm_id_put+0x1c/0x90 [ib_cm]",
        "BUG kmalloc-512 (Tainted: G           OE     ): Poison overwritten",
        "INFO: task rdma:301 blocked for more than 120 seconds.",
        "rcu: INFO: rcu_preempt self-detected stall on CPU",
        "unregister_netdevice: waiting for hw0 to become free. Usage count = 2",
        "kmemleak: 1 new suspected memory leaks (see /sys/kernel/debug/kmemleak)",
    ],
)
def test_a_kernel_report_overrules_a_pass(line):
    outcome = judge(PASSED, f"[    1.000000] before\n[   12.345678] {line}\n", False)
    assert outcome.code == Status.KERNEL_REPORT
    assert line in outcome.excerpt[0]


def test_a_line_that_merely_mentions_a_warning_passes():
    assert judge(PASSED, "[    2.0] pytest: test_x[WARNING: y]\n", False).code == 0


def test_a_warning_taint_fails_even_with_a_silent_console():
    assert judge(PASSED.replace("12288", "512"), "", False).code == Status.KERNEL_REPORT


@pytest.mark.parametrize("verdict", ["", "booted\nready\n", "booted\nready\nexit 0\n"])
def test_half_a_verdict_is_none(verdict):
    assert judge(verdict, "", False).code == Status.NO_VERDICT


def test_the_wrong_stack_is_a_failed_set_up():
    outcome = judge("booted\nerror ib_cm is stock's, not hawser's\nend\n", "", False)
    assert (outcome.code, outcome.problem) == (Status.SETUP, "ib_cm is stock's, not hawser's")


def test_console_text_cannot_drive_the_terminal():
    assert printable("a\x1b[2Jb") == "a\\x1b[2Jb"


def test_an_oops_is_shown_and_not_an_older_warning():
    lines = [
        "WARNING: CPU: 0 PID: 1 at old.c:1",
        "BUG: kernel NULL pointer dereference, address: 0000000000000000",
        "#PF: supervisor write access in kernel mode",
        "Oops: Oops: 0002 [#1] PREEMPT SMP NOPTI",
    ]
    outcome = judge(PASSED, "".join(f"[    2.5] {line}\n" for line in lines), False)
    assert (outcome.code, outcome.cause, len(outcome.excerpt)) == (Status.PANIC, lines[1], 3)
