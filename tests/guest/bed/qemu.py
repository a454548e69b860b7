"""Boots a machine with no network, runs shell scripts in it and brings back what they wrote."""

import base64
import contextlib
import dataclasses
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
import threading
import time
import unittest
from pathlib import Path

from guest.bed import build
from support.harness import run

EMULATORS = {"amd64": "qemu-system-x86_64", "arm64": "qemu-system-aarch64"}
TIMEOUT_S = 600  # For each 64 CPUs. Only a hang, or a host loaded thirty times over, needs it.
SUSPEND_S = 3  # A guest that suspends itself is woken after this long.


@dataclasses.dataclass(frozen=True)
class Machine:
    """CPUs are numbered by socket, then core, then thread. Each socket is a NUMA node."""

    arch: str
    cpu: str  # For QEMU's -cpu.
    sockets: int = 1
    cores: int = 1  # In each socket.
    threads: int = 1
    devices: tuple = ()  # For the test module: see devices.py.
    # Guest time advances by 2^shift ns for each instruction and skips idleness, so the host's load
    # cannot change a result and sleeping costs nothing. None follows the host's clock instead.
    shift: int = 0
    kernel_arguments: str = ""

    @property
    def cpus(self):
        return self.sockets * self.cores * self.threads

    def has(self, name):
        return any(device.name == name for device in self.devices)

    def device(self, name):
        (found,) = [device for device in self.devices if device.name == name]
        return found

    def but(self, **changes):
        return dataclasses.replace(self, **changes)

    def without(self, *prefixes):
        """The same machine, less the devices whose names start so."""
        return self.but(devices=tuple(d for d in self.devices if not d.name.startswith(prefixes)))

    def having(self, *devices):
        """The same machine with these devices, in place of any of the same names."""
        named = {device.name: device for device in (*self.devices, *devices)}
        return self.but(devices=tuple(named.values()))


@dataclasses.dataclass(frozen=True)
class Step:
    """A script for `sh -e`, run as root in an empty folder that anyone may write to."""

    script: str
    devices: tuple = None  # In place of the machine's.


@dataclasses.dataclass(frozen=True)
class Result:
    """What a step left. `result / "run.pmut"` is the host's copy of a file that it wrote."""

    folder: Path
    status: int
    stdout: str
    stderr: str

    def __truediv__(self, name):
        return self.folder / name


def require(arch):
    for tool in EMULATORS[arch], build.COMPILERS[arch]:
        if not shutil.which(tool):
            raise unittest.SkipTest(f"{tool} is not installed; run tests/guest/prepare")
    if not build.prepared(arch).is_dir():
        raise unittest.SkipTest(f"no {arch} guest kernel is cached; run tests/guest/prepare")


def write_initramfs(path, files):
    """Writes a cpio archive of the "newc" kind. Every file may be run."""
    folders = sorted({str(folder) for name in files for folder in Path(name).parents} - {"/"})
    entries = [(name, 0o40755, b"") for name in folders]
    for name, content in files.items():
        data = content.read_bytes() if isinstance(content, Path) else content.encode()
        entries.append((name, 0o100755, data))
    with open(path, "wb") as archive:
        for inode, (name, mode, data) in enumerate([*entries, ("TRAILER!!!", 0, b"")]):
            name = name.lstrip("/").encode() + b"\0"
            fields = (inode, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name), 0)
            for part in b"070701" + b"%08x" * 13 % fields + name, data:
                archive.write(part + bytes(-len(part) % 4))


def needs_help_to_start_cpus(machine):
    """See programs/give-way.c."""
    return machine.arch == "amd64" and build.SERIES == "6.1" and machine.shift is not None


def contents(machine, steps, programs):
    prepared = build.prepared(machine.arch)
    files = {"/init": build.GUEST / "bed" / "init", "/bin/busybox": prepared / "bin" / "busybox"}
    for name in (*programs, *["give-way"] * needs_help_to_start_cpus(machine)):
        if name == "perf":
            files.update(build.with_libraries(name))
        elif name == "pmutape-record":
            files[f"/bin/{name}"] = build.recorder(machine.arch)
        else:
            files[f"/bin/{name}"] = build.program(machine.arch, name)
    files.update({f"/modules/{path.name}": path for path in prepared.glob("modules/*")})
    for number, step in enumerate(steps):
        files[f"/steps/{number:03}/script"] = step.script + "\n"
        if devices := machine.devices if step.devices is None else step.devices:
            lines = [line + "\n" for device in devices for line in device.commands()]
            files[f"/steps/{number:03}/devices"] = "".join(lines)
            files["/modules/fake_server.ko"] = build.module()
    return files


