# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""QEMU's command line for a job."""

import os
import re
from pathlib import Path

from . import emulator
from .job import Job

# Each is a socket between the runner and QEMU. The ports are virtio serial ports.
PORTS = ("stdout", "stderr", "verdict", "alarm")
CHANNELS = ("console", *PORTS)


def kvm_looks_usable() -> bool:
    """/dev/kvm can open on a CPU that cannot virtualise, so ask the CPU as well."""
    return os.access("/dev/kvm", os.R_OK | os.W_OK) and bool(
        re.search(r"^flags\b.*\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    )


def command_line(job: Job, initramfs: Path, kvm: bool, fds: dict[str, int]) -> list[str]:
    options = [
        *_processors(job, kvm),
        ("-cpu", "host" if kvm else job.kernel.architecture.cpu),
        ("-m", str(job.memory or (3072 if "KASAN" in job.kernel.config else 2048))),
        ("-display", "none"),
        ("-kernel", str(job.kernel.image)),
        ("-initrd", str(initramfs)),
        ("-append", " ".join(_kernel_arguments(job))),
        ("-virtfs", _share("host", Path("/")) + ",readonly=on"),
        ("-virtfs", _share("results", job.results)),
        *(("-chardev", f"socket,id={name},fd={fd}") for name, fd in fds.items()),
        ("-serial", "chardev:console"),
        ("-device", "virtio-serial-pci,max_ports=8"),
        *(("-device", f"virtserialport,chardev={name},name={name}") for name in PORTS),
    ]
    if not job.command:
        options.append(("-chardev", "stdio,id=terminal,signal=off"))
        options.append(("-device", "virtconsole,chardev=terminal"))
    if job.nic:
        # The hub's other port leads nowhere. Without it, frames would never leave the queue.
        options.append(("-netdev", "hubport,id=nowhere,hubid=0"))
        options.append(("-netdev", "hubport,id=hub,hubid=0"))
        options.append(("-device", "virtio-net-pci,netdev=hub,mac=02:00:00:00:00:01,romfile="))
    if job.link:
        mac = f"02:00:00:00:00:{job.link.number:02}"
        options.append(("-netdev", f"socket,id=link,fd={job.link.fd}"))
        options.append(("-device", f"virtio-net-pci,netdev=link,mac={mac},romfile="))
        if job.link.capture:
            file = _escape(job.link.capture)
            options.append(("-object", f"filter-dump,id=capture,netdev=link,file={file}"))
    # -nodefaults also leaves out QEMU's default network: a guest has no route out.
    program = emulator.command(job.kernel.architecture, not (kvm or job.virtual_time))
    program += ["-nodefaults", "-no-user-config", "-no-reboot"]
    return program + [word for option in options for word in option]


def _processors(job: Job, kvm: bool) -> list[tuple[str, str]]:
    if job.virtual_time:
        # An instruction takes a nanosecond.
        return [("-accel", "tcg"), ("-icount", "shift=0,sleep=off"), ("-smp", "1")]
    return [("-accel", "kvm" if kvm else "tcg,thread=multi"), ("-smp", "2")]


def _kernel_arguments(job: Job) -> list[str]:
    arguments = [
        f"console={job.kernel.architecture.console}",
        "loglevel=5",
        "log_buf_len=4M",
        "printk.devkmsg=on",
        "panic=-1",
        "mitigations=off",
        # Both checks compare against real time, and fail at random on a busy host.
        "no_timer_check",
        "tsc=reliable",
        "cryptomgr.notests",
        # QEMU translates code anew for each address that it runs at.
        "norandmaps",
        "dummy.numdummies=0",
        "bonding.max_bonds=0",
    ]
    if "KASAN" in job.kernel.config:
        # ACPI's interrupt routing times out under KASAN, and the root never mounts.
        arguments.append("acpi=noirq")
    if "DEBUG_KMEMLEAK" in job.kernel.config:
        arguments.append(f"kmemleak={'on' if job.kmemleak else 'off'}")
    if job.virtual_time:
        # Minutes can pass in the guest while it waits for one read from the host.
        arguments.append("sysctl.kernel.hung_task_timeout_secs=0")
    if job.stack == "hawser" and any(module.stem == "ib_core" for module in job.modules):
        arguments.append("ib_cm.foreign_ib_core=1")
    if job.slub_debug:
        arguments.append(f"slub_debug={job.slub_debug}")
    return arguments


def _share(tag: str, folder: Path) -> str:
    return f"local,mount_tag={tag},path={_escape(folder)},security_model=none,multidevs=remap"


def _escape(path: Path) -> str:
    return str(path).replace(",", ",,")
