"""A made-up fleet, and the queries that the manual asks of one."""

import random
import re

from support.harness import ROOT
from support.tape import SECOND, Tape

START = 1_700_000_040 * SECOND  # 2023-11-14T22:14:00Z


def documented_sql(page):
    """The page's SQL blocks, each with the heading above it."""
    heading, blocks = None, []
    for title, block in re.findall(r"^#+ ([^\n]*)|^```sql\n(.*?)^```",
                                   (ROOT / "docs" / page).read_text(), re.M | re.S):
        heading = title or heading
        if block:
            blocks.append((heading, block))
    return blocks


def host(path, role, ipc, seconds=10, late=0, cycles=10**9, noise=0, **facts):
    """Two CPUs at a steady IPC, and 100 W. With no IPC, the host has no PMU."""
    rng = random.Random(path.name)
    tape = Tape(cpus=2, utc_ns=START + late * SECOND, **{"cpu_model": "Model A", **facts})
    if role:
        tape.label("role", role)
    cpus = [tape.group(["instructions", "cycles"], cpu=cpu) for cpu in range(2) if ipc]
    power = tape.group(["powercap/package/"], "socket", cpu=0, unit="Joules")
    if not ipc:
        tape.notice("no-pmu", "hardware events", "the guest has no PMU")
    for _ in range(seconds):
        for group in cpus:
            group.count(cycles * ipc * rng.gauss(1, noise), cycles)
        power.count(100)
        tape.sample()
    return tape.write(path)


def awkward(path):
    """Names that need quoting, multiplexing, a withheld interval and a gap."""
    tape = Tape(cpus=1, utc_ns=START + 123_456_789)
    for key, value in (("role", "db"), ("scope", 'a"b\\c'), ("x.y", "1,2"), ("x-y", "é\n")):
        tape.label(key, value)
    cpu = tape.group(["instructions", "cycles", "cpu/event=0x99,umask=0x1/"], cpu=0)
    thread = tape.group(["task-clock"], "thread", id=7, name='say "hi", \\ok')
    for step in range(12):
        cpu.count(10**9 + step, 7 * 10**8, step, running=0 if step in (4, 5) else 0.3)
        thread.count(10**8 * step / 3)
        tape.sample()
        if step == 7:
            tape.gap(4)
    return tape.write(path)
