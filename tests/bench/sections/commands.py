"""Every command and view on small and large recordings, and how its time grows."""

import os
import re

from bench.measure import MB, Failed, generator, output_of
from bench.table import at_most, figure, table
from support.harness import REPORT, ROOT

GROWTH = 4
SMALL_LIMIT_MS = 30


def views():
    text = "".join(path.read_text() for path in (ROOT / "schema").rglob("*.profile"))
    return sorted(set(re.findall(r"^view (\S+)", text, re.M)) - {"default"})


def command_lines():
    """FILE, PERF, OUT and UNIT stand for the recording, its perf CSV, an output and its scope."""
    return [
        ["show", "FILE"],
        ["show", "FILE", "--by", "UNIT"],
        ["show", "FILE", "--by", "UNIT", "--every", "1s"],
        *(["show", "FILE", "--by", "UNIT", "--every", "1s", "--format", name]
          for name in ("csv", "json")),
        ["show", "FILE", "--every", "1s", "--format", "pcm-csv"],
        ["show", "FILE", "--format", "openmetrics"],
        *(["show", "FILE", "--view", name] for name in views()),
        ["sql", "FILE", "select event, sum(value) from counts group by 1"],
        ["sql", "FILE", "select id, max(value) from metrics where metric = 'ipc' group by 1"],
        ["db", "FILE", "-o", "OUT"],
        ["info", "FILE"],
        ["verify", "FILE"],
        ["explain", "ipc", "FILE"],
        ["cut", "FILE", "--from", "1s", "--to", "3s", "-o", "OUT"],
        ["diff", "FILE", "FILE"],
        ["html", "FILE", "-o", "OUT"],
        ["import", "PERF", "-o", "OUT"],
    ]


def shapes(bench):
    """By heading: the generator's options, and the one along which growth is measured."""
    cpus, threads = bench.scaled(4096, 16), bench.scaled(10000, 16)
    samples = bench.scaled(20000, 16)
    return {
        f"{cpus:,} CPUs, 20 s": ({"cpus": cpus, "samples": 20}, "cpus"),
        f"{threads:,} threads, 20 s": ({"events": 0, "threads": threads, "samples": 20}, "threads"),
        f"8 CPUs, {samples:,} s": ({"cpus": 8, "samples": samples}, "samples"),
    }


def perf_csv(bench, options):
    return bench.input(
        "-".join(map(str, options.values())) + ".csv",
        lambda path: output_of(*generator(options), "-o", os.devnull, "--perf-csv", path))


def time_line(bench, line, options, runs):
    out = bench.fresh("out")
    names = {"FILE": bench.recording(**options), "OUT": out,
             "UNIT": "thread" if "threads" in options else "cpu"}
    if "PERF" in line:
        names["PERF"] = perf_csv(bench, options)
    return bench.usage(REPORT, *(names.get(word, word) for word in line), runs=runs, creates=out)


def large_cell(bench, line, options, axis):
    if "threads" in options and ("PERF" in line or "pcm-csv" in line):
        return ""
    runs = min(bench.runs, 2)
    whole = time_line(bench, line, options, runs)
    part = time_line(bench, line, {**options, axis: options[axis] // GROWTH}, runs)
    return (f"{figure(whole.cpu * 1000, 'ms')}, {figure(whole.peak / MB, 'MB')}, "
            f"{whole.cpu / part.cpu:.1f}x")


def every_command(bench):
    rows, small = [], []
    for line in command_lines():
        row = [" ".join(word for word in line if word != "FILE")]
        try:
            small.append(time_line(bench, line, {"cpus": 8, "samples": 10}, None).wall * 1000)
            row.append(figure(small[-1], "ms"))
            for options, axis in shapes(bench).values():
                row.append(large_cell(bench, line, options, axis))
        except Failed as failure:
            row.append(bench.failed(failure))
        rows.append(row)
    return "\n\n".join([
        table(["Command", "8 CPUs, 10 s", *shapes(bench)], rows),
        "The small input shows wall time. The others show CPU time, peak memory, and that time "
        f"over the time for a quarter of the input: {GROWTH}x is linear.",
        "The slowest on the small input, "
        f"{at_most(max(small, default=None), SMALL_LIMIT_MS, 'ms')}."])
