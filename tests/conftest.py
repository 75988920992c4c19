# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Rules for every pytest suite: where a test may run, and the audit that ends it."""

import pytest

from pysupport import modules, objects
from pysupport.environment import IN_GUEST, KERNEL, SERIES, SMALL_KERNEL, STACK
from pysupport.kernel_log import KernelLog
from pysupport.waiting import scaled


def pytest_addoption(parser):
    group = parser.getgroup("hawser", "for host tests, which boot their own guests")
    group.addoption("--kernel", default="6.12", help="as scripts/vm takes it")
    group.addoption("--stack", choices=["hawser", "stock"], default="hawser")


def _applies(item):
    if item.get_closest_marker("hawser_only") and STACK == "stock":
        return False
    if item.get_closest_marker("harness") and KERNEL != "6.12":
        return False
    if (since := item.get_closest_marker("since_linux")) and SERIES < since.args:
        return False
    if (before := item.get_closest_marker("before_linux")) and SERIES >= before.args:
        return False
    return not (item.get_closest_marker("distribution_kernel") and SMALL_KERNEL)


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not _applies(item)])
    items[:] = filter(_applies, items)
    for item in items:
        if IN_GUEST and not item.get_closest_marker("timeout"):
            item.add_marker(pytest.mark.timeout(scaled(90)))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Guest tests unload modules and remove devices, which must never happen to the host."""
    if not IN_GUEST and not item.get_closest_marker("host"):
        pytest.exit(f"{item.nodeid} runs only in a guest; see docs/testing.md", returncode=4)


def _forbid_skip(report):
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"a skipped or expected failure is a failure: {report.longrepr}"
        vars(report).pop("wasxfail", None)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    _forbid_skip((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report():
    _forbid_skip((yield).get_result())


@pytest.fixture(autouse=True)
def kernel_log(request):
    """The kernel's log since the test began.

    Afterwards it must be clean, the guest's stack loaded, and the object counts as before.
    """
    if not IN_GUEST:
        yield None
        return
    baseline = objects.object_counts()
    # A closing id of an earlier test may be sending or receiving just now.
    baseline.pop("ib_cm/send", None)
    baseline.pop("ib_cm/event", None)
    with KernelLog() as log:
        log.mark(f"pytest: {request.node.nodeid}")
        yield log
        assert not log.problems(), "\n".join(log.lines())
        assert {modules.owner(module) for module in modules.CM_MODULES} == {STACK}
        objects.expect_back_at(baseline)
