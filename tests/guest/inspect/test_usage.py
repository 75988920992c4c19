# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Filters, and one clear line for each thing that keeps list, watch or why from running."""

import os
import time

import pytest

from inspect_support import ask, listed, start_connect
from pysupport import modules
from pysupport.commands import run
from pysupport.environment import ADDRESS, SECOND_ADDRESS
from pysupport.stress_run import NOBODY, assert_one_line, hawser

COMMANDS = ("list", "watch", "why")


def expect_refusal(status, words, *arguments, **options):
    assert_one_line(hawser(*arguments, **options), status, words)


@pytest.mark.distribution_kernel
def test_the_stock_stack_is_refused():
    modules.unload_cm()
    try:
        expect_refusal(3, "no connection manager is loaded", "why")
        run("modprobe", "-d", os.environ["HAWSER_STOCK_ROOT"], "rdma_ucm")
        for command in COMMANDS:
            expect_refusal(3, "the stock ones are loaded", command)
        expect_refusal(3, "the stock ones are loaded", "impair", "--drop", "--", "echo", "ran")
    finally:
        modules.unload_cm()
        modules.load_cm()


@pytest.mark.harness
@pytest.mark.hawser_only
def test_only_root_may_look():
    for command in *COMMANDS, "metrics":
        expect_refusal(3, "must run as root", command, user=NOBODY)


@pytest.mark.harness
def test_bad_values():
    expect_refusal(2, "not a state", "list", "--state", "listen,open")
    expect_refusal(2, "not an IP address", "list", "--address", "here")
    expect_refusal(2, "from 0 to 32", "watch", "--address", "192.0.2.0/33")
    expect_refusal(2, "no subcommand 'lists'", "help", "lists")
    expect_refusal(2, "--output: needs a path", "report", "-o", "", "x.json")
    expect_refusal(2, "from 0 to 65535", "why", "--port", "70k")
    expect_refusal(2, "not a duration", "why", "--since", "2")


@pytest.mark.harness
def test_help_is_a_word_too():
    for words in (), ("why",):
        assert hawser("help", *words).stdout == hawser(*words, "--help").stdout != ""


@pytest.mark.harness
@pytest.mark.hawser_only
def test_filters(clients, servers):
    servers.listener(ADDRESS, 7650)
    servers.listener(SECOND_ADDRESS, 7651)
    assert [one["local"]["port"] for one in listed("--address", SECOND_ADDRESS)] == [7651]
    assert len(listed("--device", "rxe0", "--state", "Listen,established")) == 2
    for network, count in ("192.0.2.0/24", 2), ("192.0.2.0/31", 1), ("2001:db8::/32", 0):
        assert len(listed("--state", "listening", "--address", network)) == count
    for command in "list", "why":
        expect_refusal(3, "no RDMA device named 'rxe9'", command, "--device", "rxe9")

    start_connect(clients, 7652).expect("REJECTED")
    time.sleep(0.2)
    for option, shown in ("--since=5min", 2), ("--since=100ms", 0), ("--last=1", 1):
        answer = ask("why", "--port", 7652, option)
        assert (len(answer["failures"]), answer["omitted"]) == (shown, 2 - shown)
