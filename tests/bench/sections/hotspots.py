"""The size and the cost of --hotspots, beside perf record -g at the same rate."""

import shutil

from bench.measure import MB
from bench.table import at_most, comparison, figure, ratio
from support.harness import BIN, RECORD, REPORT, ROOT

RATE = 997


def compare(bench, name, *command):
    ours, theirs = bench.fresh("hotspots.pmut"), bench.fresh("perf.data")
    bench.usage(RECORD, "-q", "--hotspots-event", "cpu-clock", "--hotspots-rate", RATE, "-o", ours,
                "--", *command, runs=1)
    sizes = [ours.stat().st_size, None]
    reports = [bench.usage(REPORT, "hotspots", ours), None]
    if shutil.which("perf"):
        bench.usage("perf", "record", "-g", "-N", "-e", "cpu-clock", "-F", RATE, "-o", theirs,
                    *command, runs=1)
        sizes[1] = theirs.stat().st_size
        reports[1] = bench.usage("perf", "report", "-i", theirs, "--stdio", "-g", "none", runs=1)
    return [[f"{name}: size", *(figure(ratio(size, 1e3), "kB") for size in sizes),
             at_most(ratio(*sizes), 0.2)],
            [f"{name}: report", *(figure(usage and usage.cpu * 1e3, "ms") for usage in reports)]]


def whole_machine(bench):
    """What the recorder itself takes while it samples a machine with one busy CPU."""
    seconds = bench.scaled(10, least=1)
    usage = bench.usage(RECORD, "-q", "-a", "--hotspots", "-o", bench.fresh("machine.pmut"), "--",
                        BIN / "split", seconds, runs=1)
    return [["The machine: recorder's peak memory", figure(usage.peak / MB, "MB")]]


def beside_perf(bench):
    rows = compare(bench, "Two hot functions", BIN / "split", 5 * bench.scale)
    if shutil.which("cc"):
        sources = sorted((ROOT / "format").rglob("*.c"))[:bench.scaled(30)]
        rows += compare(bench, "A compiler", "cc", "-O2", "-shared", "-fPIC", "-I", ROOT,
                        "-o", bench.fresh("compiled"), *sources)
    return comparison(rows + whole_machine(bench))
