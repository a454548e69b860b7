"""The recorder's cost on a process of many threads, and how it grows."""

import subprocess

from bench.table import at_most, figure, table
from support.harness import BIN, RECORD

GROWTH = 4
SAMPLES = 20


def costs(bench, threads, options):
    """CPU seconds to start and stop, and for each sample."""
    out = bench.fresh("threads.pmut")
    command = [BIN / "run-threads", "gated", str(threads), "0"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        line = [RECORD, "-q", "-o", out, "-e", "page-faults:u", "-p", process.pid, *options]
        start = bench.usage(*line, "--duration", 0, creates=out).cpu
        interval_ms = bench.scaled(100, 5)
        whole = bench.usage(*line, "-I", interval_ms, "--duration", f"{SAMPLES * interval_ms}ms",
                            runs=min(bench.runs, 2), creates=out).cpu
    return start, max(whole - start, 1e-6) / SAMPLES


def many_threads(bench):
    most = bench.scaled(10000, 16)
    rows = []
    for options in [], ["--per-thread"]:
        few, many = (costs(bench, count, options) for count in (most // GROWTH, most))
        rows += [[" ".join(["-p", *options]) + f": {what}", figure(small * 1e3, "ms"),
                  figure(large * 1e3, "ms"), at_most(large / small, 1.5 * GROWTH)]
                 for what, small, large in zip(("start and stop", "a sample"), few, many)]
    return table(["CPU time", f"{most // GROWTH:,} threads", f"{most:,} threads", "Growth"], rows)