def command_line(machine, initramfs):
    x86 = machine.arch == "amd64"
    kernel = "console=ttyS0 tsc=reliable no_timer_check reboot=t" if x86 else "console=ttyAMA0"
    kernel += " quiet panic=-1 oops=panic mitigations=off"
    # None of this is of use here, and each takes a noticeable part of the boot.
    skipped = ["init_kprobe_trace", "tracer_init_tracefs", "trace_eval_init", "slab_sysfs_init",
               "ftrace_check_for_weak_functions", "crypto_kdf108_init"]
    if machine.has("msr"):
        skipped.append("msr_init")  # The kernel's own PMU of that name.
    kernel += f" cryptomgr.notests init_on_alloc=0 initcall_blacklist={','.join(skipped)}"
    if needs_help_to_start_cpus(machine):
        kernel += " maxcpus=1"

    node_mb = 256 + 4 * machine.cpus // machine.sockets
    words = [EMULATORS[machine.arch], "-nodefaults", "-nic", "none", "-display", "none",
             "-no-reboot", "-serial", "stdio", "-accel", "tcg,thread=single",
             "-M", "q35,sata=off,smbus=off" if x86 else "virt", "-cpu", machine.cpu,
             "-smp", f"sockets={machine.sockets},cores={machine.cores},threads={machine.threads}",
             "-m", f"{node_mb * machine.sockets}M", "-initrd", initramfs,
             "-kernel", build.prepared(machine.arch) / "kernel",
             "-append", f"{kernel} {machine.kernel_arguments}"]
    if machine.shift is not None:
        words += ["-icount", f"shift={machine.shift},sleep=off"]
    each = machine.cpus // machine.sockets
    for node in range(machine.sockets):
        words += ["-object", f"memory-backend-ram,id=m{node},size={node_mb}M",
                  "-numa", f"node,memdev=m{node},cpus={node * each}-{node * each + each - 1}"]
        if machine.has(f"k10temp.{node}"):  # Stand-ins for the PCI functions of AMD's data fabric.
            for function in 0, 3:
                words += ["-device", f"pci-testdev,multifunction=on,addr={24 + node:x}.{function}"]
    return words


def wake_when_suspended(monitor):
    """Listens on QEMU's monitor until it closes."""
    with monitor, contextlib.suppress(ConnectionError):
        monitor.sendall(b'{"execute": "qmp_capabilities"}')
        for line in monitor.makefile():
            if json.loads(line).get("event") == "SUSPEND":
                time.sleep(SUSPEND_S)
                monitor.sendall(b'{"execute": "system_wakeup"}')


def emulate(words, timeout_s):
    """Runs QEMU to its end, and returns what the guest's console showed."""
    ours, theirs = socket.socketpair()
    threading.Thread(target=wake_when_suspended, args=[ours], daemon=True).start()
    words = [*words, "-chardev", f"socket,id=monitor,fd={theirs.fileno()}",
             "-mon", "monitor,mode=control"]
    try:
        with theirs:
            return run(*words, stdin=subprocess.DEVNULL, errors="replace", timeout=timeout_s,
                       pass_fds=[theirs.fileno()]).stdout
    except subprocess.TimeoutExpired as error:
        console = (error.stdout or b"").decode(errors="replace")
        raise AssertionError(f"the guest hangs:\n{console[-6000:]}") from None


def boot(machine, steps, folder, programs=("pmutape-record",), files=None):
    """Runs the steps in order and returns a Result for each, with its files under `folder`.

    `programs` join busybox in /bin: pmutape-record, perf (x86 only), or the name of a C file in
    guest/programs or workloads. `files` maps further paths in the guest to a text or a Path.
    """
    require(machine.arch)
    initramfs = folder / "initramfs"
    write_initramfs(initramfs, {**contents(machine, steps, programs), **(files or {})})
    console = emulate(command_line(machine, initramfs), TIMEOUT_S * (1 + machine.cpus // 64))
    initramfs.unlink()
    packed = re.search("BEGIN-RESULTS(.*)END-RESULTS", console, re.DOTALL)
    if not packed:
        raise AssertionError(f"the guest ended early:\n{console[-6000:]}")
    run("tar", "-xzf", "-", "-C", folder, input=base64.b64decode(packed[1]), text=False)
    if (folder / "gcov").is_dir() and os.environ.get("PMUTAPE_GCOV"):  # For tests/coverage.
        shutil.move(folder / "gcov", tempfile.mkdtemp(dir=os.environ["PMUTAPE_GCOV"]))
    return [read_result(folder / f"{number:03}") for number in range(len(steps))]


def read_result(folder):
    status, stdout, stderr = ((folder / name).read_text(errors="replace")
                              for name in ("status", "stdout", "stderr"))
    return Result(folder, int(status), stdout, stderr)
