# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""nvme-rdma reconnects while the guest is short of memory."""

import re
from contextlib import ExitStack

import pytest

import memory
from pysupport import nvme
from pysupport.checked_io import backing_file, check_io
from pysupport.commands import run
from pysupport.environment import ADDRESS
from pysupport.loading import loaded
from pysupport.waiting import wait_until

RECLAIM = "vmscan/mm_vmscan_direct_reclaim_begin"
WORK = "workqueue/workqueue_queue_work"
CM_WORK = re.compile(r"function=\S+ \[(?:ib_cm|rdma_cm)\] workqueue=(\S+)")


@pytest.fixture
def trace(tmp_path):
    """A trace instance for direct reclaim and for work items, switched off."""
    root = tmp_path / "tracing"
    root.mkdir()
    with ExitStack() as undo:
        run("mount", "-t", "tracefs", "tracefs", root)
        undo.callback(run, "umount", root)
        # An instance has its buffers from the start, and takes its settings with it when it goes.
        instance = root / "instances/reconnect"
        instance.mkdir()
        undo.callback(instance.rmdir)
        (instance / "tracing_on").write_text("0")
        (instance / "events" / WORK / "filter").write_text('workqueue != "rxe_wq"')
        for event in RECLAIM, WORK:
            (instance / "events" / event / "enable").write_text("1")
        yield instance


def has_rescuer(queue):
    """WQ_MEM_RECLAIM gives a queue a thread of its own."""
    return not {queue, f"kworker/R-{queue}"}.isdisjoint(memory.tasks())


@pytest.mark.hawser_only  # stock's ib_cm queue has no rescuer
def test_reconnect_while_memory_is_short(tmp_path, trace, kernel_log):
    """The audit of the log also catches the warning for a flush that reclaim could block."""

    def reconnected():
        return any("Successfully reconnected" in line for line in kernel_log.lines())

    backing = backing_file(tmp_path)
    with loaded("nvmet_rdma", "nvme_rdma"), nvme.target(ADDRESS, backing) as target:
        with nvme.Controller(ADDRESS) as controller:
            disk = controller.disk()
            with memory.shortage():
                (trace / "tracing_on").write_text("1")
                target.listen_again()  # which disconnects the host
                wait_until(reconnected, "the host to reconnect", 60)
                (trace / "tracing_on").write_text("0")
                wait_until(memory.at_the_watermarks, "memory to be short still")
            assert controller.state == "live"
            check_io(disk, backing)

    records = (trace / "trace").read_text().splitlines()
    work = {at: found[1] for at, line in enumerate(records) if (found := CM_WORK.search(line))}
    assert {"ib_cm", "rdma_cm"} <= set(work.values())
    # ib_cm_reply answers for ids that are gone, which not every reconnect needs.
    for queue in {*work.values(), "ib_cm_timer", "ib_cm_reply"}:
        assert has_rescuer(queue), f"{queue} is not WQ_MEM_RECLAIM"

    # rdma_cm's first work item reports the new connection's address.
    began = min(at for at, queue in work.items() if queue == "rdma_cm")
    reclaims = sum("direct_reclaim_begin" in line for line in records[began : max(work)])
    print(f"{reclaims} direct reclaims; queues: {sorted(set(work.values()))}")
    assert reclaims, "nothing had to reclaim memory while the host connected"
