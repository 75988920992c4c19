# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Pack a job, the scripts that carry it out and the drivers for 9p into an initramfs."""

import shlex
import shutil
import subprocess
from pathlib import Path

from . import guest_packages, module_tree
from .architectures import AMD64
from .host import BUILD, CHECKOUT, RunnerError, cache_dir
from .job import Job

BUSYBOX = Path("/bin/busybox")
BOOT_MODULES = ("virtio_pci", "virtio_console", "9pnet_virtio", "9p")

# The guest has its own of these, so host folders below them need mounts of their own.
PRIVATE = ("/tmp", "/var/tmp", "/run", "/dev/shm")


def pack(job: Job, tree: Path, kvm: bool, work: Path) -> Path:
    if not BUSYBOX.exists() or b"/ld-linux" in BUSYBOX.read_bytes()[:4096]:
        raise RunnerError("busybox-static is missing; run scripts/install-deps")

    root = work / "initramfs"
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(Path(__file__).parent / "guest", root / "hawser")
    shutil.copy(job.userland / "usr/bin/busybox" if job.userland else BUSYBOX, root / "hawser")
    (root / "hawser/init").rename(root / "init")
    (root / "init").chmod(0o755)
    (root / "hawser/job").write_text(_script(job, tree, kvm, work), errors="surrogateescape")
    (root / "modules").mkdir()
    for position, module in enumerate(module_tree.load_order(tree, BOOT_MODULES)):
        shutil.copy(module, root / "modules" / f"{position:02}-{module.name}")

    archive = work / "initramfs.cpio"
    names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
    with archive.open("wb") as out:
        command = [str(BUSYBOX), "cpio", "-o", "-H", "newc", "-R", "0:0"]
        subprocess.run(command, cwd=root, input=names.encode(), stdout=out, check=True)
    return archive


def _script(job: Job, tree: Path, kvm: bool, work: Path) -> str:
    """Write the job as shell text, with every value quoted."""
    env = {
        "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
        "HOME": "/tmp",
        "LANG": "C.UTF-8",
        "HAWSER_KERNEL": job.kernel.name,
        "HAWSER_STACK": job.stack,
        "HAWSER_RESULTS": "/results",
        "HAWSER_PENDING": f"/results/{job.pending.name}",
        "HAWSER_SLOWDOWN": str(job.slowdown(kvm)),
        "HAWSER_OWN_ROOT": str(work / "hawser"),
        "HAWSER_STOCK_ROOT": str(work / "stock"),
        "HAWSER_GUEST_PACKAGES": str(guest_packages.obtain()),
    }
    if job.kernel.small:
        env["HAWSER_SMALL_KERNEL"] = "1"
    if job.virtual_time:
        env["HAWSER_VIRTUAL_TIME"] = "1"
    if job.link:
        env["HAWSER_GUEST"] = str(job.link.number)
        env["HAWSER_ADDRESS"] = f"192.0.2.{job.link.number}"
        env["HAWSER_PEER"] = f"192.0.2.{3 - job.link.number}"
    built = AMD64.programs / "bin/hawser"
    hawser = str(built) if built.exists() else shutil.which("hawser") or "hawser"
    settings = {
        "job_stack": job.stack,
        "job_cwd": Path.cwd(),
        "job_pending": env["HAWSER_PENDING"],
        "job_hawser": hawser,
        "job_modules": tree.parent,
        "job_userland": job.userland or "",
        "job_programs": job.kernel.architecture.programs,
        "job_programs_at": AMD64.programs,
        "job_device": job.device,
        "job_nic": job.nic,
        "job_guest": job.link.number if job.link else "",
        "job_kmemleak": job.kmemleak,
        "job_interactive": not job.command,
    }
    folders = {CHECKOUT, BUILD.resolve(), Path.cwd(), cache_dir()}
    if job.kernel.name in ("custom", "host"):
        folders.add(job.kernel.headers)
    shares = [
        str(folder)
        for folder in sorted(folders)
        if any(Path(private) in folder.parents for private in PRIVATE)
    ]
    # env would take a command with "=" in its name for one more variable; nice does not.
    command = ["/usr/bin/env", "-i", *(f"{k}={v}" for k, v in (env | job.env).items())]
    command += ["/usr/bin/nice", "-n0", "--", *(job.command or ["bash", "--norc", "-i"])]
    lines = [
        f"{name}={str(value).lower() if isinstance(value, bool) else shlex.quote(str(value))}"
        for name, value in settings.items()
    ]
    lines.append(f'job_with_shares() {{ "$@" {shlex.join(shares)}; }}')
    lines.append(f'job_with_modules() {{ "$@" {shlex.join(m.stem for m in job.modules)}; }}')
    lines.append(f'job_with_command() {{ "$@" {shlex.join(command)}; }}')
    return "\n".join(lines) + "\n"
